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
    """Where a template was found.

    Attributes:
        template: Its column, from 0.
        sample: Where it starts.
        time: The same in seconds, or in samples if the rate is unknown.
        doppler: How far the input's frequency lies above the template's, in hertz.
        snr: The power there over the mean power of the template's delays and shifts, in decibels.
    """

    template: int
    sample: int
    time: float
    doppler: float
    snr: float


class Correlation(NamedTuple):
    """What a search found.

    Attributes:
        matches: By template, and then by sample.
        map: If it was asked for, [templates, shifts, columns] of the highest power in each column
            of delays, as a multiple of that template's mean power.
        column_samples: The delays in one of its columns.
    """

    matches: list[Match]
    map: Array | None
    column_samples: int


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
    """Searches samples that come in pieces for known waveforms, in delay and in frequency.

    The templates and the samples may have any scale. It serves one thread at a time. The first
    piece sets the sample type and, unless one is named, the device.

    Args:
        template: One template, or a column for each: an array, a `Recording` or a path.
        rate: The sample rate, in hertz.
        doppler: The frequency shift to try, or the shifts (low, step, high), in hertz.
        integrate: Adds the power of successive template lengths, for a template that repeats.
        threshold: Gives every peak this many decibels over the mean power, at least a template's
            length from any stronger one. By default it gives each template's best.
        map: Keeps a map of delay against Doppler, with at most 1024 columns.
        iq: Reads real samples as I and Q, either interleaved or in two columns.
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
        """Adds samples."""
        low, step, high = self._settings[1]
        filters = len(self._rows) * (1 + abs(high - low) / abs(step or 1))
        for piece in self._take(samples, int(max(2**27 / filters, 1)) if filters > 0 else 1)[1]:
            self._started().push(*self._library.lend(piece))

    def finish(self) -> Correlation:
        """Returns the matches of all the samples. The next push starts a new stream."""
        return _result(self._started().finish(), self._rate)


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
    """Searches an array, what `read` gives, or the recording at a path, as a `Correlator` does.

    Args:
        channel: The one to search, of a recording that has several.
        template_format, template_iq: As `format` and `iq`, for a template in a file.
        **options: For an array, `rate` and `iq`. For a path, those of `read_recording`.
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
