"""SciPy as the answer for the tests of twiddle.signal."""

import warnings

import numpy as np
import scipy.signal
import twiddle

FLOATS = ["f4", "c8", "f8", "c16"]
OTHERS = ["?", "u1", "i2", "i4", "i8", "f2"]


def before_scipy(version):
    return np.lib.NumpyVersion(scipy.__version__) < f"{version}.0"


def older_spelling(window):
    if isinstance(window, tuple):
        return (older_spelling(window[0]), *window[1:])
    return window.removesuffix("_periodic") if isinstance(window, str) else window


def noise(shape, dtype="f8", seed=1):
    """It has a mean, so that detrending and padding matter."""
    real, imag = np.random.default_rng(seed).standard_normal((2, *np.atleast_1d(shape))) + 0.5
    kind = np.dtype(dtype).kind
    if kind in "biu":
        return np.abs(real * 3 if kind != "b" else real > 0).astype(dtype)
    return (real + 1j * imag if kind == "c" else real).astype(dtype)


def assert_close(got, expected, kind=None):
    """In shape, in type, and to within that type's rounding of the largest value."""
    if isinstance(expected, tuple):
        for pair in zip(got, expected, strict=True):
            assert_close(*pair, kind)
        return
    got = kind.get(got) if kind else got
    assert (got.shape, got.dtype) == (expected.shape, expected.dtype)
    if expected.dtype.kind in "biu" or expected.size == 0:
        np.testing.assert_array_equal(got, expected)
        return
    bound = {16: 1e-3, 32: 1e-5, 64: 1e-12}[np.finfo(expected.dtype).bits]
    np.testing.assert_allclose(got, expected, 0, bound * float(abs(expected).max()))


def check(name, *arguments, kind=None, **options):
    """Arguments that are arrays become the kind's, and must come through unchanged."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        expected = getattr(scipy.signal, name)(*arguments, **options)
    arrays = {at: each.copy() for at, each in enumerate(arguments) if isinstance(each, np.ndarray)}
    given = [kind.put(each) if kind and at in arrays else each for at, each in enumerate(arguments)]
    got = getattr(twiddle.signal, name)(*given, device=kind and kind.device, **options)
    assert_close(got, expected, kind)
    for at, before in arrays.items():
        np.testing.assert_array_equal(kind.get(given[at]) if kind else given[at], before)
