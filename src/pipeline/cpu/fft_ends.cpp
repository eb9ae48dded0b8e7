#include "pipeline/cpu/fft_ends.hpp"

#include <cstdint>
#include <type_traits>

#include "twiddle/detail/sample_types.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "pipeline/cpu/fft_ends.cpp"
#include <hwy/foreach_target.h>

#include "fft/cpu/passes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace twiddle::cpu::HWY_NAMESPACE {
namespace {

using pipeline::FoldedProduct;
using pipeline::Product;
using pipeline::WindowedSource;

template <class Stored>
struct WindowedLoad {
    template <class D>
    TWIDDLE_INLINE static Vector<D> load(D d, const WindowedSource& source, std::size_t index) {
        return load_samples(d, address(source, index)) * hn::LoadU(d, source.window + index);
    }

    TWIDDLE_INLINE static const std::array<Stored, 2>* address(const WindowedSource& source,
                                                               std::size_t index) {
        return static_cast<const std::array<Stored, 2>*>(source.samples) + index;
    }

    /// Each lane reads I and Q as one integer and takes it apart, which needs no shuffle.
    template <class D>
    TWIDDLE_INLINE static Vector<D> load_samples(D d, const void* address) {
        const hn::RebindToSigned<D> integers;
        if constexpr (std::is_same_v<Stored, float>) {
            return load_pairs(d, static_cast<const std::complex<float>*>(address));
        } else if constexpr (std::is_same_v<Stored, std::int16_t>) {
            const auto pairs = hn::LoadU(integers, static_cast<const std::int32_t*>(address));
            return {hn::ConvertTo(d, hn::ShiftRight<16>(hn::ShiftLeft<16>(pairs))),
                    hn::ConvertTo(d, hn::ShiftRight<16>(pairs))};
        } else {
            using Pair = std::conditional_t<std::is_signed_v<Stored>, std::int16_t, std::uint16_t>;
            const auto pairs = hn::PromoteTo(
                integers, hn::LoadU(hn::Rebind<Pair, D>{}, static_cast<const Pair*>(address)));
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

/// Two real samples stand for a complex one, and each has its own weight.
struct WindowedRealLoad : WindowedLoad<float> {
    template <class D>
    TWIDDLE_INLINE static Vector<D> load(D d, const WindowedSource& source, std::size_t index) {
        const Vector<D> samples = load_samples(d, address(source, index));
        const Vector<D> weights = load_samples(d, source.window + 2 * index);
        return {samples.re * weights.re, samples.im * weights.im};
    }
};

struct PowerStore {
    template <class D>
    TWIDDLE_INLINE static void store(D d, float* out, std::size_t index, const Vector<D>& value) {
        hn::StoreU(squared_magnitude(value), d, out + index);
    }
};

struct ProductStages {
    template <class D>
    TWIDDLE_INLINE static void store(D d, const Product& product, std::size_t index,
                                     const Vector<D>& value) {
        const Vector<D> result = value * load_pairs(d, product.table + index);
        store_split(d, {result.re, negate(result.im)}, product.vectors + 2 * index, 0);
    }

    template <class D>
    TWIDDLE_INLINE static Vector<D> load(D d, const Product& product, std::size_t index) {
        return load_split(d, product.vectors + 2 * index, 0);
    }

    /// As a number, since it may lie past the end of what is wanted.
    TWIDDLE_INLINE static const std::complex<float>* address(const Product& product,
                                                             std::size_t index) {
        return reinterpret_cast<const std::complex<float>*>(
            reinterpret_cast<std::uintptr_t>(product.wanted) + index * sizeof(std::complex<float>));
    }
};

struct FoldedStore {
    template <class D>
    TWIDDLE_INLINE static void store(D d, const FoldedProduct& folded, std::size_t index,
                                     const Vector<D>& value) {
        float* const sums = folded.sums + 2 * (index & (folded.size - 1));
        store_split(d, load_split(d, sums, 0) + value * load_split(d, folded.table + 2 * index, 0),
                    sums, 0);
    }
};

template <class D, class Load>
constexpr pipeline::WindowedGather windowed_gather() {
    return []<int... Radix>(std::integer_sequence<int, Radix...> /*radices*/) {
        pipeline::WindowedGather table{};
        ((table[Radix] = gather<D, Radix, Load, WindowedSource>), ...);
        return table;
    }(std::integer_sequence<int, 2, 3, 4, 5, 6, 7, 8, 10, 16>{});
}

template <class D, class Stored>
constexpr void set_gather(pipeline::FftEnds& ends, Component component) {
    ends.gather.at(static_cast<std::size_t>(component)) =
        windowed_gather<D, WindowedLoad<Stored>>();
}

template <class D>
constexpr pipeline::FftEnds make_ends() {
    pipeline::FftEnds ends{};
    ends.finish_as_power = finish<D, lanes_of<D>, PowerStore, float*>;
    ends.finish_as_product = finish<D, lanes_of<D>, ProductStages, Product>;
    ends.finish_as_folded = finish<D, lanes_of<D>, FoldedStore, FoldedProduct>;
    ends.gather_product[8] = gather<D, 8, ProductStages, Product>;
    ends.gather_product[16] = gather<D, 16, ProductStages, Product>;
    ends.gather_real = windowed_gather<D, WindowedRealLoad>();
    set_gather<D, float>(ends, Component::f32);
    set_gather<D, std::int16_t>(ends, Component::i16);
    set_gather<D, std::int8_t>(ends, Component::i8);
    set_gather<D, std::uint8_t>(ends, Component::u8);
    return ends;
}

const pipeline::FftEnds* choose_fft_ends(Width width) {
    static constexpr pipeline::FftEnds wide = make_ends<WideTag<float>>();
    static constexpr pipeline::FftEnds narrow = make_ends<NarrowTag<float>>();
    return width == Width::wide ? &wide : &narrow;
}

}  // namespace
}  // namespace twiddle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace twiddle::cpu {

HWY_EXPORT(choose_fft_ends);

}  // namespace twiddle::cpu

namespace twiddle::pipeline {

using namespace cpu;

const FftEnds& fft_ends(Width width) {
    return *HWY_DYNAMIC_DISPATCH(choose_fft_ends)(width);
}

}  // namespace twiddle::pipeline
#endif
