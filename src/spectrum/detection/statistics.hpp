// How far the mean of a rectangle of cells strays when they hold only Gaussian noise.
#pragma once

#include <algorithm>
#include <cmath>
#include <complex>
#include <numbers>
#include <vector>

#include "math/sinc.hpp"
#include "spectrum/detection/cells.hpp"
#include "twiddle/traces.hpp"

namespace twiddle::detail {

class NoiseStatistics {
public:
    NoiseStatistics(const Traces& layout, std::size_t frames_per_row, std::size_t bins_per_column)
        : frames_per_row_(static_cast<double>(frames_per_row)),
          bins_per_column_(static_cast<double>(bins_per_column)) {
        // The correlations hardly depend on the size, so a short window stands in for a long one.
        const std::size_t size = std::min<std::size_t>(layout.fft_size, 64);
        const std::vector<double> weights = frame_weights(layout.window, size, layout.taps);
        const double hop = static_cast<double>(layout.hop * size) /
                           static_cast<double>(layout.fft_size * layout.decimation);
        const auto length = static_cast<double>(weights.size());
        stride_ = std::ceil(length / hop / 32);
        std::vector<double> coverage(weights.size());
        for (std::size_t lag = 0; static_cast<double>(lag) * stride_ * hop < length; ++lag) {
            const auto shift = static_cast<std::size_t>(static_cast<double>(lag) * stride_ * hop);
            correlations_.push_back(correlate(weights, shift, size));
            for (std::size_t index = 0; index + shift < weights.size(); ++index) {
                coverage[index] += stride_ * weights[index + shift] * weights[index + shift];
            }
        }
        const double energy = correlations_[0][0];
        for (std::vector<double>& lag : correlations_) {
            std::ranges::transform(lag, lag.begin(), [&](double sum) { return sum / energy; });
        }
        leakage_ = 2 * weights[0] * weights[0] / energy * static_cast<double>(size) /
                   static_cast<double>(layout.fft_size);
        if (layout.taps == 1) {
            frame_bound_ = std::ranges::max(coverage) * length / energy;
        }
    }

    /// About the share of a band of noise's level that the window's abrupt ends put in far bins.
    [[nodiscard]] double leakage() const { return leakage_; }

    /// The number of independent exponential values whose mean has the same variance.
    [[nodiscard]] double looks(Index rows, Index columns) const {
        const Moments moments = moments_of(rows, columns);
        return moments.count / moments.square;
    }

    /// A ratio to its expected value that the mean passes with a probability under exp(-`nats`).
    /// The sum is one of exponential values, weighted by the eigenvalues of the cells' covariance.
    /// This is Chernoff's bound for the worst eigenvalues that have the known moments.
    [[nodiscard]] double threshold(Index rows, Index columns, double nats) const {
        const Moments moments = moments_of(rows, columns);
        const double each =
            nats * moments.largest * moments.largest / (moments.count * moments.square);
        double excess = each + std::sqrt(2 * each);
        for (int round = 0; round < 3; ++round) {
            excess -= (excess - std::log1p(excess) - each) * (1 + excess) / excess;
        }
        return 1 + excess * moments.square / moments.largest;
    }

private:
    /// The number of the eigenvalues, whose mean is 1, their mean square, and a bound on them.
    struct Moments {
        double count = 0;
        double square = 0;
        double largest = 0;
    };

    /// The magnitude of the covariance of two bins 0, 1, 2... apart, in frames `shift` apart.
    static std::vector<double> correlate(const std::vector<double>& weights, std::size_t shift,
                                         std::size_t size) {
        std::vector<double> magnitudes(std::min<std::size_t>(size / 2 + 1, 8));
        for (std::size_t bin = 0; bin < magnitudes.size(); ++bin) {
            const std::complex<double> turn = std::polar(
                1.0, 2 * std::numbers::pi * static_cast<double>(bin) / static_cast<double>(size));
            std::complex<double> sum;
            for (std::size_t index = 0; index + shift < weights.size(); ++index) {
                sum = sum * turn + weights[index] * weights[index + shift];
            }
            magnitudes[bin] = std::abs(sum);
        }
        return magnitudes;
    }

    [[nodiscard]] Moments moments_of(Index rows, Index columns) const {
        const double frames = static_cast<double>(rows) * frames_per_row_;
        const double bins = static_cast<double>(columns) * bins_per_column_;
        Moments moments{.count = frames * bins};
        for (std::size_t lag = 0; lag < correlations_.size(); ++lag) {
            const double apart = static_cast<double>(lag) * stride_;
            const double lags = std::min(stride_, frames) * (lag == 0 ? 1 : 2);
            for (std::size_t bin = 0; bin < correlations_[lag].size(); ++bin) {
                const double pairs = std::max(1 - apart / frames, 0.0) *
                                     std::max(1 - static_cast<double>(bin) / bins, 0.0);
                const double sum = lags * (bin == 0 ? 1 : 2) * correlations_[lag][bin];
                moments.square += pairs * sum * correlations_[lag][bin];
                moments.largest += pairs > 0 ? sum : 0;
            }
        }
        moments.largest = std::max(
            moments.square,
            std::min({moments.largest, frame_bound_, std::sqrt(moments.count * moments.square)}));
        return moments;
    }

    double frames_per_row_;
    double bins_per_column_;
    double stride_ = 1;              ///< the frames from one lag of `correlations_` to the next
    double frame_bound_ = HUGE_VAL;  ///< on the eigenvalues, for any number of cells
    double leakage_ = 0;
    std::vector<std::vector<double>> correlations_;
};

}  // namespace twiddle::detail
