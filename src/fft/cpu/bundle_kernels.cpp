#include "fft/cpu/bundle_kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "fft/cpu/bundle_kernels.cpp"
#include <hwy/foreach_target.h>

#include "fft/cpu/passes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace twiddle::cpu::HWY_NAMESPACE {
namespace {

/// Calls `whole(index)` for each 128 bits of a row, and `rest(index, lane)` for what is left over.
/// The hardware does not follow so many short streams, so it asks the cache for the next bundle's
/// rows, on the guess that they go on at the same pitch.
template <class D, class Rows, class Whole, class Rest>
TWIDDLE_INLINE void for_each_block(const Rows& rows, std::size_t count, const Whole& whole,
                                   const Rest& rest) {
    constexpr std::size_t lanes = lanes_of<D>;
    const std::size_t pitch =
        reinterpret_cast<std::uintptr_t>(rows[1]) - reinterpret_cast<std::uintptr_t>(rows[0]);
    std::size_t index = 0;
    for (; index + block_lanes<D> <= count; index += block_lanes<D>) {
        read_ahead<lanes * block_lanes<D> * sizeof(RealOf<D>)>(
            rows[0], lanes * (pitch + index * sizeof(RealOf<D>)));
        whole(index);
    }
    for (; index < count; ++index) {
        for (std::size_t lane = 0; lane < lanes_of<D>; ++lane) {
            rest(index, lane);
        }
    }
}

/// There is one array of weights, or none.
template <class D, class... Weight>
void pack(const LaneRows<const RealOf<D>>& shared_rows, std::size_t count, const Weight*... weights,
          RealOf<D>* bundle) {
    const auto rows = shared_rows;
    for_each_block<D>(
        rows, count,
        [&](std::size_t index) HWY_ATTR {
            hn::Vec<D> columns[block_lanes<D>];
            load_columns(D{}, [&](std::size_t lane) { return rows[lane] + index; }, columns);
            TWIDDLE_UNROLL
            for (std::size_t column = 0; column < block_lanes<D>; ++column) {
                hn::Store((columns[column] * ... * hn::Set(D{}, weights[index + column])), D{},
                          bundle + (index + column) * lanes_of<D>);
            }
        },
        [&](std::size_t index, std::size_t lane) {
            bundle[index * lanes_of<D> + lane] = (rows[lane][index] * ... * weights[index]);
        });
}

/// Writes the 128-bit blocks of a vector to every `block_lanes`th row.
template <class D>
TWIDDLE_INLINE void store_blocks(D d, hn::Vec<D> blocks, RealOf<D>* const* rows,
                                 std::size_t index) {
#if HWY_MAX_BYTES > 16
    if constexpr (lanes_of<D> > block_lanes<D>) {
        const hn::Half<D> half;
        store_blocks(half, hn::LowerHalf(half, blocks), rows, index);
        store_blocks(half, hn::UpperHalf(half, blocks), rows + lanes_of<D> / 2, index);
        return;
    }
#endif
    hn::StoreU(blocks, d, rows[0] + index);
}

template <class D>
void unpack(const RealOf<D>* bundle, std::size_t count, const LaneRows<RealOf<D>>& shared_rows) {
    const auto rows = shared_rows;
    for_each_block<D>(
        rows, count,
        [&](std::size_t index) HWY_ATTR {
            hn::Vec<D> columns[block_lanes<D>];
            TWIDDLE_UNROLL
            for (std::size_t column = 0; column < block_lanes<D>; ++column) {
                columns[column] = hn::Load(D{}, bundle + (index + column) * lanes_of<D>);
            }
            transpose_blocks(D{}, columns);
            TWIDDLE_UNROLL
            for (std::size_t row = 0; row < block_lanes<D>; ++row) {
                store_blocks(D{}, columns[row], rows.data() + row, index);
            }
        },
        [&](std::size_t index, std::size_t lane) {
            rows[lane][index] = bundle[index * lanes_of<D> + lane];
        });
}

/// A bundle is in the cache, so it has no address to read ahead from.
struct BundleStages {
    template <class D>
    TWIDDLE_INLINE static Vector<D> load(D d, const BundleSource<RealOf<D>>& source,
                                         std::size_t index) {
        return apply(d, source.gain, load_split(d, source.numbers, index));
    }
};

template <class D>
void copy(const BundleSource<RealOf<D>>& shared_source, std::size_t count, RealOf<D>* out) {
    const auto source = shared_source;
    for (std::size_t index = 0; index < count; ++index) {
        store_split(D{}, BundleStages::load(D{}, source, index), out, index);
    }
}

template <class D, bool Inverse>
void untangle_all(const BundleSource<RealOf<D>>& shared_source,
                  const std::complex<RealOf<D>>* twiddles, RealOf<D>* out, std::size_t half) {
    const D d;
    const auto source = shared_source;
    const Vector<D> first = BundleStages::load(d, source, 0);
    if constexpr (Inverse) {
        const hn::Vec<D> last = BundleStages::load(d, source, half).re;
        store_split(d, {first.re + last, last - first.re}, out, 0);
    } else {
        const Vector<D> twice = first + first;
        store_split(d, {twice.re + twice.im, hn::Zero(d)}, out, 0);
        store_split(d, {twice.re - twice.im, hn::Zero(d)}, out, half);
    }
    for (std::size_t bin = 1; bin <= half / 2; ++bin) {
        Vector<D> low = BundleStages::load(d, source, bin);
        Vector<D> high = BundleStages::load(d, source, half - bin);
        untangle(low, high, spread(d, twiddles[bin]));
        store_split(d, low, out, bin);
        store_split(d, high, out, half - bin);
    }
}

template <class D, int... Radix>
constexpr BundleKernels<RealOf<D>> make_table(std::integer_sequence<int, Radix...> /*radices*/) {
    static_assert(lanes_of<D> <= most_lanes);
    BundleKernels<RealOf<D>> table{
        lanes_of<D>, pack<D>, pack<D, RealOf<D>>,     unpack<D>,
        {},          copy<D>, untangle_all<D, false>, untangle_all<D, true>};
    ((table.gather[Radix] = gather<D, Radix, BundleStages, BundleSource<RealOf<D>>>), ...);
    return table;
}

template <class Real>
constexpr BundleKernels<Real> table = make_table<WideTag<Real>>(Radices{});

const BundleKernels<float>* float_bundles() {
    return &table<float>;
}

const BundleKernels<double>* double_bundles() {
    return &table<double>;
}

}  // namespace
}  // namespace twiddle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace twiddle::cpu {

HWY_EXPORT(float_bundles);
HWY_EXPORT(double_bundles);

template <>
const BundleKernels<float>& bundle_kernels() {
    return *HWY_DYNAMIC_DISPATCH(float_bundles)();
}

template <>
const BundleKernels<double>& bundle_kernels() {
    return *HWY_DYNAMIC_DISPATCH(double_bundles)();
}

}  // namespace twiddle::cpu
#endif
