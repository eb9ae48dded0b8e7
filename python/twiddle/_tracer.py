"""Turns an element-wise Python function into an expression, by calling it on a stand-in."""

import math
import numbers
from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn, TypeAlias

import numpy as np

from . import _core

Step: TypeAlias = float | complex | tuple[str, tuple[int, ...]] | None
"""A constant, an operation on earlier steps, or None for the function's argument."""

AVAILABLE = (
    "use + - * / **, comparisons, & | ^ ~ on comparisons, and NumPy's where, abs, conj, real, "
    "imag, angle, sqrt, exp, log, log10, sin, cos, minimum and maximum"
)
ONE_VALUE = (
    "it sees one value at a time, so use a stage such as crop, fold, bands, detrend or reduce"
)
ACROSS_VALUES = {"sum", "mean", "max", "min", "amax", "amin", "cumsum", "median", "dot", "matmul"}
OPERATORS = {
    "floor_divide": "//",
    "remainder": "%",
    "matmul": "@",
    "left_shift": "<<",
    "right_shift": ">>",
    "bitwise_and": "&",
    "bitwise_or": "|",
    "bitwise_xor": "^",
    "invert": "~",
    "subtract": "-",
    "negative": "-",
}


class Traced(NamedTuple):
    """What a function does, as plain data that can be pickled. The last step is its result."""

    name: str
    steps: tuple[Step, ...]

    def expression(self) -> _core.Expression:
        made: list[_core.Expression] = []
        for step in self.steps:
            if step is None:
                made.append(_core.Expression.placeholder())
            elif isinstance(step, tuple):
                made.append(_core.Expression(step[0], [made[index] for index in step[1]]))
            elif isinstance(step, float):
                made.append(_core.Expression.real_constant(step))
            else:
                made.append(_core.Expression.complex_constant(step))
        return made[-1]


def _refuse(what: str, remedy: str = AVAILABLE) -> NoReturn:
    raise _core.ArgumentError(f"map cannot trace {what}; {remedy}")


def _spelled(name: str) -> str:
    if name in OPERATORS:
        return f"{OPERATORS[name]} (numpy.{name})"
    return f"numpy.{name}" if hasattr(np, name) else name


def _refuse_function(name: str, spelled: str) -> NoReturn:
    _refuse(spelled, ONE_VALUE if name in ACROSS_VALUES else AVAILABLE)


def _operator(name: str) -> Any:
    return lambda self, *others: _call(name, self, *others)


def _binary(name: str) -> tuple[Any, Any, Any]:
    """An operator, its reflection, and the form that changes its left side as on an array."""

    def in_place(self: "Value", other: Any) -> "Value":
        result = _call(name, self, other)
        self._index, self._is_truth = result._index, result._is_truth
        return self

    return _operator(name), lambda self, other: _call(name, other, self), in_place


def _refusal(what: str, remedy: str = AVAILABLE) -> Any:
    return lambda *_, **__: _refuse(what, remedy)


def _part(name: str) -> Any:
    setter = _refusal(f"an assignment to .{name}", "build a new value, as in re + 1j * im")
    return property(lambda self: _keeping_truth(name, self), setter)


class Value:
    """Stands for a number, or for the truth of a comparison, and notes what is done with it."""

    __slots__ = ("_index", "_is_truth", "_steps")

    def __init__(self, steps: list[Step], step: Step, is_truth: bool = False) -> None:
        self._steps = steps
        self._index = len(steps)
        self._is_truth = is_truth
        steps.append(step)

    def __repr__(self) -> str:
        return "<a value that map is tracing>"

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        if method != "__call__":
            _refuse(f"numpy.{ufunc.__name__}.{method}", ONE_VALUE)
        for keyword in keywords:
            _refuse(
                f"the keyword {keyword}= of numpy.{ufunc.__name__}",
                "use the value that it returns, and numpy.where to choose between values",
            )
        return _call(ufunc.__name__, *inputs)

    def __array_function__(self, function: Any, types: Any, arguments: Any, keywords: Any) -> Any:
        if function not in FUNCTIONS:
            _refuse_function(function.__name__, f"{function.__module__}.{function.__name__}")
        return FUNCTIONS[function](*arguments, **keywords)

    def __getattr__(self, name: str) -> NoReturn:
        if name.startswith("_"):
            raise AttributeError(name)
        _refuse_function(name, f"a value's .{name}")

    real = _part("real")
    imag = _part("imag")
    conj = conjugate = _operator("conjugate")

    __add__, __radd__, __iadd__ = _binary("add")
    __sub__, __rsub__, __isub__ = _binary("subtract")
    __mul__, __rmul__, __imul__ = _binary("multiply")
    __truediv__, __rtruediv__, __itruediv__ = _binary("divide")
    __pow__, __rpow__, __ipow__ = _binary("power")
    __and__, __rand__, __iand__ = _binary("bitwise_and")
    __or__, __ror__, __ior__ = _binary("bitwise_or")
    __xor__, __rxor__, __ixor__ = _binary("bitwise_xor")
    __neg__ = _operator("negative")
    __pos__ = _operator("positive")
    __abs__ = _operator("absolute")
    __invert__ = _operator("invert")
    __lt__ = _operator("less")
    __le__ = _operator("less_equal")
    __gt__ = _operator("greater")
    __ge__ = _operator("greater_equal")
    __eq__ = _operator("equal")
    __ne__ = _operator("not_equal")

    __floordiv__ = __rfloordiv__ = _refusal(_spelled("floor_divide"))
    __mod__ = __rmod__ = _refusal(_spelled("remainder"))
    __lshift__ = __rlshift__ = _refusal(_spelled("left_shift"))
    __rshift__ = __rrshift__ = _refusal(_spelled("right_shift"))
    __matmul__ = __rmatmul__ = _refusal(_spelled("matmul"), ONE_VALUE)
    __divmod__ = __rdivmod__ = _refusal("divmod()")
    __round__ = _refusal("round()")
    __int__ = __index__ = _refusal("int(), or a value that is used as an integer")
    __float__ = _refusal("float(), or a function of the math module such as math.log")
    __complex__ = _refusal("complex(), or a function of the cmath module")
    __array__ = _refusal("a conversion to a NumPy array or scalar, as by numpy.asarray")
    __getitem__ = __setitem__ = _refusal("indexing, as in p[0]", f"{ONE_VALUE}, or numpy.where")
    __len__ = _refusal("len()", ONE_VALUE)
    __iter__ = _refusal("iteration, as by `for` or Python's sum()", ONE_VALUE)
    __bool__ = _refusal(
        "an `if`, `and`, `or`, `not`, max() or min() on a value, which is not known until the "
        "pipeline runs",
        "use numpy.where, & | ~, numpy.maximum or numpy.minimum",
    )


def _value(steps: list[Step], operand: Any, role: str = "an operand") -> Value:
    """The operand itself, or else the constant that it is."""
    if isinstance(operand, Value):
        if operand._steps is not steps:
            _refuse("a value that was kept from another function", "use this function's argument")
        return operand
    if isinstance(operand, list | tuple) or getattr(operand, "ndim", 0) > 0:
        _refuse(
            f"an array, a list or a tuple as {role}",
            "its constants and its result are single numbers, so apply a table with multiply",
        )
    number = operand.item() if hasattr(operand, "item") else operand
    if isinstance(number, numbers.Real):
        return Value(steps, float(number), isinstance(number, bool))
    if isinstance(number, numbers.Complex):
        return Value(steps, complex(number))
    _refuse(f"{operand!r} as {role}", "use a number, or a value that comes from the argument")


def _values(*operands: Any) -> list[Value]:
    steps = next(each._steps for each in operands if isinstance(each, Value))
    return [_value(steps, each) for each in operands]


def _apply(operation: str, *operands: Any, is_truth: bool = False) -> Value:
    values = _values(*operands)
    return Value(values[0]._steps, (operation, tuple(each._index for each in values)), is_truth)


def _keeping_truth(operation: str, *values: Value) -> Value:
    return _apply(operation, *values, is_truth=all(each._is_truth for each in values))


def _compare(operation: str, a: Value, b: Any) -> Value:
    return _apply(operation, a, b, is_truth=True)


def _not(a: Value) -> Value:
    return _compare("equal", a, 0)


def _truth(a: Value) -> Value:
    return a if a._is_truth else _not(_not(a))


def _or(a: Value, b: Value) -> Value:
    return _apply("where", a, 1, _truth(b), is_truth=True)


def _copy(a: Value) -> Value:
    return Value(a._steps, a._steps[a._index])


def _where(*operands: Any) -> Value:
    if len(operands) != 3:
        _refuse("numpy.where without its two choices", "use numpy.where(condition, a, b)")
    condition, a, b = _values(*operands)
    return _apply("where", condition, a, b, is_truth=a._is_truth and b._is_truth)


def _angle(z: Value, deg: bool = False) -> Value:
    radians = _apply("angle", z)
    return _apply("multiply", radians, 180 / math.pi) if deg else radians


FUNCTIONS: dict[Any, Any] = {
    np.where: _where,
    np.angle: _angle,
    np.real: lambda val: val.real,
    np.imag: lambda val: val.imag,
}
# The core has these ufuncs under their own names, and the others in terms of them.
PLAIN = {"subtract", "divide", "power", "negative", "sqrt", "exp", "log", "log10", "sin", "cos"}
UFUNCS: dict[str, Callable[..., Value]] = {
    "add": lambda a, b: _or(a, b) if a._is_truth and b._is_truth else _apply("add", a, b),
    "multiply": lambda a, b: _keeping_truth("multiply", a, b),
    "minimum": lambda a, b: _keeping_truth("minimum", a, b),
    "maximum": lambda a, b: _keeping_truth("maximum", a, b),
    "absolute": lambda a: _keeping_truth("abs", a),
    "conjugate": lambda a: _apply("conj", a),
    "positive": _copy,
    "square": lambda a: _apply("multiply", a, a),
    "reciprocal": lambda a: _apply("divide", 1, a),
    "float_power": lambda a, b: _apply("power", a, b),
    "less": lambda a, b: _compare("less", a, b),
    "less_equal": lambda a, b: _compare("less_equal", a, b),
    "greater": lambda a, b: _compare("less", b, a),
    "greater_equal": lambda a, b: _compare("less_equal", b, a),
    "equal": lambda a, b: _compare("equal", a, b),
    "not_equal": lambda a, b: _not(_compare("equal", a, b)),
    "logical_not": _not,
    "logical_or": _or,
    "logical_and": lambda a, b: _apply("where", a, _truth(b), 0, is_truth=True),
    "logical_xor": lambda a, b: _compare("equal", _not(a), _truth(b)),
}
BITWISE = {
    "bitwise_and": "logical_and",
    "bitwise_or": "logical_or",
    "bitwise_xor": "logical_xor",
    "invert": "logical_not",
}


def _call(name: str, *operands: Any) -> Value:
    """Applies the ufunc of that name."""
    if name not in PLAIN and name not in UFUNCS and name not in BITWISE:
        _refuse_function(name, _spelled(name))
    values = _values(*operands)
    are_truths = all(each._is_truth for each in values)
    if name in BITWISE and not are_truths:
        _refuse(
            f"{_spelled(name)} on numbers", "use it on comparisons in brackets: (p > 0) & (p < 1)"
        )
    if name in ("subtract", "negative") and are_truths:
        _refuse(
            f"{_spelled(name)} on comparisons alone, which NumPy also refuses",
            "use ^ or ~, or multiply one by 1.0",
        )
    return _apply(name, *values) if name in PLAIN else UFUNCS[BITWISE.get(name, name)](*values)


def trace(function: Callable[[Any], Any]) -> Traced:
    """Calls the function once."""
    if not callable(function):
        raise _core.ArgumentError(f"map takes a function of one value, not {function!r}")
    name = getattr(function, "__name__", type(function).__name__)
    steps: list[Step] = []
    try:
        result = function(Value(steps, None))
    except TypeError as error:  # as from a function of another library
        raise _core.ArgumentError(f"map cannot trace {name}: {error}; {AVAILABLE}") from error
    last = _value(steps, result, "the result")._index
    return Traced(name, tuple(steps[: last + 1]))
