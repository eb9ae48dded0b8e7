#include "dsp/match_finder.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <map>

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
    map_.powers.resize(options.has_map ? templates * map_.shifts * all_columns : 0);
}

int MatchFinder::prepare(std::uint64_t delays, int most) {
    for (; options_.has_map && delays > all_columns << column_shift_; ++column_shift_) {
        for (auto row = map_.powers.begin(); row != map_.powers.end(); row += all_columns) {
            for (std::ptrdiff_t column = 0; column < std::ptrdiff_t{all_columns / 2}; ++column) {
                row[column] = std::max(row[2 * column], row[2 * column + 1]);
            }
            std::fill(row + all_columns / 2, row + all_columns, 0.0F);
        }
    }
    // Two peaks that are separate then never share a cell.
    const int within_a_template = static_cast<int>(std::bit_width(length_)) - 1;
    return std::min({most, options_.has_map ? column_shift_ : most,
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
    own.peaks.push_back(peak);
    if (own.peaks.size() == 2 * room_) {
        std::ranges::nth_element(own.peaks, own.peaks.begin() + std::ssize(own.peaks) / 2,
                                 is_stronger);
        own.floor = own.peaks[room_].power;
        own.peaks.resize(room_);
    }
}

void MatchFinder::rescale(double factor) {
    for (Template& own : each_) {
        own.sum *= factor;
        own.floor *= factor;
        own.best.power *= own.best.power > 0 ? factor : 1;
        for (Peak& peak : own.peaks) {
            peak.power *= factor;
        }
    }
    for (float& power : map_.powers) {
        power = static_cast<float>(power * factor);
    }
}

std::vector<MatchFinder::Peak> MatchFinder::separate_peaks(std::vector<Peak> peaks,
                                                           double least) const {
    std::erase_if(peaks, [=](const Peak& peak) { return peak.power < least; });
    std::ranges::sort(peaks, is_stronger);
    std::map<std::uint64_t, Peak> taken;
    for (const Peak& peak : peaks) {
        const auto near = taken.lower_bound(peak.delay - std::min(peak.delay, length_ - 1));
        if (near == taken.end() || near->first >= peak.delay + length_) {
            taken[peak.delay] = peak;
        }
    }
    peaks.clear();
    for (const auto& entry : taken) {
        peaks.push_back(entry.second);
    }
    return peaks;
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
        for (const Peak& peak : options_.threshold ? separate_peaks(std::move(own.peaks), least)
                                                   : std::vector{own.best}) {
            result.matches.push_back({index, peak.delay, options_.doppler.at(peak.shift),
                                      mean > 0 ? 10 * std::log10(peak.power / mean) : 0});
        }
        is_truncated = is_truncated || (own.floor > 0 && own.floor >= least);
        for (std::size_t cell = 0; options_.has_map && cell < map_.shifts * map_.columns; ++cell) {
            const std::size_t row = index * map_.shifts + cell / map_.columns;
            const double power = map_.powers[row * all_columns + cell % map_.columns];
            powers.push_back(static_cast<float>(mean > 0 ? power / mean : 0));
        }
    }
    if (is_truncated) {
        result.warnings.emplace_back(
            "too many peaks reach the `threshold`, and the weaker ones are left out; raise it");
    }
    if (options_.has_map) {
        map_.powers = std::move(powers);
        result.map = std::move(map_);
    }
}

}  // namespace twiddle::detail
