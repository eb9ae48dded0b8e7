"""The tuner and the channelizer, for samples that come in pieces."""

import os
from collections.abc import Iterator, Sequence
from typing import Any, Generic, TypeVar

import numpy as np

from . import _core
from ._arrays import NUMPY, Array, Library, take, to_host
from ._choices import check_place, choose_device
from ._pipeline_run import Layout
from ._settings import flat_samples
from ._stages import whole

Taps = str | os.PathLike[str] | Array
Plan = TypeVar("Plan", _core.Tuner, _core.Channelizer, _core.Correlator)


def taps_of(taps: Taps | None) -> Array:
    """From an array or a file, as complex doubles. None gives none."""
    if isinstance(taps, str | os.PathLike):
        return _core.read_taps(taps)
    array = to_host([] if taps is None else taps, "complex128")
    if taps is not None and (array.ndim != 1 or array.size == 0):
        raise _core.ArgumentError(f"a filter's taps cannot have the shape {array.shape}")
    return array


def band_of(band: Sequence[float] | None) -> tuple[float, float] | None:
    if band is not None and np.shape(band) != (2,):
        raise _core.ArgumentError(f"a band is two frequencies, (low, high), not {band!r}")
    return None if band is None else (float(band[0]), float(band[1]))


def bank_of(
    sample_format: str,
    into: int,
    oversample: int,
    taps: int,
    prototype: Array,
    pick: Sequence[int] | None,
) -> _core.ChannelizerOptions:
    if prototype.imag.any():
        raise _core.ArgumentError("a channelizer's filter must be real")
    if pick is not None and len(pick) == 0:
        raise _core.ArgumentError("pick names no channel; leave it out to have them all")
    channels = () if pick is None else pick
    picked = [whole("a picked channel", k + into if -into <= k < 0 else k) for k in channels]
    sizes = whole("into", into), whole("oversample", oversample), whole("taps", taps)
    return _core.ChannelizerOptions(sample_format, *sizes, prototype.real.copy(), picked)


class SampleStream(Generic[Plan]):
    """The first piece sets the sample type and, unless one is named, the device."""

    def __init__(self, iq: bool, device: str | None) -> None:
        self._iq = iq
        self._device_name = device
        self._library = NUMPY
        self._state: tuple[Plan, _core.Device, str] | None = None

    def _make(self, device: _core.Device, sample_format: str) -> Plan:
        raise NotImplementedError

    def _started(self) -> Plan:
        if self._state is None:
            raise _core.StateError(f"this {type(self).__name__} has had no samples")
        return self._state[0]

    def _take(self, samples: Array, host_piece: int) -> tuple[int, Iterator[Array]]:
        """The number of samples, and their pieces, between which Ctrl-C is heard."""
        library, samples = take(samples)
        layout = Layout.of(library, flat_samples(library, samples, self._iq), self._iq)
        if self._state is None:
            device = choose_device(self._device_name, library)
            self._state = (self._make(device, layout.format), device, layout.format)
        _, device, first_format = self._state
        if layout.format != first_format:
            raise TypeError(f"this {type(self).__name__} takes {first_format}, not {layout.format}")
        check_place(device, library)
        self._library = library
        step = host_piece * layout.parts if library.gpu is None else max(len(samples), 1)
        firsts = range(0, len(samples), step)
        return layout.length, (layout.packed(library, samples[at : at + step]) for at in firsts)

    def reset(self) -> None:
        """Forgets all samples, and starts a new stream. The sample type and the device stay."""
        if self._state is not None:
            self._started().reset()


def run_filter(
    stream: "Tuner | Channelizer", samples: Array | None, finishes: bool, row: tuple[int, ...]
) -> Array:
    count, pieces = (0, iter(())) if samples is None else stream._take(samples, 2**22)
    core, library = stream._started(), stream._library
    shape = (core.max_outputs(count), *row)
    results = library.empty(shape, "float32" if core.is_real else "complex64")
    written = 0
    for piece in pieces:
        written += core.push(*_lend(library, piece, results[written:]))
    if finishes:
        written += core.flush(*_lend(library, results[written:]))
    return results[:written]


def _lend(library: Library, *arrays: Array) -> Sequence[Any]:
    return library.lend_on(library.stream_handle(), *arrays)


class Tuner(SampleStream[_core.Tuner]):
    """Cuts one band out of a stream: moves its middle to zero frequency, filters and resamples.

    Give the samples to `push` in pieces, and end with `finish`. For a whole array or a file, use
    `extract`. The band is flat to 0.1 dB, and whatever could alias into it is 80 dB down. The
    filter adds no delay, so output m is at the time `m / output_rate` after the first sample. The
    first piece sets the sample type and, unless `device` names one, the device. Only one thread may
    use the object at a time.

    Args:
        rate: The input's sample rate, in hertz.
        center: The input's centre frequency, in hertz. None counts as zero.
        band: `(low, high)` in hertz, on the same scale as `center`. Without a band the tuner only
            resamples.
        output_rate: Any rate of at least 1.1 times the band's width. By default it is the lowest
            whole division of `rate` that is at least 1.25 times that width.
        filter: Your own low-pass taps at the input's rate, or the path of a file of taps.
        first_sample: The index of the first sample in a longer stream, which sets the oscillator's
            phase.
        iq: Reads real numbers as I and Q, either interleaved or in two columns.
        device: "cpu", "gpu", "gpu:N" or "auto". By default the work is done where the first piece
            lies.

    Raises:
        ArgumentError: If the band is outside the input, or `output_rate` is too low for it.
    """

    def __init__(
        self,
        rate: float = 1,
        *,
        center: float | None = 0,
        band: tuple[float, float] | None = None,
        output_rate: float | None = None,
        filter: Taps | None = None,
        first_sample: int = 0,
        iq: bool = False,
        device: str | None = None,
    ) -> None:
        super().__init__(iq, device)
        first_sample = whole("first_sample", first_sample)
        center = center or 0  # A recording's centre is None if it is not known.
        self._settings = (rate, center, band_of(band), output_rate, taps_of(filter), first_sample)
        self.output_rate = _core.TunerOptions("cf32", *self._settings).checked_output_rate()
        """The sample rate of the output, in hertz."""

    def _make(self, device: _core.Device, sample_format: str) -> _core.Tuner:
        return _core.Tuner(device, _core.TunerOptions(sample_format, *self._settings))

    def push(self, samples: Array) -> Array:
        """Takes the next piece, of shape `[samples]`, and returns the outputs that it completes.

        The outputs are complex64, or float32 if real samples are only resampled.

        Raises:
            TypeError: If the sample type differs from that of the first piece.
        """
        return run_filter(self, samples, False, ())

    def finish(self) -> Array:
        """Returns the last outputs, as if zeros came next. The next `push` starts a new stream.

        Raises:
            StateError: If no samples have ever been pushed.
        """
        return run_filter(self, None, True, ())

    reset = SampleStream.reset  # The API reference leaves out a private base's members.


class Channelizer(SampleStream[_core.Channelizer]):
    """A polyphase filter bank, which splits a stream into equal channels.

    Give the samples to `push` in pieces, and end with `finish`. For a whole array or a file, use
    `channelize`. Channel k is centred on `k / into` of the sample rate, so the channels are in the
    order of an FFT's bins. Row m of the output is at the time of the input's sample
    `m * into / oversample`. The first piece sets the sample type and, unless `device` names one,
    the device. Only one thread may use the object at a time.

    Args:
        into: The number of channels, from 2 to 2^20.
        oversample: 1, or 2 for channels that have twice the rate and are flat to their edges. The
            value 2 needs an even number of channels.
        taps: The length of the default prototype filter, as a multiple of `into`.
        filter: Your own real prototype at the input's rate, or the path of a file of its taps.
        pick: The channels to return, in this order. Negative numbers count from the end. By default
            it returns all.
        iq: Reads real numbers as I and Q, either interleaved or in two columns.
        device: "cpu", "gpu", "gpu:N" or "auto". By default the work is done where the first piece
            lies.

    Raises:
        ArgumentError: If a size is out of range, or `pick` names a channel that does not exist.
    """

    def __init__(
        self,
        into: int,
        *,
        oversample: int = 1,
        taps: int = 16,
        filter: Taps | None = None,
        pick: Sequence[int] | None = None,
        iq: bool = False,
        device: str | None = None,
    ) -> None:
        super().__init__(iq, device)
        self._settings = (into, oversample, taps, taps_of(filter), pick)
        self._options = bank_of("cf32", *self._settings)
        self._row = (into if pick is None else len(pick),)

    def _make(self, device: _core.Device, sample_format: str) -> _core.Channelizer:
        self._options = bank_of(sample_format, *self._settings)
        return _core.Channelizer(device, self._options)

    @property
    def prototype(self) -> Array:
        """The taps of the prototype filter. Of n taps, tap `(n - 1) // 2` is the middle."""
        return self._options.prototype()

    def frequencies(self, rate: float = 1) -> Array:
        """Returns each output column's offset from the input's centre, in the unit of `rate`."""
        return self._options.frequencies(rate)

    def push(self, samples: Array) -> Array:
        """Takes the next piece, of shape `[samples]`, and returns the rows that it completes.

        The result is complex64, of shape `[time, channels]`.

        Raises:
            TypeError: If the sample type differs from that of the first piece.
        """
        return run_filter(self, samples, False, self._row)

    def finish(self) -> Array:
        """Returns the last rows, as if zeros came next. The next `push` starts a new stream.

        Raises:
            StateError: If no samples have ever been pushed.
        """
        return run_filter(self, None, True, self._row)

    reset = SampleStream.reset  # The API reference leaves out a private base's members.
