"""The windowed frames behind welch, csd, stft and spectrogram, and their transforms."""

import math
import warnings
from collections.abc import Callable, Hashable, Iterator
from typing import Any, NamedTuple, TypeVar

import numpy as np

from . import _core, _plans, _windows, fft
from ._arrays import Array, Library, float_type
from ._choices import choose
from ._pipeline import Pipeline

MAX_FUSED = 2**24
DETRENDS = {"constant": "constant", "c": "constant", "linear": "linear", "l": "linear"}
# The way through `twiddle.fft` takes this many numbers at a time. A CPU's piece stays in its cache.
CPU_PIECE = 2**16
GPU_PIECE = 2**22

Detrend = str | bool | Callable[[Array], Array] | None
T = TypeVar("T")


def kept(key: Hashable, make: Callable[[], T], size: int) -> T:
    """Something that never changes, from the cache of plans."""
    value = _plans.borrow(key, make)
    _plans.give_back(key, value, size)
    return value


def pieces(library: Library, device: str | None, frames: int, work: int) -> Iterator[slice]:
    """Cuts a count of frames, each of which becomes `work` numbers."""
    limit = CPU_PIECE if library.gpu is None and device in (None, "cpu") else GPU_PIECE
    each = max(limit // max(work, 1), 1)
    return (slice(first, min(first + each, frames)) for first in range(0, frames, each))


def sample_type(*types: np.dtype[Any]) -> str:
    """Single precision if that holds all these types, as it does integers of up to 16 bits."""
    is_single = np.result_type(*types, np.complex64) == np.complex64
    return float_type(is_single, any(each.kind == "c" for each in types))


def frame_size(window: Any, nperseg: int | None, samples: int) -> int:
    if not _windows.is_named(window):
        shape = np.shape(window)
        if len(shape) != 1 or shape[0] > samples:
            raise _core.ArgumentError("window must have one axis, and be no longer than the signal")
        return shape[0] if nperseg is None else int(nperseg)
    nperseg = 256 if nperseg is None else int(nperseg)
    if nperseg > samples:
        warnings.warn(
            f"nperseg={nperseg} is greater than the signal's length; using {samples}", stacklevel=3
        )
    return min(nperseg, samples)


def density_rate(scaling: str, density: str, fs: float) -> float | None:
    """The rate if `scaling` is the word for a density, and None if it is "spectrum"."""
    if not fs > 0:
        raise _core.ArgumentError(f"fs must be positive, not {fs}")
    return choose("scaling", scaling, {density: float(fs), "spectrum": None})


def _detrended(library: Library, frames: Array, detrend: Detrend) -> Array:
    if callable(detrend):
        return detrend(frames)
    if not detrend:
        return frames
    frames = frames - frames.mean(-1)[..., None]
    if detrend == "linear" and frames.shape[-1] > 1:
        ramp = np.arange(frames.shape[-1]) - (frames.shape[-1] - 1) / 2
        ramp = library.adopt((ramp / np.linalg.norm(ramp)).astype(library.dtype(frames.real)))
        frames = frames - (frames * ramp).sum(-1)[..., None] * ramp
    return frames


class Segments(NamedTuple):
    """How a signal is cut, windowed and transformed."""

    window: _windows.Window
    size: int
    hop: int
    nfft: int
    one_sided: bool
    rate: float | None  # for a density, and else None
    detrend: Detrend

    @classmethod
    def of(
        cls,
        window: Any,
        size: int,
        noverlap: int | None,
        nfft: int | None,
        one_sided: bool,
        rate: float | None,
        detrend: Detrend = None,
    ) -> "Segments":
        hop = size - (size // 2 if noverlap is None else int(noverlap))
        nfft = size if nfft is None else int(nfft)
        if size < 1 or hop < 1 or nfft < size:
            raise _core.ArgumentError("nperseg must be positive, over noverlap and at most nfft")
        if not callable(detrend):
            detrend = choose("detrend", detrend, DETRENDS) if detrend else None
        return cls(_windows.hashable(window, size), size, hop, nfft, bool(one_sided), rate, detrend)

    @property
    def bins(self) -> int:
        return self.nfft // 2 + 1 if self.one_sided else self.nfft

    @property
    def mirrored(self) -> slice:
        """The bins that also stand for a negative frequency."""
        return slice(1, (self.nfft + 1) // 2 if self.one_sided else 1)

    def frequencies(self, library: Library, fs: float) -> Array:
        spacing = np.fft.rfftfreq if self.one_sided else np.fft.fftfreq
        return library.adopt(spacing(self.nfft, 1 / fs))

    def gain(self, window: Array) -> float:
        """What the scaling divides a transform by."""
        return float(window.sum() if self.rate is None else np.sqrt(self.rate * np.sum(window**2)))

    def weights(self) -> Array:
        """The window, with the scaling."""
        window = _windows.coefficients(self.window, self.size)
        return window / abs(self.gain(window))

    def can_fuse(self, dtype: str) -> bool:
        fits = self.size >= 2 and max(self.nfft, self.hop) <= MAX_FUSED
        return fits and dtype in ("float32", "complex64") and self.detrend in ("constant", None)

    def pipeline(self, ending: Callable[["Segments", Pipeline], Pipeline]) -> Pipeline:
        """The stages up to the transform, and then those that `ending` adds."""

        def make() -> Pipeline:
            frames = Pipeline(self.size, self.hop)
            frames = (frames.detrend() if self.detrend else frames).multiply(self.weights())
            frames = frames.pad(self.nfft) if self.nfft > self.size else frames
            return ending(self, frames.rfft() if self.one_sided else frames.fft())

        return kept((self, ending), make, 32 * self.size)

    def spectra(
        self, library: Library, device: str | None, *framed: Array
    ) -> Iterator[tuple[slice, list[Array]]]:
        """The same through `twiddle.fft`: a range of frames at a time, of each array in step."""
        reals = np.finfo(library.dtype(framed[0])).dtype
        weights = library.adopt(self.weights().astype(reals))
        transform = fft.rfft if self.one_sided else fft.fft
        rows = max(math.prod(each.shape[:-2]) for each in framed)
        for part in pieces(library, device, framed[0].shape[-2], rows * self.nfft):
            cut = (_detrended(library, each[..., part, :], self.detrend) for each in framed)
            yield part, [transform(each * weights, self.nfft, device=device) for each in cut]
