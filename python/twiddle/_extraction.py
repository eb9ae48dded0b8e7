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
    """One band of an array, of what `read` gives, or of the recording at a path, as by a `Tuner`.

    The result is in single precision. It has the new rate and centre, and for an array has samples
    of that array's kind.

    Args:
        channel: The one to take, of a recording that has several. By default it takes all.
        **options: For an array, `rate`, `center` and `iq`. For a path, those of `read_recording`.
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
    """`extract` from file to file, in little memory. It returns the path of each output.

    Args:
        output: A .sigmf-data, a .wav, a .npy or bare samples. It appears whole or not at all.
        annotations: A SigMF metadata file. Each annotation gives a recording of its own, with its
            number in the output's name, or in the folder that `output` names.
        output_format: The sample type to write, such as "ci16".
        **options: Those of `read_recording`.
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
    """What `channelize` gives.

    Attributes:
        samples: [time, channels] in complex64.
        rate: Of each channel, in hertz. If the input's rate is unknown, that counts as 1.
        centers: The centre frequency of each column, in the same unit, as a NumPy array.
    """

    samples: Array
    rate: float
    centers: Array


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
    """Splits an array, what `read` gives, or the recording at a path, as a `Channelizer` does.

    Args:
        channel: The one to split, of a recording that has several.
        **options: For an array, `rate`, `center` and `iq`. For a path, those of `read_recording`.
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
    """`channelize` from file to files, in little memory. It returns the path of each output.

    Args:
        output: A .npy gets all the channels side by side. Any other name, or a folder, gives a
            numbered recording for each.
        output_format: The sample type to write, such as "ci16".
        **options: Those of `read_recording`.
    """
    bank = bank_of("cf32", into, oversample, taps, taps_of(filter), pick)
    destination = (_named(output), output_format, _kept(filter))
    recording = open_source(path, options)
    return _paths(_core.channelize(choose_device(device), recording, channel, *destination, bank))
