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
    """Samples in memory, with their sample rate and centre frequency.

    `read` and `extract` return one. `spectrum`, `extract`, `channelize`, `correlate` and the
    receivers take one in place of an array, and then need no `rate` or `center`.
    """

    samples: Array
    """The samples at a full scale of 1, of shape `[samples]` or `[samples, channels]`."""
    rate: float | None
    """The sample rate in hertz, or None if it is unknown."""
    captures: list[tuple[int, float | None]]
    """`(first sample, centre frequency)` for each run of samples with no retune or gap.

    The frequency is in hertz, or is None if it is unknown.
    """
    format: str
    """The type in which the file stores the samples, such as "ci16_le"."""
    skipped_samples: int = 0
    """The number of the file's samples that come before the first of `samples`."""

    @property
    def center(self) -> float | None:
        """The centre frequency of the first capture in hertz, or None if it is unknown."""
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
    """Reads a recording into memory: SigMF, raw samples, sound, .sdriq, .npy, HDF5, MATLAB or text.

    Each keyword overrides what the file states. Integers are divided by their full scale. A path
    such as "soapy:driver=rtlsdr" names a radio, which needs a `duration`, and which starts a new
    capture after each overflow.

    Args:
        path: The file to read.
        format: The sample type, such as "cu8" or "ci16".
        rate: The sample rate, in hertz.
        center: The centre frequency, in hertz.
        channels: The number of interleaved channels.
        iq: True pairs real numbers as I and Q. False reads I and Q as two real channels.
        full_scale: The stored amplitude that is read as 1.
        zero: The stored value that is read as 0.
        swap_iq: Exchanges I and Q.
        start: The time at which to start reading, in seconds.
        duration: The time to read, in seconds. By default it reads to the end.
        dataset: The array to read from an HDF5 or a MATLAB file. By default it is the longest.
        gain: A radio's gain, in decibels. By default the gain is automatic.

    Raises:
        ArgumentError: If a keyword has a wrong value, or a radio has no `duration`.
        FileError: If the file cannot be read or understood.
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
    """Reads a recording as a `Recording`, or a simulation's snapshot as `Particles`.

    Args:
        path: The file to read.
        kind: "recording" or "snapshot". By default the files of simulation codes are snapshots, and
            all others are recordings. So pass "snapshot" for particles in a CSV or .npy file.
        **options: The keywords of `read_recording` or of `read_snapshot`.

    Raises:
        FileError: If the file cannot be read or understood.
    """
    if kind is None:
        is_of_samples = "format" in options or "dataset" in options
        kind = "snapshot" if not is_of_samples and _core.is_snapshot(path) else "recording"
    if choose("kind", kind, {"recording": False, "snapshot": True}):
        return read_snapshot(path, **options)
    return read_recording(path, **options)
