"""Whole files through the FFT and the OFDM receiver, in little memory."""

import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._arrays import Array
from ._choices import choose, choose_device
from ._files import open_recording
from ._messages import warn_of
from ._transform import NORMS


class FileFftResult(NamedTuple):
    """What `fft_file` did.

    Attributes:
        shape, dtype: Those of the output array.
        rows: The number of transforms.
        method: What the planner chose.
        error: With `verify`, the relative L2 error over the rows that are finite.
    """

    shape: tuple[int, ...]
    dtype: np.dtype[Any]
    rows: int
    method: str
    error: float | None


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

    Args:
        output: The file to write, which appears whole or not at all. With `verify` it is optional.
        real: rfftn or, with `inverse`, irfftn.
        dims: How many of an array's last axes to transform, from 1 to 3.
        length: Crops or pads an array's last axis, and cuts a recording into rows.
        verify: Compares the result with double precision on the CPU.
        **options: For a recording, those of `read_recording`.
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
    """What `receive_ofdm` found.

    Attributes:
        payload: The bytes, or None if they went to a file.
        intact: Whether they have the checksum that was sent.
        evm: The RMS error of `points`, as a share of the constellation's RMS amplitude.
        points: Up to about 65536 equalised data carriers, from all through the recording.
        layout, modulation: Those that it was sent with.
        symbols: How many carried the payload.
        unused_samples: How many follow the last symbol.
    """

    payload: bytes | None
    intact: bool
    evm: float
    points: Array
    layout: _core.OfdmLayout
    modulation: str
    symbols: int
    unused_samples: int


def receive_ofdm(
    path: str | os.PathLike[str],
    output: str | os.PathLike[str] | None = None,
    *,
    device: str | None = None,
    packets: bool = False,
    layout: _core.OfdmLayout | None = None,
) -> OfdmReception:
    """Demodulates a recording from `twiddle ofdm tx`, whose metadata describes its waveform.

    With `packets` or a `layout` it takes any capture of packets, and needs no metadata. The layout
    is by default the plain one.

    The payload goes to `output` if there is one, and is otherwise returned. Bit errors and lost
    packets raise nothing, so look at `intact`. Zeros stand for the bytes of a lost packet.
    """
    recording = open_recording(path, stereo_is_iq=True)
    if packets and layout is None and not recording.has_extension("ofdm"):
        layout = _core.OfdmLayout.plain()
    found = OfdmReception(*_core.receive_ofdm(choose_device(device), recording, output, layout))
    return found if output is None else found._replace(payload=None)
