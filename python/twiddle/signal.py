"""scipy.signal's convolutions, resampler and spectral estimates, on the CPU or a GPU.

Each takes SciPy's arguments, and also `device`, and gives SciPy's shapes and types. Single
precision takes the fused paths, and doubles stay doubles. SciPy is imported only for a rare window.
"""

from ._convolve import correlate, fftconvolve, oaconvolve
from ._istft import istft
from ._resample import resample_poly
from ._stft import spectrogram, stft
from ._welch import coherence, csd, welch

__all__ = [
    "coherence",
    "correlate",
    "csd",
    "fftconvolve",
    "istft",
    "oaconvolve",
    "resample_poly",
    "spectrogram",
    "stft",
    "welch",
]
