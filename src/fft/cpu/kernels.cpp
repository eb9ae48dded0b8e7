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
void scatter(const RealOf<D>* work, std::size_t count, const ArraySink<RealOf<D>>& shared_sink,
             std::size_t step) {
    const ArraySink<RealOf<D>> sink = shared_sink;
    for (std::size_t vector = 0; vector < count; ++vector) {
        ArrayStages::store(D{}, sink, vector * step, load_split(D{}, work, vector));
    }
}

template <class D>
void multiply(const ArraySource<RealOf<D>>& source, const std::complex<RealOf<D>>* factors,
              const ArraySink<RealOf<D>>& sink, std::size_t count) {
    for_each_vector<D>(0, count, [=](auto d, std::size_t index) HWY_ATTR {
        const auto value = ArrayStages::load(d, source, index);
        ArrayStages::store(d, sink, index, value * load_pairs(d, factors + index));
    });
}

template <class D>
void untangle_all(const ArraySource<RealOf<D>>& source, const std::complex<RealOf<D>>* twiddles,
                  const ArraySink<RealOf<D>>& sink, std::size_t half) {
    for_each_untangled<D>(source, twiddles, half,
                          [=](auto d, std::size_t bin, const auto& low, std::size_t mirror,
                              const auto& high) HWY_ATTR {
                              ArrayStages::store(d, sink, bin, low);
                              ArrayStages::store(d, sink, mirror, reversed(d, high));
                          });
}

template <class D, int Radix>
constexpr void add_passes(Kernels<RealOf<D>>& table) {
    using Real = RealOf<D>;
    constexpr bool is_narrow = lanes_of<D> == lanes_of<NarrowTag<Real>>;
    table.gather[Radix] = gather<D, Radix, ArrayStages, ArraySource<Real>>;
    if constexpr (Radix > 2 && Radix < max_radix && Radix != 6 && Radix != 10) {
        table.combine[Radix] = combine<D, Radix>;
    }
    if constexpr (Radix == lanes_of<D> || (is_narrow && Radix < lanes_of<D>)) {
        table.finish[Radix] = finish<D, Radix, ArrayStages, ArraySink<Real>>;
    }
}

template <class D, int... Radix>
constexpr Kernels<RealOf<D>> make_table(std::integer_sequence<int, Radix...> /*radices*/) {
    Kernels<RealOf<D>> table{lanes_of<D>, {}, {}, {}, scatter<D>, multiply<D>, untangle_all<D>};
    (add_passes<D, Radix>(table), ...);
    return table;
}

template <class D>
constexpr Kernels<RealOf<D>> table = make_table<D>(Radices{});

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
