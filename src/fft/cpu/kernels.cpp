#include "fft/cpu/kernels.hpp"

#include <type_traits>
#include <utility>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "fft/cpu/kernels.cpp"
#include <hwy/foreach_target.h>

#include "fft/cpu/passes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace twiddle::cpu::HWY_NAMESPACE {
namespace {

template <class D>
using SingleTag = hn::CappedTag<RealOf<D>, 1>;

template <class D>
void scatter(const RealOf<D>* work, std::size_t count, const ArraySink<RealOf<D>>& shared_sink,
             std::size_t step) {
    const ArraySink<RealOf<D>> sink = shared_sink;
    for (std::size_t vector = 0; vector < count; ++vector) {
        ArrayStages::store(D{}, sink, vector * step, load_split(D{}, work, vector));
    }
}

/// Multiplies whole vectors from `index` on, and returns where it stopped.
template <class D>
std::size_t multiply_from(std::size_t index, ArraySource<RealOf<D>> source,
                          const std::complex<RealOf<D>>* factors, ArraySink<RealOf<D>> sink,
                          std::size_t count) {
    const D d;
    for (; index + lanes_of<D> <= count; index += lanes_of<D>) {
        const Vector<D> value = ArrayStages::load(d, source, index);
        ArrayStages::store(d, sink, index, value * load_pairs(d, factors + index));
    }
    return index;
}

template <class D>
void multiply(const ArraySource<RealOf<D>>& source, const std::complex<RealOf<D>>* factors,
              const ArraySink<RealOf<D>>& sink, std::size_t count) {
    const std::size_t done = multiply_from<D>(0, source, factors, sink, count);
    multiply_from<SingleTag<D>>(done, source, factors, sink, count);
}

template <class D>
TWIDDLE_INLINE Vector<D> reversed(D d, const Vector<D>& value) {
    return {hn::Reverse(d, value.re), hn::Reverse(d, value.im)};
}

/// Untangles whole vectors from `bin` on, and returns where it stopped.
template <class D>
std::size_t untangle_from(std::size_t bin, ArraySource<RealOf<D>> source,
                          const std::complex<RealOf<D>>* twiddles, ArraySink<RealOf<D>> sink,
                          std::size_t half) {
    const D d;
    for (; bin + lanes_of<D> - 1 <= half / 2; bin += lanes_of<D>) {
        const std::size_t mirror = half - bin - (lanes_of<D> - 1);
        Vector<D> low = ArrayStages::load(d, source, bin);
        Vector<D> high = reversed(d, ArrayStages::load(d, source, mirror));
        untangle(low, high, load_pairs(d, twiddles + bin));
        ArrayStages::store(d, sink, bin, low);
        ArrayStages::store(d, sink, mirror, reversed(d, high));
    }
    return bin;
}

template <class D>
void untangle_all(const ArraySource<RealOf<D>>& source, const std::complex<RealOf<D>>* twiddles,
                  const ArraySink<RealOf<D>>& sink, std::size_t half) {
    const std::size_t done = untangle_from<D>(1, source, twiddles, sink, half);
    untangle_from<SingleTag<D>>(done, source, twiddles, sink, half);
}

template <class D, int Radix>
constexpr void add_passes(Kernels<RealOf<D>>& table) {
    using Real = RealOf<D>;
    constexpr bool is_narrow = lanes_of<D> == lanes_of<NarrowTag<Real>>;
    table.gather[Radix] = gather<D, Radix, ArrayStages, ArraySource<Real>>;
    if constexpr (Radix > 2 && Radix < max_radix) {
        table.combine[Radix] = combine<D, Radix>;
    }
    if constexpr (Radix == lanes_of<D> || (is_narrow && Radix < lanes_of<D>)) {
        table.finish[Radix] = finish<D, Radix, ArrayStages, ArraySink<Real>>;
    }
}

template <class D, int... Radix>
constexpr Kernels<RealOf<D>> make_table() {
    Kernels<RealOf<D>> table{lanes_of<D>, {}, {}, {}, scatter<D>, multiply<D>, untangle_all<D>};
    (add_passes<D, Radix>(table), ...);
    return table;
}

template <class D>
constexpr Kernels<RealOf<D>> table = make_table<D, 1, 2, 3, 4, 5, 7, 8, 11, 13, 16>();

const Kernels<float>* float_kernels(Width width) {
    return width == Width::wide ? &table<WideTag<float>> : &table<NarrowTag<float>>;
}

const Kernels<double>* double_kernels(Width width) {
    return width == Width::wide ? &table<WideTag<double>> : &table<NarrowTag<double>>;
}

}  // namespace
}  // namespace twiddle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace twiddle::cpu {

HWY_EXPORT(float_kernels);
HWY_EXPORT(double_kernels);

template <>
const Kernels<float>& kernels(Width width) {
    return *HWY_DYNAMIC_DISPATCH(float_kernels)(width);
}

template <>
const Kernels<double>& kernels(Width width) {
    return *HWY_DYNAMIC_DISPATCH(double_kernels)(width);
}

}  // namespace twiddle::cpu
#endif
