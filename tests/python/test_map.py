"""The functions that `Pipeline.map` traces, and those that it refuses."""

import cmath
import math

import numpy as np
import pytest
import scipy.special
import twiddle
from twiddle import Pipeline

ORDINARY = [-7.5, -2, -1, -0.3, 0, 0.25, 1, 1.5, 2, 9]
REALS = np.array([*ORDINARY, -0.0, 1e-30, -1e-30, 1e30, -1e30, np.inf, -np.inf, np.nan], "f4")
PLANE = [complex(a, b) for a in ORDINARY for b in [-3, -0.5, 0, 0.75, 2] if a or b]
COMPLEXES = np.array(PLANE, "c8")
# The squares of these are beyond the range of a float.
EXTREMES = np.array([0, 3e30 + 4e30j, -3e30 + 1e29j, 3e-30 - 4e-30j, -1e-30j, 1e30 + 1e-30j], "c8")


def in_place(p):
    q = +p
    q += 1
    q *= q
    return q - p


OF_ANY_NUMBER = {
    "itself": lambda p: p,
    "arithmetic": lambda p: (p + 2) * 3 - p / 4,
    "reflected": lambda p: (2 - p) + 3 / (4 + 2 * p * p),
    "signs": lambda p: -p + np.negative(p) * np.positive(+p),
    "in place": in_place,
    "square": np.square,
    "reciprocal": np.reciprocal,
    "whole powers": lambda p: p**2 + np.power(p, 3),
    "negative power": lambda p: p**-2,
    "zeroth power": lambda p: p**0,
    "fractional power": lambda p: np.float_power(p, 1.5),
    "power of a constant": lambda p: 2**p,
    "abs": abs,
    "absolute": np.abs,
    "conj": lambda p: np.conj(p) + 2 * p.conj() + 4 * p.conjugate(),
    "real": lambda p: p.real + 2 * np.real(p),
    "imag": lambda p: p.imag + 2 * np.imag(p),
    "angle": np.angle,
    "degrees": lambda p: np.angle(p, deg=True),
    "sqrt": np.sqrt,
    "exp": np.exp,
    "log": np.log,
    "log10": np.log10,
    "sin": np.sin,
    "cos": np.cos,
    "equality": lambda p: (p == 1) + 2 * (p != 2),
    "where a number": lambda p: np.where(p, p, 5),
    "logic on numbers": lambda p: np.logical_and(p, p - 1) + 2 * np.logical_not(p - 2),
    "NumPy's constants": lambda p: np.float32(2) * p + (np.array(0.5) - p / np.int8(4)),
    "constant": lambda p: 2.5,
    "complex constant": lambda p: np.complex64(1 - 2j),
}
OF_REAL_NUMBERS = {
    "order": lambda p: (p < 1) + 2 * (p <= 1) + 4 * (p > -1) + 8 * (p >= -1),
    "reflected order": lambda p: np.less(0, p) + 2 * (np.float32(1) >= p),
    "and": lambda p: (p > -1) & (p < 2),
    "or": lambda p: (p < -1) | (p > 1) | False,
    "xor": lambda p: (p > 0) ^ (p > 1),
    "not": lambda p: ~(p > 0),
    "logical": lambda p: np.logical_or(p < -2, np.logical_xor(p, p > 1)),
    "sum of truths": lambda p: (p > 0) + (p > 1),
    "product of truths": lambda p: ~((p > 0) * (p < 2)),
    "where": lambda p: np.where(p > 0, np.log(p), -1),
    "where with two types": lambda p: np.where(p > 0, 1j, p),
    "minimum": lambda p: np.minimum(p, 1),
    "maximum": lambda p: np.maximum(-1, p),
    "minimum of a nan": lambda p: np.minimum(1, np.sqrt(p)),
    "maximum of a nan": lambda p: np.maximum(np.sqrt(p), 1),
    "decibels": lambda p: 10 * np.log10(np.maximum(p, 1e-12)),
}
OF_COMPLEX_NUMBERS = {
    "complex constants": lambda p: (1 + 2j) * p + p / (3 - 1j),
    "complex power": lambda p: p ** (0.5 + 1j),
    "where on a magnitude": lambda p: np.where(abs(p) > 2.1, p, 0),
}
OF_EXTREMES = {
    "abs": np.abs,
    "angle": np.angle,
    "sqrt": np.sqrt,
    "log": np.log,
    "quotient": lambda p: np.where(p == 0, 0, p / p.conj()),
}


def assert_maps_as_numpy(function, values, device):
    got = Pipeline(len(values)).map(function)(values, device=device)[0]
    with np.errstate(all="ignore"):
        want = np.broadcast_to(function(values), values.shape)
        want = want.astype("c8" if np.iscomplexobj(want) else "f4")
    assert got.dtype == want.dtype
    # Sums that cancel leave an absolute error, but a tiny argument must keep its relative one.
    slack = np.where((abs(values) > 0.1) & (abs(values) < 100), 2e-6, 0)
    is_right = np.isclose(got, want, rtol=1e-5, atol=slack, equal_nan=True)
    assert is_right.all(), (values[~is_right], got[~is_right], want[~is_right])


def each(functions):
    return pytest.mark.parametrize("function", functions.values(), ids=functions.keys())


@each(OF_ANY_NUMBER | OF_REAL_NUMBERS)
def test_a_function_of_real_numbers(function):
    assert_maps_as_numpy(function, REALS, "cpu")


@each(OF_ANY_NUMBER | OF_COMPLEX_NUMBERS)
def test_a_function_of_complex_numbers(function):
    assert_maps_as_numpy(function, COMPLEXES, "cpu")


@each(OF_EXTREMES)
def test_a_function_of_huge_and_tiny_complex_numbers(function):
    assert_maps_as_numpy(function, EXTREMES, "cpu")


# Each costs a kernel on a GPU, so these are about one for each operation.
ON_EVERY_EXECUTOR = {
    "real": (
        REALS,
        ["negative power", "fractional power", "sqrt", "exp", "decibels", "sin", "cos"],
    ),
    "ordered": (REALS, ["order", "where", "minimum of a nan", "maximum of a nan"]),
    "complex": (COMPLEXES, ["reflected", "complex power", "sin"]),
    "extreme": (EXTREMES, ["abs", "sqrt", "log"]),
}


@pytest.mark.parametrize(
    ("group", "name"),
    [(group, name) for group, (_, names) in ON_EVERY_EXECUTOR.items() for name in names],
)
def test_each_operation_on_every_executor(executor, group, name):
    function = (OF_ANY_NUMBER | OF_REAL_NUMBERS | OF_COMPLEX_NUMBERS)[name]
    assert_maps_as_numpy(function, ON_EVERY_EXECUTOR[group][0], executor.device)


@pytest.mark.parametrize(("exponent", "want"), [(1.5, 0), (0j, 1), (-0.5, np.nan), (1j, np.nan)])
def test_powers_of_a_complex_zero(exponent, want):
    got = Pipeline(1).map(lambda z: z**exponent)([0j])
    np.testing.assert_equal(got.real, [[want]])


def test_a_function_is_traced_once_when_its_stage_is_added():
    gain, calls = [2], []

    def amplify(p):
        calls.append(p)
        return gain[0] * p

    pipeline = Pipeline(2).map(amplify)
    gain[0] = 3
    assert pipeline([1.0, 2]).tolist() == pipeline.stream().push([1.0, 2]).tolist() == [[2, 4]]
    assert len(calls) == 1
    with pytest.raises(twiddle.ArgumentError, match="kept from another function"):
        Pipeline(2).map(lambda p: p + calls[0])


def test_a_constant_of_each_kind(kind):
    gain = kind.put(np.array(3.0))
    assert Pipeline(2).map(lambda p: p * gain)([1.0, 2]).tolist() == [[3, 6]]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (np.tanh, r"numpy\.tanh; use .* log10"),
        (lambda p: np.clip(p, 0, 1), r"numpy\.clip; use .* minimum"),
        (scipy.special.erf, "trace erf;"),
        (lambda p: setattr(p, "real", 0), r"assignment to \.real"),
        (lambda p: np.log(p + np.finfo(float).tiny), "single precision.* 2.2.*e-308"),
        (lambda p: p * 1e40j, r"single precision.* 1e\+40"),
        (np.sum, r"numpy\.sum; .* reduce"),
        (np.fft.fft, r"numpy\.fft\.fft"),
        (np.add.reduce, r"numpy\.add\.reduce; .* one value at a time"),
        (lambda p: p - p.mean(), r"\.mean; .* detrend"),
        (lambda p: p.astype(int), r"\.astype"),
        (lambda p: p[0], r"indexing.* crop"),
        (len, r"len\(\)"),
        (sum, r"iteration"),
        (lambda p: p // 2, "//"),
        (lambda p: 2 % p, "%"),
        (lambda p: np.float32(2) % p, "%"),
        (lambda p: p @ p, "@.* bands"),
        (round, r"round\(\)"),
        (math.log, r"math\.log; use .* NumPy's"),
        (cmath.exp, "cmath"),
        (float, r"float\(\)"),
        (int, r"int\(\)"),
        (np.asarray, r"numpy\.asarray"),
        (lambda p: p * np.ones(4), "an array.* multiply"),
        (lambda p: np.ones(4) * p, "an array.* multiply"),
        (lambda p: np.where(p > 0, [1, 2, 3, 4], 0), "a list.* multiply"),
        (lambda p: np.where(p > 0), r"numpy\.where without"),
        (lambda p: np.sqrt(p, out=p), r"out= of numpy\.sqrt"),
        (lambda p: np.log(p, where=p > 0), r"where= of numpy\.log"),
        (lambda p: p if p > 0 else 0, r"`if`.* numpy\.where"),
        (lambda p: p > 0 and p < 1, "`and`.* &"),
        (lambda p: 0 < p < 1, "`and`.* &"),
        (lambda p: max(p, 0), r"max\(\).* numpy\.maximum"),
        (lambda p: p & 1, "&.* on numbers; use it on comparisons"),
        (lambda p: ~p, "~.* on numbers"),
        (lambda p: (p > 0) - (p > 1), "on comparisons alone"),
        (lambda p: p + "1", "'1' as an operand"),
        (lambda p: None, "None as the result"),
        (lambda p: (p, p), "a tuple as the result"),
        (lambda p, q: p, "<lambda>.* missing"),
        ("log", "takes a function of one value, not 'log'"),
    ],
)
def test_what_cannot_be_traced_is_named(function, message):
    with pytest.raises(twiddle.ArgumentError, match=message):
        Pipeline(4).map(function)


@pytest.mark.parametrize("function", [lambda p: p < 1, lambda p: np.maximum(p, 0)])
def test_complex_numbers_have_no_order(function):
    with pytest.raises(twiddle.ArgumentError, match="complex"):
        Pipeline(4).fft().map(function)
    with pytest.raises(twiddle.ArgumentError, match="complex"):
        Pipeline(4).map(function)(np.ones(4, "c8"))


def test_the_limit_on_operations_counts_equal_parts_once():
    def doubled(p):
        for _ in range(40):
            p = p + p
        return p

    def endless(p):
        for _ in range(5000):
            p = np.sin(p)
        return p

    assert Pipeline(1).map(doubled)([1.0]).tolist() == [[2**40]]
    with pytest.raises(twiddle.ArgumentError, match="256"):
        Pipeline(1).map(endless)
