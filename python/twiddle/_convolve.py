"""scipy.signal's fftconvolve, oaconvolve and correlate: their shapes, modes and types."""

import functools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _core
from ._arrays import Array, Library, axis_index, brought, float_type, take, take_pair, type_of
from ._choices import choose, choose_device
from ._convolution import Spans, by_sums, by_transforms

MODES = dict.fromkeys(("full", "same", "valid"))
# Transforms in double precision round to the right integer if the product of the inputs' norms has
# at most this many bits, which leaves 7 for the error to grow.
EXACT_BITS = 45

Axes = int | Sequence[int] | None


def _operands(in1: Array, in2: Array, mode: str) -> tuple[Library, Array, Array]:
    library, a, b = take_pair("in1 and in2", in1, in2)
    choose("mode", mode, MODES)
    if a.ndim != b.ndim:
        raise _core.ArgumentError(
            f"in1 and in2 must have as many axes as each other, not {a.ndim} and {b.ndim}"
        )
    return library, a, b


def _listed(axes: Axes, rank: int) -> Sequence[int]:
    if axes is None:
        return range(rank)
    listed = [axis_index("axes", axis, rank) for axis in np.atleast_1d(axes).tolist()]
    if not listed or len(set(listed)) < len(listed):
        raise _core.ArgumentError(f"axes must name at least one axis and none twice, not {axes!r}")
    return listed


@functools.lru_cache(maxsize=256)
def _spans(a: tuple[int, ...], b: tuple[int, ...], mode: str, axes: tuple[int, ...]) -> Spans:
    """The part of the full convolution of two shapes that the mode keeps. Other axes broadcast."""
    excess = [a[axis] - b[axis] for axis in axes]
    if mode == "valid" and excess and min(excess) < 0 < max(excess):
        raise _core.ArgumentError(
            "with mode='valid', one of in1 and in2 must be at least as long along every axis"
        )
    spans = []
    for axis, (n, m) in enumerate(zip(a, b, strict=True)):
        if axis not in axes and n != m and 1 not in (n, m):
            raise _core.ArgumentError(
                f"in1 and in2 do not broadcast along axis {axis}: they have {n} and {m} values"
            )
        full = n + m - 1 if axis in axes else max(n, m)
        count = (
            n if mode == "same" else abs(n - m) + 1 if mode == "valid" and axis in axes else full
        )
        spans.append(slice((full - count) // 2, (full + count) // 2))
    return tuple(spans)


def _product(library: Library, a: Array, b: Array) -> Array:
    dtype = np.result_type(type_of(a), type_of(b)).name
    with library.current():
        return brought(library, a, dtype) * brought(library, b, dtype)


@functools.cache
def _working_type(*types: np.dtype[Any]) -> str:
    is_single = all(each.char in "efF" for each in types)
    return float_type(is_single, any(each.kind == "c" for each in types))


def _convolve(in1: Array, in2: Array, mode: str, axes: Axes, device: str | None) -> Array:
    library, a, b = _operands(in1, in2, mode)
    if 0 in a.shape or 0 in b.shape:
        return library.empty((0,), "float64")
    if a.ndim == 0:
        return _product(library, a, b)
    # Along an axis of one value, to convolve is to broadcast.
    long_axes = [axis for axis in _listed(axes, a.ndim) if 1 not in (a.shape[axis], b.shape[axis])]
    spans = _spans(a.shape, b.shape, mode, tuple(long_axes))
    if not long_axes:
        return _product(library, a, b)[spans]
    dtype = _working_type(type_of(a), type_of(b))
    return by_transforms(library, a, b, spans, long_axes, dtype, device)


def fftconvolve(
    in1: Array, in2: Array, mode: str = "full", axes: Axes = None, *, device: str | None = None
) -> Array:
    """Convolves two arrays with FFTs, as `scipy.signal.fftconvolve` does.

    It works in blocks if one input is much shorter than the other. In single precision, a long
    signal with one row of taps runs as a fused filter. A NaN or an infinity spoils the whole block
    that holds it.

    Args:
        in1, in2: Arrays with the same number of axes.
        mode: "full" for the whole convolution, "same" for its middle in the shape of `in1`, or
            "valid" for only the values that need no padding.
        axes: The axes to convolve, which by default are all. The other axes are broadcast.
        device: "cpu", "gpu", "gpu:N" or "auto". By default the work is done where the input lies.

    Raises:
        ArgumentError: If the shapes do not fit together or, in the mode "valid", neither input is
            at least as long as the other along every convolved axis.
    """
    return _convolve(in1, in2, mode, axes, device)


def oaconvolve(
    in1: Array, in2: Array, mode: str = "full", axes: Axes = None, *, device: str | None = None
) -> Array:
    """Convolves two arrays, as `scipy.signal.oaconvolve` does.

    It is the same as `fftconvolve`, since both work in blocks where that is faster.
    """
    return _convolve(in1, in2, mode, axes, device)


def _of_integers(library: Library, a: Array, b: Array, spans: Spans, device: str | None) -> Array:
    """The convolution of two arrays of int64, which is exact but for wrapping around."""
    bits = [int(abs(library.strided(each, "float64")).max()).bit_length() for each in (a, b)]
    if sum(bits) + math.log2(math.prod((*a.shape, *b.shape))) / 2 <= EXACT_BITS:
        rough = by_transforms(library, a, b, spans, range(a.ndim), "float64", device)
        return library.packed(library.module.round(rough), "int64")
    wide, other = (a, b) if bits[0] > bits[1] else (b, a)
    shift = max(bits) // 2
    high, low = (
        _of_integers(library, half, other, spans, device)
        for half in (wide >> shift, wide & (2**shift - 1))
    )
    return high * 2**shift + low


def _mirror_image(array: Array) -> Array:
    """Conjugated, and reversed along every axis."""
    library, array = take(array)
    with library.current():
        flipped = library.module.flip(array, tuple(range(array.ndim))) if array.ndim else array
        return take(flipped.conj() if library.dtype(array).kind == "c" else flipped)[1]


def correlate(
    in1: Array, in2: Array, mode: str = "full", method: str = "auto", *, device: str | None = None
) -> Array:
    """Cross-correlates two arrays over all their axes, as `scipy.signal.correlate` does.

    The result has the inputs' common type, and is exact for integers. To search a signal for a
    known waveform, `twiddle.correlate` may suit you better.

    Args:
        in1, in2: Arrays with the same number of axes.
        mode: "full", "same" or "valid", as for `fftconvolve`.
        method: "auto" and "fft" both use FFTs. "direct" adds up products with the array library,
            which is slow, but confines a NaN to the values that depend on it.
        device: "cpu", "gpu", "gpu:N" or "auto". By default the work is done where the input lies.

    Raises:
        ArgumentError: If an input is empty, the shapes do not fit together, or "direct" is asked to
            run on a GPU for arrays that lie on the host.
    """
    library, a, b = _operands(in1, in2, mode)
    is_direct = choose("method", method, {"auto": False, "fft": False, "direct": True})
    if 0 in a.shape or 0 in b.shape:
        raise _core.ArgumentError("in1 and in2 must not be empty")
    if is_direct and choose_device(device, library).is_gpu and library.gpu is None:
        raise _core.ArgumentError(
            f"method='direct' computes where the arrays lie, and so not on device={device!r}"
        )
    b = _mirror_image(b)
    if a.ndim == 0:
        return _product(library, a, b)
    spans = _spans(a.shape, b.shape, mode, tuple(range(a.ndim)))
    common: np.dtype[Any] = np.result_type(type_of(a), type_of(b))
    is_integer = common.kind in "biu"
    dtype = "int64" if is_integer else float_type(common.char in "efF", common.kind == "c")
    with library.current():
        if is_direct or is_integer:
            a, b = brought(library, a, dtype), brought(library, b, dtype)
        if is_direct:
            result = by_sums(library, a, b, spans)
        elif is_integer:
            result = _of_integers(library, a, b, spans, device)
        else:
            result = by_transforms(library, a, b, spans, range(a.ndim), dtype, device)
    return library.strided(result, common.name) if is_integer or common.char == "e" else result
