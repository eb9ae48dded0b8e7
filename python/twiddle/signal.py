"""Replacements for SciPy's convolutions, resampler and spectral estimates, on the CPU or a GPU.

```python
frequency, density = twiddle.signal.welch(samples, fs=48e3, nperseg=1024)
```

Each function takes the arguments of its namesake in `scipy.signal` 1.17, and returns the same
shapes and types. Each also takes `device`: "cpu", "gpu", "gpu:N" or "auto". By default the work is
done where the input lies. Arrays may come from NumPy, CuPy or PyTorch, and results are arrays of
the same library.

Single precision is the fastest, since most calls are then one fused pipeline. Doubles stay doubles,
so taps in double precision make a whole convolution double, as in SciPy.

Twiddle has the windows "hann", "hamming", "blackman", "blackmanharris", "flattop", "boxcar",
"tukey" and "kaiser". It imports SciPy only to make any other window. Complex windows are not
supported, except as the taps of `resample_poly`.
"""

from ._convolve import correlate, fftconvolve, oaconvolve
from ._istft import istft
from ._resample import resample_poly
from ._stft import spectrogram, stft
from ._welch import coherence, csd, welch

__docformat__ = "google"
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
