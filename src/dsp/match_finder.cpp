#include "dsp/match_finder.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/sizes.hpp"

namespace twiddle::detail {
namespace {

constexpr std::size_t all_columns = DelayDopplerMap::max_columns;

bool is_stronger(const MatchFinder::Peak& one, const MatchFinder::Peak& other) {
    return one.power != other.power ? one.power > other.power : one.delay < other.delay;
}

}  // namespace

MatchFinder::MatchFinder(const CorrelatorOptions& options, std::size_t templates,
                         std::size_t length)
    : options_(options),
      length_(length),
      room_(Correlation::max_peaks / templates),
      each_(templates) {
    map_.templates = templates;
    map_.shifts = options.doppler.count();
    map_.powers.resize(options.keep_map ? templates * map_.shifts * all_columns : 0);
}

int MatchFinder::prepare(std::uint64_t delays, int most) {
    for (; options_.keep_map && delays > all_columns << column_shift_; ++column_shift_) {
        for (auto row = map_.powers.begin(); row != map_.powers.end(); row += all_columns) {
            for (std::ptrdiff_t column = 0; column < std::ptrdiff_t{all_columns / 2}; ++column) {
                row[column] = std::max(row[2 * column], row[2 * column + 1]);
            }
            std::fill(row + all_columns / 2, row + all_columns, 0.0F);
        }
    }
    // A cell gives only its peak. Short cells seldom let a sidelobe hide a separate, weaker match.
    const int whole = static_cast<int>(std::bit_width(length_)) - 1;
    const int within_a_template = std::min(std::max(whole - 3, 3), whole);
    return std::min({most, options_.keep_map ? column_shift_ : most,
                     options_.threshold ? within_a_template : most});
}

void MatchFinder::draw(std::size_t template_index, const Peak& peak) {
    float& cell = map_.powers[(template_index * map_.shifts + peak.shift) * all_columns +
                              (peak.delay >> column_shift_)];
    cell = std::max(cell, static_cast<float>(peak.power));
}

void MatchFinder::offer(Template& own, const Peak& peak) const {
    own.best = is_stronger(peak, own.best) ? peak : own.best;
    if (!options_.threshold || peak.power <= own.floor) {
        return;
    }
    // So many cells cover over a hundred template lengths.
    constexpr std::size_t most_recent = 2048;
    own.recent.push_back(peak);
    if (own.recent.size() % most_recent == 0) {
        settle(own, peak.delay - std::min(peak.delay, 2 * length_));
    }
}

void MatchFinder::settle(Template& own, std::uint64_t end) const {
    std::vector<Peak> taken;
    separate(own.recent, taken);
    std::erase_if(taken, [=](const Peak& peak) { return peak.delay >= end; });
    if (taken.empty()) {
        return;
    }
    std::erase_if(own.recent,
                  [&](const Peak& peak) { return peak.delay < taken.back().delay + length_; });
    own.peaks.insert(own.peaks.end(), taken.begin(), taken.end());
    if (own.peaks.size() >= 2 * room_) {
        const auto weaker = own.peaks.begin() + static_cast<std::ptrdiff_t>(room_);
        std::ranges::nth_element(own.peaks, weaker, is_stronger);
        own.floor = weaker->power;
        own.peaks.resize(room_);
    }
}

void MatchFinder::separate(std::span<const Peak> peaks, std::vector<Peak>& taken) const {
    while (!peaks.empty()) {
        const Peak best = *std::ranges::max_element(peaks, {}, &Peak::power);
        const auto is_before = [&](const Peak& peak) { return peak.delay + length_ <= best.delay; };
        separate({peaks.begin(), std::ranges::partition_point(peaks, is_before)}, taken);
        taken.push_back(best);
        peaks = {std::ranges::lower_bound(peaks, best.delay + length_, {}, &Peak::delay),
                 peaks.end()};
    }
}

void MatchFinder::rescale(double factor) {
    for (Template& own : each_) {
        own.sum *= factor;
        own.floor *= factor;
        own.best.power *= own.best.power > 0 ? factor : 1;
        for (std::vector<Peak>* const peaks : {&own.recent, &own.peaks}) {
            std::ranges::for_each(*peaks, [=](Peak& peak) { peak.power *= factor; });
        }
    }
    for (float& power : map_.powers) {
        power = static_cast<float>(power * factor);
    }
}

void MatchFinder::finish(Correlation& result) {
    map_.column_samples = std::uint64_t{1} << column_shift_;
    map_.columns = divide_up(result.delays, map_.column_samples);
    std::vector<float> powers;
    bool is_truncated = false;
    for (std::size_t index = 0; index < each_.size(); ++index) {
        Template& own = each_[index];
        const double mean =
            own.sum / static_cast<double>(result.delays) / static_cast<double>(map_.shifts);
        const double least = mean * std::pow(10, options_.threshold.value_or(0) / 10);
        settle(own, result.delays);
        std::erase_if(own.peaks, [=](const Peak& peak) { return peak.power < least; });
        std::ranges::sort(own.peaks, {}, &Peak::delay);
        for (const Peak& peak : options_.threshold ? own.peaks : std::vector{own.best}) {
            result.matches.push_back({index, peak.delay, options_.doppler.at(peak.shift),
                                      mean > 0 ? 10 * std::log10(peak.power / mean) : 0});
        }
        is_truncated = is_truncated || (own.floor > 0 && own.floor >= least);
        for (std::size_t cell = 0; options_.keep_map && cell < map_.shifts * map_.columns; ++cell) {
            const std::size_t row = index * map_.shifts + cell / map_.columns;
            const double power = map_.powers[row * all_columns + cell % map_.columns];
            powers.push_back(static_cast<float>(mean > 0 ? power / mean : 0));
        }
    }
    if (is_truncated) {
        result.warnings.emplace_back(
            "too many peaks reach the `threshold`, and the weaker ones are left out; raise it");
    }
    if (options_.keep_map) {
        map_.powers = std::move(powers);
        result.map = std::move(map_);
    }
}

}  // namespace twiddle::detail
