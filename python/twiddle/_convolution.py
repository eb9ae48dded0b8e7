"""The ways to compute a part of a convolution: fused, in blocks, whole, and as sums of products."""

import cmath
import functools
import math
from collections.abc import Callable, Sequence
from typing import TypeAlias

import numpy as np

from . import _dsp, fft
from ._arrays import Array, Library, brought, float_type, moved, take, type_of
from ._extend import section
from ._segments import pieces

Spans: TypeAlias = tuple[slice, ...]
"""For each axis, the part of the full convolution that is wanted."""

MAX_FUSED_TAPS = 2**20
# The fused filter has a plan for each set of taps and a launch for each row, so it takes rows that
# are this many times as long as the taps and, if there are several, have this many samples.
FUSED_RATIO = 4
FUSED_ROW = 2**14
# A block is at least this many times as long as the shorter input, so that little is overlap.
BLOCK_RATIO = 6
LEAST_BLOCK = 256
ODD_PARTS = (1, 3, 5, 9, 15, 25, 27, 45, 75, 81, 125, 135)  # of a transform's length


def _count(span: slice) -> int:
    return int(span.stop - span.start)


@functools.lru_cache(maxsize=256)
def _fast_length(least: int) -> int:
    """An even length with no prime factor over 5."""
    return min(odd << max(((least - 1) // odd).bit_length(), 1) for odd in ODD_PARTS)


def _convolver(
    kernel: Array, lengths: Sequence[int], axes: Sequence[int], device: str | None
) -> Callable[[Array], Array]:
    """The circular convolution with a kernel, of arrays of its type."""
    is_complex = type_of(kernel).kind == "c"
    forward, inverse = (fft.fftn, fft.ifftn) if is_complex else (fft.rfftn, fft.irfftn)
    response = forward(kernel, lengths, axes, device=device)

    def convolve(x: Array) -> Array:
        bins = forward(x, lengths, axes, device=device)
        if all(own >= other for own, other in zip(bins.shape, response.shape, strict=True)):
            bins *= response
        else:
            bins = bins * response
        return inverse(bins, lengths, axes, device=device)

    return convolve


def _in_blocks(
    library: Library,
    x: Array,
    kernel: Array,
    spans: Spans,
    lengths: dict[int, int],
    device: str | None,
) -> Array:
    """Overlap-save along the last axis. `lengths` has each transform's, with the block's at -1."""
    *leading, span = spans
    block, overlap, dtype = lengths[-1], kernel.shape[-1] - 1, library.dtype(x).name
    step = block - overlap
    blocks = -(-_count(span) // step)
    convolve = _convolver(kernel[..., None, :], list(lengths.values()), list(lengths), device)
    shape = [_count(each) for each in leading]
    result = library.empty((*shape, blocks, step), dtype)
    work = block * math.prod(lengths.get(axis, count) for axis, count in enumerate(shape))
    for part in pieces(library, device, blocks, work):
        start, stop = span.start + part.start * step, span.start + part.stop * step
        frames = library.frames(section(library, x, start - overlap, stop), block, step)
        result[..., part, :] = convolve(library.packed(frames, dtype))[tuple(leading)][
            ..., overlap:
        ]
    return result.reshape((*shape, blocks * step))[..., : _count(span)]


def _fusable_taps(x: Array, kernel: Array, axis: int, dtype: str) -> Array | None:
    """The kernel's values on the host, if the fused filter should take them."""
    samples, count = x.shape[axis], kernel.shape[axis]
    if dtype not in ("float32", "complex64") or math.prod(kernel.shape) != count:
        return None
    least = max(FUSED_RATIO * count, FUSED_ROW if math.prod(x.shape) > samples else 0)
    if count > MAX_FUSED_TAPS or samples < least:
        return None
    library, kernel = take(kernel)
    taps = library.to_numpy(kernel)
    taps = taps.astype(float_type(False, taps.dtype.kind == "c")).ravel()
    return taps if cmath.isfinite(np.vdot(taps, taps)) else None


def by_transforms(
    library: Library,
    a: Array,
    b: Array,
    spans: Spans,
    axes: Sequence[int],
    dtype: str,
    device: str | None,
) -> Array:
    """Over these axes, in the precision of `dtype`. Either array may be NumPy's."""
    axis = 0
    if a.ndim > 1:
        axes = [axis for axis in axes if min(a.shape[axis], b.shape[axis]) > 1] or axes[-1:]
        # Blocks are cut along the axis where the inputs' lengths differ most.
        axis = max(axes, key=lambda each: abs(math.log(a.shape[each] / b.shape[each])))
    x, kernel = (a, b) if a.shape[axis] >= b.shape[axis] else (b, a)
    span, leading = spans[axis], spans[:axis] + spans[axis + 1 :]

    if (taps := _fusable_taps(x, kernel, axis, dtype)) is not None:
        if taps.dtype.kind == "c":  # Real samples then stay as they are.
            dtype = float_type(True, type_of(x).kind == "c")
        x = moved(library, brought(library, x, dtype), axis, -1)
        rows = x[leading] if leading else x
        result = _dsp.upfirdn(library, rows, taps, 1, 1, span.start, _count(span), device)
        return moved(library, result, -1, axis)

    others = [each for each in range(a.ndim) if each != axis]
    # What wraps around may fall on values that are not wanted.
    lengths = {
        each: _fast_length(
            max(a.shape[each] + b.shape[each] - 1 - spans[each].start, spans[each].stop)
        )
        for each in sorted(axes)
    }
    block = max(1 << (BLOCK_RATIO * kernel.shape[axis]).bit_length(), LEAST_BLOCK)
    x, kernel = brought(library, x, dtype), brought(library, kernel, dtype)
    with library.current():
        if lengths[axis] <= 3 * block:
            whole = _convolver(kernel, list(lengths.values()), list(lengths), device)(x)
            return library.packed(whole[spans], dtype)
        lengths = {others.index(each): lengths[each] for each in lengths if each != axis}
        x, kernel = moved(library, x, axis, -1), moved(library, kernel, axis, -1)
        result = _in_blocks(library, x, kernel, (*leading, span), lengths | {-1: block}, device)
    return moved(library, result, -1, axis)


def _overlap(
    shifts: Sequence[int], sizes: Sequence[int], shifted: Sequence[int]
) -> tuple[Spans, Spans]:
    """Where an array of `sizes` meets one of `shifted` that starts at `shifts`, in each of them."""
    own, other = [], []
    for shift, size, length in zip(shifts, sizes, shifted, strict=True):
        start = max(shift, 0)
        stop = max(min(shift + length, size), start)
        own.append(slice(start, stop))
        other.append(slice(start - shift, stop - shift))
    return tuple(own), tuple(other)


def by_sums(library: Library, a: Array, b: Array, spans: Spans) -> Array:
    """Over all axes. It loops over the smaller input, or over the result if that is smaller."""
    x, kernel = (a, b) if math.prod(a.shape) >= math.prod(b.shape) else (b, a)
    shape = tuple(map(_count, spans))
    result = library.zeros(shape, library.dtype(x).name)
    if math.prod(kernel.shape) <= math.prod(shape):
        for index in np.ndindex(*kernel.shape):
            shifts = [at - span.start for at, span in zip(index, spans, strict=True)]
            in_result, in_x = _overlap(shifts, shape, x.shape)
            target = result[in_result]
            target += x[in_x] * kernel[index]
        return result
    flipped = library.module.flip(kernel, tuple(range(x.ndim)))
    origin = [span.start + 1 - size for span, size in zip(spans, kernel.shape, strict=True)]
    for index in np.ndindex(*shape):
        shifts = [at + first for at, first in zip(index, origin, strict=True)]
        in_x, in_kernel = _overlap(shifts, x.shape, kernel.shape)
        result[index] = (x[in_x] * flipped[in_kernel]).sum()
    return result
