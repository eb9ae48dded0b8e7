#include "modem/receiver/loops.hpp"

#include <algorithm>
#include <bit>

#include "modem/code/viterbi.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "modem/receiver/loops.cpp"
#include <hwy/foreach_target.h>
// It must follow foreach_target.h.
#include <hwy/contrib/math/math-inl.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace twiddle::modem::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using Tag = hn::CappedTag<float, lane_padding>;
using Floats = hn::Vec<Tag>;
constexpr std::size_t lanes = hn::MaxLanes(Tag{});

TWIDDLE_INLINE Floats all(float number) {
    return hn::Set(Tag{}, number);
}
TWIDDLE_INLINE Floats load(const float* numbers) {
    return hn::LoadU(Tag{}, numbers);
}
TWIDDLE_INLINE void store(Floats values, float* numbers) {
    hn::StoreU(values, Tag{}, numbers);
}
TWIDDLE_INLINE float sum(Floats values) {
    return hn::GetLane(hn::SumOfLanes(Tag{}, values));
}
/// The lanes of the vector at `first` whose index is under `count`.
TWIDDLE_INLINE hn::Mask<Tag> under(std::size_t count, std::size_t first) {
    return hn::FirstN(Tag{}, std::min(count - std::min(count, first), lanes));
}

/// A vector of complex numbers.
struct Lanes {
    Floats re;
    Floats im;
};

TWIDDLE_INLINE Lanes all(Sample number) {
    return {all(number.real()), all(number.imag())};
}
TWIDDLE_INLINE Lanes load(const Sample* samples) {
    Lanes result;
    hn::LoadInterleaved2(Tag{}, reinterpret_cast<const float*>(samples), result.re, result.im);
    return result;
}
TWIDDLE_INLINE Lanes load(Parts<float> parts, std::size_t first) {
    return {load(parts.re + first), load(parts.im + first)};
}
TWIDDLE_INLINE void store(Lanes values, Parts<float> parts, std::size_t first) {
    store(values.re, parts.re + first);
    store(values.im, parts.im + first);
}
TWIDDLE_INLINE Lanes plus(Lanes a, Lanes b) {
    return {a.re + b.re, a.im + b.im};
}
TWIDDLE_INLINE Lanes minus(Lanes a, Lanes b) {
    return {a.re - b.re, a.im - b.im};
}
TWIDDLE_INLINE Lanes scaled(Lanes a, Floats scale) {
    return {a.re * scale, a.im * scale};
}
TWIDDLE_INLINE Lanes times(Lanes a, Lanes b) {
    return {hn::NegMulAdd(a.im, b.im, a.re * b.re), hn::MulAdd(a.im, b.re, a.re * b.im)};
}
TWIDDLE_INLINE Lanes times_conjugate(Lanes a, Lanes b) {
    return {hn::MulAdd(a.im, b.im, a.re * b.re), hn::NegMulAdd(a.re, b.im, a.im * b.re)};
}
TWIDDLE_INLINE Floats power(Lanes a) {
    return hn::MulAdd(a.im, a.im, a.re * a.re);
}
TWIDDLE_INLINE Sample sum(Lanes a) {
    return {sum(a.re), sum(a.im)};
}

void copy_finite(const Sample* in, std::size_t count, Sample* out) {
    constexpr float largest = 1e33F;
    std::size_t index = 0;
    for (; index + lanes <= count; index += lanes) {
        const Lanes value = load(in + index);
        const auto is_finite = hn::Abs(value.re) + hn::Abs(value.im) < all(largest);
        hn::StoreInterleaved2(hn::IfThenElseZero(is_finite, value.re),
                              hn::IfThenElseZero(is_finite, value.im), Tag{},
                              reinterpret_cast<float*>(out + index));
    }
    for (; index < count; ++index) {
        out[index] =
            std::abs(in[index].real()) + std::abs(in[index].imag()) < largest ? in[index] : 0;
    }
}

/// The samples are divided by `size`, a power of two.
TWIDDLE_INLINE Autocorrelation correlate_block(const Sample* early, std::size_t period,
                                               float size) {
    const Sample* const late = early + period;
    const Floats scale = all(1 / size);
    Lanes early_sum = all(Sample{});
    Lanes late_sum = early_sum;
    Lanes products = early_sum;
    Floats squares = all(0.0F);
    for (std::size_t index = 0; index < period; index += lanes) {
        // Measured from the first sample, a constant input is exactly nothing.
        const Lanes first = scaled(minus(load(early + index), all(*early)), scale);
        const Lanes second = scaled(minus(load(late + index), all(*late)), scale);
        early_sum = plus(early_sum, first);
        late_sum = plus(late_sum, second);
        products = plus(products, times_conjugate(second, first));
        squares = squares + power(first);
    }
    const Sample early_total = sum(early_sum);
    const Sample mean = early_total / static_cast<float>(period);
    const double unit = double{size} * size;
    return {unit * std::complex<double>{sum(products) - sum(late_sum) * std::conj(mean)},
            unit * (sum(squares) - (early_total * std::conj(mean)).real())};
}

/// A power of two near the largest part of any sample.
float size_of(const Sample* samples, std::size_t count) {
    Floats largest = all(1e-36F);
    for (std::size_t index = 0; index < 2 * count; index += lanes) {
        largest = hn::Max(largest, hn::Abs(load(reinterpret_cast<const float*>(samples) + index)));
    }
    constexpr std::uint32_t exponent_bits = 0x7F80'0000;
    return std::bit_cast<float>(
        std::bit_cast<std::uint32_t>(hn::GetLane(hn::MaxOfLanes(Tag{}, largest))) & exponent_bits);
}

void autocorrelate(const Sample* samples, std::size_t period, std::size_t count,
                   Autocorrelation* blocks) {
    for (std::size_t block = 0; block < count; ++block) {
        const Sample* const early = samples + block * period;
        const Autocorrelation plain = correlate_block(early, period, 1);
        // Squares can leave the range of floats.
        const bool is_sound = plain.power > 1e-24 && plain.power + std::norm(plain.product) < 1e60;
        blocks[block] =
            is_sound ? plain : correlate_block(early, period, size_of(early, 2 * period));
    }
}

void derotate(const Sample* in, Sample dc, const Sample* phasors, Sample factor, bool conjugate,
              std::size_t count, Sample* out) {
    std::size_t index = 0;
    for (; index + lanes <= count; index += lanes) {
        const Lanes value =
            times(times(minus(load(in + index), all(dc)), all(factor)), load(phasors + index));
        hn::StoreInterleaved2(value.re, conjugate ? hn::Neg(value.im) : value.im, Tag{},
                              reinterpret_cast<float*>(out + index));
    }
    for (; index < count; ++index) {
        const Sample value = (in[index] - dc) * factor * phasors[index];
        out[index] = conjugate ? std::conj(value) : value;
    }
}

void remove_ramp(const CarrierArrays<float>& carriers, const Sample* in, PhaseRamp ramp,
                 Parts<float> out) {
    for (std::size_t first = 0; first < carriers.padded; first += lanes) {
        const Floats angle =
            hn::MulAdd(load(carriers.numbers + first), all(ramp.slope), all(ramp.phase));
        const Lanes value =
            times_conjugate(load(in + first), {hn::Cos(Tag{}, angle), hn::Sin(Tag{}, angle)});
        const auto is_used = under(carriers.count, first);
        store({hn::IfThenElseZero(is_used, value.re), hn::IfThenElseZero(is_used, value.im)}, out,
              first);
    }
}

/// The nearest odd number that is no further from zero than `outermost`.
TWIDDLE_INLINE Floats nearest_level(Floats level, Floats outermost) {
    const Floats odd = hn::MulAdd(hn::Floor(level * all(0.5F)), all(2.0F), all(1.0F));
    return hn::Min(hn::Max(odd, hn::Neg(outermost)), outermost);
}

RampSums decide_points(const CarrierArrays<float>& carriers, Parts<float> values, Sample turn,
                       const Alphabet& alphabet, std::size_t unknown, float knee) {
    const Lanes unit = all(Sample{alphabet.unit.re, alphabet.unit.im});
    const Floats outermost_i = all(2 * alphabet.half_levels(0) - 1);
    const Floats outermost_q = alphabet.bits == 1 ? all(0.0F) : outermost_i;
    Floats errors[2] = {all(0.0F), all(0.0F)};
    Floats weights[3] = {all(0.0F), all(0.0F), all(0.0F)};
    for (std::size_t first = 0; first < carriers.padded; first += lanes) {
        const Lanes value = times(load(values, first), all(turn));
        store(value, values, first);
        const Lanes gain = load(carriers.gain, first);
        const Lanes step = times(gain, unit);
        const Floats step_power = power(step) + all(1e-20F);
        const Lanes levels = scaled(times_conjugate(value, step), all(1.0F) / step_power);
        const Lanes decided = times(
            {nearest_level(levels.re, outermost_i), nearest_level(levels.im, outermost_q)}, unit);
        const auto is_unknown = under(unknown, first);
        const Lanes known = load(carriers.point, first);
        const Lanes point{hn::IfThenElse(is_unknown, decided.re, known.re),
                          hn::IfThenElse(is_unknown, decided.im, known.im)};
        store(point, carriers.point, first);

        // Wrong decisions hide a part of any error in phase or gain. `trust` is the part that
        // shows.
        const Floats weight = load(carriers.weight + first);
        const Floats margin = step_power * weight;
        const Floats trust = hn::IfThenElse(
            is_unknown, margin * margin / hn::MulAdd(margin, margin, all(knee * knee)), all(1.0F));
        store(trust, carriers.trust + first);
        const Lanes expected = times(gain, point);
        const Floats error = weight * trust * times_conjugate(value, expected).im;
        const Floats information = weight * trust * trust * power(expected);
        const Floats number = load(carriers.numbers + first);
        errors[0] = errors[0] + error;
        errors[1] = hn::MulAdd(number, error, errors[1]);
        weights[0] = weights[0] + information;
        weights[1] = hn::MulAdd(number, information, weights[1]);
        weights[2] = hn::MulAdd(number * number, information, weights[2]);
    }
    return {{sum(errors[0]), sum(errors[1])}, {sum(weights[0]), sum(weights[1]), sum(weights[2])}};
}

ErrorSums learn(const CarrierArrays<float>& carriers, Parts<float> values, PhaseRamp ramp,
                std::size_t data, float error_scale, float least_noise) {
    Floats data_errors = all(0.0F);
    Floats data_powers = all(0.0F);
    for (std::size_t first = 0; first < carriers.padded; first += lanes) {
        const Floats angle =
            hn::MulAdd(load(carriers.numbers + first), all(ramp.slope), all(ramp.phase));
        const Floats square = angle * angle;
        const Lanes value = times_conjugate(load(values, first),
                                            {hn::NegMulAdd(square, all(0.5F), all(1.0F)),
                                             hn::NegMulAdd(square * angle, all(1.0F / 6), angle)});
        store(value, values, first);
        const Lanes gain = load(carriers.gain, first);
        const Lanes point = load(carriers.point, first);
        const Lanes difference = minus(value, times(gain, point));
        const auto is_data = under(data, first);
        data_errors = data_errors + hn::IfThenElseZero(is_data, power(difference));
        data_powers = data_powers + hn::IfThenElseZero(is_data, power(gain));

        const Floats trust = load(carriers.trust + first);
        const Floats old_energy = load(carriers.energy + first) + all(1e-20F);
        const Floats energy = hn::MulAdd(trust * trust, power(point), old_energy);
        const Floats share = all(1.0F) / energy;
        store(energy, carriers.energy + first);
        store(plus(gain, scaled(times_conjugate(difference, point), trust * share)), carriers.gain,
              first);

        // The error of the gain is in the difference too, and is not noise.
        const Floats error = power(difference) * old_energy * share;
        const Floats error_sum = load(carriers.error_sum + first) + error;
        store(error, carriers.error + first);
        store(error_sum, carriers.error_sum + first);
        store(all(1.0F) / hn::Max(error_sum * all(error_scale), all(least_noise)),
              carriers.weight + first);
    }
    return {sum(data_errors), sum(data_powers)};
}

/// As the alphabet's `margin`, over 4. It is the highest of one line for each pair of levels.
TWIDDLE_INLINE Floats margins(Floats levels, int half_levels) {
    const Floats size = hn::Abs(levels);
    Floats highest = size;
    TWIDDLE_UNROLL
    for (int line = 2; line <= half_levels; ++line) {
        const auto slope = static_cast<float>(line);
        highest = hn::Max(highest, hn::MulSub(size, all(slope), all(slope * (slope - 1))));
    }
    return hn::CopySignToAbs(highest, levels);
}

/// Writes the soft values of one axis's bits, a row apart.
template <int HalfLevels>
TWIDDLE_INLINE void soften_axis(Floats levels, Floats scale, std::int16_t* row,
                                std::size_t row_step) {
    const hn::Rebind<std::int16_t, Tag> shorts;
    const Floats ratios = hn::Min(
        hn::Max(margins(levels, HalfLevels) * scale, all(float{-max_soft})), all(float{max_soft}));
    hn::StoreU(hn::DemoteTo(shorts, hn::NearestInt(ratios)), shorts, row);
    if constexpr (HalfLevels > 1) {
        soften_axis<HalfLevels / 2>(all(float{HalfLevels}) - hn::Abs(levels), scale, row + row_step,
                                    row_step);
    }
}

/// It steps down to the alphabet's own `HalfLevels`, so that the loops over bits are unrolled.
template <int HalfLevels = 8>
void soften(const Alphabet& alphabet, std::size_t padded, Parts<const float> values,
            Parts<const float> to_levels, const float* strength, std::int16_t* rows) {
    if constexpr (HalfLevels > 1) {
        if (1 << alphabet.axis_bits <= HalfLevels) {
            soften<HalfLevels / 2>(alphabet, padded, values, to_levels, strength, rows);
            return;
        }
    }
    const Floats factor = all(alphabet.ones != 0 ? 4.0F : -4.0F);
    const auto row_step = static_cast<std::size_t>(alphabet.bit_step) * padded;
    const auto q_row = static_cast<std::size_t>(alphabet.q_offset) * padded;
    const bool has_q = alphabet.bits > 1;
    for (std::size_t first = 0; first < padded; first += lanes) {
        const Floats scale = factor * load(strength + first);
        const Lanes point = times({load(values.re + first), load(values.im + first)},
                                  {load(to_levels.re + first), load(to_levels.im + first)});
        soften_axis<HalfLevels>(point.re, scale, rows + first, row_step);
        if (has_q) {
            soften_axis<HalfLevels>(point.im, scale, rows + first + q_row, row_step);
        }
    }
}

ReceiverLoops table() {
    return {copy_finite, autocorrelate, derotate, remove_ramp, decide_points, learn, soften<>};
}

}  // namespace
}  // namespace twiddle::modem::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace twiddle::modem {

HWY_EXPORT(table);

ReceiverLoops receiver_loops() {
    return HWY_DYNAMIC_DISPATCH(table)();
}

}  // namespace twiddle::modem
#endif
