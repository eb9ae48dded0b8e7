// The passes of the CPU FFT, with their load and store stages as template arguments.
// Highway includes this file once for each instruction set, and its guard toggles to allow that.
#if defined(TWIDDLE_PASSES_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef TWIDDLE_PASSES_INL
#undef TWIDDLE_PASSES_INL
#else
#define TWIDDLE_PASSES_INL
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <type_traits>
#include <utility>

#include "fft/cpu/kernels.hpp"
#include "twiddle/detail/complex.hpp"

HWY_BEFORE_NAMESPACE();
namespace twiddle::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using detail::Complex;
using detail::root_im;
using detail::root_re;

template <class Real>
using WideTag = hn::ScalableTag<Real>;
template <class Real>
using NarrowTag = hn::CappedTag<Real, 32 / sizeof(Real)>;

using Radices = std::integer_sequence<int, 1, 2, 3, 4, 5, 6, 7, 8, 10, 11, 13, 16>;

template <class D>
inline constexpr std::size_t lanes_of = hn::MaxLanes(D{});
template <class D>
using RealOf = hn::TFromD<D>;
template <class D>
using Vector = Complex<hn::Vec<D>>;

template <class V>
TWIDDLE_INLINE V constant(double value) {
    return hn::Set(hn::DFromV<V>{}, static_cast<hn::TFromV<V>>(value));
}
template <class V>
TWIDDLE_INLINE V negate(V a) {
    return hn::Neg(a);
}
template <class V>
TWIDDLE_INLINE V mul_add(V a, V b, V c) {
    return hn::MulAdd(a, b, c);
}
template <class V>
TWIDDLE_INLINE V neg_mul_add(V a, V b, V c) {
    return hn::NegMulAdd(a, b, c);
}
template <class V>
TWIDDLE_INLINE V mul_sub(V a, V b, V c) {
    return hn::MulSub(a, b, c);
}

template <class V>
concept Number = !std::is_floating_point_v<V>;

#include "twiddle/detail/butterflies.inl"

template <class D>
TWIDDLE_INLINE Vector<D> load_split(D d, const RealOf<D>* work, std::size_t vector) {
    const RealOf<D>* const start = work + 2 * lanes_of<D> * vector;
    return {hn::Load(d, start), hn::Load(d, start + lanes_of<D>)};
}

template <class D>
TWIDDLE_INLINE void store_split(D d, const Vector<D>& value, RealOf<D>* work, std::size_t vector) {
    RealOf<D>* const start = work + 2 * lanes_of<D> * vector;
    hn::Store(value.re, d, start);
    hn::Store(value.im, d, start + lanes_of<D>);
}

template <class D>
TWIDDLE_INLINE Vector<D> load_pairs(D d, const std::complex<RealOf<D>>* data) {
    const auto* const numbers = reinterpret_cast<const RealOf<D>*>(data);
#if HWY_TARGET == HWY_AVX2
    // The loads put each 128 bits in its place, which saves two slow shuffles across the halves.
    if constexpr (std::is_same_v<D, WideTag<float>>) {
        const __m256 low = _mm256_loadu2_m128(numbers + 8, numbers);
        const __m256 high = _mm256_loadu2_m128(numbers + 12, numbers + 4);
        return {{_mm256_shuffle_ps(low, high, _MM_SHUFFLE(2, 0, 2, 0))},
                {_mm256_shuffle_ps(low, high, _MM_SHUFFLE(3, 1, 3, 1))}};
    }
#endif
    Vector<D> value;
    hn::LoadInterleaved2(d, numbers, value.re, value.im);
    return value;
}

template <class D>
TWIDDLE_INLINE Vector<D> spread(D d, const std::complex<RealOf<D>>& value) {
    return {hn::Set(d, value.real()), hn::Set(d, value.imag())};
}

template <class D>
TWIDDLE_INLINE Vector<D> apply(D d, const Gain<RealOf<D>>& gain, const Vector<D>& value) {
    return {value.re * hn::Set(d, gain.re), value.im * hn::Set(d, gain.im)};
}

/// Asks the cache for `Bytes` bytes that lie `distance` further on. The first pass reads a row as
/// many short streams, which the hardware does not follow from one row to the next.
template <std::size_t Bytes>
TWIDDLE_INLINE void read_ahead(const void* address, std::size_t distance) {
    constexpr std::size_t cache_line = 64;
    TWIDDLE_UNROLL
    for (std::size_t offset = 0; offset < Bytes; offset += cache_line) {
        // As a number, since it may lie past the end of the data.
        __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(address) +
                                                         distance + offset),
                           0, 2);
    }
}

/// The stages for plain arrays. A pipeline brings a `load` and a `store` of its own.
struct ArrayStages {
    template <class D>
    TWIDDLE_INLINE static Vector<D> load(D d, const ArraySource<RealOf<D>>& source,
                                         std::size_t index) {
        return apply(d, source.gain, load_pairs(d, source.data + index));
    }

    template <class Real>
    TWIDDLE_INLINE static const std::complex<Real>* address(const ArraySource<Real>& source,
                                                            std::size_t index) {
        return source.data + index;
    }

    template <class D>
    TWIDDLE_INLINE static void store(D d, const ArraySink<RealOf<D>>& sink, std::size_t index,
                                     const Vector<D>& value) {
        const Vector<D> scaled = apply(d, sink.gain, value);
        hn::StoreInterleaved2(scaled.re, scaled.im, d,
                              reinterpret_cast<RealOf<D>*>(sink.data + index));
    }
};

/// Calls `body(tag, index)` on the widest vectors that fit from `index` up to `end`.
template <class D, class Body>
TWIDDLE_INLINE void for_each_vector(std::size_t index, std::size_t end, const Body& body) {
    for (; index + lanes_of<D> <= end; index += lanes_of<D>) {
        body(D{}, index);
    }
    if constexpr (lanes_of<D> > 1) {
        for_each_vector<hn::CappedTag<RealOf<D>, (lanes_of<D> > 4 ? 4 : 1)>>(index, end, body);
    }
}

template <class D>
TWIDDLE_INLINE Vector<D> reversed(D d, const Vector<D>& value) {
    return {hn::Reverse(d, value.re), hn::Reverse(d, value.im)};
}

/// Runs `untangle` on the elements k and half - k, for k from 1 to half / 2. It calls
/// `take(tag, k, low, mirror, high)`, where `high` reversed belongs at `mirror`.
template <class D, class Take>
TWIDDLE_INLINE void for_each_untangled(ArraySource<RealOf<D>> source,
                                       const std::complex<RealOf<D>>* twiddles, std::size_t half,
                                       const Take& take) {
    for_each_vector<D>(1, half / 2 + 1, [&](auto d, std::size_t bin) HWY_ATTR {
        const std::size_t mirror = half - bin - (hn::MaxLanes(d) - 1);
        auto low = ArrayStages::load(d, source, bin);
        auto high = reversed(d, ArrayStages::load(d, source, mirror));
        untangle(low, high, load_pairs(d, twiddles + bin));
        take(d, bin, low, mirror, high);
    });
}

// Vector stores may alias anything, so each pass works on its own copies of its arguments.

template <class D, int Radix, class Stages, class Source>
void gather(const Gather& shared_pass, const Source& shared_source, RealOf<D>* work,
            std::size_t first, std::size_t last) {
    const D d;
    const Gather pass = shared_pass;
    const Source source = shared_source;
    for (std::size_t group = first; group < last; ++group) {
        Vector<D> x[Radix];
        std::size_t index = group * pass.step;
        TWIDDLE_UNROLL
        for (std::size_t leg = 0; leg < Radix; ++leg, index += pass.groups * pass.step) {
            // This hides how the index grows. A compiler would otherwise set up a pointer for each
            // leg and spill them, which costs a short row as much as its butterflies.
            asm("" : "+r"(index));
            x[leg] = Stages::load(d, source, index);
            if constexpr (requires { Stages::address(source, index); }) {
                const auto* const sample = Stages::address(source, index);
                read_ahead<lanes_of<D> * sizeof(*sample)>(sample, pass.ahead * sizeof(*sample));
            }
        }
        dft<Radix>(x);
        const std::size_t place = pass.places[group];
        TWIDDLE_UNROLL
        for (std::size_t leg = 0; leg < Radix; ++leg) {
            store_split(d, x[leg], work, place + leg);
        }
    }
}

template <class D, int Radix>
void combine(const Combine<RealOf<D>>& shared_pass, RealOf<D>* work, std::size_t first,
             std::size_t last) {
    const D d;
    const Combine<RealOf<D>> pass = shared_pass;
    for (std::size_t block = 0; block < pass.blocks; ++block) {
        for (std::size_t bin = first; bin < last; ++bin) {
            const std::size_t start = block * pass.span * Radix + bin;
            const std::complex<RealOf<D>>* const twiddles = pass.twiddles + bin * (Radix - 1);
            Vector<D> x[Radix];
            x[0] = load_split(d, work, start);
            TWIDDLE_UNROLL
            for (std::size_t leg = 1; leg < Radix; ++leg) {
                x[leg] =
                    load_split(d, work, start + leg * pass.span) * spread(d, twiddles[leg - 1]);
            }
            dft<Radix>(x);
            TWIDDLE_UNROLL
            for (std::size_t leg = 0; leg < Radix; ++leg) {
                store_split(d, x[leg], work, start + leg * pass.span);
            }
        }
    }
}

/// The lanes in 128 bits, within which shuffles are cheap.
template <class D>
inline constexpr std::size_t block_lanes = std::min(lanes_of<D>, 16 / sizeof(RealOf<D>));

/// A vector whose 128-bit blocks come from every `block_lanes`th row. `start(row)` says where.
template <class D, class Start>
TWIDDLE_INLINE hn::Vec<D> load_blocks(D d, const Start& start, std::size_t row) {
#if HWY_MAX_BYTES > 16
    if constexpr (lanes_of<D> > block_lanes<D>) {
        const hn::Half<D> half;
        return hn::Combine(d, load_blocks(half, start, row + lanes_of<D> / 2),
                           load_blocks(half, start, row));
    }
#endif
    return hn::LoadU(d, start(row));
}

/// Transposes the square that `block_lanes` vectors have in each of their blocks.
template <class D>
TWIDDLE_INLINE void transpose_blocks([[maybe_unused]] D d, [[maybe_unused]] hn::Vec<D>* columns) {
#if HWY_TARGET != HWY_SCALAR
    constexpr std::size_t side = block_lanes<D>;
    TWIDDLE_UNROLL
    for (std::size_t round = 0; round < side / 2; ++round) {
        hn::Vec<D> zipped[side];
        TWIDDLE_UNROLL
        for (std::size_t pair = 0; pair < side / 2; ++pair) {
            zipped[2 * pair] = hn::InterleaveLower(d, columns[pair], columns[pair + side / 2]);
            zipped[2 * pair + 1] = hn::InterleaveUpper(d, columns[pair], columns[pair + side / 2]);
        }
        TWIDDLE_UNROLL
        for (std::size_t index = 0; index < side; ++index) {
            columns[index] = zipped[index];
        }
    }
#endif
}

/// Reads `block_lanes` columns of a matrix that has a row for each lane. The loads move whole
/// blocks, so only the transposition within each block takes shuffles.
template <class D, class Start>
TWIDDLE_INLINE void load_columns(D d, const Start& start, hn::Vec<D>* columns) {
    TWIDDLE_UNROLL
    for (std::size_t row = 0; row < block_lanes<D>; ++row) {
        columns[row] = load_blocks(d, start, row);
    }
    transpose_blocks(d, columns);
}

template <class D, int Radix, class Stages, class Sink>
void finish(const Finish<RealOf<D>>& shared_pass, const RealOf<D>* work, const Sink& shared_sink,
            std::size_t first, std::size_t last) {
    constexpr std::size_t lanes = lanes_of<D>;
    constexpr std::size_t side = block_lanes<D>;
    const D d;
    const Finish<RealOf<D>> pass = shared_pass;
    const Sink sink = shared_sink;
    for (std::size_t tile = first; tile < last; ++tile) {
        const std::size_t bin = std::min(tile * lanes, pass.length - lanes);
        hn::Vec<D> re[lanes];
        hn::Vec<D> im[lanes];
        Vector<D> x[Radix];
        TWIDDLE_UNROLL
        for (std::size_t leg = 0; leg < Radix; ++leg) {
            if (leg % side == 0) {
                const RealOf<D>* const corner = work + 2 * lanes * bin + leg;
                load_columns(
                    d, [=](std::size_t row) { return corner + 2 * row * lanes; }, re + leg);
                load_columns(
                    d, [=](std::size_t row) { return corner + (2 * row + 1) * lanes; }, im + leg);
            }
            x[leg] = {re[leg], im[leg]};
            if (leg != 0) {
                x[leg] = x[leg] * load_split(d, pass.twiddles, tile * (Radix - 1) + leg - 1);
            }
        }
        dft<Radix>(x);
        TWIDDLE_UNROLL
        for (std::size_t leg = 0; leg < Radix; ++leg) {
            Stages::store(d, sink, bin + leg * pass.length, x[leg]);
        }
    }
}

}  // namespace twiddle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
