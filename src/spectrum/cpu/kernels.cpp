#include "spectrum/cpu/kernels.hpp"

#include <bit>
#include <cstdint>
#include <limits>
#include <numbers>
#include <type_traits>

#include "math/samples.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "spectrum/cpu/kernels.cpp"
#include <hwy/foreach_target.h>

#include "fft/cpu/passes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace twiddle::cpu::HWY_NAMESPACE {
namespace {

using SingleTag = hn::CappedTag<float, 1>;

template <class Stored>
struct WindowStage {
    template <class D>
    TWIDDLE_INLINE static Vector<D> load(D d, const FrameSource& source, std::size_t index) {
        const Vector<D> sample = load_samples(d, source.samples + index * 2 * sizeof(Stored));
        const hn::Vec<D> window = hn::LoadU(d, source.window + index);
        return {sample.re * window, sample.im * window};
    }

    TWIDDLE_INLINE static const std::array<Stored, 2>* address(const FrameSource& source,
                                                               std::size_t index) {
        return reinterpret_cast<const std::array<Stored, 2>*>(source.samples) + index;
    }

    /// Each lane reads I and Q as one integer and takes it apart, which needs no shuffle.
    template <class D>
    TWIDDLE_INLINE static Vector<D> load_samples(D d, const std::byte* address) {
        const hn::RebindToSigned<D> integers;
        if constexpr (std::is_same_v<Stored, float>) {
            return load_pairs(d, reinterpret_cast<const std::complex<float>*>(address));
        } else if constexpr (std::is_same_v<Stored, std::int16_t>) {
            const auto pairs = hn::LoadU(integers, reinterpret_cast<const std::int32_t*>(address));
            return {hn::ConvertTo(d, hn::ShiftRight<16>(hn::ShiftLeft<16>(pairs))),
                    hn::ConvertTo(d, hn::ShiftRight<16>(pairs))};
        } else {
            using Pair = std::conditional_t<std::is_signed_v<Stored>, std::int16_t, std::uint16_t>;
            const auto pairs = hn::PromoteTo(
                integers, hn::LoadU(hn::Rebind<Pair, D>{}, reinterpret_cast<const Pair*>(address)));
            const hn::Vec<D> high = hn::ConvertTo(d, hn::ShiftRight<8>(pairs));
            if constexpr (std::is_signed_v<Stored>) {
                return {hn::ConvertTo(d, hn::ShiftRight<24>(hn::ShiftLeft<24>(pairs))), high};
            } else {
                const auto zero = constant<hn::Vec<D>>(detail::zero_point<Stored>);
                const hn::Vec<D> low = hn::ConvertTo(d, hn::And(pairs, hn::Set(integers, 0xFF)));
                return {low - zero, high - zero};
            }
        }
    }
};

enum class Keep : std::uint8_t { max, traces, products };

template <Keep Kept>
struct PowerStage {
    template <class D>
    TWIDDLE_INLINE static void store(D d, const PowerSink& sink, std::size_t bin,
                                     const Vector<D>& value) {
        const hn::Vec<D> power = squared_magnitude(value);
        const hn::Vec<D> max = hn::Load(d, sink.max + bin);
        hn::Store(hn::Max(power, max), d, sink.max + bin);
        if constexpr (Kept == Keep::products) {
            hn::Store(hn::IfThenElse(power > max, hn::Set(d, sink.frame),
                                     hn::Load(d, sink.max_frame + bin)),
                      d, sink.max_frame + bin);
            hn::Store(power, d, sink.power + bin);
        }
        if constexpr (Kept != Keep::max) {
            hn::Store(power + hn::Load(d, sink.sum + bin), d, sink.sum + bin);
            hn::Store(hn::Min(power, hn::Load(d, sink.min + bin)), d, sink.min + bin);
        }
    }
};

/// The compiler vectorises this one.
template <class Stored>
void convert(const FrameSource& source, float* HWY_RESTRICT target, std::size_t count) {
    constexpr auto zero = static_cast<float>(detail::zero_point<Stored>);
    const auto* const stored = reinterpret_cast<const Stored*>(source.samples);
    const float* const window = source.window;
    for (std::size_t index = 0; index < count; ++index) {
        target[index] = (static_cast<float>(stored[index]) - zero) * window[index];
    }
}

/// And this one, whose sums lie side by side. They are doubles, so that a large offset costs the
/// mean no digits.
void detrend(float* HWY_RESTRICT numbers, const float* HWY_RESTRICT window, std::size_t count,
             std::size_t parts) {
    constexpr std::size_t lanes = 32;
    const std::size_t whole = count / lanes * lanes;
    double sums[lanes] = {};
    const auto for_each = [&](const auto& body) {
        for (std::size_t first = 0; first < whole; first += lanes) {
            for (std::size_t lane = 0; lane < lanes; ++lane) {
                body(first + lane, lane);
            }
        }
        for (std::size_t index = whole; index < count; ++index) {
            body(index, index - whole);
        }
    };
    for_each([&](std::size_t index, std::size_t lane) { sums[lane] += numbers[index]; });
    double totals[2] = {};
    for (std::size_t lane = 0; lane < lanes; ++lane) {
        totals[lane & (parts - 1)] += sums[lane];
    }
    float means[lanes];
    for (std::size_t lane = 0; lane < lanes; ++lane) {
        means[lane] = static_cast<float>(totals[lane & (parts - 1)] * static_cast<double>(parts) /
                                         static_cast<double>(count));
    }
    for_each([&](std::size_t index, std::size_t lane) {
        numbers[index] = (numbers[index] - means[lane]) * window[index];
    });
}

template <class D, Keep Kept>
void reduce(const std::complex<float>* bins, const PowerSink& shared_sink, std::size_t count) {
    const PowerSink sink = shared_sink;
    std::size_t bin = 0;
    for (; bin + lanes_of<D> <= count; bin += lanes_of<D>) {
        PowerStage<Kept>::store(D{}, sink, bin, load_pairs(D{}, bins + bin));
    }
    for (; bin < count; ++bin) {
        PowerStage<Kept>::store(SingleTag{}, sink, bin, load_pairs(SingleTag{}, bins + bin));
    }
}

template <class D, class Stored>
void set_loads(SpectrumKernels& table) {
    table.gather[8] = gather<D, 8, WindowStage<Stored>, FrameSource>;
    table.gather[16] = gather<D, 16, WindowStage<Stored>, FrameSource>;
    table.convert = convert<Stored>;
}

template <class D, Keep Kept>
void set_stores(SpectrumKernels& table) {
    table.finish = finish<D, lanes_of<D>, PowerStage<Kept>, PowerSink>;
    table.reduce = reduce<WideTag<float>, Kept>;
}

template <class D>
SpectrumKernels make_table(Component component, const detail::SpectrumSetup& setup) {
    SpectrumKernels table{};
    table.detrend = detrend;
    switch (component) {
        case Component::i16: set_loads<D, std::int16_t>(table); break;
        case Component::i8: set_loads<D, std::int8_t>(table); break;
        case Component::u8: set_loads<D, std::uint8_t>(table); break;
        default: set_loads<D, float>(table);
    }
    if (setup.products.any()) {
        set_stores<D, Keep::products>(table);
    } else if (setup.all_traces) {
        set_stores<D, Keep::traces>(table);
    } else {
        set_stores<D, Keep::max>(table);
    }
    return table;
}

SpectrumKernels choose_kernels(Component component, const detail::SpectrumSetup& setup,
                               Width width) {
    return width == Width::wide ? make_table<WideTag<float>>(component, setup)
                                : make_table<NarrowTag<float>>(component, setup);
}

/// The compiler vectorises this one too. Its logarithm is a series that is good to 3e-5 dB.
void find_levels(const detail::ProductTargets& shared_targets, const float* HWY_RESTRICT powers,
                 std::int32_t* HWY_RESTRICT places) {
    constexpr std::int32_t root_of_a_half = 0x3F3504F3;
    constexpr int mantissa_bits = 23;
    constexpr float scale = 2 / std::numbers::ln2_v<float>;
    const detail::ProductTargets targets = shared_targets;
    for (int bin = 0; bin < targets.bins; ++bin) {
        const std::int32_t bits =
            std::bit_cast<std::int32_t>(powers[bin]) & std::numeric_limits<std::int32_t>::max();
        const std::int32_t exponent = (bits - root_of_a_half) >> mantissa_bits;
        const auto rest = std::bit_cast<float>(bits - (exponent << mantissa_bits));
        const float ratio = (rest - 1) / (rest + 1);
        const float square = ratio * ratio;
        const float logarithm = static_cast<float>(exponent) +
                                ratio * (scale + square * (scale / 3 + square * (scale / 5)));
        places[bin] = static_cast<std::int32_t>(targets.level_of(logarithm)) * targets.bins + bin;
    }
}

FindLevels choose_level_kernel() {
    return find_levels;
}

}  // namespace
}  // namespace twiddle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace twiddle::cpu {

HWY_EXPORT(choose_kernels);
HWY_EXPORT(choose_level_kernel);

FindLevels level_kernel() {
    return HWY_DYNAMIC_DISPATCH(choose_level_kernel)();
}

SpectrumKernels spectrum_kernels(Component component, const detail::SpectrumSetup& setup,
                                 Width width) {
    return HWY_DYNAMIC_DISPATCH(choose_kernels)(component, setup, width);
}

}  // namespace twiddle::cpu
#endif
