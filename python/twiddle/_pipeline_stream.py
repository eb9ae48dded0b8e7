"""Runs a pipeline over samples that come in pieces."""

import math
from typing import TYPE_CHECKING, Any, NamedTuple

from . import _core
from ._arrays import NUMPY, Array, take
from ._choices import check_place, choose_device
from ._pipeline_run import Corrections, Layout, explain, returned
from ._stages import copy_table, whole

if TYPE_CHECKING:
    from ._pipeline import Pipeline


class Started(NamedTuple):
    core: _core.PipelineStream
    device: _core.Device
    format: str
    leading: tuple[int, ...]


class PipelineStream:
    """Runs a `Pipeline` over samples that come in pieces of any length.

    Join the results of every `push` and of `finish` along the axis of the frames or of the signal,
    and you have the result of one call on the whole array, to within rounding. The keywords are
    those of such a call.

    The first piece sets the sample type, the shape of the leading axes and, unless `device` names
    one, the device. Only one thread may use the object at a time.
    """

    def __init__(
        self,
        pipeline: "Pipeline",
        *,
        iq: bool = False,
        device: str | None = None,
        full_scale: float | None = None,
        zero: float | None = None,
        swap_iq: bool = False,
    ) -> None:
        self._stages = pipeline._stages
        self._iq = iq
        self._device_name = device
        self._corrections = Corrections.of(full_scale, zero, swap_iq)
        self._library = NUMPY
        self._started: Started | None = None

    def _results(self, started: Started, shape: list[int]) -> list[Array]:
        """For the core's shape, in which the leading axes are one."""
        shape = [*started.leading, *shape[1:]]
        return [self._library.empty(shape, dtype) for dtype in started.core.result_types]

    def push(self, piece: Array) -> Any:
        """Takes the next piece, of shape `[..., n]`, and returns the results that it completes.

        The results are empty if the piece completes no frame. If the pipeline has a `reduce` over
        all frames, `push` returns None and `finish` returns the result.

        Raises:
            ArgumentError: If the leading axes differ from those of the first piece.
            TypeError: If the sample type differs from that of the first piece.
        """
        library, piece = take(piece)
        started = self._started
        layout = Layout.of(library, piece, self._iq, started.leading if started else None)
        if started is None:
            device = choose_device(self._device_name, library)
            options = _core.PipelineOptions(layout.format, *self._corrections)
            rows = math.prod(layout.leading)
            core = _core.PipelineStream(device, self._stages.core, options, rows)
            started = self._started = Started(core, device, layout.format, layout.leading)
        if layout.format != started.format:
            raise TypeError(f"this PipelineStream takes {started.format}, not {layout.format}")
        if layout.leading != started.leading:
            raise _core.ArgumentError(
                f"this PipelineStream takes pieces with the leading shape {started.leading}, "
                f"not {layout.leading}"
            )
        check_place(started.device, library)
        self._library = library
        shape = started.core.push_shape(layout.length)
        has_results = shape != [0]
        results = self._results(started, shape if has_results else [0, 0])
        lent = library.lend_on(library.stream_handle(), layout.packed(library, piece), *results)
        started.core.push(lent[0], layout.length, lent[1:])
        return returned(results) if has_results else None

    def finish(self) -> Any:
        """Ends the stream, and returns the results that remain, in the last piece's library.

        What remains is the result of a `reduce` over all frames, or the tail of an `overlap_add`.
        For any other pipeline the result is empty. The next `push` starts a new stream, with the
        same sample type and leading axes.

        Raises:
            StateError: If no samples have ever been pushed.
        """
        if self._started is None:
            raise _core.StateError("this PipelineStream has had no samples")
        core, library = self._started.core, self._library
        results = self._results(self._started, core.finish_shape())
        core.finish(library.lend_on(library.stream_handle(), *results))
        return returned(results)

    def reset(self) -> None:
        """Forgets all samples, but keeps the sample type, leading axes, device and tables."""
        if self._started is not None:
            self._started.core.reset()

    def set_table(self, index: int, table: Array) -> None:
        """Replaces a table, for the frames that later pushes complete.

        The arguments and the errors are those of `Pipeline.with_table`.
        """
        index, table = whole("the table's index", index), copy_table(table)
        stages = self._stages.with_table(index, table)
        if self._started is not None:
            self._started.core.set_table(index, table)
        self._stages = stages

    def explain(self) -> str:
        """Describes how the stream runs, as `Pipeline.explain` does.

        Before the first piece, it makes the same assumptions as `Pipeline.explain` with no samples.
        """
        if self._started is None:
            return explain(self._stages, None, self._iq, self._device_name, self._corrections)
        return self._started.core.explain()
