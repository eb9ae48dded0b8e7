"""Whole files through the FFT and the OFDM receiver, in little memory."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._arrays import Array
from ._choices import check_keywords, choose, choose_device
from ._files import open_recording
from ._messages import warn_of
from ._sources import FOR_FILES
from ._transform import NORMS


class FileFftResult(NamedTuple):
    """What `fft_file` did."""

    shape: tuple[int, ...]
    """The shape of the output array."""
    dtype: np.dtype[Any]
    """The type of the output array."""
    rows: int
    """The number of transforms."""
    method: str
    """A description of the method that the planner chose."""
    error: float | None
    """The relative L2 error over the finite rows with `verify=True`, and otherwise None."""


def fft_file(
    path: str | os.PathLike[str],
    output: str | os.PathLike[str] | None = None,
    *,
    inverse: bool = False,
    real: bool = False,
    dims: int = 1,
    length: int | None = None,
    norm: str | None = None,
    verify: bool = False,
    device: str | None = None,
    **options: Any,
) -> FileFftResult:
    """Transforms a .npy array or a recording into a .npy file, a batch of rows at a time.

    The input may be larger than memory.

    Args:
        path: A `.npy` array, or any other recording.
        output: The `.npy` file to write, which appears whole or not at all. It may be left out if
            `verify` is True.
        inverse: Computes the inverse transform.
        real: Computes `rfftn` or, with `inverse`, `irfftn`.
        dims: The number of the array's last axes to transform, from 1 to 3.
        length: The number of points along the last axis. An array is cropped or padded to this
            length, and a recording is cut into rows of this length.
        norm: "backward" (the default), "ortho" or "forward", as in NumPy.
        verify: Repeats each transform in double precision on the CPU, and compares the results.
        device: "cpu" (the default), "gpu", "gpu:N" or "auto".
        **options: For a recording, the keywords of `read_recording`.

    Raises:
        ArgumentError: If there is neither an `output` nor `verify`, or a size is not positive.
        DeviceError: If `verify` finds ten times the promised error.
        FileError: If the input cannot be read, or the output cannot be written.
    """
    if output is None and not verify:
        raise _core.ArgumentError("there is nothing to do; give an output, verify=True or both")
    if dims < 1 or (length is not None and length < 1):
        raise _core.ArgumentError("dims and length must be positive")
    is_array = Path(path).suffix.lower() == ".npy"
    if is_array and options:
        raise _core.ArgumentError(f"an array is taken as it is; leave out {', '.join(options)}")
    shape, dtype, rows, method, error, messages = _core.fft_file(
        choose_device(device),
        path,
        None if is_array else open_recording(path, **options),
        output,
        inverse,
        real,
        dims,
        length,
        choose("norm", norm, NORMS),
        verify,
    )
    warn_of(messages)
    return FileFftResult(tuple(shape), np.dtype(dtype), rows, method, error)


class OfdmReception(NamedTuple):
    """The result of `receive_ofdm`."""

    payload: bytes | None
    """The received bytes, or None if they were written to a file."""
    intact: bool
    """Whether the payload has the checksum that was sent."""
    evm: float
    """The RMS error of `points`, as a fraction of the constellation's RMS amplitude."""
    points: Array
    """Up to about 65536 equalised data carriers, taken from all through the recording."""
    layout: _core.OfdmLayout
    """The layout with which the payload was sent."""
    modulation: str
    """The modulation with which the payload was sent, such as "16qam"."""
    symbols: int
    """The number of symbols that carried the payload."""
    unused_samples: int
    """The number of samples after the last symbol."""


def receive_ofdm(
    path: str | os.PathLike[str],
    output: str | os.PathLike[str] | None = None,
    *,
    device: str | None = None,
    packets: bool = False,
    layout: _core.OfdmLayout | None = None,
    **options: Any,
) -> OfdmReception:
    """Demodulates a recording that `twiddle ofdm tx` made, or any capture of packets.

    Bit errors and lost packets raise no error, so check `intact` in the result. The bytes of a lost
    packet are zeros.

    Args:
        path: The recording. Its metadata must describe the waveform, unless `packets` or `layout`
            is given.
        output: A file to which to stream the payload. By default the payload is returned.
        device: "cpu" (the default), "gpu", "gpu:N" or "auto".
        packets: Searches for packets in a capture that need not have such metadata.
        layout: The layout of those packets, which implies `packets`. By default it is
            `OfdmLayout.plain()`.
        **options: The keywords of `read_recording`, such as `format` for raw samples.

    Raises:
        FileError: If the input cannot be read, or the output cannot be written.
    """
    check_keywords(options, ("rate", "center", *FOR_FILES))
    recording = open_recording(path, stereo_is_iq=True, **options)
    if packets and layout is None and not recording.has_extension("ofdm"):
        layout = _core.OfdmLayout.plain()
    found = OfdmReception(*_core.receive_ofdm(choose_device(device), recording, output, layout))
    return found if output is None else found._replace(payload=None)
