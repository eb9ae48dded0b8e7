"""A whole array or recording through the tuner or the channelizer."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from . import _core
from ._arrays import Array, take
from ._choices import choose_device
from ._files import Recording
from ._messages import warn_of
from ._sources import Source, array_options, is_recording, open_source
from ._tuner import Channelizer, Taps, Tuner, band_of, bank_of, run_filter, taps_of

PathLike = str | os.PathLike[str]


def _in_memory(found: tuple[Any, ...]) -> Recording:
    ((_, rate, captures, stored, channels),), data, messages = found
    warn_of(messages)
    samples = data.view("complex64" if stored.startswith("c") else "float32")
    return Recording(
        samples.reshape(-1, channels) if channels > 1 else samples, rate, captures, stored
    )


def _paths(found: tuple[Any, ...]) -> list[Path]:
    outputs, _, messages = found
    warn_of(messages)
    return [path for path, *_ in outputs]


def _kept(taps: Taps | None) -> list[PathLike]:
    return [taps] if isinstance(taps, str | os.PathLike) else []


def extract(
    source: Source,
    *,
    band: tuple[float, float] | None = None,
    output_rate: float | None = None,
    filter: Taps | None = None,
    channel: int | None = None,
    device: str | None = None,
    **options: Any,
) -> Recording:
    """Cuts one band out of an array or a recording: it tunes, filters and resamples.

    Args:
        source: An array of shape `[samples]`, a `Recording`, or the path of a recording.
        band, output_rate, filter: As for a `Tuner`.
        channel: The channel to take, if the recording has several. By default it takes all.
        device: "cpu", "gpu", "gpu:N" or "auto". By default the work is done where the input lies.
        **options: For an array, `rate`, `center` and `iq`. For a `Recording`, `rate` and `center`.
            For a path, the keywords of `read_recording`.

    Returns:
        A `Recording` with the new rate and centre. Its samples are complex64, or float32 if real
            samples were only resampled. For an array they are an array of the same library.

    Raises:
        ArgumentError: If the band is outside the input, or `output_rate` is too low for it.
        FileError: If the file cannot be read or understood.
    """
    if is_recording(source):
        recording = open_source(source, options)
        tuning = _core.TunerOptions("cf32", 1, 0, band_of(band), output_rate, taps_of(filter), 0)
        is_real = recording.format.startswith("r") and tuning.keeps_real
        stored = "rf32" if is_real else "cf32"
        chosen = choose_device(device)
        return _in_memory(_core.extract(chosen, recording, channel, None, stored, [], tuning, None))
    rate, center, iq = array_options(options, channel)
    tuner = Tuner(
        1 if rate is None else rate,
        center=center,
        band=band,
        output_rate=output_rate,
        filter=filter,
        iq=iq,
        device=device,
    )
    samples = run_filter(tuner, source, True, ())
    stored = "cf32_le" if take(samples)[0].dtype(samples).kind == "c" else "rf32_le"
    captures = [(0, center if band is None else (band[0] + band[1]) / 2)]
    return Recording(samples, None if rate is None else tuner.output_rate, captures, stored)


def extract_file(
    path: PathLike | Recording,
    output: PathLike,
    *,
    band: tuple[float, float] | None = None,
    output_rate: float | None = None,
    filter: Taps | None = None,
    annotations: PathLike | None = None,
    output_format: str | None = None,
    channel: int | None = None,
    device: str | None = None,
    **options: Any,
) -> list[Path]:
    """Does what `extract` does from file to file, in memory that does not grow with the input.

    Args:
        path: The path of a recording, or a `Recording`.
        output: The file to write, which appears whole or not at all. The extension chooses SigMF
            (`.sigmf-data`), `.wav` or `.npy`. Any other name gets bare samples.
        band, output_rate, filter: As for a `Tuner`.
        annotations: A SigMF metadata file. Each annotation in it gives a recording of its own,
            which has a number added to the name `output`, or is put in the folder `output`.
        output_format: The sample type to write, such as "ci16".
        channel: The channel to take, if the recording has several. By default it takes all.
        device: "cpu" (the default), "gpu", "gpu:N" or "auto".
        **options: The keywords of `read_recording`.

    Returns:
        The path of each file that was written.

    Raises:
        ArgumentError: If the band is outside the input, or `output_rate` is too low for it.
        FileError: If the input cannot be read, or the output cannot be written.
    """
    tuning = _core.TunerOptions("cf32", 1, 0, band_of(band), output_rate, taps_of(filter), 0)
    destination = (_named(output), output_format, _kept(filter))
    recording = open_source(path, options)
    return _paths(
        _core.extract(choose_device(device), recording, channel, *destination, tuning, annotations)
    )


def _named(output: PathLike) -> PathLike:
    if not os.fspath(output):
        raise _core.ArgumentError("the output has no name")
    return output


class Channels(NamedTuple):
    """The result of `channelize`."""

    samples: Array
    """The channels side by side, as complex64 of shape `[time, channels]`."""
    rate: float
    """The sample rate of each channel, in hertz. An unknown input rate counts as 1."""
    centers: Array
    """The centre frequency of each channel, in the unit of `rate`, as a NumPy array."""


def channelize(
    source: Source,
    into: int,
    *,
    oversample: int = 1,
    taps: int = 16,
    filter: Taps | None = None,
    pick: Sequence[int] | None = None,
    channel: int | None = None,
    device: str | None = None,
    **options: Any,
) -> Channels:
    """Splits an array or a recording into equal channels, with a polyphase filter bank.

    The channels are in the order of an FFT's bins, so the later half lie below the centre.

    Args:
        source: An array of shape `[samples]`, a `Recording`, or the path of a recording.
        into: The number of channels.
        oversample, taps, filter, pick: As for a `Channelizer`.
        channel: The channel of the recording to split, if it has several.
        device: "cpu", "gpu", "gpu:N" or "auto". By default the work is done where the input lies.
        **options: For an array, `rate`, `center` and `iq`. For a `Recording`, `rate` and `center`.
            For a path, the keywords of `read_recording`.

    Raises:
        ArgumentError: If a size is out of range, or `pick` names a channel that does not exist.
        FileError: If the file cannot be read or understood.
    """
    if is_recording(source):
        recording = open_source(source, options)
        rate, center = recording.rate, recording.captures()[0][1]
        own_format = "rf32" if recording.format.startswith("r") else "cf32"
        bank = bank_of(own_format, into, oversample, taps, taps_of(filter), pick)
        found = _core.channelize(choose_device(device), recording, channel, None, None, [], bank)
        offsets = bank.frequencies(rate or 1)
        samples = _in_memory(found).samples.reshape(-1, len(offsets))
    else:
        rate, center, iq = array_options(options, channel)
        if rate is not None and not 0 < rate < float("inf"):
            raise _core.ArgumentError(f"the sample rate must be more than zero, not {rate}")
        channelizer = Channelizer(
            into, oversample=oversample, taps=taps, filter=filter, pick=pick, iq=iq, device=device
        )
        samples = run_filter(channelizer, source, True, channelizer._row)
        offsets = channelizer.frequencies(rate or 1)
    return Channels(samples, (rate or 1) * oversample / into, offsets + ((rate and center) or 0))


def channelize_file(
    path: PathLike | Recording,
    output: PathLike,
    into: int,
    *,
    oversample: int = 1,
    taps: int = 16,
    filter: Taps | None = None,
    pick: Sequence[int] | None = None,
    output_format: str | None = None,
    channel: int | None = None,
    device: str | None = None,
    **options: Any,
) -> list[Path]:
    """Does what `channelize` does from file to files, in memory that does not grow with the input.

    Args:
        path: The path of a recording, or a `Recording`.
        output: A `.npy` file gets all the channels, as `[time, channels]`. Any other name, or a
            folder, gives a numbered recording for each channel.
        into: The number of channels.
        oversample, taps, filter, pick: As for a `Channelizer`.
        output_format: The sample type to write, such as "ci16".
        channel: The channel of the recording to split, if it has several.
        device: "cpu" (the default), "gpu", "gpu:N" or "auto".
        **options: The keywords of `read_recording`.

    Returns:
        The path of each file that was written.

    Raises:
        ArgumentError: If a size is out of range, or `pick` names a channel that does not exist.
        FileError: If the input cannot be read, or the output cannot be written.
    """
    bank = bank_of("cf32", into, oversample, taps, taps_of(filter), pick)
    destination = (_named(output), output_format, _kept(filter))
    recording = open_source(path, options)
    return _paths(_core.channelize(choose_device(device), recording, channel, *destination, bank))
