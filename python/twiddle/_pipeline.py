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
    """Your own list of stages around an FFT, which runs as one kernel on a GPU.

    On the CPU, each frame stays in the cache through all the stages. Build a pipeline by chaining
    stages, and then call it on an array, or use `stream` for samples that come in pieces.

    ```python
    mean_power = twiddle.Pipeline(1024, hop=512).multiply(window).fft().power().reduce("mean")
    spectra = mean_power(samples)  # [channels, n] becomes [channels, 1024].
    ```

    A pipeline cuts the last axis into frames and keeps the leading axes, so `[..., n]` becomes
    `[..., frames, size]`. Samples after the last whole frame are left out. Each stage works along
    the last axis unless it says otherwise. The method that adds a stage returns a new pipeline, and
    raises `ArgumentError` if the stage cannot take what comes before it.

    A pipeline computes in single precision. It never changes, so threads may share it, and it can
    be pickled. Its tables are copied, and may be lists or arrays of any library, real or complex.

    Args:
        size: The number of samples in a frame, up to 2^24.
        hop: The number of samples from the start of one frame to the start of the next. By default
            it is `size`.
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
        """The number of samples in a frame."""
        return self._stages.size

    @property
    def hop(self) -> int:
        """The number of samples from the start of one frame to the start of the next."""
        return self._stages.hop

    def multiply(self, table: Array) -> "Pipeline":
        """Multiplies each frame by a table, such as a window or a filter's response.

        Args:
            table: For frames of n values, an array of shape `[n]`. A table of shape `[K, n]` gives
                K results for each frame, so `[frames, n]` becomes `[frames, K, n]`.
        """
        return self._then("multiply", copy_table(table))

    def mix(self, frequency: float) -> "Pipeline":
        """Shifts the signal up by `frequency`, in cycles per sample.

        Value k of frame f is multiplied by `exp(2j * pi * frequency * (f * hop + k))`. The phase
        runs on through all the frames and all the pieces of a stream, and does not drift.
        """
        return self._then("mix", float(frequency))

    def detrend(self) -> "Pipeline":
        """Subtracts each frame's mean from the frame."""
        return self._then("detrend")

    def pad(self, size: int) -> "Pipeline":
        """Appends zeros to each frame, so that it has `size` values."""
        return self._then("pad", whole("the size of pad", size))

    def crop(self, start: int, stop: int) -> "Pipeline":
        """Keeps the values `[start:stop]` of each frame. Neither index may be negative."""
        return self._then(
            "crop", whole("the start of crop", start), whole("the stop of crop", stop)
        )

    def fold(self, size: int) -> "Pipeline":
        """Cuts each frame into whole blocks of `size` values, and adds them up into one block."""
        return self._then("fold", whole("the size of fold", size))

    def power(self) -> "Pipeline":
        """Replaces each value with its squared magnitude, which is real."""
        return self._then("power")

    def map(self, function: Callable[[Any], Any]) -> "Pipeline":
        """Applies a function to each value, as in `map(lambda p: 10 * np.log10(p))`.

        The function is called only once, by this method, on a placeholder that records what is done
        with it. The function may use:

        - real and complex numbers, and the operators `+ - * / **`;
        - comparisons, with `& | ^ ~` between them;
        - NumPy's `where`, `minimum`, `maximum`, `abs`, `conj`, `real`, `imag`, `angle`, `square`,
          `reciprocal`, `sqrt`, `exp`, `log`, `log10`, `sin` and `cos`.

        Raises:
            ArgumentError: If the function uses anything else, such as an array or an `if` on the
                value. Use `multiply` for an array, and `np.where` for an `if`.
        """
        return self._then("map", trace(function))

    def fft(self) -> "Pipeline":
        """Computes the FFT of each frame, with no scaling, as `numpy.fft.fft` does."""
        return self._then("fft")

    def ifft(self) -> "Pipeline":
        """Computes the inverse FFT of each frame, divided by its size, as `numpy.fft.ifft` does."""
        return self._then("ifft")

    def rfft(self) -> "Pipeline":
        """Computes the FFT of each frame of n real values, which gives `n // 2 + 1` bins."""
        return self._then("rfft")

    def irfft(self, size: int | None = None) -> "Pipeline":
        """Computes the inverse of `rfft`, from the m bins of each frame to `size` real values.

        `size` is `2 * m - 2`, which is the default, or `2 * m - 1`.
        """
        if size is None:
            return self._then("irfft")
        return self._then("irfft", whole("the size of irfft", size))

    def bands(self, matrix: Array) -> "Pipeline":
        """Replaces each frame with weighted sums of its values, as a mel filter bank does.

        Args:
            matrix: The weights, of shape `[B, n]`, so that `[frames, n]` becomes `[frames, B]`. The
                zeros at the ends of a row cost no time. A NaN or an infinity whose weight is zero
                may or may not make the sum a NaN.
        """
        return self._then("bands", copy_table(matrix))

    def peak(self) -> "Pipeline":
        """Finds the largest of each frame's real values, and the index of that value.

        The pipeline then returns the tuple `(values, indices)`, as float32 and int64 of shape
        `[..., frames]`. The first of equal values wins, and a NaN beats any number. No stage can
        follow `peak`.
        """
        return self._then("peak")

    def reduce(self, how: str, every: int | None = None) -> "Pipeline":
        """Combines the frames, value by value. A NaN in any frame gives a NaN.

        Args:
            how: "max", "mean", "min" or "sum".
            every: Combines each group of this many frames, so `[frames, n]` becomes
                `[frames // every, n]`, and leaves out an unfinished last group. By default all
                frames are combined, and `[frames, n]` becomes `[n]`.
        """
        if not isinstance(how, str):
            raise TypeError(f"reduce takes 'max', 'mean', 'min' or 'sum', not {how!r}")
        if every is None:
            return self._then("reduce", how)
        return self._then("reduce", how, whole("`every` of reduce", every))

    def overlap_add(self, hop: int) -> "Pipeline":
        """Adds the frames into one signal, with each frame `hop` values after the one before.

        `[frames, n]` becomes `[(frames - 1) * hop + n]`. Any axes that tables added come before the
        signal's axis. Only `power` and `map` can follow this stage.
        """
        return self._then("overlap_add", whole("the hop of overlap_add", hop))

    def join(self) -> "Pipeline":
        """Puts the frames end to end, so that `[frames, n]` becomes `[frames * n]`.

        Any axes that tables added come before the signal's axis. Only `power` and `map` can follow
        this stage.
        """
        return self._then("join")

    def with_table(self, index: int, table: Array) -> "Pipeline":
        """Returns a copy of the pipeline with one table replaced. No new kernel is compiled.

        Args:
            index: The table to replace, counting those of `multiply` and `bands` from 0.
            table: The new table.

        Raises:
            ArgumentError: If there is no such table, or the new one has another shape or type.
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
        """Runs the pipeline over a whole array.

        For an array on a GPU, the call queues its work on the array library's current stream, and
        returns at once.

        Args:
            samples: An array of shape `[..., n]`. Integers of up to 32 bits are divided by their
                full scale, and doubles are rounded to single precision.
            iq: Reads real numbers as I and Q, either in a last axis of 2 or else interleaved.
            device: "cpu", "gpu", "gpu:N" or "auto". By default the work is done where the input
                lies.
            full_scale: The stored amplitude that is read as 1.
            zero: The stored value that is read as 0.
            swap_iq: Exchanges I and Q.

        Returns:
            A float32 or complex64 array of the samples' library or, after `peak`, the tuple
                `(values, indices)`.

        Raises:
            ArgumentError: If the samples do not fill one frame, or are complex where a stage needs
                real values.

        @public
        """
        corrections = Corrections.of(full_scale, zero, swap_iq)
        return _pipeline_run.run(self._stages, samples, iq, device, corrections)

    def cross(self, x: Array, y: Array, *, iq: bool = False, device: str | None = None) -> Array:
        """Runs two inputs in step, and returns the mean over frames of `conj(self(x)) * self(y)`.

        After a window and a transform, the result is a cross spectrum. It is complex64, and has the
        shape `[..., values]` for inputs of shape `[..., n]`. `iq` and `device` are as for a call.

        Raises:
            ArgumentError: If the inputs differ in library, shape or type, or do not fill one frame.
                Also if the stages have a `mix`, or do not give one complex frame for each frame
                that they take.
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
        """Returns a `PipelineStream`, which runs this pipeline over samples that come in pieces.

        The keywords are those of a call of the pipeline.
        """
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
        """Describes how the pipeline would run on these samples, as text to print.

        The text gives the shape and the type after each stage, the executor, and the reason if the
        stages are not fused. This method takes the arguments of a call and makes that call's plan,
        so it may compile a kernel.

        Without samples it assumes complex64 if the stages take that type, and otherwise float32.
        The default device is then "auto".
        """
        corrections = Corrections.of(full_scale, zero, swap_iq)
        return _pipeline_run.explain(self._stages, samples, iq, device, corrections)


def _of(stages: Stages) -> Pipeline:
    pipeline = Pipeline.__new__(Pipeline)
    pipeline._stages = stages
    return pipeline
