#include "pipeline/cpu/formula.hpp"

#include <algorithm>
#include <array>
#include <cfloat>
#include <numbers>

#include "core/clones.hpp"
#include "core/sizes.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "pipeline/cpu/formula.cpp"
#include <hwy/foreach_target.h>
// clang-format off
#include <hwy/highway.h>
#include <hwy/contrib/math/math-inl.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace twiddle::pipeline::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;
using detail::stages::Op;
using Tag = hn::ScalableTag<float>;
using Floats = hn::Vec<Tag>;

/// The compiler vectorises it, unless the operation is a call.
template <Op Which>
void plain_loop(const float* a, const float* b, const float* c, float* out, std::size_t count) {
    for (std::size_t index = 0; index < count; ++index) {
        out[index] = detail::stages::compute<Which>(a[index], b[index], c[index]);
    }
}

bool are_within(Floats values, float lowest, float highest) {
    return hn::AllTrue(
        Tag{}, hn::And(values >= hn::Set(Tag{}, lowest), values <= hn::Set(Tag{}, highest)));
}

/// Whether Highway's function is good to a few units in the last place for all of these.
template <Op Which>
bool is_in_range(Floats a, Floats b) {
    constexpr float largest_angle = 39000;
    constexpr float largest_exponent = 87;
    constexpr float largest_side = 0x1p60F;
    if constexpr (Which == Op::log) {
        return are_within(a, FLT_MIN, FLT_MAX);
    } else if constexpr (Which == Op::exp) {
        return are_within(a, -largest_exponent, largest_exponent);
    } else if constexpr (Which == Op::atan2) {
        return are_within(a, -largest_side, largest_side) &&
               are_within(hn::Abs(b), 1 / largest_side, largest_side);
    } else {
        return are_within(a, -largest_angle, largest_angle);
    }
}

template <Op Which>
Floats in_range(Floats a, Floats b) {
    constexpr Tag d;
    if constexpr (Which == Op::log) {
        return hn::Log(d, a);
    } else if constexpr (Which == Op::exp) {
        return hn::Exp(d, a);
    } else if constexpr (Which == Op::atan2) {
        const Floats half_turn = hn::CopySign(hn::Set(d, std::numbers::pi_v<float>), a);
        const Floats angle = hn::Atan(d, a / b);
        return hn::IfThenElse(b < hn::Zero(d), angle + half_turn, angle);
    } else if constexpr (Which == Op::sin) {
        return hn::Sin(d, a);
    } else {
        return hn::Cos(d, a);
    }
}

template <Op Which>
void highway_loop(const float* a, const float* b, const float* c, float* out, std::size_t count) {
    constexpr Tag d;
    for (std::size_t index = 0; index < count; index += hn::Lanes(d)) {
        const Floats first = hn::LoadU(d, a + index);
        const Floats second = hn::LoadU(d, b + index);
        if (is_in_range<Which>(first, second)) {
            hn::StoreU(in_range<Which>(first, second), d, out + index);
        } else {
            plain_loop<Which>(a + index, b + index, c + index, out + index, hn::Lanes(d));
        }
    }
}

VectorFormula::Loop find_loop(Op op) {
    return detail::stages::visit_op(op, [](auto tag) -> VectorFormula::Loop {
        constexpr Op which = decltype(tag)::op;
        if constexpr (which == Op::log || which == Op::exp || which == Op::atan2 ||
                      which == Op::sin || which == Op::cos) {
            return highway_loop<which>;
        } else {
            return plain_loop<which>;
        }
    });
}

}  // namespace
}  // namespace twiddle::pipeline::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace twiddle::pipeline {

HWY_EXPORT(find_loop);

namespace {

using detail::stages::Op;

constexpr std::size_t block_values = 256;
constexpr std::size_t widest_vector = 16;

// The real and the imaginary parts of complex values take turns, `run` numbers at a time.

TWIDDLE_ALSO_FOR_AVX2 void take_part(const float* in, std::size_t run, float* out,
                                     std::size_t count) {
    if (run == 1) {
        for (std::size_t index = 0; index < count; ++index) {
            out[index] = in[2 * index];
        }
        return;
    }
    for (std::size_t index = 0; index < count; index += run) {
        std::copy_n(in + 2 * index, run, out + index);
    }
}

TWIDDLE_ALSO_FOR_AVX2 void interleave(const float* re, const float* im, std::size_t run, float* out,
                                      std::size_t count) {
    if (run == 1) {
        for (std::size_t index = 0; index < count; ++index) {
            out[2 * index] = re[index];
            out[2 * index + 1] = im[index];
        }
        return;
    }
    for (std::size_t index = 0; index < count; index += run) {
        std::copy_n(im + index, run, std::copy_n(re + index, run, out + 2 * index));
    }
}

}  // namespace

VectorFormula::VectorFormula(const detail::stages::Formula& formula, detail::stages::Content input,
                             std::size_t frames)
    : formula_(formula),
      frames_(frames),
      length_(static_cast<std::size_t>(input.length) * frames),
      in_parts_(input.is_real ? 1 : 2),
      out_parts_(formula.after(input).is_real ? 1 : 2),
      pitch_(std::min(detail::round_up(length_, widest_vector), block_values)),
      constants_(static_cast<std::size_t>(formula.count) * pitch_) {
    for (int place = 0; place < formula.count; ++place) {
        const Op op = formula.code[place].op;
        std::fill_n(constants_.data() + loops_.size() * pitch_, pitch_,
                    formula.code[place].constant);
        loops_.push_back(op > Op::constant ? HWY_DYNAMIC_DISPATCH(find_loop)(op) : nullptr);
    }
}

void VectorFormula::apply(const float* in, float* out, float* work) const {
    // Values that grow go from the end, so that they never write over those still to be read.
    const std::size_t blocks = detail::divide_up(length_, block_values);
    for (std::size_t block = 0; block < blocks; ++block) {
        const std::size_t first = (out_parts_ > in_parts_ ? blocks - 1 - block : block) * pitch_;
        apply_block(in + first * in_parts_, out + first * out_parts_,
                    std::min(pitch_, length_ - first), work);
    }
}

void VectorFormula::apply_block(const float* in, float* out, std::size_t count, float* work) const {
    const std::size_t whole = detail::round_up(count, widest_vector);
    // Real values that fill whole vectors are read where they lie, and written where they belong.
    const bool reads_in_place = in_parts_ == 1 && out_parts_ == 1 && whole == count;
    const bool writes_in_place = out_parts_ == 1 && whole == count;
    std::array<const float*, detail::stages::Formula::max_instructions> results;
    for (std::size_t place = 0; place < loops_.size(); ++place) {
        const detail::stages::Instruction& step = formula_.code[place];
        float* const target =
            writes_in_place && place + 1 == loops_.size() ? out : work + place * pitch_;
        results[place] = target;
        if (loops_[place] != nullptr) {
            loops_[place](results[step.a], results[step.b], results[step.c], target, whole);
        } else if (step.op == Op::constant) {
            results[place] = constants_.data() + place * pitch_;
        } else if (reads_in_place) {
            results[place] = in;
        } else {
            take_part(step.op == Op::real_part ? in : in + frames_,
                      in_parts_ == 1 ? count : frames_, target, count);
            std::fill(target + count, target + whole, target[0]);
        }
    }
    const float* const real_part = results.at(static_cast<std::size_t>(formula_.real_part));
    if (out_parts_ == 2) {
        interleave(real_part, results.at(static_cast<std::size_t>(formula_.imaginary_part)),
                   frames_, out, count);
    } else if (real_part != out) {
        std::copy_n(real_part, count, out);
    }
}

}  // namespace twiddle::pipeline
#endif
