"""The few things that Twiddle asks of NumPy, CuPy and PyTorch, and the choice of a device."""

import functools
import os
import sys
from collections.abc import Mapping, Sequence
from typing import Any, TypeAlias, TypeVar

import numpy as np

from . import _core

Array: TypeAlias = Any
"""An array of NumPy, CuPy or PyTorch, or anything that NumPy can make one of."""

T = TypeVar("T")


class Library:
    """NumPy, and the base of the others. `module` has what they all spell alike."""

    def __init__(self, module: Any = np, gpu: int | None = None) -> None:
        self.module = module
        self.gpu = gpu

    def adopt(self, array: Array) -> Array:
        """Makes it one of this library's, in this place."""
        return np.asarray(array)

    def dtype(self, array: Array) -> np.dtype[Any]:
        dtype: np.dtype[Any] = array.dtype
        return dtype

    def empty(self, shape: Sequence[int], dtype: str) -> Array:
        return np.empty(shape, dtype)

    def packed(self, array: Array, dtype: str) -> Array:
        """The array itself if it is contiguous and of this type, and else such a copy."""
        array = np.asarray(array, dtype, order="C")
        return array if array.flags.aligned else array.copy()

    def frames(self, array: Array, length: int, hop: int) -> Array:
        """A view in which the last axis has become frames x length."""
        shape = (*array.shape[:-1], 1 + (array.shape[-1] - length) // hop, length)
        strides = (*array.strides[:-1], hop * array.strides[-1], array.strides[-1])
        return self.module.lib.stride_tricks.as_strided(array, shape, strides)

    def to_numpy(self, array: Array) -> Array:
        return np.asarray(array)

    def lend(self, *arrays: Array) -> Sequence[Any]:
        """What the core takes for packed arrays, once nothing is still writing them."""
        return arrays


class CuPy(Library):
    def adopt(self, array: Array) -> Array:
        adopted = self.empty(array.shape, array.dtype)
        adopted.set(np.ascontiguousarray(array))
        return adopted

    def empty(self, shape: Sequence[int], dtype: str) -> Array:
        with self.module.cuda.Device(self.gpu):
            return self.module.empty(shape, dtype)

    def packed(self, array: Array, dtype: str) -> Array:
        with self.module.cuda.Device(self.gpu):
            return array.astype(dtype, order="C", copy=False)

    def to_numpy(self, array: Array) -> Array:
        return array.get()

    def lend(self, *arrays: Array) -> Sequence[Any]:
        with self.module.cuda.Device(self.gpu):
            self.module.cuda.get_current_stream().synchronize()
            return [array.__dlpack__(stream=-1) for array in arrays]


class Torch(Library):
    @property
    def place(self) -> str:
        return "cpu" if self.gpu is None else f"cuda:{self.gpu}"

    def adopt(self, array: Array) -> Array:
        if isinstance(array, np.ndarray) and array.dtype == np.uint64:
            array = array.astype(np.int64)
        return self.module.as_tensor(array, device=self.place).detach()

    def dtype(self, array: Array) -> np.dtype[Any]:
        name = str(array.dtype).removeprefix("torch.")
        return np.dtype({"bfloat16": "float16", "complex32": "complex64"}.get(name, name))

    def empty(self, shape: Sequence[int], dtype: str) -> Array:
        return self.module.empty(tuple(shape), dtype=getattr(self.module, dtype), device=self.place)

    def packed(self, array: Array, dtype: str) -> Array:
        return array.to(getattr(self.module, dtype)).resolve_conj().resolve_neg().contiguous()

    def frames(self, array: Array, length: int, hop: int) -> Array:
        return array.unfold(-1, length, hop)

    def to_numpy(self, array: Array) -> Array:
        return array.numpy(force=True)

    def lend(self, *arrays: Array) -> Sequence[Any]:
        if self.gpu is not None:
            self.module.cuda.current_stream(self.gpu).synchronize()
        return [self.module.to_dlpack(array) for array in arrays]


NUMPY = Library()


def take(array: Array) -> tuple[Library, Array]:
    """An argument's library, and the argument as an array of numbers."""
    cupy, torch = sys.modules.get("cupy"), sys.modules.get("torch")
    if cupy and isinstance(array, cupy.ndarray):
        return CuPy(cupy, array.device.id), array
    if torch and isinstance(array, torch.Tensor):
        if array.device.type not in ("cpu", "cuda"):
            raise TypeError(f"a tensor on {array.device} cannot be used; move it to the CPU")
        return Torch(torch, array.device.index if array.is_cuda else None), array.detach()
    array = np.asarray(array)
    if array.dtype.kind not in "biufc":
        raise TypeError(f"an array of {array.dtype} cannot be used; it must hold numbers")
    return NUMPY, array


def to_host(array: Array, dtype: str) -> Array:
    library, array = take(array)
    if library.dtype(array).kind == "c" and "complex" not in dtype:
        raise TypeError("these numbers must be real")
    return NUMPY.packed(library.to_numpy(array), dtype)


_threads = 0


def set_threads(count: int | None) -> None:
    """Sets the CPU threads of later calls and objects. None uses every core, as at the start."""
    global _threads
    if count is not None and count < 1:
        raise _core.ArgumentError(f"there must be at least one thread, not {count}")
    _threads = count or 0


@functools.cache
def _open(name: str, threads: int) -> _core.Device:
    device = _core.Device.parse(name, threads)
    _opened.append(device)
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
