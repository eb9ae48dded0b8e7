#include "wifi/spur_canceller.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

namespace twiddle::wifi {
namespace {

using Sample = SpurCanceller::Sample;
using Wide = std::complex<double>;
using std::numbers::pi;

constexpr std::size_t max_tones = 8;
/// A tone's amplitude is taken as constant over so many samples.
constexpr std::size_t segment = 64;

/// A weighted least-squares fit of a straight line to complex values.
class LineFit {
public:
    void add(double time, Wide value, double weight) {
        weight_ += weight;
        time_ += weight * time;
        square_ += weight * time * time;
        value_ += weight * value;
        product_ += weight * time * value;
    }

    [[nodiscard]] Wide mean() const { return value_ / weight_; }
    /// The mean's power over its variance, if the weights are the inverses of the values'
    /// variances.
    [[nodiscard]] double significance() const { return std::norm(mean()) * weight_; }
    [[nodiscard]] Wide slope() const {
        const double spread = square_ - time_ * time_ / weight_;
        return spread > 1e-12 * square_ ? (product_ - time_ * mean()) / spread : 0;
    }
    [[nodiscard]] Wide at(double time) const { return mean() + slope() * (time - time_ / weight_); }

private:
    double weight_ = 0;
    double time_ = 0;
    double square_ = 0;
    Wide value_;
    Wide product_;
};

/// Subtracts a tone whose amplitude changes linearly, and corrects its frequency. Quiet segments
/// count for more, so the pauses between frames measure it. Returns false if the tone has gone.
bool subtract(std::span<Sample> block, double& frequency) {
    std::array<Wide, segment> phasors;
    for (std::size_t index = 0; index < segment; ++index) {
        phasors[index] = std::polar(1.0, frequency * static_cast<double>(index));
    }
    const Wide step = std::polar(1.0, frequency * segment);
    LineFit fit;
    Wide phasor = 1;
    for (std::size_t first = 0; first + segment <= block.size(); first += segment, phasor *= step) {
        Wide sum;
        double energy = 0;
        for (std::size_t index = 0; index < segment; ++index) {
            sum += Wide{block[first + index]} * std::conj(phasors[index]);
            energy += std::norm(Wide{block[first + index]});
        }
        // The floor allows for a tone that is not quite steady.
        if (const double rest = energy * (1 + 1e-4) - std::norm(sum) / segment; rest > 0) {
            fit.add(static_cast<double>(first), sum * std::conj(phasor) / double{segment},
                    segment * segment / rest);
        }
    }
    if (!(fit.significance() > 9)) {
        return false;
    }
    phasor = 1;
    for (std::size_t first = 0; first < block.size(); first += segment, phasor *= step) {
        const Wide amplitude = fit.at(static_cast<double>(first)) * phasor;
        for (std::size_t index = 0; index < std::min(segment, block.size() - first); ++index) {
            block[first + index] -= Sample{amplitude * phasors[index]};
        }
    }
    frequency += (fit.slope() / fit.mean()).imag() / (1 + 100 / fit.significance());
    return true;
}

}  // namespace

SpurCanceller::Finder::Finder(std::size_t size)
    : window_(size),
      fft_(cpu::make_complex_fft<float>(size)),
      work_(fft_->work_size()),
      bins_(size),
      powers_(size) {
    for (std::size_t index = 0; index < size; ++index) {
        window_[index] = static_cast<float>(
            (1 - std::cos(2 * pi * static_cast<double>(index) / static_cast<double>(size))) / 2);
    }
}

std::optional<double> SpurCanceller::Finder::find(std::span<const Sample> block,
                                                  std::span<const double> known) {
    // In bins. The short training has a line in every sixteenth of the band, so it is not taken for
    // a tone, however often a frame repeats.
    constexpr int lobe = 3;
    const auto reach = static_cast<int>(powers_.size() / 16) + lobe;
    constexpr double least_ratio = 8;
    std::ranges::transform(block, window_, bins_.begin(), std::multiplies{});
    fft_->transform({bins_.data(), {}}, {bins_.data(), {}}, 1, work_.data(), nullptr);
    std::ranges::transform(bins_, powers_.begin(), [](Wide bin) { return std::norm(bin); });
    const auto power = [&](std::int64_t bin) -> double& {
        return powers_[static_cast<std::size_t>(bin) % powers_.size()];
    };
    const double per_bin = 2 * pi / static_cast<double>(powers_.size());
    for (int step = -lobe; step <= lobe; ++step) {
        power(step) = 0;
        std::ranges::for_each(known,
                              [&](double tone) { power(std::llround(tone / per_bin) + step) = 0; });
    }
    const std::int64_t peak = std::ranges::max_element(powers_) - powers_.begin();
    // No line of a frame has an eighth of a long block's power, so such a one may have neighbours.
    const bool is_dominant =
        powers_.size() == length && 8 * (power(peak - 1) + power(peak) + power(peak + 1)) >
                                        std::reduce(powers_.begin(), powers_.end());
    for (int step = lobe + 1; step <= reach && !is_dominant; ++step) {
        if (power(peak) <= least_ratio * std::max(power(peak - step), power(peak + step))) {
            return std::nullopt;
        }
    }
    // Under a Hann window these three give a tone's place between two bins.
    const double below = std::sqrt(power(peak - 1));
    const double above = std::sqrt(power(peak + 1));
    return per_bin * (static_cast<double>(peak) +
                      2 * (above - below) / (below + 2 * std::sqrt(power(peak)) + above));
}

bool SpurCanceller::searches() const {
    constexpr std::size_t blocks_between_searches = 4;
    return blocks_ == 0 || blocks_ % blocks_between_searches == 1;
}

void SpurCanceller::end_block() {
    const std::span block = std::span{block_}.first(filled_);
    const bool was_held = holds_back();
    std::erase_if(tones_, [&](double& tone) { return !subtract(block, tone); });
    while (searches() && filled_ == block_length() && tones_.size() < max_tones) {
        std::optional<double> tone = (blocks_ == 0 ? first_finder_ : finder_).find(block, tones_);
        if (!tone || !subtract(block, *tone)) {
            break;
        }
        tones_.push_back(*tone);
    }
    if (was_held) {
        ready_.insert(ready_.end(), block.begin(), block.end());
    }
    filled_ = 0;
    ++blocks_;
}

std::span<const Sample> SpurCanceller::push(std::span<const Sample> samples) {
    ready_.clear();
    const std::span given = samples;
    bool is_untouched = true;
    while (!samples.empty()) {
        if (holds_back() && std::exchange(is_untouched, false)) {
            ready_.assign(given.begin(), given.end() - std::ssize(samples));
        }
        const std::span piece = samples.first(std::min(samples.size(), block_length() - filled_));
        samples = samples.subspan(piece.size());
        if (holds_back() || searches()) {
            std::ranges::copy(piece, &block_[filled_]);
        }
        if (!holds_back() && !is_untouched) {
            ready_.insert(ready_.end(), piece.begin(), piece.end());
        }
        if (filled_ += piece.size(); filled_ == block_length()) {
            end_block();
        }
    }
    return is_untouched ? given : ready_;
}

std::span<const Sample> SpurCanceller::finish() {
    ready_.clear();
    end_block();
    return ready_;
}

}  // namespace twiddle::wifi
