// From the peaks of a correlation, on the host, to its matches and its map.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "twiddle/correlator.hpp"

namespace twiddle::detail {

/// A template's mean power is known only at the end. So with a threshold it keeps the strongest
/// separate peaks that it has room for, whatever their level, and chooses among them then.
class MatchFinder {
public:
    struct Peak {
        double power = -1;
        std::uint64_t delay = 0;
        std::size_t shift = 0;
    };

    MatchFinder(const CorrelatorOptions& options, std::size_t templates, std::size_t length);

    /// Makes room for so many delays from 0. Until the next call, it needs the peak of each cell of
    /// 2^shift of them, and it returns that shift, which is at most `most`.
    int prepare(std::uint64_t delays, int most);

    /// Takes a template's next cell, whose peak at each Doppler shift is `peak_at(shift)`.
    template <class PeakAt>
    void add_cell(std::size_t template_index, const PeakAt& peak_at) {
        Peak best;
        for (std::size_t shift = 0; shift < map_.shifts; ++shift) {
            const Peak peak = peak_at(shift);
            best = peak.power > best.power ? peak : best;
            if (options_.keep_map) {
                draw(template_index, peak);
            }
        }
        offer(each_[template_index], best);
    }
    void add_power(std::size_t template_index, double sum) { each_[template_index].sum += sum; }
    /// Multiplies all the powers so far.
    void rescale(double factor);

    /// Gives the matches and the map, once it has had all the delays. It is then spent.
    void finish(Correlation& result);

private:
    struct Template {
        double sum = 0;
        Peak best;
        std::vector<Peak> recent;  ///< of the latest cells
        std::vector<Peak> peaks;   ///< that are separate
        double floor = 0;          ///< the peaks up to this power have been dropped
    };

    void draw(std::size_t template_index, const Peak& peak);
    void offer(Template& own, const Peak& peak) const;
    /// Moves the separate peaks among the recent ones, up to this delay, to the template's peaks.
    void settle(Template& own, std::uint64_t end) const;
    /// Takes the strongest of some peaks in order of delay, and then the same on each side of it.
    void separate(std::span<const Peak> peaks, std::vector<Peak>& taken) const;

    CorrelatorOptions options_;
    std::size_t length_;
    std::size_t room_;  // for each template's peaks
    std::vector<Template> each_;
    DelayDopplerMap map_;  // with all its columns, and powers that are not yet divided
    int column_shift_ = 0;
};

}  // namespace twiddle::detail
