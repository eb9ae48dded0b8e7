"""What the receivers of Wi-Fi frames and of packets share."""

from collections.abc import Callable
from typing import TypeVar

from . import _core
from ._arrays import Array, take, to_host
from ._files import Recording

Found = TypeVar("Found")

# Samples go to the core this many at a time, so that Ctrl-C is heard between them.
_PIECE = 2**21


def push_in_pieces(push: Callable[[Array], list[Found]], samples: Array) -> list[Found]:
    library, samples = take(samples)
    if samples.ndim != 1 or library.dtype(samples).kind != "c":
        raise _core.ArgumentError("the samples must be complex, and have one axis")
    pieces = (samples[first : first + _PIECE] for first in range(0, len(samples), _PIECE))
    return [each for piece in pieces for each in push(to_host(piece, "complex64"))]


def iq_of(recording: Recording) -> Array:
    """A recording's samples. Two real channels, as in a stereo WAV file, are I and Q."""
    samples = recording.samples
    is_stereo = samples.shape[1:] == (2,) and samples.dtype.kind == "f"
    return samples[:, 0] + 1j * samples[:, 1] if is_stereo else samples
