"""What a caller's words stand for: devices, threads, keywords and their values."""

import functools
import operator
import os
import warnings
from collections.abc import Collection, Mapping
from typing import Any, TypeVar

from . import _core
from ._arrays import NUMPY, Library

T = TypeVar("T")

_threads = 0


def devices() -> list[_core.DeviceInfo]:
    """Lists the CPU, and then each usable GPU. Pass an entry's `id` as the `device` of a call."""
    return _core.devices()


def set_threads(count: int | None) -> None:
    """Sets how many CPU threads later calls and objects use. None, the default, uses every core.

    Raises:
        ArgumentError: If `count` is under 1.
    """
    global _threads
    if count is not None and count < 1:
        raise _core.ArgumentError(f"there must be at least one thread, not {count}")
    _threads = count or 0


@functools.cache
def _open(name: str, threads: int) -> _core.Device:
    device = _core.Device.parse(name, threads)
    _opened.append(device)
    if name == "auto" and not device.is_gpu and (problem := _core.unusable_gpu()):
        warnings.warn(f"running on the CPU, since {problem}", stacklevel=4)
    return device


def _after_fork() -> None:
    """A child has none of its parent's threads. It must neither use their pools nor join them."""
    for device in _opened:
        device.abandon()
    _opened.clear()
    _open.cache_clear()


_opened: list[_core.Device] = []
os.register_at_fork(after_in_child=_after_fork)


def choose_device(name: str | None, library: Library = NUMPY, threads: int = 0) -> _core.Device:
    """The device of that name, or else the one on which the library's arrays lie."""
    home = "cpu" if library.gpu is None else f"gpu:{library.gpu}"
    if library.gpu is not None and name in ("gpu", "auto"):
        name = home
    device = _open(name or home, threads or _threads)
    if name not in (None, home):
        check_place(device, library)
    return device


def check_place(device: _core.Device, library: Library) -> None:
    if library.gpu is not None and device.info.id != f"gpu:{library.gpu}":
        raise _core.ArgumentError(
            f"the array is on gpu:{library.gpu}, but the work is to be on {device.info.id}"
        )


def choose(what: str, name: Any, choices: Mapping[Any, T]) -> T:
    """What a word among an argument's choices stands for."""
    if name not in choices:
        raise _core.ArgumentError(
            f"{what} must be one of {', '.join(map(repr, choices))}, not {name!r}"
        )
    return choices[name]


def integer(what: str, number: Any) -> int:
    try:
        return operator.index(number)
    except TypeError:
        raise TypeError(f"{what} must be an integer, not {number!r}") from None


def check_keywords(given: Collection[str], known: Collection[str]) -> None:
    for name in given:
        if name not in known:
            raise TypeError(f"there is no option {name!r}; there are {', '.join(known)}")
