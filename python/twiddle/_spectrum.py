"""Max-hold, mean and min of every frame of an array, a stream or a recording."""

import os
import warnings
from pathlib import Path
from typing import Any

import numpy as np

from . import _core, _plans
from ._arrays import NUMPY, Array, Library, take, to_host
from ._choices import check_place, choose_device
from ._events import Violation
from ._files import Recording, open_recording
from ._messages import warn_of
from ._settings import Settings, flat_samples, format_of, stored_type
from ._sources import FOR_FILES, in_memory
from ._traces import Traces, decibels

# Samples go to the core this many at a time, so that Ctrl-C is heard between them.
CPU_PIECE = 2**22
GPU_PIECE = 2**30
# The keywords that need a whole recording, and so are not those of a `Spectrum`.
FOR_TRIGGER = ("margin", "capture", "before", "after", "capture_limit")
FOR_ANALYSIS = ("span", "rbw", "mask", *FOR_TRIGGER)


def _push(core: _core.Spectrum, library: Library, samples: Array, overlap: float) -> None:
    dtype = stored_type(library.dtype(samples))
    each = max(int((CPU_PIECE if library.gpu is None else GPU_PIECE) * (1 - overlap)), 2**12)
    for first in range(0, len(samples), each):
        piece = samples if len(samples) <= each else samples[first : first + each]
        core.push(*library.lend(library.packed(piece, dtype)))


def _check_center(settings: Settings) -> None:
    if settings.center and settings.rate is None:
        warnings.warn(
            "center has no effect without a rate, so frequencies are in cycles per sample",
            stacklevel=3,
        )


def _result(core: _core.Spectrum, settings: Settings, library: Library) -> Traces:
    products = core.products() if settings.has_products else None
    return Traces(core.traces(), products, library, settings.rate, settings=settings)


class Spectrum:
    """Measures the spectrum of a stream of samples that comes in pieces of any length.

    Give the samples to `push`, and call `traces` at any time for the result so far. For a whole
    array or a file, use `spectrum`. It computes in single precision, and divides integers by their
    full scale. The first piece sets the sample type and, unless `device` names one, the device.
    Only one thread may use the object at a time.

    All arguments are keywords, and their defaults are in brackets.

    Args:
        iq: Reads real numbers as I and Q, either interleaved or in two columns.
        device: "cpu", "gpu", "gpu:N" or "auto". By default the work is done where the first piece
            lies.
        rate: The sample rate, in hertz. Without it, frequencies are in cycles per sample and times
            are in samples.
        center: The centre frequency, in hertz. It needs a `rate`.
        fft: The size of the FFT, from 2 to 2^24 (1024).
        window: "rect", "hann", "hamming", "blackman", "blackman-harris", "flattop" or "kaiser:BETA"
            ("hann").
        overlap: The fraction by which consecutive frames overlap, from 0 to under 1 (0.5).
        taps: With more than 1, puts a polyphase filter bank before the FFT, so that a strong tone
            leaks far less. A frame is then `taps * fft` samples long (1).
        scale: "power", in which a complex tone of amplitude 1 reads 1, or "density" for power per
            hertz ("power").
        traces: "all", or "max" for max-hold alone, which is faster ("all").
        detrend: Subtracts each frame's mean.
        calibration: Decibels to add to every level, such as the dBm of full scale (0).
        rows: Makes a waterfall with at most this many rows.
        persistence: Makes a histogram of the levels in each bin. It is True for 180 levels of 1 dB,
            or `(low, step, high)` in decibels.
        max_time: Finds the time at which each bin had its maximum.
        bursts: Searches every frame for bursts, and groups them into emitters.
        min_gap: A pause of less than this many seconds does not end a burst or a violation.
        false_alarm_rate: The most false bursts allowed for each bin of each frame of noise (1e-9).

    Raises:
        ArgumentError: If a setting is out of range.
        TypeError: If a keyword is unknown.
    """

    def __init__(self, *, iq: bool = False, device: str | None = None, **settings: Any) -> None:
        self._settings = Settings.of(settings, ())
        self._settings.options("cf32")
        _check_center(self._settings)
        self._iq = iq
        self._device_name = device
        self._library = NUMPY
        self._state: tuple[_core.Spectrum, _core.Device, str] | None = None

    def _started(self) -> _core.Spectrum:
        if self._state is None:
            raise _core.StateError("this Spectrum has had no samples")
        return self._state[0]

    def push(self, samples: Array) -> None:
        """Adds the next piece, of shape `[samples]`. Samples that fill no frame wait for the next.

        Raises:
            ArgumentError: If the piece has another shape, or lies on another GPU.
            TypeError: If the sample type differs from that of the first piece.
        """
        library, samples = take(samples)
        samples = flat_samples(library, samples, self._iq)
        sample_format = format_of(library.dtype(samples), self._iq)
        if self._state is None:
            device = choose_device(self._device_name, library)
            core = _core.Spectrum(
                device, self._settings.options(sample_format), self._settings.products()
            )
            self._state = (core, device, sample_format)
        core, device, first_format = self._state
        if sample_format != first_format:
            raise TypeError(f"this Spectrum takes {first_format}, not {sample_format}")
        check_place(device, library)
        self._library = library
        _push(core, library, samples, self._settings.overlap)

    def traces(self) -> Traces:
        """Returns the result so far, in arrays of the last piece's library. More pushes may follow.

        Raises:
            StateError: If no samples have ever been pushed.
        """
        return _result(self._started(), self._settings, self._library)

    def reset(self) -> None:
        """Forgets all frames and any waiting samples. The sample type and the device stay."""
        if self._state is not None:
            self._started().reset()

    def merge(self, other: "Spectrum") -> None:
        """Adds the frames of another `Spectrum`, which may be on another device.

        The two must have the same settings, and this one must have no waterfall or other product,
        since the added frames would have no place in its time.

        Raises:
            ArgumentError: If the two do not measure the same thing.
            StateError: If either has had no samples.
        """
        self._started().merge(other._started())


def of_array(samples: Array, settings: Settings, iq: bool, device: str | None) -> Traces:
    library, samples = take(samples)
    samples = flat_samples(library, samples, iq)
    sample_format = format_of(library.dtype(samples), iq)
    chosen = choose_device(device, library)
    key = (chosen, sample_format, settings)
    core = _plans.borrow(
        key, lambda: _core.Spectrum(chosen, settings.options(sample_format), settings.products())
    )
    _push(core, library, samples, settings.overlap)
    traces = _result(core, settings, library)
    core.reset()
    _plans.give_back(key, core, settings.plan_bytes())
    return traces


def _trigger(mask: Any, min_gap: float | None, given: dict[str, Any]) -> _core.TriggerOptions:
    if isinstance(mask, str | os.PathLike):
        limit = _core.Mask.read(mask)
        warn_of(limit.warnings)
    else:
        points = (mask.frequency, decibels(mask.max)) if isinstance(mask, Traces) else mask
        if not isinstance(points, tuple) and np.shape(points)[1:] == (2,):
            points = np.transpose(points)
        if len(points) != 2:
            raise _core.ArgumentError(
                "a mask is a path, Traces, a tuple (frequencies, levels) or rows of those two"
            )
        limit = _core.Mask(*(to_host(each, "float64").ravel().tolist() for each in points))
    capture = None
    if "capture" not in given and given.keys() & {"before", "after", "capture_limit"}:
        raise _core.ArgumentError("before, after and capture_limit need a capture folder")
    if "capture" in given:
        times = given.get("before", 0.1), given.get("after", 0.1)
        capture = (given["capture"], *times, max(int(given.get("capture_limit", 2**30)), 0))
    return _core.TriggerOptions(limit, given.get("margin", 0), min_gap or 0, capture)


def _analyze(
    recording: _core.Recording,
    skipped_samples: int,
    settings: Settings,
    device: _core.Device,
    options: dict[str, Any],
    library: Library = NUMPY,
) -> list[Traces]:
    mask, span = options.get("mask"), options.get("span")
    if mask is None and any(name in options for name in FOR_TRIGGER):
        raise _core.ArgumentError(f"{', '.join(FOR_TRIGGER)} need a mask to trigger on")
    if span is not None and np.shape(span) != (2,):
        raise _core.ArgumentError(f"a span is two frequencies, (low, high), not {span!r}")
    found, messages = _core.analyze(
        recording,
        device,
        settings.options("cf32"),
        settings.products(),
        None if span is None else tuple(span),
        options.get("rbw"),
        None if mask is None else _trigger(mask, settings.min_gap, options),
    )
    warn_of(messages)
    rate = recording.rate or 1

    def violation(first: int, samples: int, *rest: Any) -> Violation:
        low, high, frequency, level, excess, capture = rest
        times = (skipped_samples + first) / rate, samples / rate
        path = Path(capture) if capture else None
        return Violation(*times, low, high, frequency, level, excess, path)

    return [
        Traces(
            traces,
            products if settings.has_products else None,
            library,
            recording.rate,
            skipped_samples,
            channel,
            settings,
            None if mask is None else [violation(*each) for each in violations],
        )
        for channel, traces, products, violations in found
    ]


def _take_analysis_options(options: dict[str, Any]) -> dict[str, Any]:
    taken = {name: options.pop(name) for name in FOR_ANALYSIS if name in options}
    if taken.get("rbw") is not None and "fft" in options:
        raise _core.ArgumentError("rbw chooses the FFT size; leave out fft")
    return {name: value for name, value in taken.items() if value is not None}


def spectra(
    path: str | os.PathLike[str] | Recording, *, device: str | None = None, **options: Any
) -> list[Traces]:
    """Measures a spectrum for each channel and each centre frequency of a recording.

    It reads a file once, in parallel, and in memory that does not grow with the file.

    Args:
        path: The path of a recording, or a `Recording`.
        device: "cpu" (the default), "gpu", "gpu:N" or "auto".
        **options: The options of `spectrum`.

    Raises:
        ArgumentError: If an option is out of range.
        FileError: If the file cannot be read or understood.
    """
    if isinstance(path, np.ndarray):
        raise TypeError("spectra takes a path or a Recording; for an array, call spectrum")
    for_analysis = _take_analysis_options(options)
    if isinstance(path, Recording):
        settings = Settings.of(options, ())
        recording, skipped_samples = (
            in_memory(path, settings.rate, settings.center),
            path.skipped_samples,
        )
    else:
        settings = Settings.of(options, FOR_FILES)
        recording = open_recording(path, rate=settings.rate, center=settings.center, **options)
        skipped_samples = recording.skipped_samples
    return _analyze(recording, skipped_samples, settings, choose_device(device), for_analysis)


def _check_range(traces: Traces, samples: Array, settings: Settings) -> None:
    """Warns of samples whose power is too small or too large for a float."""
    bandwidth = traces.resolution_bandwidth if settings.scale == "density" else 1
    highest = traces._traces.max().max() * bandwidth / 10 ** (settings.calibration / 10)
    if highest > 3e38 or (highest < 1e-24 and (take(samples)[1] != 0).any()):
        warnings.warn(
            "the power of these samples is beyond the range of single precision, in which a "
            "spectrum is computed; scale them to about 1",
            stacklevel=3,
        )


def spectrum(
    source: str | os.PathLike[str] | Recording | Array,
    *,
    channel: int | None = None,
    device: str | None = None,
    **options: Any,
) -> Traces:
    """Measures the max-hold, mean and minimum power in each bin, over every frame of a signal.

    ```python
    traces = twiddle.spectrum(samples, rate=2.4e6, center=433.92e6, fft=4096)
    print(traces.peaks())
    ```

    It takes all the settings of a `Spectrum`, such as `rate`, `center`, `fft`, `window`, `iq`,
    `rows` and `bursts`. For a path it also takes the keywords of `read_recording`. The keywords
    from `span` on are its own. With `span`, `rbw` or `mask`, an array on a GPU is copied through
    the host.

    Args:
        source: An array of shape `[samples]`, a `Recording`, or the path of a recording.
        channel: The channel to measure, if the recording has several.
        device: "cpu", "gpu", "gpu:N" or "auto". By default the work is done where the input lies.
        span: `(low, high)` in hertz. It tunes to that band, and measures only that band.
        rbw: The resolution bandwidth in hertz, which chooses the FFT size in place of `fft`.
        mask: A limit against which to test every frame. It is a file, the `Traces` whose max trace
            is the limit, a tuple `(frequencies, decibels)`, or a list or an array of rows
            `[frequency, decibels]`.
        margin: Decibels to add to the mask.
        capture: A folder in which to save the samples around each violation of the mask, as SigMF.
        before, after: The seconds to save on each side of a violation (0.1).
        capture_limit: The most bytes in all the folder's captures (2^30).

    Raises:
        ArgumentError: If an option is out of range, or an array has no whole frame of finite
            samples. Also if a recording gives several spectra, because it retunes or has several
            channels and no `channel` was given; `spectra` returns them all.
        FileError: If the file cannot be read or understood.
    """
    if isinstance(source, str | os.PathLike | Recording):
        found = [
            each
            for each in spectra(source, device=device, **options)
            if channel in (None, each.channel)
        ]
        if len(found) != 1:
            name = "the recording" if isinstance(source, Recording) else repr(os.fspath(source))
            if not found and channel is not None:
                raise _core.ArgumentError(f"{name} has no channel {channel}; they count from 0")
            raise _core.ArgumentError(
                f"{name} gives {len(found)} such spectra; "
                "choose a channel, or call spectra() for them all"
            )
        return found[0]
    if channel is not None:
        raise _core.ArgumentError("an array has one channel; pass the column that you want")
    iq = bool(options.pop("iq", False))
    for_analysis = _take_analysis_options(options)
    settings = Settings.of(options, ())
    _check_center(settings)
    if for_analysis:
        library, samples = take(source)
        dtype = library.dtype(flat_samples(library, samples, iq))
        recording = _core.Recording.of(
            NUMPY.packed(library.to_numpy(samples), stored_type(dtype)),
            format_of(dtype, iq),
            1,
            settings.rate,
            [(0, settings.center)],
            0,
        )
        return _analyze(
            recording, 0, settings, choose_device(device, library), for_analysis, library
        )[0]
    traces = of_array(source, settings, iq, device)
    if traces.frames == 0:
        cause = (
            "every frame holds a NaN or an infinity"
            if traces.skipped_frames
            else f"there are fewer than the {settings.fft * settings.taps} samples of one frame"
        )
        raise _core.ArgumentError(cause)
    _check_range(traces, source, settings)
    return traces
