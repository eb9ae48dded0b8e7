"""The library's warnings, as Python's."""

import warnings
from collections.abc import Iterable

from . import _core


def warn_of(messages: Iterable[str]) -> None:
    for message in messages:
        warnings.warn(_core.with_keywords(message), stacklevel=4)
