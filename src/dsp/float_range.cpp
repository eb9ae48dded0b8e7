#include "dsp/float_range.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "core/sizes.hpp"
#include "dsp/loops.hpp"

namespace twiddle::detail {

FloatRange::FloatRange(const pipeline::Target& target, const Format& format, double zero)
    : target_(target),
      format_(format),
      zero_(std::abs(zero)),
      found_(target.backend.allocate(sizeof(stages::Count))),
      copy_(target.backend, target.queue) {}

const std::byte* FloatRange::measure(const std::byte* data, std::size_t bytes) {
    if (!format_.is_float()) {
        return data;
    }
    FloatWords input{reinterpret_cast<const std::uint32_t*>(data),
                     bytes / format_.component_bytes(), format_};
    const auto find_largest = [&] {
        const std::size_t shares = divide_up(input.numbers, FindLargest::numbers_in_a_share);
        stages::Count word = 0;
        target_.queue.fill(found_.get(), 0, sizeof(word));
        run_loop(target_, FindLargest{input, shares, as<stages::Count>(found_)}, shares,
                 FindLargest::numbers_in_a_share);
        target_.queue.copy(&word, found_.get(), sizeof(word));
        target_.queue.wait();
        return word;
    };
    stages::Count word = find_largest();
    if (word >= input.infinity()) {
        has_non_finite_ = true;
        copy_.reserve(bytes);
        auto* const copy = reinterpret_cast<std::uint32_t*>(copy_.use());
        run_loop(target_, KeepFinite{input, copy}, input.numbers, 1);
        input.words = copy;
        word = find_largest();
    }
    const bool is_double = format_.component == Component::f64;
    largest_ = std::max({largest_, zero_,
                         is_double ? std::bit_cast<double>(word << 32)
                                   : std::bit_cast<float>(static_cast<std::uint32_t>(word))});
    // Within this, the powers of the longest template neither overflow nor lose their weaker parts.
    constexpr double leeway = 0x1p16;
    if (const double level = largest_ * gain_;
        largest_ != 0 && (level > leeway || level < 1 / leeway)) {
        const int most = is_double ? 1022 : 126;
        gain_ = std::ldexp(1.0, std::clamp(-std::ilogb(largest_), -most, most));
    }
    return reinterpret_cast<const std::byte*>(input.words);
}

void FloatRange::reset() {
    largest_ = 0;
    has_non_finite_ = false;
}

}  // namespace twiddle::detail
