"""What a function that takes an array, a `Recording` or a path makes of each."""

import os
from typing import Any

from . import _core
from ._arrays import NUMPY, Array, take
from ._choices import check_keywords
from ._files import Recording, open_recording
from ._settings import format_of, stored_type

Source = str | os.PathLike[str] | Recording | Array

FOR_FILES = (
    "format",
    "channels",
    "iq",
    "full_scale",
    "zero",
    "swap_iq",
    "start",
    "duration",
    "dataset",
    "gain",
)


def is_recording(source: Source) -> bool:
    return isinstance(source, str | os.PathLike | Recording)


def in_memory(
    recording: Recording, rate: float | None = None, center: float | None = None
) -> _core.Recording:
    """A centre that is given replaces the first, and the others move with it."""
    library, samples = take(recording.samples)
    samples = NUMPY.packed(library.to_numpy(samples), stored_type(library.dtype(samples)))
    if samples.ndim not in (1, 2):
        raise _core.ArgumentError(f"a recording's samples cannot have the shape {samples.shape}")
    captures = recording.captures
    if center is not None:
        first = next((own for _, own in captures if own is not None), 0)
        captures = [
            (start, center + (0 if own is None else own - first)) for start, own in captures
        ]
    return _core.Recording.of(
        samples,
        format_of(samples.dtype, False),
        samples.shape[1] if samples.ndim == 2 else 1,
        recording.rate if rate is None else rate,
        captures,
        recording.skipped_samples,
    )


def open_source(source: Source, options: dict[str, Any]) -> _core.Recording:
    if isinstance(source, Recording):
        check_keywords(options, ("rate", "center"))
        return in_memory(source, **options)
    if not is_recording(source):
        raise TypeError(f"this takes a path or a Recording, not a {type(source).__name__}")
    check_keywords(options, ("rate", "center", *FOR_FILES))
    return open_recording(source, **options)


def array_options(
    options: dict[str, Any], channel: int | None
) -> tuple[float | None, float | None, bool]:
    """The rate, the centre and `iq`."""
    check_keywords(options, ("rate", "center", "iq"))
    if channel is not None:
        raise _core.ArgumentError("an array has one channel; pass the column that you want")
    return options.get("rate"), options.get("center"), bool(options.get("iq"))
