"""scipy.signal's averages over frames: welch, csd and coherence."""

import contextlib
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from . import _core, _dsp
from ._arrays import (
    COMPLEXES,
    REALS,
    Array,
    Library,
    along_last,
    axis_index,
    brought,
    moved,
    take,
    take_pair,
    type_of,
)
from ._choices import choose
from ._extend import section
from ._pipeline import Pipeline
from ._segments import Detrend, Segments, density_rate, frame_size, kept, sample_type

AVERAGES = {"mean": False, "median": True}


def _on_each_frame(library: Library, detrend: Callable[[Array], Array], frames: Array) -> Array:
    """SciPy gives a caller's function one frame at a time.

    That is slow, so it gets them all if it then treats the first and the last as it does alone.
    """

    def alone(index: int) -> Array:
        return detrend(library.copy(frames[..., index, :]))

    ends = library.module.stack([alone(0), alone(-1)], -2)
    with contextlib.suppress(ValueError, TypeError, IndexError, RuntimeError):
        together = detrend(library.copy(frames))
        error = library.module.stack([together[..., 0, :], together[..., -1, :]], -2) - ends
        rounding = 16 * float(np.finfo(library.dtype(frames)).eps * float(abs(frames).max()))
        if together.shape == frames.shape and float(abs(error).max()) <= rounding:
            return together
    return library.module.stack([alone(index) for index in range(frames.shape[-2])], -2)


def _median(library: Library, products: Array) -> Array:
    """Over the frames, and corrected for lying under the mean of noise."""
    if library.dtype(products).kind == "c":
        return _median(library, products.real) + 1j * _median(library, products.imag)
    evens = 2 * np.arange(1, (products.shape[-2] - 1) // 2 + 1)
    bias = 1 + float(np.sum(1 / (evens + 1) - 1 / evens))
    return library.adopt(np.median(library.to_numpy(products), axis=-2) / bias)


def _by_frames(
    library: Library, segments: Segments, takes_median: bool, device: str | None, *signals: Array
) -> Array:
    """The average power of one signal, or the average cross spectrum of two."""
    if callable(segments.detrend):
        segments = segments._replace(detrend=partial(_on_each_frame, library, segments.detrend))
    is_cross = len(signals) == 2
    total, parts = 0, []
    with library.current():
        framed = [library.frames(each, segments.size, segments.hop) for each in signals]
        for _, bins in segments.spectra(library, device, *framed):
            products = bins[0].conj() * bins[1] if is_cross else abs(bins[0]) ** 2
            if takes_median:
                parts.append(products)
            else:
                wide = library.packed(products, "complex128" if is_cross else "float64")
                total = total + wide.sum(-2)
        if takes_median:
            return _median(library, library.module.concatenate(parts, -2))
        return total / framed[0].shape[-2]


def _finished(
    library: Library, segments: Segments, average: Array, dtype: str, fs: float, axis: int
) -> tuple[Array, Array]:
    if segments.one_sided:
        with library.current():
            doubled = average[..., segments.mirrored]
            doubled *= 2
    average = moved(library, library.packed(average, dtype), -1, axis)
    return segments.frequencies(library, fs), average


def _mean_power(_: Segments, bins: Pipeline) -> Pipeline:
    return bins.power().reduce("mean")


def welch(
    x: Array,
    fs: float = 1.0,
    window: Any = "hann_periodic",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Detrend = "constant",
    return_onesided: bool = True,
    scaling: str = "density",
    axis: int = -1,
    average: str = "mean",
    *,
    device: str | None = None,
) -> tuple[Array, Array]:
    """Estimates the power spectral density by Welch's method, as `scipy.signal.welch` does.

    Single-precision input runs as one fused pipeline if the detrend is constant or off and the
    average is the mean. Any other call goes through `twiddle.fft`, in the input's own precision.

    Args:
        x: The signal, with any number of axes.
        fs: The sample rate, in hertz.
        window: A window's name, a tuple of a name and its parameters, or an array of real values.
        nperseg: The length of a frame. By default it is 256, or the length of a window that is
            given as an array. For a shorter signal it is reduced, with a warning.
        noverlap: The samples that consecutive frames share. By default it is `nperseg // 2`.
        nfft: The length of each transform. A length over `nperseg` pads the frames with zeros.
        detrend: What to subtract from each frame: "constant", "linear", or False for nothing. It
            may also be a function that returns the detrended frames.
        return_onesided: Gives only the non-negative frequencies. Complex input always gives both
            sides.
        scaling: "density" for the square of the signal's unit per hertz, or "spectrum" for that
            square alone.
        axis: The axis of time.
        average: How to combine the frames: "mean" or "median".
        device: "cpu", "gpu", "gpu:N" or "auto". By default the work is done where the input lies.

    Returns:
        `(frequencies, power)`. The power is real, and has the frequencies in place of `axis`.

    Raises:
        ArgumentError: If the window is complex or is longer than the signal, `noverlap` is not
            under `nperseg`, `nfft` is under `nperseg`, or `fs` is not positive.
    """
    library, x = take(x)
    rate, takes_median = density_rate(scaling, "density", fs), choose("average", average, AVERAGES)
    if 0 in x.shape:
        return library.empty(x.shape, "float64"), library.empty(x.shape, "float64")
    dtype = sample_type(library.dtype(x))
    x = library.packed(moved(library, x, axis_index("axis", axis, x.ndim), -1), dtype)
    size, one_sided = frame_size(window, nperseg, x.shape[-1]), return_onesided and dtype[0] == "f"
    segments = Segments.of(window, size, noverlap, nfft, one_sided, rate, detrend)
    if segments.can_fuse(dtype) and not takes_median:
        power = segments.pipeline(_mean_power)(x, device=device)
    else:
        power = _by_frames(library, segments, takes_median, device, x)
    return _finished(library, segments, power, REALS[dtype], fs, axis)


def csd(
    x: Array,
    y: Array,
    fs: float = 1.0,
    window: Any = "hann_periodic",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Detrend = "constant",
    return_onesided: bool = True,
    scaling: str = "density",
    axis: int = -1,
    average: str = "mean",
    *,
    device: str | None = None,
) -> tuple[Array, Array]:
    """Estimates the cross spectral density by Welch's method, as `scipy.signal.csd` does.

    The estimate is the average of `conj(X) * Y` over the frames. The shorter signal is padded with
    zeros, and the other axes of `x` and `y` are broadcast. The remaining arguments, the errors and
    the fused cases are those of `welch`.

    Returns:
        `(frequencies, density)`. The density is complex, and has the frequencies in place of
            `axis`. If `y` is the very same object as `x`, the result is that of `welch`, and is
            real.
    """
    if y is x:
        options = (
            window,
            nperseg,
            noverlap,
            nfft,
            detrend,
            return_onesided,
            scaling,
            axis,
            average,
        )
        return welch(x, fs, *options, device=device)
    library, x, y = take_pair("x and y", x, y)
    rate, takes_median = density_rate(scaling, "density", fs), choose("average", average, AVERAGES)
    dtype = sample_type(type_of(x), type_of(y))
    x, y = along_last(library, x, axis, dtype), along_last(library, y, axis, dtype)
    leading = _leading(x, y)
    shorter, length = sorted((x.shape[-1], y.shape[-1]))
    if shorter == 0 or 0 in leading:
        nothing = moved(library, library.empty((*leading, shorter), "float64"), -1, axis)
        return nothing, nothing
    x, y = (section(library, each, 0, length) if shorter < length else each for each in (x, y))
    size, one_sided = frame_size(window, nperseg, length), return_onesided and dtype[0] == "f"
    segments = Segments.of(window, size, noverlap, nfft, one_sided, rate, detrend)
    if segments.can_fuse(dtype) and not takes_median:
        if x.shape != y.shape:
            x, y = (library.module.broadcast_to(each, (*leading, length)) for each in (x, y))
        weights = kept((segments, "weights"), segments.weights, 8 * size)
        framing = (segments.hop, segments.nfft, segments.one_sided, bool(detrend))
        cross = _dsp.cross_mean(library, x, y, weights, *framing, device)
    else:
        cross = _by_frames(library, segments, takes_median, device, x, y)
    return _finished(library, segments, cross, COMPLEXES[dtype], fs, axis)


def _leading(x: Array, y: Array) -> tuple[int, ...]:
    shapes = tuple(x.shape[:-1]), tuple(y.shape[:-1])
    try:
        return shapes[0] if shapes[0] == shapes[1] else np.broadcast_shapes(*shapes)
    except ValueError:
        raise _core.ArgumentError(
            f"the other axes of x and y do not broadcast: they are {shapes[0]} and {shapes[1]}"
        ) from None


def coherence(
    x: Array,
    y: Array,
    fs: float = 1.0,
    window: Any = "hann_periodic",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Detrend = "constant",
    axis: int = -1,
    *,
    device: str | None = None,
) -> tuple[Array, Array]:
    """Estimates the magnitude-squared coherence of two signals, as `scipy.signal.coherence` does.

    The coherence is `abs(Pxy) ** 2 / (Pxx * Pyy)`, from `csd` and from each signal's `welch`. The
    arguments and the errors are those of `csd`.

    Returns:
        `(frequencies, coherence)`. The coherence is from 0 to 1, and has the frequencies in place
            of `axis`.
    """
    library, x, y = take_pair("x and y", x, y)
    x, y = (brought(library, each, sample_type(type_of(each))) for each in (x, y))
    one_sided = "c" not in (library.dtype(x).kind, library.dtype(y).kind)
    options = (fs, window, nperseg, noverlap, nfft, detrend, one_sided, "density", axis)
    frequency, cross = csd(x, y, *options, device=device)
    (x_bins, x_power), (y_bins, y_power) = (welch(each, *options, device=device) for each in (x, y))
    if x_bins.shape != y_bins.shape:
        raise _core.ArgumentError("x and y must both have at least nperseg samples")
    with library.current():
        # Dividing first keeps the square of a faint signal's density from underflowing.
        magnitude = abs(cross)
        return frequency, magnitude / x_power * (magnitude / y_power)
