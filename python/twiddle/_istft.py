"""scipy.signal.istft."""

import warnings
from typing import Any, NamedTuple

import numpy as np

from . import _core, _windows, fft
from ._arrays import NUMPY, REALS, Array, Library, axis_index, float_type, moved, take
from ._extend import section
from ._pipeline import Pipeline
from ._segments import Segments, density_rate, kept, pieces

# A sample is left undivided if the squares of the windows over it add up to no more than this.
LEAST_COVER = 1e-10


def _add_frames(signal: Array, frames: Array, first: int) -> None:
    """Adds [..., frames, size] into [..., hops, hop], from the hop `first` on."""
    count, hop = frames.shape[-2], signal.shape[-1]
    for index, start in enumerate(range(0, frames.shape[-1], hop), first):
        part = frames[..., start : start + hop]
        target = signal[..., index : index + count, : part.shape[-1]]
        target += part


def _hops(segments: Segments) -> int:
    """How many of them a frame reaches into."""
    return -(-segments.size // segments.hop)


class Synthesis(NamedTuple):
    """The sum of the frames is divided by their cover, which is the sum of the squared windows.

    Away from the signal's ends the cover repeats with each hop, so that division is part of the
    weights. The ends are those of a signal of few frames, and they alone need another pass.
    """

    weights: Array
    corrections: Array  # for each sample of that short signal
    is_covered: Array  # the same

    @classmethod
    def of(cls, segments: Segments, frames: int) -> "Synthesis":
        size, hop = segments.size, segments.hop
        window = _windows.coefficients(segments.window, size)
        sums = np.zeros((frames + _hops(segments) - 1, hop))
        _add_frames(sums, np.broadcast_to(window**2, (frames, size)), 0)
        cover = sums.ravel()[: (frames - 1) * hop + size]
        steady = section(NUMPY, window**2, 0, _hops(segments) * hop).reshape(-1, hop).sum(0)
        steady = np.resize(np.where(steady > LEAST_COVER, steady, 1), len(cover))
        is_covered = cover > LEAST_COVER
        weights = window * segments.gain(window) / steady[:size]
        return cls(weights, steady / np.where(is_covered, cover, 1), is_covered)


def _pipeline(segments: Segments, weights: Array) -> Pipeline:
    bins = Pipeline(segments.bins)
    frames = bins.irfft(segments.nfft) if segments.one_sided else bins.ifft()
    frames = frames.crop(0, segments.size) if segments.size < segments.nfft else frames
    return frames.multiply(weights).overlap_add(segments.hop)


def _summed(
    library: Library, segments: Segments, bins: Array, weights: Array, device: str | None
) -> Array:
    """The overlapping sum of the weighted inverse transforms of [..., frames, bins]."""
    *leading, count, _ = bins.shape
    dtype, size, hop = library.dtype(bins).name, segments.size, segments.hop
    if segments.can_fuse(dtype) and hop <= size:
        pipeline = kept((segments, _pipeline), lambda: _pipeline(segments, weights), 32 * size)
        rows = library.packed(bins, dtype).reshape((*leading, count * segments.bins))
        return pipeline(rows, device=device)
    inverse, hops = fft.irfft if segments.one_sided else fft.ifft, count + _hops(segments) - 1
    signal = library.zeros((*leading, hops, hop), REALS[dtype] if segments.one_sided else dtype)
    weights = library.adopt(weights.astype(REALS[dtype]))
    for part in pieces(library, device, count, int(np.prod(leading)) * segments.nfft):
        frames = inverse(bins[..., part, :], segments.nfft, device=device)
        _add_frames(signal, frames[..., :size] * weights, part.start)
    return signal.reshape((*leading, hops * hop))[..., : (count - 1) * hop + size]


def istft(
    Zxx: Array,  # noqa: N803
    fs: float = 1.0,
    window: Any = "hann_periodic",
    nperseg: int | None = None,
    noverlap: int | None = None,
    nfft: int | None = None,
    input_onesided: bool = True,
    boundary: bool = True,
    time_axis: int = -1,
    freq_axis: int = -2,
    scaling: str = "spectrum",
    *,
    device: str | None = None,
) -> tuple[Array, Array]:
    """Recovers the signal whose `stft` is nearest to `Zxx`, as `scipy.signal.istft` does.

    Single-precision input runs as one fused pipeline, unless `noverlap` is negative. It warns if
    the windows leave some samples uncovered, since those samples cannot be recovered.

    Args:
        Zxx: The short-time Fourier transform, by default of shape `[..., frequencies, times]`.
        fs, window, noverlap, nfft, scaling: The values that `stft` was given.
        nperseg: The length of a frame. By default it follows from the number of frequencies, so
            give it if the length was odd or the frames were padded.
        input_onesided: Says that `Zxx` has only the non-negative frequencies of a real signal.
        boundary: Says that `stft` extended the signal's ends, so that they are cut off again.
        time_axis, freq_axis: The axes of `Zxx` that hold the times and the frequencies.
        device: "cpu", "gpu", "gpu:N" or "auto". By default the work is done where the input lies.

    Returns:
        `(times, x)`. As in SciPy, there is a time in seconds for each index of the first axis of
            `x`.

    Raises:
        ArgumentError: If `Zxx` has no frames, the two axes are the same, or the sizes do not fit
            together.
    """
    library, bins = take(Zxx)
    time_axis = axis_index("time_axis", time_axis, bins.ndim)
    freq_axis = axis_index("freq_axis", freq_axis, bins.ndim)
    if time_axis == freq_axis:
        raise _core.ArgumentError("time_axis and freq_axis must differ")
    count, given = bins.shape[time_axis], bins.shape[freq_axis]
    if count == 0:
        raise _core.ArgumentError("Zxx must have at least one frame")
    usual = 2 * (given - 1) if input_onesided else given
    size = usual if nperseg is None else int(nperseg)
    if nfft is None:
        nfft = size if input_onesided and size == usual + 1 else usual
    rate = density_rate(scaling, "psd", fs)
    segments = Segments.of(window, size, noverlap, nfft, input_onesided, rate)

    few = min(count, 2 * _hops(segments))
    synthesis = kept((segments, few), lambda: Synthesis.of(segments, few), 48 * size)
    inner = slice(size // 2, -(size // 2)) if boundary else slice(None)
    if not synthesis.is_covered[inner].all():
        warnings.warn(
            "the windows leave some samples uncovered (the NOLA condition fails), so those "
            "samples cannot be recovered",
            stacklevel=2,
        )
    dtype = float_type(library.dtype(bins).char in "efF", True)
    bins = library.module.moveaxis(library.strided(bins, dtype), (time_axis, freq_axis), (-2, -1))
    with library.current():
        bins = section(library, bins, 0, segments.bins)
        x = _summed(library, segments, bins, synthesis.weights, device)
        corrections = library.adopt(synthesis.corrections.astype(REALS[dtype]))
        middle = len(corrections) // 2
        head, tail = x[..., :middle], x[..., middle - len(corrections) :]
        head *= corrections[:middle]
        tail *= corrections[middle:]
        x = moved(library, x[..., inner], -1, time_axis - (freq_axis < time_axis))
        times = library.arange(x.shape[0])
        times /= float(fs)
    return times, x
