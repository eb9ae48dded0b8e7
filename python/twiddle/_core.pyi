import enum
import os
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy.typing as npt

_Array: TypeAlias = npt.NDArray[Any]
_Path: TypeAlias = str | os.PathLike[str]

version: str
max_fft_length: int

class Error(Exception): ...
class ArgumentError(Error, ValueError): ...
class StateError(Error, RuntimeError): ...
class DeviceError(Error, RuntimeError): ...
class OutOfMemoryError(Error, MemoryError): ...
class FileError(Error, OSError): ...

class DeviceInfo:
    id: str
    name: str
    architecture: str
    memory: int
    processors: int

class Device:
    info: DeviceInfo
    is_gpu: bool
    @staticmethod
    def parse(name: str, threads: int, /) -> Device: ...
    def abandon(self) -> None: ...

def devices() -> list[DeviceInfo]: ...
def unusable_gpu() -> str: ...
def with_keywords(message: str, /) -> str: ...
def add_cuda_library_folder(folder: _Path, /) -> None: ...

class Norm(enum.Enum):
    backward = 0
    ortho = 1
    forward = 2

class FftLayout:
    def __init__(
        self,
        in_shape: Sequence[int],
        in_axes: Sequence[int],
        out_shape: Sequence[int],
        out_axes: Sequence[int],
        /,
    ) -> None: ...

class Fft:
    def __init__(
        self,
        device: Device,
        shape: Sequence[int],
        norm: Norm,
        is_real: bool,
        is_double: bool,
        inverse: bool,
        stream: int,
        /,
    ) -> None: ...
    def run_at(
        self, layout: FftLayout, source: int, target: int, stream: int, waits: bool, /
    ) -> None: ...
    def run(self, source: Any, target: Any, axes: Sequence[int], /) -> None: ...

def window(name: str, length: int, /) -> _Array: ...

class SpectrumOptions:
    def __init__(
        self,
        format: str,
        fft: int,
        window: str,
        overlap: float,
        density: bool,
        max_only: bool,
        rate: float | None,
        center: float,
        calibration: float,
        detrend: bool,
        taps: int,
    ) -> None: ...

class ProductOptions:
    def __init__(
        self,
        rows: int | None,
        levels: tuple[int, float, float | None] | None,
        max_time: bool,
        bursts: bool,
        min_gap: float | None,
        false_alarm_rate: float,
    ) -> None: ...

class Mask:
    def __init__(self, frequency: Sequence[float], level: Sequence[float], /) -> None: ...
    @staticmethod
    def read(path: _Path, /) -> Mask: ...
    @property
    def warnings(self) -> list[str]: ...

class TriggerOptions:
    def __init__(
        self,
        mask: Mask,
        margin: float,
        min_gap: float,
        capture: tuple[_Path, float, float, int] | None,
    ) -> None: ...

def analyze(
    recording: Recording,
    device: Device,
    options: SpectrumOptions,
    products: ProductOptions,
    span: tuple[float, float] | None,
    rbw: float | None,
    trigger: TriggerOptions | None,
) -> tuple[list[tuple[int, Traces, Products, list[tuple[Any, ...]]]], list[str]]: ...

class Peak:
    bin: int
    frequency: float
    level: float
    height: float

class Traces:
    frames: int
    skipped_frames: int
    unused_samples: int
    bin_spacing: float
    resolution_bandwidth: float
    def frequency(self) -> _Array: ...
    def max(self) -> _Array: ...
    def mean(self) -> _Array: ...
    def min(self) -> _Array: ...
    def peaks(self, count: int, prominence: float, spacing: float, trace: int, /) -> list[Peak]: ...
    def noise_floor(self) -> float: ...
    def noise_density(self) -> float: ...
    def band_power(self, low: float, high: float, /) -> float: ...
    def occupied_band(self, low: float, high: float, share: float, /) -> tuple[float, float]: ...

class Products:
    def max_sample(self) -> _Array: ...
    def detection(
        self,
    ) -> tuple[
        list[tuple[int, int, float, float, float, float, int]],
        list[tuple[float, float, int, float, float, float]],
        int,
    ]: ...
    def row_starts(self) -> _Array: ...
    def waterfall(self, mean: bool, /) -> _Array: ...
    def counts(self) -> _Array: ...
    def levels(self) -> tuple[int, float, float]: ...
    def occupancy(self, threshold: float, /) -> _Array: ...
    def bursts(
        self, traces: Traces, margin: float, /
    ) -> tuple[list[tuple[int, int, float, float, float]], int]: ...

class Spectrum:
    def __init__(
        self, device: Device, options: SpectrumOptions, products: ProductOptions, /
    ) -> None: ...
    def push(self, samples: Any, /) -> None: ...
    def traces(self) -> Traces: ...
    def products(self) -> Products: ...
    def reset(self) -> None: ...
    def merge(self, other: Spectrum, /) -> None: ...

class Recording:
    format: str
    rate: float | None
    channels: int
    skipped_samples: int
    warnings: list[str]
    def __init__(
        self,
        path: _Path,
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
        stereo_is_iq: bool = False,
    ) -> None: ...
    def has_extension(self, name: str, /) -> bool: ...
    @staticmethod
    def of(
        samples: _Array,
        format: str,
        channels: int,
        rate: float | None,
        captures: Sequence[tuple[int, float | None]],
        skipped_samples: int,
    ) -> Recording: ...
    def captures(self) -> list[tuple[int, float | None]]: ...
    def read(self) -> _Array: ...

def fft_file(
    device: Device,
    path: _Path,
    recording: Recording | None,
    output: _Path | None,
    inverse: bool,
    real: bool,
    dims: int,
    length: int | None,
    norm: Norm,
    verify: bool,
) -> tuple[list[int], str, int, str, float | None, list[str]]: ...
def receive_ofdm(
    device: Device, recording: Recording, output: _Path | None, layout: OfdmLayout | None
) -> tuple[bytes, bool, float, _Array, OfdmLayout, str, int, int]: ...
def is_snapshot(path: _Path, /) -> bool: ...
def read_snapshot(
    path: _Path,
    types: Sequence[str],
    weight: str,
    kernel: str | None,
    radius_scale: float | None,
    neighbors: int | None,
    box: Sequence[float] | None,
    box_unit: str,
    velocities: bool,
    radii: bool,
    molecular_weight: float | None,
    units: UnitOptions,
) -> tuple[dict[str, Any], list[str]]: ...

class Dimensions: ...

class UnitOptions:
    def __init__(
        self,
        length_unit: str,
        mass_unit: str,
        velocity_unit: str,
        scale_factor: float | None,
        hubble: float | None,
    ) -> None: ...

class Units:
    length: float | None
    mass: float | None
    velocity: float | None
    scale_factor: float | None
    hubble: float | None
    time: float | None
    time_seconds: float | None
    redshift: float | None
    values_are_velocities: bool
    def __init__(
        self,
        *,
        length_unit: str = "",
        mass_unit: str = "",
        velocity_unit: str = "",
        scale_factor: float | None = None,
        hubble: float | None = None,
    ) -> None: ...
    def length_of(self, text: str) -> float: ...

class Unit:
    name: str
    scale: float

class DisplayUnits:
    length: Unit
    def __init__(self, units: Units, choice: str, width: float, /) -> None: ...
    def column_density(self) -> Unit: ...
    def density(self) -> Unit: ...
    def velocity(self) -> Unit: ...
    def values(self) -> Unit: ...
    def epoch(self) -> str: ...

class Expression:
    def __init__(self, operation: str, operands: Sequence[Expression], /) -> None: ...
    @staticmethod
    def placeholder() -> Expression: ...
    @staticmethod
    def real_constant(value: float, /) -> Expression: ...
    @staticmethod
    def complex_constant(value: complex, /) -> Expression: ...

class Pipeline:
    takes_complex: bool
    def __init__(self, size: int, hop: int, /) -> None: ...
    def multiply(self, table: _Array, /) -> Pipeline: ...
    def mix(self, frequency: float, /) -> Pipeline: ...
    def detrend(self) -> Pipeline: ...
    def pad(self, size: int, /) -> Pipeline: ...
    def crop(self, start: int, stop: int, /) -> Pipeline: ...
    def fold(self, size: int, /) -> Pipeline: ...
    def power(self) -> Pipeline: ...
    def map(self, function: Expression, /) -> Pipeline: ...
    def fft(self) -> Pipeline: ...
    def ifft(self) -> Pipeline: ...
    def rfft(self) -> Pipeline: ...
    def irfft(self, size: int | None = None) -> Pipeline: ...
    def bands(self, matrix: _Array, /) -> Pipeline: ...
    def peak(self) -> Pipeline: ...
    def reduce(self, how: str, every: int | None = None) -> Pipeline: ...
    def overlap_add(self, hop: int, /) -> Pipeline: ...
    def join(self) -> Pipeline: ...
    def with_table(self, index: int, table: _Array, /) -> Pipeline: ...

class PipelineOptions:
    def __init__(
        self, format: str, full_scale: float | None, zero: float | None, swap_iq: bool
    ) -> None: ...

class PipelinePlan:
    result_types: list[str]
    def __init__(
        self,
        device: Device,
        pipeline: Pipeline,
        options: PipelineOptions,
        stream: object,
        handle: int,
    ) -> None: ...
    def explain(self) -> str: ...
    def row_shape(self, count: int, /) -> list[int]: ...
    def run(self, samples: Any, rows: int, count: int, results: Sequence[Any], /) -> None: ...

class PipelineStream:
    result_types: list[str]
    def __init__(
        self, device: Device, pipeline: Pipeline, options: PipelineOptions, rows: int, /
    ) -> None: ...
    def explain(self) -> str: ...
    def set_table(self, index: int, table: _Array, /) -> None: ...
    def push_shape(self, count: int, /) -> list[int]: ...
    def push(self, samples: Any, count: int, results: Sequence[Any], /) -> None: ...
    def finish_shape(self) -> list[int]: ...
    def finish(self, results: Sequence[Any], /) -> None: ...
    def reset(self) -> None: ...

class ChannelStats:
    submitted: int
    received: int
    dropped: int
    median_latency: float
    p99_latency: float
    max_latency: float

class Channel:
    slots: int
    @staticmethod
    def for_fft(
        device: Device,
        length: int,
        rows: int,
        norm: Norm,
        is_real: bool,
        is_double: bool,
        inverse: bool,
        drops: bool,
        slots: int,
        /,
    ) -> Channel: ...
    @staticmethod
    def for_spectrum(
        device: Device, options: SpectrumOptions, samples: int, drops: bool, slots: int, /
    ) -> Channel: ...
    def submit(self, block: Any, /) -> bool: ...
    def receive(self, wait: bool, /) -> tuple[int, Any] | None: ...
    def stats(self) -> ChannelStats: ...

class OfdmLayout:
    data: list[int]
    prefixes: list[int]
    @property
    def fft(self) -> int: ...
    @staticmethod
    def plain(fft: int = 128, prefix: int = 16) -> OfdmLayout: ...
    @staticmethod
    def wifi() -> OfdmLayout: ...
    @staticmethod
    def nr(spacing_khz: int = 30, resource_blocks: int = 0, fft: int = 0) -> OfdmLayout: ...
    def with_nulls(self, carriers: Sequence[int]) -> OfdmLayout: ...
    def with_pilots(self, carriers: Sequence[int]) -> OfdmLayout: ...
    def samples_for(self, symbols: int, first_symbol: int = 0) -> int: ...
    def symbols_in(self, samples: int, first_symbol: int = 0) -> int: ...

class Link:
    def __init__(
        self,
        layout: OfdmLayout,
        modulation: str,
        labels: str,
        rayleigh: bool,
        taps: Sequence[complex],
        seed: int,
        /,
    ) -> None: ...
    def theory(self, ebn0_db: float, /) -> float: ...
    def simulate(
        self, device: Device, ebn0_db: float, errors: int, bits: int, /
    ) -> tuple[int, int, float, float]: ...

class Modem:
    bits_per_symbol: int
    def __init__(
        self,
        device: Device,
        layout: OfdmLayout,
        modulation: str,
        labels: str,
        channels: int,
        spread: bool,
        /,
    ) -> None: ...
    def samples_for_bytes(self, size: int, first_symbol: int, /) -> int: ...
    def modulate(self, *arrays_and_first_symbol: Any) -> None: ...
    def demodulate(self, *arrays_and_first_symbol: Any) -> None: ...
    def demodulate_soft(self, *arrays_variance_and_first_symbol: Any) -> None: ...
    def equalize(self, *arrays_and_first_symbol: Any) -> None: ...
    def set_response(self, gains: Any, /) -> None: ...
    def estimate_response(self, samples: Any, first_symbol: int, /) -> _Array: ...

class WifiFrame:
    start: int
    status: str
    mbps: float
    length: int
    offset: float
    snr: float
    evm: float
    psdu: bytes
    center: float
    header_seconds: float
    mcs: int | None
    short_guard: bool
    subframe: int | None
    unsupported: str
    swapped_iq: bool

class WifiRecordingReceiver:
    def __init__(
        self, recording: Recording, rate: float, threads: int, band: tuple[float, float] | None
    ) -> None: ...
    def push(self, samples: _Array, /) -> list[WifiFrame]: ...
    def finish(self) -> list[WifiFrame]: ...

class WifiReceiver:
    def __init__(
        self, rate: float, threads: int, center: float, band: tuple[float, float] | None
    ) -> None: ...
    def channels(self) -> list[float]: ...
    def push(self, samples: _Array, /) -> list[WifiFrame]: ...
    def finish(self) -> list[WifiFrame]: ...

def make_wifi_frame(
    data: bytes, mbps: int, seed: int, has_fcs: bool, mcs: int | None, short_guard: bool
) -> _Array: ...

class Packet:
    start: int
    status: str
    data: bytes
    number: int
    is_last: bool
    packet_bytes: int
    crc32: int
    modulation: str
    code_rate: str
    offset: float
    clock_offset: float
    snr: float
    evm: float
    swapped_iq: bool

class PacketTransmitter:
    packet_bytes: int
    def __init__(
        self,
        device: Device,
        layout: OfdmLayout,
        modulation: str,
        labels: str,
        code_rate: str,
        packet_bytes: int,
        /,
    ) -> None: ...
    def push(self, data: bytes, /) -> _Array: ...
    def finish(self) -> _Array: ...

class PacketReceiver:
    def __init__(self, device: Device, layout: OfdmLayout, rate: float, /) -> None: ...
    def push(self, samples: _Array, /) -> list[Packet]: ...
    def finish(self) -> list[Packet]: ...

class RenderMethod(enum.Enum):
    hybrid = 0
    fourier = 1
    direct = 2

class Weight(enum.Enum):
    values = 0
    vlos = 1

class Rotation:
    @staticmethod
    def along(axis: str, /) -> Rotation: ...
    @staticmethod
    def face_on(axis: Sequence[float], /) -> Rotation: ...
    @staticmethod
    def edge_on(axis: Sequence[float], /) -> Rotation: ...
    def turned(self, degrees: Sequence[float], /) -> Rotation: ...

class Camera:
    center: list[float]
    width: float
    rotation: Rotation
    beam: float
    velocity: list[float]
    rows: int
    columns: int
    def __init__(
        self,
        center: Sequence[float],
        width: float,
        columns: int,
        rows: int,
        rotation: Rotation,
        depth: float | None,
        box: Sequence[float] | None,
        beam: float,
    ) -> None: ...
    def center_on_plane(self, position: float, is_from_center: bool, /) -> list[float]: ...
    def validate(self) -> None: ...
    def axis(self, is_up: bool, scale: float, /) -> tuple[str, float, float]: ...

class Particles:
    def __init__(
        self,
        positions: _Array,
        masses: _Array,
        radii: _Array,
        values: _Array,
        velocities: _Array,
        /,
    ) -> None: ...
    def center_of_mass(self, box: Sequence[float] | None) -> list[float]: ...
    def densest_point(self, box: Sequence[float] | None) -> list[float]: ...
    def motion_in_view(self, camera: Camera, /) -> list[list[float]]: ...
    def suggest_center(self, box: Sequence[float] | None) -> list[float]: ...
    def suggest_width(self, camera: Camera, /) -> float: ...

class Renderer:
    def __init__(
        self,
        device: Device,
        particles: Particles,
        kernel: str,
        method: RenderMethod,
        tolerance: float,
        /,
    ) -> None: ...
    def image(self, camera: Camera, pixels: Any, /) -> None: ...
    def spectrum(self, camera: Camera, bins: Any, /) -> None: ...
    def slice(self, camera: Camera, /) -> _Array: ...
    def weighted_mean(self, camera: Camera, weight: Weight, is_slice: bool, /) -> _Array: ...

def power_spectrum(
    device: Device,
    box: Sequence[float],
    grid: int,
    tolerance: float,
    length_scale: float,
    positions: Any,
    masses: Any = None,
) -> tuple[_Array, _Array, _Array, float]: ...
def colors_of(name: str, /) -> list[int]: ...
def neighbor_radii(positions: _Array, neighbors: int, box: Sequence[float] | None) -> _Array: ...
def make_halo(count: int, seed: int, /) -> tuple[_Array, _Array, _Array]: ...

class TunerOptions:
    keeps_real: bool
    def __init__(
        self,
        format: str,
        rate: float,
        center: float,
        band: tuple[float, float] | None,
        output_rate: float | None,
        taps: _Array,
        first_sample: int,
    ) -> None: ...
    def checked_output_rate(self) -> float: ...

class ChannelizerOptions:
    def __init__(
        self,
        format: str,
        into: int,
        oversample: int,
        taps: int,
        prototype: _Array,
        pick: Sequence[int],
        /,
    ) -> None: ...
    def prototype(self) -> _Array: ...
    def frequencies(self, rate: float, /) -> _Array: ...

class CorrelatorOptions:
    def __init__(
        self,
        format: str,
        rate: float,
        doppler: tuple[float, float, float],
        integrate: bool,
        threshold: float | None,
        keep_map: bool,
    ) -> None: ...

class _Filter:
    is_real: bool
    def max_outputs(self, samples: int, /) -> int: ...
    def push(self, *samples_and_output: Any) -> int: ...
    def flush(self, *output: Any) -> int: ...
    def reset(self) -> None: ...

class Tuner(_Filter):
    def __init__(self, device: Device, options: TunerOptions, /) -> None: ...

class Channelizer(_Filter):
    def __init__(self, device: Device, options: ChannelizerOptions, /) -> None: ...

class Correlator:
    def __init__(self, device: Device, rows: _Array, options: CorrelatorOptions, /) -> None: ...
    def push(self, *samples: Any) -> None: ...
    def finish(self) -> tuple[Any, ...]: ...
    def reset(self) -> None: ...

class Upfirdn:
    def __init__(
        self,
        device: Device,
        taps: _Array,
        format: str,
        up: int,
        down: int,
        first: int,
        stream: Any,
        handle: int,
    ) -> None: ...
    def run(self, samples: Any, output: Any, rows: int, /) -> None: ...

class CrossPlan:
    length: int
    def __init__(
        self, device: Device, pipeline: Pipeline, options: PipelineOptions, stream: Any, handle: int
    ) -> None: ...
    def run(self, first: Any, second: Any, mean: Any, rows: int, /) -> None: ...

def extract(
    device: Device,
    recording: Recording,
    channel: int | None,
    output: _Path | None,
    format: str | None,
    keep: Sequence[_Path],
    tuning: TunerOptions,
    annotations: _Path | None,
) -> tuple[Any, ...]: ...
def channelize(
    device: Device,
    recording: Recording,
    channel: int | None,
    output: _Path | None,
    format: str | None,
    keep: Sequence[_Path],
    bank: ChannelizerOptions,
) -> tuple[Any, ...]: ...
def correlate(
    device: Device,
    recording: Recording,
    channel: int | None,
    templates: _Array,
    search: CorrelatorOptions,
) -> tuple[Any, ...]: ...
def read_taps(path: _Path, /) -> _Array: ...
def read_templates(
    path: _Path, format: str | None, iq: bool | None, rate: float | None
) -> tuple[_Array, list[str]]: ...
