// The noise floor of each column, as it changes from one stretch of rows to the next.
#pragma once

#include <cstdint>
#include <vector>

#include "spectrum/detection/cells.hpp"
#include "spectrum/detection/statistics.hpp"

namespace twiddle::detail {

class NoiseFloor {
public:
    /// Takes the next rows, of which there must be some.
    void update(const Cells& cells, const NoiseStatistics& statistics);

    /// The mean power of the noise alone. It is positive.
    [[nodiscard]] const std::vector<float>& noise() const { return noise_; }
    /// The noise and the weak steady lines, over which bursts are sought.
    [[nodiscard]] const std::vector<float>& background() const { return background_; }
    /// The lines in the background that are clear enough to be listed.
    [[nodiscard]] const std::vector<Extent>& carriers() const { return carriers_; }
    /// The background may be too low by this factor.
    [[nodiscard]] double uncertainty() const { return uncertainty_; }

private:
    void follow(const std::vector<float>& measured);
    void find_lines(const std::vector<float>& ratios, double deviation);

    std::vector<float> noise_;
    std::vector<float> background_;
    std::vector<float> lines_;        ///< the steady power over the noise
    std::vector<std::uint8_t> held_;  ///< the updates for which the noise has not followed a rise
    std::vector<Extent> carriers_;
    double uncertainty_ = 1;
    bool silent_ = true;
};

}  // namespace twiddle::detail
