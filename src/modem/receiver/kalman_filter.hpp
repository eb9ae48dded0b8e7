#pragma once

#include <cmath>

namespace twiddle::modem {

/// A Kalman filter for a number that changes at a nearly steady rate.
struct KalmanFilter {
    /// `process_noise` is the variance that the number gains, besides that from its rate.
    void advance(double time, double process_noise) {
        constexpr double rate_noise = 1e-4;
        value += time * rate;
        value_variance += time * (2 * covariance + time * rate_variance) + process_noise;
        covariance += time * rate_variance;
        rate_variance += rate_noise * process_noise;
    }

    /// Takes a measurement that differs by `error` from the value, and returns the value's change.
    double correct(double error, double variance) {
        const double total = value_variance + variance;
        if (!std::isfinite(error) || !std::isnormal(total)) {
            return 0;
        }
        const double change = value_variance / total * error;
        value += change;
        rate += covariance / total * error;
        rate_variance -= covariance * covariance / total;
        covariance *= variance / total;
        value_variance *= variance / total;
        return change;
    }

    double value = 0;
    double rate = 0;
    double value_variance = 0;
    double covariance = 0;
    double rate_variance = 0;
};

}  // namespace twiddle::modem
