#include "modem/receiver/synchronizer.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace twiddle::modem {
namespace {

using Wide = std::complex<double>;
using std::numbers::pi;

constexpr std::size_t window_blocks = 6;
constexpr int dc_periods = 8;
// The long training is looked for with one FFT, of the samples from `first_half_periods` on.
constexpr int fft_periods = 32;
constexpr int first_half_periods = 9;
constexpr int earliest_half_periods = 13;  // at which its first symbol may start

Wide product_over(std::span<const Autocorrelation> blocks) {
    Wide sum;
    for (const Autocorrelation& block : blocks.first(window_blocks)) {
        sum += block.product;
    }
    return sum;
}

/// The squared correlation from one period to the next, from 0 to 1 whatever the amplitude.
double timing_metric(std::span<const Autocorrelation> blocks) {
    double shared = 0;
    for (const Autocorrelation& block : blocks.subspan(1, window_blocks - 1)) {
        shared += block.power;
    }
    const double powers = (shared + blocks[0].power) * (shared + blocks[window_blocks].power);
    return powers > 0 ? std::norm(product_over(blocks)) / powers : 0;
}

/// The timing metric must be at its peak and must then fall, which it does not do for a tone.
bool is_plateau_end(std::span<const Autocorrelation> blocks) {
    // With a period of 16, noise passes it once in 10^5 blocks and a signal at 0 dB nearly always.
    constexpr double least = 0.12;
    constexpr std::size_t later = Synchronizer::blocks_ahead - window_blocks - 1;
    const double here = timing_metric(blocks);
    return here > least && here >= timing_metric(blocks.subspan(1)) &&
           timing_metric(blocks.subspan(later)) < here / 2;
}

/// The power of the paths behind a correlation. A taper across the band first removes the sidelobes
/// that its edges make. What is not a peak counts for little, as it may be only the skirt of one.
std::vector<float> path_powers(const Sample* strongest, int reach) {
    std::vector<float> tapered;
    for (const Sample* at = strongest - reach; at <= strongest + reach; ++at) {
        tapered.push_back(std::norm(at[-1] + 2.0F * at[0] + at[1]));
    }
    std::vector<float> powers(tapered.size());
    for (std::size_t index = 1; index + 1 < tapered.size(); ++index) {
        const bool is_peak = tapered[index] >= std::max(tapered[index - 1], tapered[index + 1]);
        powers[index] = tapered[index] * (is_peak ? 1 : 0.02F);
    }
    return powers;
}

}  // namespace

void fill_phasors(double frequency, std::span<Sample> phasors) {
    // Each doubling adds one rounding, and its products do not wait for each other.
    phasors.front() = 1;
    Wide step = std::polar(1.0, frequency);
    for (std::size_t done = 1; done < phasors.size(); done *= 2, step *= step) {
        std::ranges::transform(phasors.first(std::min(done, phasors.size() - done)), &phasors[done],
                               [turn = Sample{step}](Sample phasor) { return phasor * turn; });
    }
}

int Preamble::back_off(std::size_t prefix) const {
    const std::size_t reach = std::min(prefix, paths.size() / 2);
    const std::span near = std::span{paths}.subspan(paths.size() / 2 - reach, 2 * reach + 1);
    // A little power at every delay centres the window where the paths leave it free.
    const double floor = 1e-4 * std::ranges::max(near) / static_cast<double>(near.size());
    // One more sample of back-off helps the paths that come too early, and harms the late ones.
    double early = std::reduce(near.begin(), near.begin() + std::ssize(near) / 2,
                               floor * static_cast<double>(reach));
    double late = near.back() + floor;
    std::size_t samples = 0;
    for (; samples < reach && early > late; ++samples) {
        early -= near[reach - 1 - samples] + floor;
        late += near[2 * reach - 1 - samples] + floor;
    }
    return static_cast<int>(samples);
}

Synchronizer::Synchronizer(std::span<const Sample> long_symbol, double max_offset)
    : period_(static_cast<int>(long_symbol.size()) / long_periods),
      max_offset_(std::min(max_offset, pi)),
      dc_window_(static_cast<std::size_t>(dc_periods * period_)),
      fft_(cpu::make_complex_fft<float>(fft_periods / long_periods * long_symbol.size())),
      work_(fft_->work_size()),
      spectrum_(static_cast<std::size_t>(fft_periods * period_)),
      correlation_(spectrum_.size()),
      energy_(spectrum_.size() + 1) {
    const auto count = static_cast<double>(dc_window_.size());
    for (std::size_t index = 0; index < dc_window_.size(); ++index) {
        dc_window_[index] =
            static_cast<float>((1 - std::cos(2 * pi * static_cast<double>(index) / count)) / count);
    }
    double energy = 0;
    std::ranges::for_each(long_symbol, [&](Sample sample) { energy += std::norm(sample); });
    const auto scale = static_cast<float>(1 / (std::sqrt(energy) * fft_periods * period_));
    for (const bool is_mirrored : {false, true}) {
        std::vector<Sample>& reference = references_[is_mirrored ? 1 : 0];
        reference.resize(spectrum_.size());
        std::ranges::transform(long_symbol, reference.begin(), [&](Sample sample) {
            return scale * (is_mirrored ? std::conj(sample) : sample);
        });
        transform(reference);
    }
    // Echoes share the fit among them. Other signals in the band give about 1 / carriers.
    const auto carriers = static_cast<double>(long_symbol.size());
    least_fit_ = 0.11 * std::sqrt(64 / carriers);
}

void Synchronizer::transform(std::vector<Sample>& values) {
    fft_->transform({values.data(), {}}, {values.data(), {}}, 1, work_.data(), nullptr);
}

/// The short training has nothing within 3 carriers of DC, so a Hann window over it finds DC alone
/// under an offset of 2 carriers.
Sample Synchronizer::estimate_dc(const Sample* samples) const {
    return std::transform_reduce(dc_window_.begin(), dc_window_.end(), samples, Sample{});
}

void Synchronizer::match_long_training(const Sample* samples, double frequency_offset, Sample dc,
                                       Match& best) {
    const int first = first_half_periods * period_ / 2;
    const std::span input{samples + first, static_cast<std::size_t>(look_ahead * period_ - first)};
    double total = 0;
    for (std::size_t index = 0; index < input.size(); ++index) {
        energy_[index + 1] = total += std::norm(Wide{input[index] - dc});
    }
    if (total <= 0) {
        return;
    }
    std::ranges::for_each(energy_, [share = 1 / total](double& energy) { energy *= share; });
    std::ranges::fill(energy_.begin() + std::ssize(input), energy_.end(), 1);
    const std::span phasors = std::span{correlation_}.first(input.size());
    fill_phasors(-frequency_offset, phasors);
    receiver_loops().derotate(input.data(), dc, phasors.data(),
                              static_cast<float>(std::fmin(1 / std::sqrt(total), 1e37)), false,
                              input.size(), spectrum_.data());
    std::ranges::fill(std::span{spectrum_}.subspan(input.size()), Sample{});
    transform(spectrum_);
    constexpr double unmistakable = 0.5;
    for (std::size_t mirror = 0; mirror < (best.fit < unmistakable ? 2 : 1); ++mirror) {
        // The forward transform of the conjugate gives the conjugate of the correlation.
        std::ranges::transform(spectrum_, references_[mirror], correlation_.begin(),
                               [](Sample bin, Sample known) { return std::conj(bin) * known; });
        transform(correlation_);
        match_correlation(frequency_offset, mirror != 0, best);
    }
}

void Synchronizer::match_correlation(double frequency_offset, bool is_mirrored, Match& best) const {
    const auto period = static_cast<std::size_t>(period_);
    const std::size_t first = first_half_periods * period / 2;
    const std::size_t length = long_periods * period;
    const auto fit_at = [&](std::size_t lag) {
        // Under that floor the FFT's rounding would pass for a fit.
        return std::norm(correlation_[lag]) / (energy_[lag + length] - energy_[lag] + 1e-9);
    };
    std::size_t found = 0;
    for (std::size_t lag = earliest_half_periods * period / 2 - first + 1;
         first + lag + 2 * length <= look_ahead * period; ++lag) {
        if (std::norm(correlation_[lag]) <= best.fit * (energy_[lag + length] - energy_[lag])) {
            continue;
        }
        // The two symbols must fit alike, which a guard and one symbol do not.
        const double early = fit_at(lag);
        const double late = fit_at(lag + length);
        if (const double both = std::min(early, late);
            both > best.fit && both > 0.35 * std::max(early, late)) {
            best.fit = both;
            found = lag;
        }
    }
    if (found != 0) {
        best = {static_cast<int>(first + found), best.fit, frequency_offset, is_mirrored,
                path_powers(&correlation_[found], 2 * period_)};
    }
}

Preamble Synchronizer::refine(const Sample* samples, std::int64_t index, Match match) const {
    const int length = long_periods * period_;
    const int start = match.lag - long_start_periods * period_;
    // A radio's gain may still be settling at first, so DC is taken as late as it can be. A larger
    // offset can move a line of the short training onto DC.
    const int dc_start = start + 7 * period_ / 4;
    const bool shows_dc =
        index + dc_start >= 0 && std::abs(match.frequency_offset) * length < 5 * pi;
    const Sample dc = shows_dc ? estimate_dc(samples + dc_start) : 0;

    const auto from = static_cast<int>(std::max<std::int64_t>(match.lag - period_, -index));
    const int count = match.lag + length - period_ / 4 - from;
    Wide repeat;
    double power = 0;
    for (const Sample* at = samples + from; at < samples + from + count; ++at) {
        const Wide early{at[0] - dc};
        const Wide late{at[length] - dc};
        repeat += late * std::conj(early);
        power += (std::norm(early) + std::norm(late)) / 2;
    }
    const double noise = std::fmax(1 - std::abs(repeat) / power, 1e-7);
    const double rest = std::arg(repeat * std::polar(1.0, -match.frequency_offset * length));
    return {.start = start,
            .frequency_offset = match.frequency_offset + rest / length,
            .offset_variance = noise / count / length / length,
            .dc = dc,
            .is_mirrored = match.is_mirrored,
            .scale = std::sqrt(count / power),
            .noise = noise,
            .fit = match.fit,
            .paths = std::move(match.paths),
            .known_response = {}};
}

std::optional<Preamble> Synchronizer::find(std::span<const Autocorrelation, blocks_ahead> blocks,
                                           const Sample* samples, std::int64_t index) {
    // A stream may start with too little of the short training to show a plateau or an offset.
    const bool is_blind = index == -lead * std::int64_t{period_};
    if (!is_blind && !is_plateau_end(blocks)) {
        return std::nullopt;
    }
    // The short training gives the offset but for whole turns in a period.
    const double coarse = is_blind ? 0 : std::arg(product_over(blocks)) / period_;
    const double step = 2 * pi / period_ / (is_blind ? 2 * long_periods : 1);
    const Sample dc = is_blind ? 0 : estimate_dc(samples);
    Match best;
    best.fit = is_blind ? 2 * least_fit_ : least_fit_;
    const auto most = static_cast<int>((max_offset_ + std::abs(coarse)) / step);
    for (int turns = -most; turns <= most; ++turns) {
        if (const double offset = coarse + turns * step;
            turns == 0 || std::abs(offset) <= max_offset_) {
            match_long_training(samples, offset, dc, best);
        }
    }
    // With more than two periods of the short training, a plateau will show.
    const int latest = (is_blind ? lead + 4 : latest_start + long_start_periods) * period_ + 1;
    if (best.lag == 0 || best.lag >= latest) {
        return std::nullopt;
    }
    return refine(samples, index, std::move(best));
}

}  // namespace twiddle::modem
