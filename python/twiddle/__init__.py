"""Fused Fourier pipelines for GPUs and CPUs.

NumPy arrays run on the CPU unless a `device` is named: "cpu", "gpu", "gpu:N" or "auto". CuPy and
PyTorch arrays run where they are, and come back as their own kind. Calls return when the work is
done, and let other threads run meanwhile. On a GPU's arrays, those of a `Pipeline` and those under
`asynchronous` queue their work on the array library's current stream instead.
"""

from . import fft, packets, signal, wifi
from ._arrays import asynchronous
from ._channels import Channel, SpectrumChannel
from ._choices import set_threads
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
    devices,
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
