"""scipy.signal's spectral estimates, on the CPU or a GPU."""

from ._welch import welch

__all__ = ["welch"]
