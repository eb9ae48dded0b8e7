#include "compose/expression.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>
#include <map>
#include <numbers>

#include "core/text.hpp"
#include "twiddle/error.hpp"

namespace twiddle {

struct Expression::Node {
    Operation operation;
    std::vector<Expression> operands{};
    std::complex<double> constant{};
    bool is_complex = false;  ///< of the constant
    std::size_t depth = 0;
};

namespace {

using detail::concat;
using detail::stages::Op;
using Operation = Expression::Operation;

static_assert(Expression::max_operations == detail::stages::Formula::max_instructions);

[[noreturn]] void refuse_size() {
    throw ArgumentError(concat("an expression has at most ", Expression::max_operations,
                               " operations on real numbers; split it over several maps"));
}

/// A guard such as the 1e-300 in log(p + 1e-300) must not vanish unseen.
std::complex<double> checked(std::complex<double> constant) {
    const double size = std::max(std::abs(constant.real()), std::abs(constant.imag()));
    const auto rounded = static_cast<float>(size);
    if (size != 0 && std::isfinite(size) && (rounded == 0 || std::isinf(rounded))) {
        throw ArgumentError(
            concat("a map computes in single precision, which cannot hold a constant "
                   "of the size ",
                   size, "; use one from 1e-37 to 1e38"));
    }
    return constant;
}

std::size_t operands_of(Operation operation) {
    using enum Operation;
    const auto is_among = [=](std::initializer_list<Operation> some) {
        return std::ranges::count(some, operation) != 0;
    };
    if (is_among(
            {add, subtract, multiply, divide, power, less, less_equal, equal, minimum, maximum})) {
        return 2;
    }
    return operation == where ? 3 : is_among({placeholder, constant}) ? 0 : 1;
}

/// Takes complex arithmetic apart. A real number is known by the place of its instruction.
class Lowering {
public:
    static constexpr int none = -1;

    struct Number {
        int re;
        int im = none;

        [[nodiscard]] bool is_real() const { return im == none; }
    };

    struct Line {
        Op op;
        std::array<int, 3> operands;
        std::uint32_t constant_bits;

        auto operator<=>(const Line&) const = default;
    };

    explicit Lowering(bool takes_real) : takes_real_(takes_real) {}

    [[nodiscard]] const std::vector<Line>& lines() const { return lines_; }

    Number lower(const Expression& expression) {
        const Expression::Node& node = expression.node();
        if (const auto known = numbers_.find(&node); known != numbers_.end()) {
            return known->second;
        }
        std::array<Number, 3> in{};
        std::ranges::transform(node.operands, in.begin(),
                               [this](const Expression& operand) { return lower(operand); });
        return numbers_[&node] = apply(node, in[0], in[1], in[2]);
    }

private:
    int emit(Op op, int a = none, int b = none, int c = none, float constant = 0) {
        // Some lines turn out not to be needed, so this only stops what is far too long.
        if (lines_.size() == 8 * Expression::max_operations) {
            refuse_size();
        }
        const Line line{op, {a, b, c}, std::bit_cast<std::uint32_t>(constant)};
        const auto [place, is_new] = places_.try_emplace(line, lines_.size());
        if (is_new) {
            lines_.push_back(line);
        }
        return place->second;
    }

    int literal(double value) {
        return emit(Op::constant, none, none, none, static_cast<float>(value));
    }
    int times(int a, int b) { return emit(Op::multiply, a, b); }
    int imaginary(Number z) { return z.is_real() ? literal(0) : z.im; }
    int magnitude(Number z) {
        return z.is_real() ? emit(Op::abs, z.re) : emit(Op::hypot, z.re, z.im);
    }
    int angle(Number z) { return emit(Op::atan2, imaginary(z), z.re); }

    /// The same operation on each part, with a real number as its second operand if it has one.
    Number each(Op op, Number z, int other = none) {
        return {emit(op, z.re, other), z.is_real() ? none : emit(op, z.im, other)};
    }

    Number apply(const Expression::Node& node, Number a, Number b, Number c) {
        switch (node.operation) {
            case Operation::placeholder:
                return {emit(Op::real_part), takes_real_ ? none : emit(Op::imaginary_part)};
            case Operation::constant:
                return {literal(node.constant.real()),
                        node.is_complex ? literal(node.constant.imag()) : none};
            case Operation::add: return sum(Op::add, a, b);
            case Operation::subtract: return sum(Op::subtract, a, b);
            case Operation::multiply: return product(a, b);
            case Operation::divide: return quotient(a, b);
            case Operation::power: return power(a, b, node.operands[1].node());
            case Operation::negative: return each(Op::negate, a);
            case Operation::less: return ordered(Op::less, a, b, "a comparison");
            case Operation::less_equal: return ordered(Op::less_equal, a, b, "a comparison");
            case Operation::minimum: return ordered(Op::minimum, a, b, "minimum");
            case Operation::maximum: return ordered(Op::maximum, a, b, "maximum");
            case Operation::equal: return {equal(a, b)};
            case Operation::where: return select(a.is_real() ? a.re : magnitude(a), b, c);
            case Operation::abs: return {magnitude(a)};
            case Operation::conj: return {a.re, a.is_real() ? none : emit(Op::negate, a.im)};
            case Operation::real: return {a.re};
            case Operation::imag: return {imaginary(a)};
            case Operation::angle: return {angle(a)};
            case Operation::sqrt: return root(a);
            case Operation::exp: return exponential(a);
            case Operation::log: return logarithm(a);
            case Operation::log10:
                return each(Op::multiply, logarithm(a), literal(std::numbers::log10e));
            case Operation::sin: return wave(Op::sin, a);
            case Operation::cos: break;
        }
        return wave(Op::cos, a);
    }

    Number sum(Op op, Number a, Number b) {
        return {emit(op, a.re, b.re), b.is_real() ? a.im : emit(op, imaginary(a), b.im)};
    }

    Number product(Number a, Number b) {
        if (a.is_real() || b.is_real()) {
            return b.is_real() ? each(Op::multiply, a, b.re) : each(Op::multiply, b, a.re);
        }
        return {emit(Op::subtract, times(a.re, b.re), times(a.im, b.im)),
                emit(Op::add, times(a.re, b.im), times(a.im, b.re))};
    }

    /// The divisor is first brought to about 1, so that its square neither overflows nor vanishes.
    Number quotient(Number a, Number b) {
        if (b.is_real()) {
            return each(Op::divide, a, b.re);
        }
        const int size = emit(Op::maximum, emit(Op::abs, b.re), emit(Op::abs, b.im));
        const Number unit = each(Op::divide, {b.re, emit(Op::negate, b.im)}, size);
        return each(Op::divide, product(a, unit), product(b, unit).re);
    }

    Number power(Number base, Number exponent, const Expression::Node& written) {
        constexpr double most_by_products = 64;
        const double value = written.constant.real();
        if (written.operation == Operation::constant && !written.is_complex) {
            if (value == 0.5) {
                return root(base);
            }
            if (value == std::round(value) && std::abs(value) <= most_by_products) {
                const Number whole = whole_power(base, static_cast<unsigned>(std::abs(value)));
                return value < 0 ? quotient({literal(1)}, whole) : whole;
            }
        }
        if (base.is_real() && exponent.is_real()) {
            return {emit(Op::pow, base.re, exponent.re)};
        }
        const int nan = literal(std::numeric_limits<double>::quiet_NaN());
        const Number general =
            exponential(product(exponent, logarithm({base.re, imaginary(base)})));
        const Number of_zero =
            select(emit(Op::less, literal(0), exponent.re), {literal(0)},
                   select(equal(exponent, {literal(0)}), {literal(1)}, {nan, nan}));
        return select(magnitude(base), general, of_zero);
    }

    Number whole_power(Number base, unsigned exponent) {
        if (exponent <= 1) {
            return exponent == 1 ? base : Number{literal(1), base.is_real() ? none : literal(0)};
        }
        const Number half = whole_power(base, exponent / 2);
        return exponent % 2 == 0 ? product(half, half) : product(product(half, half), base);
    }

    Number ordered(Op op, Number a, Number b, const char* name) {
        if (!a.is_real() || !b.is_real()) {
            throw ArgumentError(concat(name,
                                       " in a map takes real values, but is given complex "
                                       "ones; take abs, real or imag of them first"));
        }
        return {emit(op, a.re, b.re)};
    }

    int equal(Number a, Number b) {
        const int reals = emit(Op::equal, a.re, b.re);
        return a.is_real() && b.is_real()
                   ? reals
                   : times(reals, emit(Op::equal, imaginary(a), imaginary(b)));
    }

    Number select(int condition, Number a, Number b) {
        return {emit(Op::select, condition, a.re, b.re),
                a.is_real() && b.is_real()
                    ? none
                    : emit(Op::select, condition, imaginary(a), imaginary(b))};
    }

    /// The larger part is found first, and the smaller from it, so that nothing cancels.
    Number root(Number z) {
        if (z.is_real()) {
            return {emit(Op::sqrt, z.re)};
        }
        const int half = literal(0.5);
        const int large = emit(
            Op::sqrt, emit(Op::add, times(magnitude(z), half), times(emit(Op::abs, z.re), half)));
        const int small =
            emit(Op::select, large, emit(Op::divide, z.im, emit(Op::add, large, large)), z.im);
        return select(emit(Op::less, z.re, literal(0)),
                      {emit(Op::abs, small), emit(Op::copy_sign, large, z.im)}, {large, small});
    }

    Number exponential(Number z) {
        const int size = emit(Op::exp, z.re);
        if (z.is_real()) {
            return {size};
        }
        return {times(size, emit(Op::cos, z.im)),
                emit(Op::select, z.im, times(size, emit(Op::sin, z.im)), z.im)};
    }

    Number logarithm(Number z) {
        return z.is_real() ? Number{emit(Op::log, z.re)}
                           : Number{emit(Op::log, magnitude(z)), angle(z)};
    }

    Number wave(Op op, Number z) {
        if (z.is_real()) {
            return {emit(op, z.re)};
        }
        const int sinh = emit(Op::sinh, z.im);
        const int slope =
            op == Op::sin ? emit(Op::cos, z.re) : emit(Op::negate, emit(Op::sin, z.re));
        return {times(emit(op, z.re), emit(Op::hypot, literal(1), sinh)), times(slope, sinh)};
    }

    bool takes_real_;
    std::vector<Line> lines_;
    std::map<Line, int> places_;
    std::map<const Expression::Node*, Number> numbers_;
};

}  // namespace

Expression Expression::placeholder() {
    return {Operation::placeholder, {}};
}

Expression::Expression(double constant)
    : node_(std::make_shared<const Node>(Node{Operation::constant, {}, checked(constant)})) {}

Expression::Expression(std::complex<double> constant)
    : node_(std::make_shared<const Node>(Node{Operation::constant, {}, checked(constant), true})) {}

Expression::Expression(Operation operation, std::vector<Expression> operands) {
    if (operands.size() != operands_of(operation)) {
        throw ArgumentError(concat("this operation takes ", operands_of(operation),
                                   " operands, not ", operands.size()));
    }
    std::size_t depth = 0;
    for (const Expression& operand : operands) {
        depth = std::max(depth, operand.node().depth + 1);
    }
    if (depth > max_operations) {
        refuse_size();
    }
    node_ = std::make_shared<const Node>(Node{operation, std::move(operands), {}, false, depth});
}

compose::Code::Code(const Expression& expression, bool takes_real) {
    Lowering lowering{takes_real};
    const Lowering::Number result = lowering.lower(expression);
    // Only the lines that the result needs are kept, each after its operands.
    std::map<int, int> places;
    const auto keep = [&](const auto& self, int index) -> int {
        if (index == Lowering::none || places.contains(index)) {
            return index == Lowering::none ? 0 : places[index];
        }
        const Lowering::Line& line = lowering.lines()[static_cast<std::size_t>(index)];
        std::array<std::uint8_t, 3> operands{};
        std::ranges::transform(line.operands, operands.begin(), [&](int operand) {
            return static_cast<std::uint8_t>(self(self, operand));
        });
        if (instructions.size() == Expression::max_operations) {
            refuse_size();
        }
        instructions.push_back({line.op, operands[0], operands[1], operands[2],
                                std::bit_cast<float>(line.constant_bits)});
        return places[index] = static_cast<int>(instructions.size()) - 1;
    };
    real_part = keep(keep, result.re);
    imaginary_part = result.is_real() ? -1 : keep(keep, result.im);
}

}  // namespace twiddle
