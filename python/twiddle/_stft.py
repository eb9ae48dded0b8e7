"""scipy.signal's spectra over time: stft and spectrogram."""

import math
import warnings
from typing import Any

import numpy as np

from ._arrays import COMPLEXES, REALS, Array, Library, along_last, moved, take
from ._choices import choose
from ._extend import extended
from ._pipeline import Pipeline
from ._segments import Detrend, Segments, density_rate, frame_size, sample_type

BOUNDARIES: dict[str | None, str | complex] = {
    "zeros": 0,
    "even": "reflect",
    "odd": "antireflect",
    "constant": "edge",
    None: 0,
}


def _complex(_: Segments, bins: Pipeline) -> Pipeline:
    return bins


def _magnitude(_: Segments, bins: Pipeline) -> Pipeline:
    return bins.map(abs)


def _psd(segments: Segments, bins: Pipeline) -> Pipeline:
    if not segments.one_sided:
        return bins.power()
    sides = np.ones(segments.bins)
    sides[segments.mirrored] = 2
    return bins.power().multiply(sides)


ENDINGS = {
    "psd": _psd,
    "complex": _complex,
    "magnitude": _magnitude,
    "angle": _complex,
    "phase": _complex,
}


def _is_one_sided(return_onesided: bool, dtype: str) -> bool:
    if return_onesided and dtype[0] == "c":
        warnings.warn("the input is complex, so the spectrum has both sides", stacklevel=3)
    return return_onesided and dtype[0] == "f"


def _transformed(
    library: Library, segments: Segments, x: Array, mode: str, axis: int, device: str | None
) -> Array:
    """As [..., frames, bins], with the values of the mode's ending."""
    dtype, ending = library.dtype(x).name, ENDINGS[mode]
    if segments.can_fuse(dtype):
        return segments.pipeline(ending)(x, device=device)
    with library.current():
        frames = library.frames(library.packed(x, dtype), segments.size, segments.hop)
        if callable(segments.detrend):
            # SciPy gives a caller's function all the frames, with their samples along `axis`.
            frames = segments.detrend(moved(library, library.copy(frames), -1, axis))
            frames = library.strided(moved(library, frames, axis, -1), dtype)
            segments = segments._replace(detrend=None)
        shape = (*frames.shape[:-1], segments.bins)
        result = library.empty(shape, (COMPLEXES if ending is _complex else REALS)[dtype])
        for part, (bins,) in segments.spectra(library, device, frames):
            values = bins if ending is _complex else abs(bins)
            if ending is _psd:
                values *= values
                doubled = values[..., segments.mirrored]
                doubled *= 2
            result[..., part, :] = values
    return result


def _angles(library: Library, bins: Array, real_bins: list[int], unwraps: bool) -> Array:
    with library.current():
        # The least rounding in a real bin would choose between pi and -pi.
        for index in real_bins:
            bins.imag[..., index] = 0
        angles = library.module.angle(bins)
        if unwraps:
            turns = library.module.round((angles[..., 1:] - angles[..., :-1]) / math.tau)
            rest = angles[..., 1:]
            rest -= math.tau * turns.cumsum(-1)
    return angles


def _labelled(
    library: Library, segments: Segments, values: Array, fs: float, start: float, axis: int
) -> tuple[Array, Array, Array]:
    """The bins take the place of `axis`, and the frames, whose first is at `start`, go last."""
    with library.current():
        times = (library.arange(values.shape[-2]) * segments.hop + start) / float(fs)
    values = moved(library, values, -1, axis - 1 if axis < 0 else axis)
    return segments.frequencies(library, fs), times, values


def _nothing(library: Library, x: Array) -> tuple[Array, Array, Array]:
    nothing = library.empty(x.shape, "float64")
    return nothing, nothing, nothing


def stft(
    x: Array,
    fs: float = 1.0,
    window: Any = "hann_periodic",
    nperseg: int | None = 256,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Detrend = False,
    return_onesided: bool = True,
    boundary: str | None = "zeros",
    padded: bool = True,
    axis: int = -1,
    scaling: str = "spectrum",
    *,
    device: str | None = None,
) -> tuple[Array, Array, Array]:
    """Computes the short-time Fourier transform, as `scipy.signal.stft` does.

    Single-precision input runs as one fused pipeline if the detrend is constant or off. The signal
    is first copied if `boundary` or `padded` adds samples to it.

    Args:
        x: The signal, with any number of axes.
        fs: The sample rate, in hertz.
        window: A window's name, a tuple of a name and its parameters, or an array of real values.
        nperseg: The length of a frame. For a shorter signal it is reduced, with a warning.
        noverlap: The samples that consecutive frames share. By default it is `nperseg // 2`.
        nfft: The length of each transform. A length over `nperseg` pads the frames with zeros.
        detrend: What to subtract from each frame: "constant", "linear", or False for nothing. It
            may also be a function that returns the detrended frames.
        return_onesided: Gives only the non-negative frequencies. Complex input always gives both
            sides.
        boundary: How to extend each end by half a frame: "zeros", "even", "odd", "constant", or
            None for no extension.
        padded: Appends zeros, so that the signal ends with a whole frame.
        axis: The axis of time.
        scaling: "spectrum" for a magnitude spectrum, or "psd" for values whose squares are a power
            spectral density.
        device: "cpu", "gpu", "gpu:N" or "auto". By default the work is done where the input lies.

    Returns:
        `(frequencies, times, Zxx)`, in hertz and seconds. `Zxx` is complex, has the frequencies in
            place of `axis`, and has the times as a new last axis.

    Raises:
        ArgumentError: If the window is complex or is longer than the signal, `noverlap` is not
            under `nperseg`, `nfft` is under `nperseg`, or `fs` is not positive.
    """
    library, x = take(x)
    rate, rule = density_rate(scaling, "psd", fs), choose("boundary", boundary, BOUNDARIES)
    if 0 in x.shape:
        return _nothing(library, x)
    dtype = sample_type(library.dtype(x))
    x = along_last(library, x, axis, dtype)
    size = frame_size(window, nperseg, x.shape[-1])
    one_sided = _is_one_sided(return_onesided, dtype)
    segments = Segments.of(window, size, noverlap, nfft, one_sided, rate, detrend)
    margin = 0 if boundary is None else size // 2
    zeros = (size - x.shape[-1] - 2 * margin) % segments.hop % size if padded else 0
    x = extended(library, x, margin, rule, zeros)
    bins = _transformed(library, segments, x, "complex", axis, device)
    return _labelled(library, segments, bins, fs, size / 2 if boundary is None else 0, axis)


def spectrogram(
    x: Array,
    fs: float = 1.0,
    window: Any = ("tukey_periodic", 0.25),
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    detrend: Detrend = "constant",
    return_onesided: bool = True,
    scaling: str = "density",
    axis: int = -1,
    mode: str = "psd",
    *,
    device: str | None = None,
) -> tuple[Array, Array, Array]:
    """Computes the spectrum of each frame of a signal, as `scipy.signal.spectrogram` does.

    The arguments that are not listed here, and the errors, are those of `welch`. Single-precision
    input runs as one fused pipeline if the detrend is constant or off.

    Args:
        noverlap: The samples that consecutive frames share. By default it is `nperseg // 8`.
        mode: "psd", "complex", "magnitude", "angle", or "phase" for the angle unwrapped along
            frequency.

    Returns:
        `(frequencies, times, Sxx)`, in hertz and seconds. `Sxx` has the frequencies in place of
            `axis`, and has the times as a new last axis.
    """
    library, x = take(x)
    rate = density_rate(scaling, "density", fs)
    choose("mode", mode, ENDINGS)
    if 0 in x.shape:
        return _nothing(library, x)
    dtype = sample_type(library.dtype(x))
    x = along_last(library, x, axis, dtype)
    size = frame_size(window, nperseg, x.shape[-1])
    noverlap = size // 8 if noverlap is None else noverlap
    one_sided = _is_one_sided(return_onesided, dtype)
    segments = Segments.of(window, size, noverlap, nfft, one_sided, rate, detrend)
    values = _transformed(library, segments, x, mode, axis, device)
    if mode in ("angle", "phase"):
        ends = [0] if segments.nfft % 2 else [0, segments.nfft // 2]
        values = _angles(library, values, ends if dtype[0] == "f" else [], mode == "phase")
    return _labelled(library, segments, values, fs, size / 2, axis)
