"""One transform over some axes of an array, with NumPy's rules for sizes and types."""

import functools
import math
import operator
import os
import threading
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from . import _core, _plans
from ._arrays import LEGACY_STREAM, Array, Library, is_asynchronous, take
from ._choices import choose, choose_device

NORMS = {None: _core.Norm.backward} | {norm.name: norm for norm in _core.Norm}
# The types that a plan takes, and whether each is double.
PLAN_TYPES = {"float32": False, "complex64": False, "float64": True, "complex128": True}
LONGEST_COLUMN = 4096
MAX_RANK = 3  # of a plan
MAX_AXES = 8  # of an array in the core
# Rows go to the core this many numbers at a time, so that Ctrl-C is heard between them.
CPU_PIECE = 2**24
GPU_PIECE = 2**30
MAX_STRIDED_BYTES = 2**27  # about the most that a plan keeps for rows that are not contiguous


class Kind(NamedTuple):
    is_real: bool
    inverse: bool


def _axis(axis: int, rank: int) -> int:
    if not -rank <= operator.index(axis) < rank:
        raise IndexError(f"axis {axis} is out of bounds for an array of dimension {rank}")
    return operator.index(axis) % rank


def _sizes(
    shape: Sequence[int], sizes: Sequence[int | None] | None, axes: Sequence[int], kind: Kind
) -> list[int]:
    usual = [shape[axis] for axis in axes]
    if kind.is_real and kind.inverse:
        usual[-1] = 2 * (usual[-1] - 1)
    if sizes is not None:
        if len(sizes) != len(axes):
            raise _core.ArgumentError("the shape and the axes have different lengths")
        usual = [
            own if size is None else shape[axis] if size == -1 else operator.index(size)
            for size, own, axis in zip(sizes, usual, axes, strict=True)
        ]
    if min(usual) < 1:
        raise _core.ArgumentError(f"invalid number of FFT data points ({min(usual)})")
    return usual


def _fitted(library: Library, array: Array, shape: tuple[int, ...], dtype: str) -> Array:
    """Cropped or padded with zeros to this shape. Only padding or another type costs a copy."""
    if tuple(array.shape) == shape:
        return library.strided(array, dtype)
    shared = tuple(slice(min(pair)) for pair in zip(shape, array.shape, strict=True))
    if tuple(array[shared].shape) == shape:
        return library.strided(array[shared], dtype)
    fitted = library.empty(shape, dtype)
    with library.current():
        fitted[...] = 0
        fitted[shared] = array[shared]
    return fitted


def _groups(axes: Sequence[int], kind: Kind) -> list[tuple[slice, Kind]]:
    """The axes that go into each plan, in turn. The real one is first, or for an inverse last."""
    step = MAX_RANK if len(set(axes)) == len(axes) else 1
    groups = [
        (slice(max(end - step, 0), end), Kind(kind.is_real and end == len(axes), kind.inverse))
        for end in range(len(axes), 0, -step)
    ]
    return groups[::-1] if kind.is_real and kind.inverse else groups


class Step(NamedTuple):
    """One plan's work: its axes, and the arrays on its two sides."""

    axes: list[int]
    are_last: bool
    plan: tuple[tuple[int, ...], bool, bool, bool]  # lengths, is real, is double, is inverse
    in_shape: tuple[int, ...]
    in_type: str
    out_shape: tuple[int, ...]
    out_type: str


def _are_last(axes: list[int], rank: int) -> bool:
    return axes == list(range(rank - len(axes), rank))


def _with(shape: Sequence[int], axes: Sequence[int], extents: Sequence[int]) -> tuple[int, ...]:
    changed = dict(zip(axes, extents, strict=True))
    return tuple(changed.get(axis, extent) for axis, extent in enumerate(shape))


@functools.lru_cache(maxsize=256)
def _steps(
    shape: tuple[int, ...],
    strides: tuple[int, ...],
    is_double: bool,
    sizes: tuple[int | None, ...] | None,
    axes: tuple[int, ...] | None,
    kind: Kind,
) -> tuple[list[int], list[Step]]:
    """The order of the result's axes in memory, and the steps, which number the axes in that order.

    A transform along the last axes gives a C-ordered result, and any other keeps its input's order.
    It is cached, since it takes longer than a small transform does.
    """
    rank = len(shape)
    order = list(range(rank))
    usual = range(-(rank if sizes is None else len(sizes)), 0)
    chosen = [_axis(axis, rank) for axis in (usual if axes is None else axes)]
    if not chosen:
        if kind.is_real:
            raise _core.ArgumentError("a real transform needs at least one axis")
        return order, []
    all_lengths = _sizes(shape, sizes, chosen, kind)
    if not _are_last(chosen, rank):
        order.sort(key=lambda axis: -(abs(strides[axis]) or math.inf))
    chosen = [order.index(axis) for axis in chosen]
    shape = tuple(shape[axis] for axis in order)
    reals, complexes = ("float64", "complex128") if is_double else ("float32", "complex64")
    steps = []
    for group, (is_real, inverse) in _groups(chosen, kind):
        own, lengths = chosen[group], tuple(all_lengths[group])
        if max(lengths) > _core.max_fft_length:
            raise _core.ArgumentError(
                f"each length of a transform is at most {_core.max_fft_length}, not {max(lengths)}"
            )
        halved = (*lengths[:-1], lengths[-1] // 2 + 1) if is_real else lengths
        signal = (_with(shape, own, lengths), reals if is_real else complexes)
        bins = (_with(shape, own, halved), complexes)
        source, target = (bins, signal) if inverse else (signal, bins)
        plan = (lengths, is_real, is_double, inverse)
        steps.append(Step(own, _are_last(own, rank), plan, *source, *target))
        shape = target[0]
    return order, steps


def _pieces(shape: Sequence[int], axes: Sequence[int], limit: int) -> Iterator[tuple[slice, ...]]:
    """Slices of whole rows that the core can take, of at most `limit` numbers or one row."""
    batch = [axis for axis, extent in enumerate(shape) if axis not in axes and extent > 1]
    size, excess_axes = math.prod(shape), len(batch) + len(axes) - MAX_AXES
    if not batch or (size <= limit and excess_axes <= 0):
        yield (slice(None),) * len(shape)
        return
    axis = batch[0]
    count = 1 if excess_axes > 0 else max(limit // (size // shape[axis]), 1)
    for first in range(0, shape[axis], count):
        part = slice(first, min(first + count, shape[axis]))
        for index in _pieces(_with(shape, [axis], [part.stop - first]), axes, limit):
            yield (*index[:axis], part, *index[axis + 1 :])


def _run_from_host(
    plan: _core.Fft, step: Step, library: Library, source: Array, target: Array
) -> None:
    """Only contiguous arrays cross the bus to a GPU."""
    is_direct = library.is_packed(target)
    result = target if is_direct else library.empty(target.shape, step.out_type)
    lent_source, lent_result = library.lend(library.packed(source, step.in_type), result)
    plan.run(lent_source, lent_result, step.axes)
    if not is_direct:
        target[...] = result


def _plan_bytes(step: Step, is_strided: bool) -> int:
    lengths, _, is_double, _ = step.plan
    strided_bytes = min(32 * math.prod(step.out_shape), MAX_STRIDED_BYTES) if is_strided else 0
    return _plans.transform_bytes(lengths, is_double) + strided_bytes


def _run(
    step: Step, library: Library, array: Array, norm: _core.Norm, device: _core.Device
) -> Array:
    target = library.empty(step.out_shape, step.out_type)
    if 0 in step.out_shape:
        return target
    source = _fitted(library, array, step.in_shape, step.in_type)
    is_strided = not (step.are_last and library.is_packed(source))
    key = (device, step.plan, norm, is_strided)
    plan = _plans.borrow(key, lambda: _core.Fft(device, step.plan[0], norm, *step.plan[1:], 0))
    size, limit = math.prod(step.out_shape), CPU_PIECE if library.gpu is None else GPU_PIECE
    pieces = (
        [(source, target)]
        if size <= limit and len(step.out_shape) <= MAX_AXES
        else [(source[index], target[index]) for index in _pieces(step.out_shape, step.axes, limit)]
    )
    for pair in pieces:
        if library.gpu is None and device.is_gpu:
            _run_from_host(plan, step, library, *pair)
        else:
            lent_source, lent_target = library.lend(*pair)
            plan.run(lent_source, lent_target, step.axes)
    _plans.give_back(key, plan, _plan_bytes(step, is_strided))
    return target


class Shortcut:
    """A transform of contiguous arrays of one shape on a GPU, which is worked out ahead.

    A small transform takes less time than the general path's checks and its handover between
    streams. This one's plan works on the default stream if the arrays do. It cannot keep any other
    stream, which its owner might destroy.
    """

    def __init__(
        self, library: Library, step: Step, norm: _core.Norm, device: _core.Device
    ) -> None:
        self.library, self.step, self.norm, self.device = library, step, norm, device
        lengths, is_real, _, _ = step.plan
        axes = list(range(len(step.out_shape)))
        # Only short complex columns are transformed where they lie. For other axes it saves a pass
        # to leave them last in memory, as PyTorch does.
        is_columns = step.axes == [0] and not is_real and lengths[0] <= LONGEST_COLUMN
        order = axes if is_columns else [axis for axis in axes if axis not in step.axes] + step.axes
        shape = tuple(step.out_shape[axis] for axis in order)
        self.back = None if order == axes else tuple(order.index(axis) for axis in axes)
        out_axes = [order.index(axis) for axis in step.axes]
        self.layout = _core.FftLayout(step.in_shape, step.axes, shape, out_axes)
        is_alike = (shape, step.out_type) == (step.in_shape, step.in_type)
        self.make_result = library.result_maker(shape, step.out_type, is_alike)
        self.key = repr((library.gpu, step.plan, norm, step.are_last))  # which keeps its hash
        self.plan_bytes = _plan_bytes(step, not step.are_last)

    def run(self, array: Array, handle: int) -> Array:
        library, step = self.library, self.step
        target = self.make_result(array)
        stream = handle if handle == LEGACY_STREAM else 0
        plan = _plans.own(
            (self.key, stream, threading.get_ident()),
            lambda: _core.Fft(self.device, step.plan[0], self.norm, *step.plan[1:], stream),
            self.plan_bytes,
        )
        waits = not is_asynchronous.get()
        plan.run_at(self.layout, library.address(array), library.address(target), handle, waits)
        return target if self.back is None else library.permuted(target, self.back)


@functools.lru_cache(maxsize=256)
def _shortcut(
    library: Library,
    shape: tuple[int, ...],
    dtype: Any,
    sizes: tuple[int | None, ...] | None,
    axes: tuple[int, ...] | None,
    kind: Kind,
    norm: str | None,
    device: str | None,
) -> Shortcut | None:
    """The type is the library's own. It gives None unless one plan takes the array as it is."""
    name = str(dtype).removeprefix("torch.")
    if not 0 < math.prod(shape) <= GPU_PIECE or len(shape) > MAX_AXES or name not in PLAN_TYPES:
        return None
    falling = tuple(range(len(shape), 0, -1))
    _, steps = _steps(shape, falling, PLAN_TYPES[name], sizes, axes, kind)
    if len(steps) != 1 or (steps[0].in_shape, steps[0].in_type) != (shape, name):
        return None
    return Shortcut(library, steps[0], choose("norm", norm, NORMS), choose_device(device, library))


def transform(
    array: Array,
    sizes: Sequence[int | None] | None,
    axes: Sequence[int] | None,
    kind: Kind,
    norm: str | None,
    out: Array = None,
    device: str | None = None,
    workers: int | None = None,
) -> Array:
    library, array = take(array)
    sizes = None if sizes is None else tuple(sizes)
    axes = None if axes is None else tuple(axes)
    if library.gpu is not None and library.is_plain(array):
        shortcut = _shortcut(library, array.shape, array.dtype, sizes, axes, kind, norm, device)
        if shortcut and (handle := library.stream_handle()):
            result = shortcut.run(array, handle)
            return result if out is None else deliver(library, result, out)
    scaling = choose("norm", norm, NORMS)
    dtype = library.dtype(array)
    if kind.is_real and not kind.inverse and dtype.kind == "c":
        raise TypeError("a real transform takes real input")
    threads = (
        0
        if workers is None
        else workers
        if workers > 0
        else max((os.cpu_count() or 1) + 1 + workers, 1)
    )
    chosen = choose_device(device, library, threads)
    order, steps = _steps(
        tuple(array.shape),
        library.strides(array),
        dtype.char not in "efF",
        sizes,
        axes,
        kind,
    )
    # Numbering the axes anew makes a view, and moves no data.
    usual = sorted(order)
    if order != usual:
        array = library.module.moveaxis(array, order, usual)
    for step in steps:
        array = _run(step, library, array, scaling, chosen)
    if order != usual:
        array = library.module.moveaxis(array, usual, order)
    return deliver(library, array, out)


def deliver(library: Library, array: Array, out: Array) -> Array:
    """The result, in the caller's own array if there is one."""
    if out is None:
        return array
    if tuple(out.shape) != tuple(array.shape):
        raise _core.ArgumentError(f"out has the shape {out.shape}, and the result {array.shape}")
    if library.dtype(array).kind == "c" and library.dtype(out).kind != "c":
        raise TypeError("out must be complex")
    with library.current():
        out[...] = array
    return out
