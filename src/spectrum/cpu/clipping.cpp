#include "spectrum/cpu/clipping.hpp"

#include <algorithm>
#include <cstdint>

#include "math/samples.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "spectrum/cpu/clipping.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace twiddle::cpu::HWY_NAMESPACE {
namespace {

/// The compiler vectorises it, in lanes as narrow as the samples.
template <class Stored, bool Reversed>
std::size_t count_beyond(const std::byte* samples, std::size_t count, double low, double high) {
    const auto stored = [](double level) {
        return static_cast<Stored>(level * detail::full_scale<Stored> + detail::zero_point<Stored>);
    };
    const Stored lowest = stored(low);
    const Stored highest = stored(high);
    constexpr std::size_t block = 8192;
    std::size_t total = 0;
    for (std::size_t first = 0; first < count; first += block) {
        std::uint16_t clipped = 0;
        for (std::size_t index = first; index < std::min(first + block, count); ++index) {
            Stored value;
            detail::copy_number<sizeof(Stored)>(&value, samples + index * sizeof(Stored), Reversed);
            clipped = static_cast<std::uint16_t>(clipped + (value <= lowest ? 1 : 0) +
                                                 (value >= highest ? 1 : 0));
        }
        total += clipped;
    }
    return total;
}

std::size_t count_any(const Format& format, const std::byte* samples, std::size_t count, double low,
                      double high) {
    return detail::visit_component(format.component, [&]<class Stored>(Stored /*zero*/) {
        return format.big_endian ? count_beyond<Stored, true>(samples, count, low, high)
                                 : count_beyond<Stored, false>(samples, count, low, high);
    });
}

}  // namespace
}  // namespace twiddle::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace twiddle::cpu {

HWY_EXPORT(count_any);

std::size_t count_clipped(const Format& format, std::span<const std::byte> samples, double low,
                          double high) {
    return HWY_DYNAMIC_DISPATCH(count_any)(format, samples.data(),
                                           samples.size() / format.component_bytes(), low, high);
}

}  // namespace twiddle::cpu
#endif
