#include "render/scheme.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "render/kernel.hpp"

namespace twiddle::render {
namespace {

// The shares of the tolerance, which are independent and so add in squares.
constexpr double cutoff_share = 0.4;
constexpr double spline_share = 0.4;
constexpr double table_share = 0.1;

/// An octave's grid ends at the cutoff, with no oversampling: the transform is small where the
/// aliases are large. This finds the least cutoff at which they and the tail are within the error.
double find_cutoff(Kernel kernel, const WindowTransform& window, double error) {
    constexpr int steps = 256;
    constexpr double cutoffs = 3;
    std::array<double, steps> harm{};
    for (std::size_t step = 0; step < steps; ++step) {
        const double cycles = (static_cast<double>(step) + 0.5) / steps * cutoffs / 2;
        harm[step] = cycles < 0.5 ? std::pow(window(1 - cycles) / window(cycles), 2) : 1;
    }
    constexpr int most_eighths = 8 * TransformTable::cycles;
    int eighths = 8;
    for (; eighths < most_eighths; ++eighths) {
        double lost = 0;
        double whole = 0;
        for (std::size_t step = 0; step < steps; ++step) {
            const double cycles = (static_cast<double>(step) + 0.5) / steps * cutoffs * eighths / 8;
            const double power = std::pow(support_transform(kernel, cycles), 2) * cycles;
            lost += power * harm[step];
            whole += power;
        }
        if (lost <= error * error * whole) {
            break;
        }
    }
    return eighths / 8.0;
}

/// The spline through the transform, over the supports of level 0 or of level 1.
struct Spline {
    Kernel kernel;
    bool is_octave;
    int intervals;

    /// `place` counts intervals, and may lie outside the level.
    [[nodiscard]] double transform(double frequency, double place) const {
        const double share = place / intervals;
        const double support = is_octave
                                   ? first_octave * std::exp2(share)
                                   : knee * std::sinh(share * std::asinh(first_octave / knee));
        return support_transform(kernel, frequency * support);
    }

    /// The function is known beyond the level, so the endless inverse of (1 4 1) / 6 gives them.
    [[nodiscard]] std::vector<double> coefficients(double frequency) const {
        constexpr std::size_t side = 12;
        constexpr double pole = std::numbers::sqrt3 - 2;
        std::vector<double> result(static_cast<std::size_t>(intervals) + spline_terms - 1);
        std::vector<double> values(result.size() + 2 * side);
        for (std::size_t index = 0; index < values.size(); ++index) {
            values[index] = transform(frequency, static_cast<double>(index) - (side + 1));
        }
        for (std::size_t index = 0; index < result.size(); ++index) {
            const double middle = values[index + side];
            double tap = std::numbers::sqrt3;
            result[index] = middle;
            for (std::size_t distance = 1; distance <= side; ++distance) {
                tap *= pole;
                result[index] += tap * (values[index + side - distance] - 2 * middle +
                                        values[index + side + distance]);
            }
        }
        return result;
    }

    /// The relative L2 error of one particle, at the worst of the intervals' middles.
    [[nodiscard]] double error(double highest) const {
        constexpr int steps = 128;
        const auto count = static_cast<std::size_t>(intervals);
        double weights[spline_terms];
        spline_weights(0.5, 1.0, weights);
        std::vector<double> lost(count);
        std::vector<double> whole(count);
        for (int step = 0; step < steps; ++step) {
            const double frequency = (step + 0.5) / steps * highest;
            const std::vector<double> terms = coefficients(frequency);
            for (std::size_t index = 0; index < count; ++index) {
                const double exact = transform(frequency, static_cast<double>(index) + 0.5);
                double miss = exact;
                for (std::size_t term = 0; term < spline_terms; ++term) {
                    miss -= weights[term] * terms[index + term];
                }
                lost[index] += miss * miss * frequency;
                whole[index] += exact * exact * frequency;
            }
        }
        std::ranges::transform(lost, whole, lost.begin(), std::divides{});
        return std::sqrt(std::ranges::max(lost));
    }
};

Responses make_responses(Kernel kernel, bool is_octave, double highest, double tolerance) {
    Spline spline{kernel, is_octave, 2};
    while (spline.error(highest) > spline_share * tolerance) {
        ++spline.intervals;
    }
    // A straight line between samples is off by an eighth of the curvature, which is under 4, times
    // the square of the step in cycles per support.
    const double step =
        std::sqrt(2 * table_share * tolerance) / (first_octave * (is_octave ? 2.0 : 1.0));
    Responses responses{spline.intervals, static_cast<int>(highest / step) + 1, highest, {}};
    for (int sample = 0; sample <= responses.samples + 1; ++sample) {
        for (const double term : spline.coefficients(sample * highest / responses.samples)) {
            responses.table.push_back(static_cast<float>(term));
        }
    }
    return responses;
}

/// The kernel summed along the line of sight, by distance from its centre.
class ProjectedKernel {
public:
    explicit ProjectedKernel(Kernel kernel) : table_(steps + 2) {
        for (std::size_t step = 0; step < steps; ++step) {
            table_[step] = column_profile(kernel, std::pow(static_cast<double>(step) / steps, 2));
        }
    }

    double operator()(double x, double y) const {
        const double place = std::min(std::sqrt(x * x + y * y), 1.0) * steps;
        const auto step = static_cast<std::size_t>(place);
        return std::lerp(table_[step], table_[step + 1], place - static_cast<double>(step));
    }

private:
    static constexpr std::size_t steps = 1024;
    std::vector<double> table_;
};

Piece to_piece(double value, double first, double second, double third) {
    return {static_cast<float>(value), static_cast<float>(first), static_cast<float>(second),
            static_cast<float>(third)};
}

}  // namespace

Scheme::Scheme(Kernel kernel, double tolerance)
    : window(2 + static_cast<int>(std::ceil(-std::log10(tolerance) - 1e-9))) {
    const WindowTransform transform{SpreadWindow{window}};
    cutoff = find_cutoff(kernel, transform, cutoff_share * tolerance);
    constexpr double corner = 0.7072;
    responses = {make_responses(kernel, false, corner, tolerance),
                 make_responses(kernel, true, cutoff / first_octave, tolerance)};
    for (int step = 0; step <= correction_steps + 1; ++step) {
        corrections.push_back(static_cast<float>(1 / transform(0.5 * step / correction_steps)));
    }
}

std::vector<Piece> mass_pieces(Kernel kernel) {
    constexpr std::size_t steps = MassTable::steps;
    const ProjectedKernel density{kernel};
    std::vector sums(steps + 2, std::vector<double>(steps + 2));
    for (std::size_t row = 0; row <= steps; ++row) {
        for (std::size_t column = 0; column <= steps; ++column) {
            double cell = 0;
            for (const double y : {0.25, 0.75}) {
                for (const double x : {0.25, 0.75}) {
                    cell += density((static_cast<double>(column) + x) / steps,
                                    (static_cast<double>(row) + y) / steps);
                }
            }
            sums[row + 1][column + 1] =
                cell + sums[row][column + 1] + sums[row + 1][column] - sums[row][column];
        }
    }
    const double scale = 0.25 / sums[steps][steps];
    std::vector<Piece> pieces;
    for (std::size_t row = 0; row <= steps; ++row) {
        for (std::size_t column = 0; column <= steps; ++column) {
            const double value = scale * sums[row][column];
            const double along = scale * sums[row][column + 1] - value;
            const double up = scale * sums[row + 1][column] - value;
            pieces.push_back(
                to_piece(value, along, up, scale * sums[row + 1][column + 1] - value - along - up));
        }
    }
    return pieces;
}

std::vector<Piece> transform_pieces(Kernel kernel) {
    std::vector<Piece> pieces(TransformTable::size);
    for (std::size_t step = 0; step + 1 < pieces.size(); ++step) {
        const auto at = [&](double thirds) {
            return support_transform(
                kernel, (static_cast<double>(step) + thirds / 3) / TransformTable::steps_per_cycle);
        };
        // The cubic through four even points, from its forward differences.
        const double first = at(1) - at(0);
        const double second = at(2) - 2 * at(1) + at(0);
        const double third = at(3) - 3 * at(2) + 3 * at(1) - at(0);
        pieces[step] =
            to_piece(at(0), 3 * first - 1.5 * second + third, 4.5 * (second - third), 4.5 * third);
    }
    return pieces;
}

}  // namespace twiddle::render
