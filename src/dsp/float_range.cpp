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

bool FloatRange::accept(double sum, double count) {
    const bool suits = sum < 0x1p90 && (has_signal_ || sum > 0x1p-40 * count);
    has_signal_ = has_signal_ || suits;
    return suits || !format_.is_float();
}

bool FloatRange::adapt(pipeline::StoredPiece& piece) {
    if (!format_.is_float()) {
        return false;
    }
    const auto bytes = static_cast<std::size_t>(piece.end - piece.begin) * format_.sample_bytes();
    FloatWords input{reinterpret_cast<const std::uint32_t*>(piece.data),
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
    const bool is_copied = word >= input.infinity();
    if (is_copied) {
        has_non_finite_ = true;
        copy_.reserve(bytes);
        auto* const copy = reinterpret_cast<std::uint32_t*>(copy_.use());
        run_loop(target_, KeepFinite{input, copy}, input.numbers, 1);
        input.words = copy;
        piece.data = copy_.use();
        word = find_largest();
    }
    const bool is_double = format_.component == Component::f64;
    const double largest =
        std::max<double>(zero_, is_double ? std::bit_cast<double>(word << 32)
                                          : std::bit_cast<float>(static_cast<std::uint32_t>(word)));
    // Within this, the powers of the longest template neither overflow nor lose their weaker parts.
    constexpr double leeway = 0x1p16;
    const double old_gain = gain_;
    if (largest * gain_ > leeway ||
        (!has_signal_ && largest != 0 && largest * gain_ < 1 / leeway)) {
        const int most = is_double ? 1022 : 126;
        gain_ = std::ldexp(1.0, std::clamp(-std::ilogb(largest), -most, most));
    }
    has_signal_ = has_signal_ || largest != 0;
    return is_copied || gain_ != old_gain;
}

void FloatRange::reset() {
    has_signal_ = false;
    has_non_finite_ = false;
}

}  // namespace twiddle::detail
