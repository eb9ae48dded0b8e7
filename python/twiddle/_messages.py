"""The library's warnings, as Python's."""

import warnings
from collections.abc import Iterable


def warn_of(messages: Iterable[str]) -> None:
    for message in messages:
        warnings.warn(message, stacklevel=4)
