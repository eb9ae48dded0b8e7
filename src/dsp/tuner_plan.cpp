#include "dsp/tuner_plan.hpp"

#include <algorithm>
#include <cmath>

#include "core/text.hpp"
#include "twiddle/error.hpp"
#include "twiddle/filter.hpp"

namespace twiddle {
namespace {

using namespace detail;

// Rates as multiples of the band.
constexpr double usual_margin = 1.25;
constexpr double least_margin = 1.1;
/// A band's edges are rounded, and a rate that was meant to be just enough must pass.
constexpr double rounding = 1e-7;

double width_of(const Band& band) {
    return band.high - band.low;
}

void check_band(const TunerOptions& options, const Band& band) {
    const double rate = options.sample_rate;
    const Band all{options.center - (options.format.is_complex ? rate / 2 : 0),
                   options.center + rate / 2};
    if (std::isnan(width_of(band)) || width_of(band) <= 0) {
        throw ArgumentError("the low edge of the `band` must be under its high edge");
    }
    if (band.low < all.low - rate * rounding || band.high > all.high + rate * rounding) {
        const bool is_high = std::abs(all.high) >= 1e6;
        const auto describe = [&](const Band& range) {
            const double unit = is_high ? 1e6 : 1;
            return concat(range.low / unit, " to ", range.high / unit, is_high ? " MHz" : " Hz");
        };
        throw ArgumentError(concat("the `band` from ", describe(band),
                                   " is outside the input, which holds ", describe(all)));
    }
    if (least_margin * width_of(band) > rate * (1 + rounding)) {
        throw ArgumentError(
            concat("a `band` may be at most ", rate / least_margin,
                   " Hz wide at this sample rate; leave it out to keep everything"));
    }
    if (usual_margin * width_of(band) * TunerOptions::max_decimation < rate) {
        throw ArgumentError(concat("a `band` must be at least ",
                                   rate / (usual_margin * TunerOptions::max_decimation),
                                   " Hz wide at this sample rate; take a wider one first"));
    }
}

/// A filter for a step from `rate` to `next_rate` that keeps frequencies up to `edge`.
struct LowPass {
    LowPass(double edge, double rate, double next_rate, bool is_last) {
        constexpr double skirt = 1.5;
        const double lower = std::min(rate, next_rate);
        // A step before the last must also keep its aliases out of the last filter's skirts.
        const double stop =
            std::max(std::min(lower - edge, skirt * edge), is_last ? 0 : lower - skirt * edge);
        cutoff = (edge + stop) / 2 / rate;
        reach = low_pass_reach((stop - edge) / rate);
    }

    double cutoff;
    std::size_t reach;
};

/// Adds the steps from `rate` to the plan's output rate.
void plan_steps(TunerPlan& plan, double rate, double edge, bool must_filter) {
    // A step's frames then have at most 4096 samples, which keep to the CPU's first cache.
    constexpr std::size_t most_reach = 512;
    constexpr std::size_t most_decimation = 64;
    // Past this the filter is interpolated between fewer phases, with errors 95 dB down.
    constexpr std::size_t most_exact_phases = 512;
    constexpr std::size_t interpolated_phases = 256;
    const double output_rate = plan.output_rate;
    const double lowest = std::min(output_rate, usual_margin * 2 * edge) * (1 - rounding);
    const auto is_output = [&](double other) {
        const Ratio ratio = nearest_ratio(other, output_rate);
        return ratio.up == ratio.down;
    };
    while (rate / 2 >= lowest) {
        const auto design = [&](std::size_t factor) {
            const double next = rate / static_cast<double>(factor);
            return LowPass{edge, rate, next, next / 2 < lowest && is_output(next)};
        };
        std::size_t factor = most_decimation;
        while (factor > 2 &&
               (rate / static_cast<double>(factor) < lowest || design(factor).reach > most_reach)) {
            factor /= 2;
        }
        const auto [cutoff, reach] = design(factor);
        plan.decimators.push_back({low_pass(cutoff, reach), true, factor, reach});
        rate /= static_cast<double>(factor);
        must_filter = false;
    }
    const auto [cutoff, reach] = LowPass{edge, rate, output_rate, true};
    if (!is_output(rate)) {
        Ratio ratio = nearest_ratio(rate, output_rate);
        ratio.first = reach * ratio.up;
        const std::size_t phases = ratio.up <= most_exact_phases ? ratio.up : interpolated_phases;
        const auto each = static_cast<double>(phases);
        plan.fraction = {ratio, real_parts(low_pass(cutoff / each, reach * phases, each)), phases};
    } else if (must_filter) {
        plan.decimators.push_back({low_pass(cutoff, reach), true, 1, reach});
    }
}

/// A whole division of the rate needs no filter but the user's.
void plan_own_filter(TunerPlan& plan, const TunerOptions& options, double edge) {
    const Ratio ratio = nearest_ratio(options.sample_rate, plan.output_rate);
    const bool folds = ratio.up == 1 && OverlapSave::folds(ratio.down);
    plan.decimators.push_back({options.filter, are_real(options.filter), folds ? ratio.down : 1,
                               (options.filter.size() - 1) / 2});
    if (ratio.up != 1) {
        plan_steps(plan, options.sample_rate, edge, false);
    } else if (!folds) {
        plan.fraction = {ratio, {1}, 1};
    }
}

/// Each decimator takes the part of the run-in that is under one of its outputs, and the fractional
/// step takes the rest.
void plan_run_in(TunerPlan& plan, std::size_t warmup_samples) {
    for (OverlapSave& decimator : plan.decimators) {
        decimator.first += plan.run_ins.emplace_back(warmup_samples % decimator.decimation);
        decimator.taps.resize(std::max(decimator.taps.size(), decimator.first + 1));
        warmup_samples /= decimator.decimation;
    }
    if (warmup_samples != 0) {
        TunerPlan::Fraction& step =
            plan.fraction ? *plan.fraction : plan.fraction.emplace(TunerPlan::Fraction{{}, {1}, 1});
        step.ratio.first += warmup_samples * step.ratio.up;
    }
}

/// Moving the filter up to the band, and its outputs down, spares a mixer at the input's rate.
void tune(OverlapSave& filter, stages::Phase step, std::uint64_t first_sample) {
    for (std::size_t index = 0; index < filter.taps.size(); ++index) {
        filter.taps[index] *= pipeline::phasor_of((index - filter.first - first_sample) * step);
    }
    filter.has_real_taps = false;
    filter.turn = 0 - filter.decimation * step;
}

}  // namespace

bool TunerOptions::has_real_output() const {
    return !format.is_complex && !band && are_real(filter);
}

double TunerOptions::checked_output_rate() const {
    if (!std::isfinite(sample_rate) || sample_rate <= 0 || !std::isfinite(center)) {
        throw ArgumentError("the sample rate must be more than zero, and it and the centre finite");
    }
    corrections.validate(format);
    if (!filter.empty()) {
        check_taps(filter, FilterOptions::max_taps);
    }
    double rate = sample_rate;
    if (band) {
        check_band(*this, *band);
        rate /= std::max(std::floor(rate / (usual_margin * width_of(*band)) * (1 + rounding)), 1.0);
    }
    rate = output_rate.value_or(rate);
    if (std::isnan(rate) || rate * max_decimation < sample_rate ||
        rate > sample_rate * max_interpolation) {
        throw ArgumentError(concat("the `output_rate` must be from ", sample_rate / max_decimation,
                                   " to ", sample_rate * max_interpolation,
                                   " Hz at this sample rate, not ", rate));
    }
    if (band && least_margin * width_of(*band) > rate * (1 + rounding)) {
        throw ArgumentError(concat("the `output_rate` must be at least ", least_margin,
                                   " times the band, which is ", least_margin * width_of(*band),
                                   " Hz, not ", rate));
    }
    return rate;
}

TunerPlan::TunerPlan(const TunerOptions& options) : output_rate(options.checked_output_rate()) {
    const double rate = options.sample_rate;
    const double edge =
        (options.band ? width_of(*options.band) : std::min(rate, output_rate) / least_margin) / 2;
    if (options.filter.empty()) {
        plan_steps(*this, rate, edge, options.band.has_value());
    } else {
        plan_own_filter(*this, options, edge);
    }
    if (decimators.empty()) {
        decimators.push_back({{1}, true});
    }
    std::size_t decimation = 1;
    for (const OverlapSave& decimator : decimators) {
        reach += decimator.taps.size() / 2 * decimation;
        decimation *= decimator.decimation;
    }
    reach += fraction ? fraction->taps.size() / fraction->phases / 2 * decimation : 0;
    if (options.warmup_samples > reach) {
        throw ArgumentError(concat("this tuner's run-in may be at most ", reach, " samples"));
    }
    plan_run_in(*this, options.warmup_samples);
    if (const std::optional<Band>& band = options.band) {
        const long double middle = (static_cast<long double>(band->low) + band->high) / 2;
        tune(decimators.front(), pipeline::phase_of((middle - options.center) / rate),
             options.first_sample);
    }
    whole = fraction ? Ratio{fraction->ratio.up, fraction->ratio.down} : Ratio{};
    whole.down *= decimation;
}

std::size_t TunerOptions::reach() const {
    return TunerPlan{*this}.reach;
}

}  // namespace twiddle
