#pragma once

/// @file
/// Element-wise functions for `Pipeline::map`, written as expressions of a placeholder.

#include <complex>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <vector>

namespace twiddle {

/// An element-wise function, built from a placeholder, constants, operators and functions.
///
///     const tw::Expression p = tw::Expression::placeholder();
///     const tw::Pipeline levels = powers.map(10 * log10(maximum(p, 1e-12)));
///
/// Expressions follow NumPy's rules, in single precision. The square root or logarithm of a
/// negative real number is a NaN, and `minimum` and `maximum` propagate NaNs. A comparison gives 1
/// or 0, and any non-zero number counts as true. Only real values can be compared for order.
///
/// The functions are found by argument-dependent lookup, so write `log(p)` and not `tw::log(p)`.
class Expression {
public:
    /// The limit on the real operations in an expression, with equal subexpressions counted once.
    /// One operation on complex numbers counts as 2 to about 30. Building an expression nested
    /// deeper than this, or mapping one with more operations, throws `ArgumentError`.
    static constexpr std::size_t max_operations = 256;

    /// The kinds of node in an expression.
    enum class Operation : std::uint8_t {
        placeholder,
        constant,
        add,
        subtract,
        multiply,
        divide,
        power,
        negative,
        less,
        less_equal,
        equal,
        where,
        abs,
        conj,
        real,
        imag,
        angle,
        sqrt,
        exp,
        log,
        log10,
        sin,
        cos,
        minimum,
        maximum,
    };

    /// Returns the expression that stands for the function's input value.
    static Expression placeholder();
    /// Makes a real constant. Throws `ArgumentError` if a float would round it to zero or to
    /// infinity.
    Expression(double constant);
    /// Makes a complex constant, with the same check as for a real constant.
    Expression(std::complex<double> constant);
    Expression(std::complex<float> constant) : Expression(std::complex<double>{constant}) {}
    /// Applies an operation to its operands. Throws `ArgumentError` for the wrong number of
    /// operands.
    Expression(Operation operation, std::vector<Expression> operands);

    /// Deleted: a value is not known until the pipeline runs, so it cannot decide an `if`. Use
    /// `where`.
    explicit operator bool() const = delete;

    /// The type of an operand.
    using In = const Expression&;

    friend Expression operator+(In a, In b) { return {Operation::add, {a, b}}; }
    friend Expression operator-(In a, In b) { return {Operation::subtract, {a, b}}; }
    friend Expression operator*(In a, In b) { return {Operation::multiply, {a, b}}; }
    friend Expression operator/(In a, In b) { return {Operation::divide, {a, b}}; }
    friend Expression operator-(In a) { return {Operation::negative, {a}}; }
    friend Expression pow(In base, In exponent) { return {Operation::power, {base, exponent}}; }

    friend Expression operator<(In a, In b) { return {Operation::less, {a, b}}; }
    friend Expression operator<=(In a, In b) { return {Operation::less_equal, {a, b}}; }
    friend Expression operator>(In a, In b) { return b < a; }
    friend Expression operator>=(In a, In b) { return b <= a; }
    friend Expression operator==(In a, In b) { return {Operation::equal, {a, b}}; }
    friend Expression operator!=(In a, In b) { return !(a == b); }
    friend Expression operator!(In a) { return a == 0; }
    friend Expression operator&&(In a, In b) { return {Operation::where, {a, b != 0, 0}}; }
    friend Expression operator||(In a, In b) { return {Operation::where, {a, 1, b != 0}}; }
    /// Gives `if_true` where `condition` is not zero, and `if_false` elsewhere.
    friend Expression where(In condition, In if_true, In if_false) {
        return {Operation::where, {condition, if_true, if_false}};
    }

    friend Expression abs(In a) { return {Operation::abs, {a}}; }
    friend Expression conj(In a) { return {Operation::conj, {a}}; }
    friend Expression real(In a) { return {Operation::real, {a}}; }
    friend Expression imag(In a) { return {Operation::imag, {a}}; }
    /// Gives the phase in radians, from -pi to pi.
    friend Expression angle(In a) { return {Operation::angle, {a}}; }
    friend Expression sqrt(In a) { return {Operation::sqrt, {a}}; }
    friend Expression exp(In a) { return {Operation::exp, {a}}; }
    /// Gives the natural logarithm.
    friend Expression log(In a) { return {Operation::log, {a}}; }
    friend Expression log10(In a) { return {Operation::log10, {a}}; }
    friend Expression sin(In a) { return {Operation::sin, {a}}; }
    friend Expression cos(In a) { return {Operation::cos, {a}}; }
    friend Expression minimum(In a, In b) { return {Operation::minimum, {a, b}}; }
    friend Expression maximum(In a, In b) { return {Operation::maximum, {a, b}}; }

    /// For the library's own use.
    struct Node;
    /// For the library's own use.
    [[nodiscard]] const Node& node() const { return *node_; }

    // A move would leave a handle to nothing, so an Expression is only ever copied.
    Expression(const Expression&) = default;
    Expression& operator=(const Expression&) = default;
    ~Expression() = default;

private:
    std::shared_ptr<const Node> node_;
};

}  // namespace twiddle
