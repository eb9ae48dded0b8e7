"""Your own list of stages around a transform."""

from collections.abc import Callable
from typing import Any

from . import _pipeline_run
from ._arrays import Array
from ._pipeline_run import Corrections
from ._pipeline_stream import PipelineStream
from ._stages import Stage, Stages, copy_table, whole
from ._tracer import trace


class Pipeline:
    """Your own stages, as one fused kernel on a GPU and as one pass in the cache on the CPU.

    It cuts the last axis into frames of `size` samples, one every `hop`, and keeps the leading
    axes. So [..., n] becomes [..., frames, size]. Samples after the last whole frame are left out.
    Each method returns a new pipeline with one more stage, which works along the last axis unless
    it says otherwise, and raises ArgumentError if that stage cannot take what comes before it.

    It computes in single precision. It never changes, so threads may share it, and it can be
    pickled. Tables are copied, and may be lists or arrays of any kind, real or complex.
    """

    __slots__ = ("_stages",)

    def __init__(self, size: int, hop: int | None = None) -> None:
        size = whole("the size of a frame", size)
        self._stages = Stages(size, size if hop is None else whole("the hop", hop), ())

    def __reduce__(self) -> tuple[Any, ...]:
        return _of, (self._stages,)

    def __repr__(self) -> str:
        return str(self._stages)

    def _then(self, name: str, *arguments: Any) -> "Pipeline":
        return _of(self._stages.then(Stage(name, arguments)))

    @property
    def size(self) -> int:
        """The samples in a frame."""
        return self._stages.size

    @property
    def hop(self) -> int:
        """The samples from the start of one frame to the start of the next."""
        return self._stages.hop

    def multiply(self, table: Array) -> "Pipeline":
        """Multiplies by a table with an entry for each value of a frame.

        A table of K such rows gives K results for each frame, on a new axis before the last.
        """
        return self._then("multiply", copy_table(table))

    def mix(self, frequency: float) -> "Pipeline":
        """Shifts the signal up by a frequency in cycles per sample, with a phase that never drifts.

        Value k of frame f is multiplied by exp(2j pi frequency (f * hop + k)).
        """
        return self._then("mix", float(frequency))

    def detrend(self) -> "Pipeline":
        """Subtracts each frame's mean."""
        return self._then("detrend")

    def pad(self, size: int) -> "Pipeline":
        """Appends zeros, up to `size` values."""
        return self._then("pad", whole("the size of pad", size))

    def crop(self, start: int, stop: int) -> "Pipeline":
        """Keeps the values from `start` up to, but not including, `stop`."""
        return self._then(
            "crop", whole("the start of crop", start), whole("the stop of crop", stop)
        )

    def fold(self, size: int) -> "Pipeline":
        """Cuts a frame into whole blocks of `size` values, and adds the blocks up."""
        return self._then("fold", whole("the size of fold", size))

    def power(self) -> "Pipeline":
        """The squared magnitude."""
        return self._then("power")

    def map(self, function: Callable[[Any], Any]) -> "Pipeline":
        """Applies a function to each value. The function is called once, now, on a stand-in.

        It may use single numbers, + - * / **, comparisons, & | ^ ~ on comparisons, and NumPy's
        where, abs, conj, real, imag, angle, sqrt, exp, log, log10, sin, cos, minimum and maximum.
        Anything else, or an `if` on a value, is an ArgumentError.
        """
        return self._then("map", trace(function))

    def fft(self) -> "Pipeline":
        """The transform, with no scaling."""
        return self._then("fft")

    def ifft(self) -> "Pipeline":
        """The inverse transform, divided by the size."""
        return self._then("ifft")

    def rfft(self) -> "Pipeline":
        """From n real values to n // 2 + 1 bins."""
        return self._then("rfft")

    def irfft(self, size: int | None = None) -> "Pipeline":
        """From m bins to `size` real values: 2m - 2, or 2m - 1 if you ask for that."""
        if size is None:
            return self._then("irfft")
        return self._then("irfft", whole("the size of irfft", size))

    def bands(self, matrix: Array) -> "Pipeline":
        """Each row of the matrix weighs the values of a frame, and their sum is one new value.

        The zeros at the ends of a row cost no time. A NaN or an infinity whose weight is zero may
        or may not make the sum a NaN.
        """
        return self._then("bands", copy_table(matrix))

    def peak(self) -> "Pipeline":
        """The largest real value of each frame and its index, in place of the last axis.

        The result is the tuple (values, indices). The first of equal values wins, and a NaN beats
        any number. No stage can follow it.
        """
        return self._then("peak")

    def reduce(self, how: str, every: int | None = None) -> "Pipeline":
        """The "max", "mean", "min" or "sum" across frames. A NaN propagates.

        Without `every` the axis of frames goes. With it, each `every` frames become one, and an
        unfinished last group is left out.
        """
        if not isinstance(how, str):
            raise TypeError(f"reduce takes 'max', 'mean', 'min' or 'sum', not {how!r}")
        if every is None:
            return self._then("reduce", how)
        return self._then("reduce", how, whole("`every` of reduce", every))

    def overlap_add(self, hop: int) -> "Pipeline":
        """Adds up the frames, each `hop` values after the one before.

        The result's last axis is the signal, and the axes of tables come before it. Only `power`
        and `map` can follow it.
        """
        return self._then("overlap_add", whole("the hop of overlap_add", hop))

    def join(self) -> "Pipeline":
        """Puts the frames end to end. In all else it is like `overlap_add`."""
        return self._then("join")

    def with_table(self, index: int, table: Array) -> "Pipeline":
        """The same pipeline with another table of the same shape and type. It needs no new kernel.

        `index` counts the tables of `multiply` and `bands` from 0.
        """
        return _of(self._stages.with_table(whole("the table's index", index), copy_table(table)))

    def __call__(
        self,
        samples: Array,
        *,
        iq: bool = False,
        device: str | None = None,
        full_scale: float | None = None,
        zero: float | None = None,
        swap_iq: bool = False,
    ) -> Any:
        """The result, in float32 or complex64, in an array of the samples' kind.

        For an array on a GPU, it queues the work on the array library's current stream and returns.
        Integers of up to 32 bits are divided by their full scale, as in a recording.

        Args:
            iq: Reads real numbers as I and Q, either interleaved or in a last axis of 2.
            device: Where to compute. By default, where the samples lie.
            full_scale: How far from zero the stored number for 1 is.
            zero: The stored number for 0.
            swap_iq: The samples are Q, then I.
        """
        corrections = Corrections.of(full_scale, zero, swap_iq)
        return _pipeline_run.run(self._stages, samples, iq, device, corrections)

    def cross(self, x: Array, y: Array, *, iq: bool = False, device: str | None = None) -> Array:
        """Takes two inputs in step, and gives the mean over frames of conj(self(x)) * self(y).

        The inputs have one shape and type, and [..., n] becomes [..., values] in complex64. The
        stages must give one complex frame for each that they take, and cannot have a `mix`.
        """
        return _pipeline_run.cross(self._stages, x, y, iq, device)

    def stream(
        self,
        *,
        iq: bool = False,
        device: str | None = None,
        full_scale: float | None = None,
        zero: float | None = None,
        swap_iq: bool = False,
    ) -> PipelineStream:
        """The form that takes samples in pieces. The keywords are those of a call."""
        return PipelineStream(
            self, iq=iq, device=device, full_scale=full_scale, zero=zero, swap_iq=swap_iq
        )

    def explain(
        self,
        samples: Array = None,
        *,
        iq: bool = False,
        device: str | None = None,
        full_scale: float | None = None,
        zero: float | None = None,
        swap_iq: bool = False,
    ) -> str:
        """The shape and the type after each stage, which executor runs, and why if it is not fused.

        It makes the plan for such a call. With no samples it assumes complex64 if the stages take
        that and else float32, and the device "auto" unless one is named.
        """
        corrections = Corrections.of(full_scale, zero, swap_iq)
        return _pipeline_run.explain(self._stages, samples, iq, device, corrections)


def _of(stages: Stages) -> Pipeline:
    pipeline = Pipeline.__new__(Pipeline)
    pipeline._stages = stages
    return pipeline
