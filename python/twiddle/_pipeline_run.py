"""Runs a pipeline over a whole array."""

import math
import threading
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from . import _core, _plans
from ._arrays import NUMPY, Array, Library, take
from ._choices import choose_device
from ._settings import format_of, stored_type
from ._stages import Stages

# A host array goes to the core in pieces that become about this many values, so that Ctrl-C is
# heard between them.
HOST_PIECE = 2**26


class Corrections(NamedTuple):
    full_scale: float | None = None
    zero: float | None = None
    swap_iq: bool = False

    @classmethod
    def of(cls, full_scale: float | None, zero: float | None, swap_iq: bool) -> "Corrections":
        return cls(
            None if full_scale is None else float(full_scale),
            None if zero is None else float(zero),
            bool(swap_iq),
        )


class Layout(NamedTuple):
    """How an array holds its samples."""

    format: str
    dtype: str  # in which the core reads it
    leading: tuple[int, ...]
    length: int  # the samples in a row
    parts: int  # the elements in a sample

    @classmethod
    def of(
        cls, library: Library, samples: Array, iq: bool, leading: tuple[int, ...] | None = None
    ) -> "Layout":
        """With `iq`, a last axis of 2 is one sample's I and Q, unless it follows `leading`."""
        dtype, shape = library.dtype(samples), tuple(samples.shape)
        if not shape:
            raise _core.ArgumentError("samples need at least one axis, and these are one number")
        types = format_of(dtype, bool(iq)), stored_type(dtype)
        if not iq or dtype.kind == "c":
            return cls(*types, shape[:-1], shape[-1], 1)
        if len(shape) > 1 and shape[-1] == 2 and shape[:-1] != leading:
            return cls(*types, shape[:-2], shape[-2], 2)
        if shape[-1] % 2:
            raise _core.ArgumentError(
                f"with iq=True the last axis holds pairs of I and Q, but it has {shape[-1]} numbers"
            )
        return cls(*types, shape[:-1], shape[-1] // 2, 2)

    def packed(self, library: Library, samples: Array) -> Array:
        """Contiguous, and aligned to a whole sample, which a slice of I and Q need not be."""
        samples = library.packed(samples, self.dtype)
        if self.parts == 1 or library.address(samples) % (2 * np.dtype(self.dtype).itemsize) == 0:
            return samples
        aligned = library.empty(samples.shape, self.dtype)
        with library.current():
            aligned[...] = samples
        return aligned


def returned(results: Sequence[Array]) -> Any:
    """The values or, after `peak`, the values and their indices."""
    return results[0] if len(results) == 1 else tuple(results)


def on_stream(handle: int) -> Hashable:
    """The part of a plan's key that stands for its stream.

    Threads whose calls met on one key would each make a plan and drop one, which waits for its
    stream. So on a stream each has its own.
    """
    return (handle, threading.get_ident()) if handle else None


def _borrow(
    stages: Stages,
    device: _core.Device,
    sample_format: str,
    corrections: Corrections,
    library: Library,
    handle: int,
) -> tuple[Hashable, _core.PipelinePlan]:
    def make() -> _core.PipelinePlan:
        options = _core.PipelineOptions(sample_format, *corrections)
        return _core.PipelinePlan(device, stages.core, options, library.stream()[0], handle)

    key = (stages.core, device, sample_format, corrections, on_stream(handle))
    return key, _plans.borrow(key, make)


def _run_by_rows(
    plan: _core.PipelinePlan,
    library: Library,
    layout: Layout,
    samples: Array,
    results: Sequence[Array],
    piece: int,
) -> None:
    step = max(piece // layout.length, 1)
    for first in range(0, len(samples), step):
        rows = layout.packed(library, samples[first : first + step])
        lent = library.lend(rows, *(each[first : first + step] for each in results))
        plan.run(lent[0], len(rows), layout.length, lent[1:])


def _run_as_streams(
    stream: _core.PipelineStream,
    library: Library,
    layout: Layout,
    samples: Array,
    results: Sequence[Array],
    piece: int,
) -> None:
    for row in range(len(samples)):
        written = 0
        for first in range(0, layout.length, piece):
            length = min(piece, layout.length - first)
            part = samples[row, first * layout.parts : (first + length) * layout.parts]
            end = written + math.prod(stream.push_shape(length))
            lent = library.lend(
                layout.packed(library, part), *(each[row, written:end] for each in results)
            )
            stream.push(lent[0], length, lent[1:])
            written = end
        stream.finish(library.lend(*(each[row, written:] for each in results)))


def run(
    stages: Stages, samples: Array, iq: bool, device: str | None, corrections: Corrections
) -> Any:
    library, samples = take(samples)
    layout = Layout.of(library, samples, iq)
    chosen = choose_device(device, library)
    handle = library.stream_handle()
    key, plan = _borrow(stages, chosen, layout.format, corrections, library, handle)
    try:
        rows, row_shape = math.prod(layout.leading), plan.row_shape(layout.length)
        shape = (*layout.leading, *row_shape)
        results = [
            library.result_maker(shape, dtype, False)(samples) for dtype in plan.result_types
        ]
        if rows == 0:
            return returned(results)
        piece = max(min(HOST_PIECE * stages.hop // stages.work, HOST_PIECE), 1)
        if library.gpu is not None or rows * layout.length <= piece:
            lent = library.lend_on(handle, layout.packed(library, samples), *results)
            plan.run(lent[0], rows, layout.length, lent[1:])
            return returned(results)
        samples = samples.reshape(rows, layout.length * layout.parts)
        flat = [each.reshape(rows, math.prod(row_shape)) for each in results]
        if layout.length > piece and stages.writes_in_order:
            options = _core.PipelineOptions(layout.format, *corrections)
            one_row = _core.PipelineStream(chosen, stages.core, options, 1)
            _run_as_streams(one_row, library, layout, samples, flat, piece)
        else:
            _run_by_rows(plan, library, layout, samples, flat, piece)
        return returned(results)
    finally:
        _plans.give_back(key, plan, stages.plan_bytes)


def cross(stages: Stages, x: Array, y: Array, iq: bool, device: str | None) -> Array:
    (library, x), (other_library, y) = take(x), take(y)
    layout = Layout.of(library, x, iq)
    if other_library is not library or Layout.of(library, y, iq) != layout:
        raise _core.ArgumentError("the two inputs must be arrays of one kind, shape and type")
    chosen, handle = choose_device(device, library), library.stream_handle()

    def make() -> _core.CrossPlan:
        options = _core.PipelineOptions(layout.format, *Corrections())
        return _core.CrossPlan(chosen, stages.core, options, library.stream()[0], handle)

    key = ("cross", stages.core, chosen, layout.format, on_stream(handle))
    plan = _plans.borrow(key, make)
    mean = library.empty((*layout.leading, plan.length), "complex64")
    if rows := math.prod(layout.leading):
        lent = library.lend_on(handle, layout.packed(library, x), layout.packed(library, y), mean)
        plan.run(lent[0], lent[1], lent[2], rows)
    _plans.give_back(key, plan, stages.plan_bytes)
    return mean


def explain(
    stages: Stages, samples: Array, iq: bool, device: str | None, corrections: Corrections
) -> str:
    if samples is None:
        library, device = NUMPY, device or "auto"
        sample_format = "cf32" if iq or stages.core.takes_complex else "rf32"
    else:
        library, samples = take(samples)
        sample_format = Layout.of(library, samples, iq).format
    chosen = choose_device(device, library)
    key, plan = _borrow(
        stages, chosen, sample_format, corrections, library, library.stream_handle()
    )
    text = plan.explain()
    _plans.give_back(key, plan, stages.plan_bytes)
    return text
