"""scipy.signal.resample_poly."""

import math
from typing import Any

import numpy as np

from . import _core, _dsp, _windows
from ._arrays import (
    Array,
    Library,
    along_last,
    float_type,
    moved,
    take,
    to_host,
    type_of,
)
from ._choices import choose
from ._extend import RULES, extended
from ._segments import kept

LEVELS = ("mean", "median", "minimum", "maximum")
PADTYPES = dict.fromkeys(("constant", *LEVELS, *RULES))
ZERO_CROSSINGS = 10  # on each side of the filter's middle


def _factor(name: str, number: Any) -> int:
    if not number >= 1 or number % 1 != 0:
        raise _core.ArgumentError(f"{name} must be a positive integer, not {number!r}")
    return int(number)


def _check_length(taps: int, up: int) -> None:
    limit = 2**20 if up == 1 else 2**24
    if taps > limit:
        raise _core.ArgumentError(
            f"up, down and window ask for a filter of {taps} taps, and at most {limit} are "
            "supported; resample in several steps"
        )


def _designed(window: Any, up: int, down: int, reals: np.dtype[Any]) -> Array:
    """A windowed sinc with a gain of `up`. It is rounded to the samples' type, as SciPy's is."""
    rate = max(up, down)
    length = 2 * ZERO_CROSSINGS * rate + 1
    _check_length(length, up)
    named = window if _windows.is_named(window) else ("kaiser", float(window))
    shape = _windows.hashable(named, length, is_symmetric=True)

    def make() -> Array:
        taps = np.sinc((np.arange(length) - length // 2) / rate)
        taps *= _windows.coefficients(shape, length, is_symmetric=True)
        return ((taps / taps.sum()).astype(reals) * up).astype(np.float64)

    return kept((shape, up, down, reals), make, 8 * length)


def _given(window: Array, up: int) -> Array:
    taps = to_host(window, float_type(False, type_of(window).kind == "c"))
    if taps.ndim != 1 or len(taps) == 0 or not np.isfinite(taps).all():
        raise _core.ArgumentError("window must have one axis, with at least one tap, all finite")
    _check_length(len(taps), up)
    return taps * up


def _level(library: Library, x: Array, padtype: str) -> Array:
    """Of each row, with a last axis of 1."""
    if padtype == "median":
        return library.adopt(np.median(library.to_numpy(x), axis=-1, keepdims=True))
    if padtype == "mean":
        return x.mean(-1)[..., None]
    if library.dtype(x).kind == "c":
        raise _core.ArgumentError(f"padtype={padtype!r} needs real samples")
    return (library.module.amin if padtype == "minimum" else library.module.amax)(x, -1)[..., None]


def _filtered(
    library: Library, x: Array, taps: Array, steps: tuple[int, int, int, int], device: str | None
) -> Array:
    """The steps are `upfirdn`'s up, down, first and count."""
    if taps.dtype.kind == "c" and (steps[0] > 1 or library.dtype(x).char in "dD"):
        real, imag = (
            _filtered(library, x, part.copy(), steps, device) for part in (taps.real, taps.imag)
        )
        return real + 1j * imag
    return _dsp.upfirdn(library, x, taps, *steps, device)


def resample_poly(
    x: Array,
    up: int,
    down: int,
    axis: int = 0,
    window: Any = ("kaiser", 5.0),
    padtype: str = "constant",
    cval: complex | None = None,
    *,
    device: str | None = None,
) -> Array:
    """Resamples a signal to `up / down` times its rate, as `scipy.signal.resample_poly` does.

    The low-pass filter adds no delay, and n samples become `ceil(n * up / down)`.

    Args:
        x: The signal, with any number of axes.
        up, down: Positive integers.
        axis: The axis of time. As in SciPy, the default is the first axis.
        window: The window with which to design the filter, or a list or an array of the filter's
            taps. Taps in double precision give a result in double precision.
        padtype: What lies beyond the signal's ends: "constant", "line", "mean", "median",
            "minimum", "maximum", "edge", "wrap", "reflect", "symmetric", "antireflect",
            "antisymmetric" or "smooth". Anything other than zeros costs a copy of the signal.
        cval: The value for `padtype="constant"`, which by default is zero.
        device: "cpu", "gpu", "gpu:N" or "auto". By default the work is done where the input lies.

    Raises:
        ArgumentError: If a tap is not finite, or there are more than 2^24 taps, or more than 2^20
            when `up` divides `down`. Also if complex samples have the `padtype` "minimum" or
            "maximum".
    """
    library, x = take(x)
    up, down = _factor("up", up), _factor("down", down)
    choose("padtype", padtype, PADTYPES)
    if cval is not None and padtype != "constant":
        raise _core.ArgumentError(f"cval needs padtype='constant', not {padtype!r}")
    shared = math.gcd(up, down)
    up, down = up // shared, down // shared
    if up == down:
        return library.copy(x)

    own = library.dtype(x)
    floats = own if own.kind in "fc" else np.dtype("float64")
    if _windows.is_named(window) or np.isscalar(window):
        taps, promoted = _designed(window, up, down, np.finfo(floats).dtype), floats
    else:
        taps = _given(window, up)
        promoted = np.result_type(floats if padtype in LEVELS[:2] else own, type_of(window), "f4")
    fill = np.asarray(0 if cval is None else cval).item()
    is_single, is_complex = promoted.char in "efF", own.kind == "c" or isinstance(fill, complex)
    if is_complex and promoted.kind != "c":
        raise _core.ArgumentError("cval must be real, as the samples are")
    x = along_last(library, x, axis, float_type(is_single, is_complex))
    first, count = (len(taps) - 1) // 2, -(-x.shape[-1] * up // down)
    if 0 in x.shape:
        nothing = library.empty((*x.shape[:-1], count), float_type(is_single, promoted.kind == "c"))
        return moved(library, nothing, -1, axis)

    with library.current():
        if padtype in LEVELS:
            level = _level(library, x, padtype)
            x = x - level
        elif padtype != "constant" or fill:
            margin = len(taps) // (2 * up) + 1
            x = extended(library, x, margin, fill or padtype)
            first += margin * up
        y = _filtered(library, x, taps, (up, down, first, count), device)
        if padtype in LEVELS:
            y += level
    return moved(library, y, -1, axis)
