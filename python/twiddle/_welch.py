"""scipy.signal.welch."""

import math
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from . import _core, _plans, fft
from ._arrays import Array, Library, take, to_host
from ._choices import choose
from ._pipeline import Pipeline

# SciPy's names for the windows that the core has.
WINDOWS = {
    "hann": "hann",
    "hamming": "hamming",
    "blackman": "blackman",
    "blackmanharris": "blackman-harris",
    "flattop": "flattop",
    "boxcar": "rect",
}
MAX_FUSED = 2**24
FUSED_DETRENDS = ("constant", False, None)
# The other way transforms this many numbers at a time.
PIECE = 2**22

Detrend = str | bool | Callable[[Array], Array] | None


def _window_name(window: Any) -> str | None:
    if isinstance(window, tuple) and len(window) == 2 and window[0] == "kaiser":
        return f"kaiser:{float(window[1])}" if 0 <= window[1] <= 100 else None
    return WINDOWS.get(window.removesuffix("_periodic")) if isinstance(window, str) else None


def _coefficients(window: Any, length: int) -> Array:
    if not isinstance(window, str | tuple):
        return to_host(window, "float64")
    if (name := _window_name(window)) and length > 1:
        return _core.window(name, length)
    from scipy.signal import get_window  # which only the rarer windows need

    return get_window(window, length)


def _detrended(library: Library, frames: Array, detrend: Detrend) -> Array:
    if callable(detrend):
        return detrend(frames)
    if not detrend:
        return frames
    frames = frames - frames.mean(-1)[..., None]
    if choose("detrend", detrend, {"constant": False, "linear": True}) and frames.shape[-1] > 1:
        ramp = np.arange(frames.shape[-1]) - (frames.shape[-1] - 1) / 2
        ramp = library.adopt((ramp / np.linalg.norm(ramp)).astype(library.dtype(frames.real)))
        frames = frames - (frames * ramp).sum(-1)[..., None] * ramp
    return frames


def _median(library: Library, powers: Array) -> Array:
    """Over the frames, and corrected for lying under the mean of noise."""
    count = powers.shape[-2]
    evens = 2 * np.arange(1, (count - 1) // 2 + 1)
    bias = 1 + float(np.sum(1 / (evens + 1) - 1 / evens))
    return library.adopt(np.median(library.to_numpy(powers), axis=-2) / bias)


def _by_frames(
    library: Library,
    frames: Array,
    weights: Array,
    nfft: int,
    one_sided: bool,
    detrend: Detrend,
    takes_median: bool,
    device: str | None,
) -> Array:
    each = max(PIECE // (nfft * math.prod(frames.shape[:-2])), 1)
    total, pieces = 0, []
    for first in range(0, frames.shape[-2], each):
        piece = _detrended(library, frames[..., first : first + each, :], detrend) * weights
        powers = abs((fft.rfft if one_sided else fft.fft)(piece, nfft, device=device)) ** 2
        if takes_median:
            pieces.append(powers)
        else:
            total = total + library.packed(powers, "float64").sum(-2)
    if takes_median:
        return _median(library, library.module.concatenate(pieces, -2))
    return total / frames.shape[-2]


def _weights(window: Any, nperseg: int, rate: float | None) -> Array:
    """For a density, given a rate, and else for powers."""
    weights = _coefficients(window, nperseg)
    return weights / (weights.sum() if rate is None else math.sqrt(rate * np.sum(weights**2)))


def _pipeline(
    window: Any, lengths: tuple[int, int, int], rate: float | None, one_sided: bool, detrends: bool
) -> Pipeline:
    """The window is a name, a tuple or the bytes of its coefficients."""
    nperseg, noverlap, nfft = lengths
    frames = Pipeline(nperseg, nperseg - noverlap)
    frames = frames.detrend() if detrends else frames
    window = np.frombuffer(window) if isinstance(window, bytes) else window
    frames = frames.multiply(_weights(window, nperseg, rate))
    frames = frames.pad(nfft) if nfft > nperseg else frames
    return (frames.rfft() if one_sided else frames.fft()).power().reduce("mean")


def _lengths(
    samples: int, window: Any, nperseg: int | None, noverlap: int | None, nfft: int | None
) -> tuple[int, int, int]:
    if isinstance(window, str | tuple):
        nperseg = 256 if nperseg is None else int(nperseg)
        if nperseg > samples:
            warnings.warn(
                f"nperseg={nperseg} is greater than the signal's length; using {samples}",
                stacklevel=3,
            )
            nperseg = samples
    elif np.ndim(window) != 1 or len(window) > samples or nperseg not in (None, len(window)):
        raise _core.ArgumentError("a window must have one axis, of nperseg, within the signal")
    else:
        nperseg = len(window)
    noverlap = nperseg // 2 if noverlap is None else int(noverlap)
    nfft = nperseg if nfft is None else int(nfft)
    if nperseg < 1 or noverlap >= nperseg or nfft < nperseg:
        raise _core.ArgumentError("nperseg must be positive, over noverlap and at most nfft")
    return nperseg, noverlap, nfft


def welch(
    x: Array,
    fs: float = 1.0,
    window: Any = "hann",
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
    is_density = choose("scaling", scaling, {"density": True, "spectrum": False})
    takes_median = choose("average", average, {"mean": False, "median": True})
    if 0 in x.shape:
        return library.empty(x.shape, "float64"), library.empty(x.shape, "float64")
    is_complex = library.dtype(x).kind == "c"
    is_single = np.result_type(library.dtype(x), np.complex64) == np.complex64
    reals, complexes = ("float32", "complex64") if is_single else ("float64", "complex128")
    x = library.packed(library.module.moveaxis(x, axis, -1), complexes if is_complex else reals)
    nperseg, noverlap, nfft = _lengths(x.shape[-1], window, nperseg, noverlap, nfft)
    one_sided = return_onesided and not is_complex

    rate = float(fs) if is_density else None
    fits = 2 <= nperseg <= nfft <= MAX_FUSED and nperseg - noverlap <= MAX_FUSED
    if is_single and fits and not takes_median and detrend in FUSED_DETRENDS:
        if not isinstance(window, str | tuple) or not all(map(np.isscalar, window)):
            window = _coefficients(window, nperseg).tobytes()
        key = (window, (nperseg, noverlap, nfft), rate, one_sided, bool(detrend))
        pipeline = _plans.borrow(key, lambda: _pipeline(*key))
        _plans.give_back(key, pipeline, 32 * nperseg)
        power = pipeline(x, device=device)
    else:
        frames = library.frames(x, nperseg, nperseg - noverlap)
        weights = library.adopt(_weights(window, nperseg, rate).astype(reals))
        with library.current():
            power = _by_frames(
                library, frames, weights, nfft, one_sided, detrend, takes_median, device
            )
    if one_sided:
        with library.current():
            doubled = power[..., 1 : (nfft + 1) // 2]
            doubled *= 2
    frequency = (np.fft.rfftfreq if one_sided else np.fft.fftfreq)(nfft, 1 / fs)
    return library.adopt(frequency), library.module.moveaxis(library.packed(power, reals), -1, axis)
