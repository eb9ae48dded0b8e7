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
    """The frequencies and the power spectral density, with SciPy's arguments and answers.

    Single-precision input with a constant detrend or none, and the mean as its average, is one
    `Pipeline`. Anything else goes through `twiddle.fft`, in the input's own precision.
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
    """The frequencies and the cross spectral density, which averages conj(X) * Y over the frames.

    The shorter signal is padded with zeros, and the other axes broadcast. It is fused where `welch`
    is. If `y` is `x` itself, the result is that of `welch`, and so is real.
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
    """The frequencies and the magnitude-squared coherence, from `csd` and each signal's `welch`."""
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
