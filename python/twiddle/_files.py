"""Recordings, read into NumPy arrays."""

import dataclasses
import os
from typing import Any

import numpy as np

from . import _core
from ._arrays import Array
from ._choices import choose
from ._messages import warn_of
from ._particles import Particles, read_snapshot


@dataclasses.dataclass(frozen=True)
class Recording:
    """Samples of full scale 1, with a column for each channel if there are several.

    Attributes:
        rate: In hertz, if it is known.
        captures: The first sample and the centre frequency of each run with no retune or gap.
        format: How the file stores them, such as "ci16_le".
        skipped_samples: How many samples of the file come before the first of these.
    """

    samples: Array
    rate: float | None
    captures: list[tuple[int, float | None]]
    format: str
    skipped_samples: int = 0

    @property
    def center(self) -> float | None:
        """The centre frequency of the first capture."""
        return self.captures[0][1]


def open_recording(path: str | os.PathLike[str], **options: Any) -> _core.Recording:
    recording = _core.Recording(path, **options)
    warn_of(recording.warnings)
    return recording


def read_samples(recording: _core.Recording) -> Array:
    known = len(recording.warnings)
    samples = recording.read()
    warn_of(recording.warnings[known:])
    return samples


def read_recording(
    path: str | os.PathLike[str],
    *,
    format: str | None = None,
    rate: float | None = None,
    center: float | None = None,
    channels: int | None = None,
    iq: bool | None = None,
    full_scale: float | None = None,
    zero: float | None = None,
    swap_iq: bool = False,
    start: float = 0,
    duration: float | None = None,
    dataset: str | None = None,
    gain: float | None = None,
) -> Recording:
    """Reads SigMF, raw, sound, .sdriq, .npy, HDF5, MATLAB or text into memory.

    Each option overrides what the file states. A path such as "soapy:driver=rtlsdr" is a radio,
    which needs a `duration`, and starts a new capture after each overflow.

    Args:
        format: The sample type, such as "cu8" or "ci16".
        rate, center: In hertz.
        channels: How many are interleaved.
        iq: True pairs real numbers as I and Q, and False reads I and Q as real channels.
        full_scale, zero: The stored amplitude that reads as 1, and the value that reads as 0.
        swap_iq: Exchanges I and Q.
        start, duration: The part to read, in seconds.
        dataset: The array in an HDF5 or a MATLAB file. By default it is the longest.
        gain: Of a radio, in decibels. By default it is automatic.
    """
    if duration is None and os.fsdecode(path).startswith("soapy:") and not os.path.lexists(path):
        raise _core.ArgumentError("a radio never ends, and would fill the memory; give `duration`")
    recording = open_recording(
        path,
        format=format,
        rate=rate,
        center=center,
        channels=channels,
        iq=iq,
        full_scale=full_scale,
        zero=zero,
        swap_iq=swap_iq,
        start=start,
        duration=duration,
        dataset=dataset,
        gain=gain,
    )
    samples = read_samples(recording)
    if recording.format.startswith("c"):
        samples = samples.view(np.result_type(samples, np.complex64))
    if recording.channels > 1:
        samples = samples.reshape(-1, recording.channels)
    return Recording(
        samples, recording.rate, recording.captures(), recording.format, recording.skipped_samples
    )


def read(
    path: str | os.PathLike[str], *, kind: str | None = None, **options: Any
) -> Recording | Particles:
    """`read_snapshot` for the files of simulation codes, and `read_recording` for all others.

    CSV and .npy files may hold either, so for particles in them pass kind="snapshot".
    """
    if kind is None:
        is_of_samples = "format" in options or "dataset" in options
        kind = "snapshot" if not is_of_samples and _core.is_snapshot(path) else "recording"
    if choose("kind", kind, {"recording": False, "snapshot": True}):
        return read_snapshot(path, **options)
    return read_recording(path, **options)
