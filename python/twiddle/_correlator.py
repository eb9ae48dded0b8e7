"""A bank of matched filters."""

import os
import warnings
from typing import Any, NamedTuple

import numpy as np

from . import _core
from ._arrays import Array, to_host
from ._choices import choose_device
from ._files import Recording
from ._messages import warn_of
from ._sources import Source, array_options, is_recording, open_source
from ._tuner import SampleStream

Doppler = float | tuple[float, float, float]
Template = str | os.PathLike[str] | Recording | Array


class Match(NamedTuple):
    """A place at which `correlate` or a `Correlator` found a template."""

    template: int
    """The index of the template, which is its column, counted from 0."""
    sample: int
    """The index of the sample at which the template starts."""
    time: float
    """The time at which the template starts, in seconds, or in samples if the rate is unknown."""
    doppler: float
    """How far the input's frequency lies above the template's, in hertz."""
    snr: float
    """The match's power over the mean of all this template's delays and shifts, in decibels."""


class Correlation(NamedTuple):
    """The result of `correlate` or of `Correlator.finish`."""

    matches: list[Match]
    """The matches, sorted by template and then by sample."""
    map: Array | None
    """The map of delay against Doppler if `map=True` was given, and otherwise None.

    Its shape is `[templates, shifts, columns]`. Each value is the highest power among the delays of
    its column, as a multiple of that template's mean power.
    """
    column_samples: int
    """The number of delays that each column of `map` covers."""


def _result(found: tuple[Any, ...], rate: float = 1) -> Correlation:
    matches, powers, column_samples, messages = found
    warn_of(messages)
    matches = [Match(index, sample, time / rate, *rest) for index, sample, time, *rest in matches]
    return Correlation(matches, powers, column_samples)


def _rows_of(
    template: Template, rate: float | None, own_format: str | None = None, iq: bool | None = None
) -> Array:
    """A row for each template, in complex doubles."""
    if isinstance(template, str | os.PathLike):
        rows, messages = _core.read_templates(template, own_format, iq, rate)
        warn_of(messages)
        return rows
    if own_format is not None or iq is not None:
        raise _core.ArgumentError("template_format and template_iq are for a template in a file")
    if isinstance(template, Recording):
        if rate and template.rate and not np.isclose(template.rate, rate, rtol=1e-6, atol=0):
            raise _core.ArgumentError(
                f"the template has a rate of {template.rate} Hz, and the input one of {rate}"
            )
        template = template.samples
    columns = to_host(template, "complex128")
    if columns.ndim not in (1, 2) or columns.size == 0:
        raise _core.ArgumentError(f"templates cannot have the shape {columns.shape}")
    if columns.ndim == 2 and len(columns) == 1:
        columns = columns[0]
    if columns.ndim == 2 and columns.shape[1] > len(columns):
        warnings.warn(
            f"these are {columns.shape[1]} templates of only {len(columns)} samples; "
            "each template is a column",
            stacklevel=3,
        )
    return np.ascontiguousarray(np.atleast_2d(columns.T))


def _shifts_of(doppler: Doppler) -> tuple[float, float, float]:
    if np.ndim(doppler) == 0:
        return float(np.asarray(doppler)), 1, float(np.asarray(doppler))
    if np.shape(doppler) != (3,):
        raise _core.ArgumentError("doppler is one shift, or (low, step, high)")
    low, step, high = np.asarray(doppler, float).tolist()
    return low, step, high


class Correlator(SampleStream[_core.Correlator]):
    """A bank of matched filters that searches a stream for known waveforms, in delay and frequency.

    Give the samples to `push` in pieces, and then call `finish` for the matches. For a whole array
    or a file, `correlate` does both. The templates and the samples may have any scale. The first
    piece sets the sample type and, unless `device` names one, the device. Only one thread may use
    the object at a time.

    Args:
        template: One template of shape `[length]`, or several as the columns of
            `[length, templates]`. It may be an array, a `Recording` or a path, and must have the
            input's sample rate.
        rate: The sample rate, in hertz. Without it, times are in samples and frequencies are in
            cycles per sample.
        doppler: One frequency shift to try, or the range of shifts `(low, step, high)`, in hertz.
        integrate: Adds the powers at delays that are whole template lengths apart. Use it for a
            template that repeats, such as a GPS code.
        threshold: Reports every peak that is this many decibels over the mean power, and at least a
            template's length from any stronger peak. By default each template has one match, its
            best.
        map: Keeps a map of delay against Doppler, with at most 1024 columns.
        iq: Reads real numbers as I and Q, either interleaved or in two columns.
        device: "cpu", "gpu", "gpu:N" or "auto". By default the work is done where the first piece
            lies.

    Raises:
        ArgumentError: If a template is all zeros or is not finite, or a shift is more than half the
            sample rate. The first `push` makes these checks.
    """

    def __init__(
        self,
        template: Template,
        *,
        rate: float | None = None,
        doppler: Doppler = 0,
        integrate: bool = False,
        threshold: float | None = None,
        map: bool = False,
        iq: bool = False,
        device: str | None = None,
    ) -> None:
        super().__init__(iq, device)
        self._rows = _rows_of(template, rate)
        self._rate = 1 if rate is None else rate
        self._settings = (self._rate, _shifts_of(doppler), bool(integrate), threshold, bool(map))

    def _make(self, device: _core.Device, sample_format: str) -> _core.Correlator:
        options = _core.CorrelatorOptions(sample_format, *self._settings)
        return _core.Correlator(device, self._rows, options)

    def push(self, samples: Array) -> None:
        """Searches the next piece of the stream, which has the shape `[samples]` and any length.

        Raises:
            TypeError: If the sample type differs from that of the first piece.
        """
        low, step, high = self._settings[1]
        filters = len(self._rows) * (1 + abs(high - low) / abs(step or 1))
        for piece in self._take(samples, int(max(2**27 / filters, 1)) if filters > 0 else 1)[1]:
            self._started().push(*self._library.lend(piece))

    def finish(self) -> Correlation:
        """Ends the stream, and returns its matches. The next `push` starts a new stream.

        Raises:
            ArgumentError: If the stream was shorter than a template or, with `integrate`, than
                twice that length less one.
            StateError: If no samples have ever been pushed.
        """
        return _result(self._started().finish(), self._rate)

    reset = SampleStream.reset  # The API reference leaves out a private base's members.


def correlate(
    source: Source,
    template: Template,
    *,
    doppler: Doppler = 0,
    integrate: bool = False,
    threshold: float | None = None,
    map: bool = False,
    channel: int | None = None,
    template_format: str | None = None,
    template_iq: bool | None = None,
    device: str | None = None,
    **options: Any,
) -> Correlation:
    """Searches an array or a recording for known waveforms, in delay and frequency.

    It returns a list of matches. For the cross-correlation itself, use `twiddle.signal.correlate`.

    Args:
        source: An array of shape `[samples]`, a `Recording`, or the path of a recording.
        template: One template of shape `[length]`, or several as the columns of
            `[length, templates]`. It may be an array, a `Recording` or a path.
        doppler, integrate, threshold, map: As for a `Correlator`.
        channel: The channel to search, if the recording has several.
        template_format, template_iq: The `format` and `iq` of `read_recording`, for a template that
            is in a file.
        device: "cpu", "gpu", "gpu:N" or "auto". By default the work is done where the input lies.
        **options: For an array, `rate` and `iq`. For a `Recording`, `rate` and `center`. For a
            path, the keywords of `read_recording`.

    Raises:
        ArgumentError: If a template is longer than the input, is all zeros or is not finite.
        FileError: If a file cannot be read or understood.
    """
    if not is_recording(source):
        rate, _, iq = array_options(options, channel)
        if template_format is not None or template_iq is not None:
            template = _rows_of(template, rate, template_format, template_iq).T
        correlator = Correlator(
            template,
            rate=rate,
            doppler=doppler,
            integrate=integrate,
            threshold=threshold,
            map=map,
            iq=iq,
            device=device,
        )
        correlator.push(source)
        return correlator.finish()
    recording = open_source(source, options)
    rows = _rows_of(template, recording.rate, template_format, template_iq)
    search = _core.CorrelatorOptions(
        "cf32", 1, _shifts_of(doppler), bool(integrate), threshold, bool(map)
    )
    return _result(_core.correlate(choose_device(device), recording, channel, rows, search))
