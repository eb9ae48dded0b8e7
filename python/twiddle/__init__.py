"""Fused Fourier pipelines for GPUs and CPUs.

```python
import numpy as np
import twiddle

samples = np.exp(2j * np.pi * np.arange(100_000) / 8)
traces = twiddle.spectrum(samples, rate=1e6)
print(traces.peaks()[0].frequency)  # 125000.0
```

## Where to start

| Task | Use |
|---|---|
| Read a recording or a snapshot | `read` |
| Measure a spectrum, and find peaks and bursts | `spectrum`, or `Spectrum` for a stream |
| Replace `numpy.fft` or `scipy.signal` | `twiddle.fft`, `twiddle.signal` |
| Fuse your own stages around an FFT | `Pipeline` |
| Cut out one band | `extract`, or `Tuner` for a stream |
| Split a band into equal channels | `channelize`, or `Channelizer` for a stream |
| Search for a known waveform | `correlate`, or `Correlator` for a stream |
| Transform a file that is larger than memory | `fft_file` |
| Transform blocks with low latency | `Channel`, `SpectrumChannel` |
| Send and receive OFDM | `Modem`, `twiddle.packets`, `twiddle.wifi` |
| Draw particles, or measure their clustering | `Renderer`, `power_spectrum` |

## Arrays and devices

An array may come from NumPy, CuPy or PyTorch, and results are arrays of the same library. NumPy
arrays are processed on the CPU unless you pass a `device`: "cpu", "gpu", "gpu:N", or "auto" for a
GPU if there is one. CuPy and PyTorch arrays are processed where they lie. `devices` lists the
devices of this machine.

Most calls return when their work is done, and release the GIL meanwhile. For arrays on a GPU, a
`Pipeline`, `twiddle.signal`, and a `Tuner` or a `Channelizer` queue their work on the array
library's current stream, and may return before it is done. `asynchronous` extends that to other
calls.

## Errors

A wrong value raises `ArgumentError`, a call out of turn `StateError`, a missing or failing device
`DeviceError`, a lack of memory `OutOfMemoryError`, and a bad file `FileError`. All five derive from
`Error`. A wrong type or an unknown keyword raises Python's own `TypeError`.
"""

from . import fft, packets, signal, wifi
from ._arrays import asynchronous
from ._channels import Channel, SpectrumChannel
from ._choices import devices, set_threads
from ._core import (
    ArgumentError,
    ChannelStats,
    DeviceError,
    DeviceInfo,
    Error,
    FileError,
    OfdmLayout,
    OutOfMemoryError,
    Peak,
    StateError,
    Units,
)
from ._core import version as __version__
from ._correlator import Correlation, Correlator, Match, correlate
from ._cuda_libraries import add_folders as _add_cuda_library_folders
from ._events import DetectedBurst, Emitter, Violation
from ._extraction import Channels, channelize, channelize_file, extract, extract_file
from ._files import Recording, read, read_recording
from ._jobs import FileFftResult, OfdmReception, fft_file, receive_ofdm
from ._map import Map, colormap
from ._modem import BerPoint, Modem, simulate_ber
from ._particles import Particles, make_halo, read_snapshot
from ._pipeline import Pipeline
from ._pipeline_stream import PipelineStream
from ._plans import clear_cache
from ._power import PowerSpectrum, power_spectrum
from ._render import Renderer
from ._spectrum import Spectrum, spectra, spectrum
from ._traces import Burst, Persistence, Traces, Waterfall, decibels
from ._tuner import Channelizer, Tuner
from ._welch import welch

_add_cuda_library_folders()

__docformat__ = "google"
__all__ = [
    "ArgumentError",
    "BerPoint",
    "Burst",
    "Channel",
    "ChannelStats",
    "Channelizer",
    "Channels",
    "Correlation",
    "Correlator",
    "DetectedBurst",
    "DeviceError",
    "DeviceInfo",
    "Emitter",
    "Error",
    "FileError",
    "FileFftResult",
    "Map",
    "Match",
    "Modem",
    "OfdmLayout",
    "OfdmReception",
    "OutOfMemoryError",
    "Particles",
    "Peak",
    "Persistence",
    "Pipeline",
    "PipelineStream",
    "PowerSpectrum",
    "Recording",
    "Renderer",
    "Spectrum",
    "SpectrumChannel",
    "StateError",
    "Traces",
    "Tuner",
    "Units",
    "Violation",
    "Waterfall",
    "__version__",
    "asynchronous",
    "channelize",
    "channelize_file",
    "clear_cache",
    "colormap",
    "correlate",
    "decibels",
    "devices",
    "extract",
    "extract_file",
    "fft",
    "fft_file",
    "make_halo",
    "packets",
    "power_spectrum",
    "read",
    "read_recording",
    "read_snapshot",
    "receive_ofdm",
    "set_threads",
    "signal",
    "simulate_ber",
    "spectra",
    "spectrum",
    "welch",
    "wifi",
]
