"""The few things that Twiddle asks of NumPy, CuPy and PyTorch."""

import contextlib
import contextvars
import functools
import importlib
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NoReturn, TypeAlias

import numpy as np

from . import _core

Array: TypeAlias = Any
"""An array of NumPy, CuPy or PyTorch, or anything that NumPy can make one of."""

# CUDA's handles of its two default streams. To the core, 0 means no stream.
LEGACY_STREAM = 1
PER_THREAD_STREAM = 2

# The real and the complex type of the same precision as each type that is computed in.
REALS = {
    "float32": "float32",
    "complex64": "float32",
    "float64": "float64",
    "complex128": "float64",
}
COMPLEXES = {
    name: "complex64" if real == "float32" else "complex128" for name, real in REALS.items()
}

is_asynchronous = contextvars.ContextVar("twiddle.asynchronous", default=False)


@contextlib.contextmanager
def asynchronous() -> Iterator[None]:
    """Opens a scope in which calls on GPU arrays return before their work is done.

    The work is queued on the array library's current stream, so later work on that stream sees the
    results. The scope affects `twiddle.fft`, a `Modem` and `Spectrum.push`, and only in the thread
    that opened it. Leaving the scope does not wait for the work.

    ```python
    with twiddle.asynchronous():
        restored = twiddle.fft.ifft(twiddle.fft.fft(cupy_array))
    ```
    """
    token = is_asynchronous.set(True)
    try:
        yield
    finally:
        is_asynchronous.reset(token)


class Library:
    """NumPy, and the base of the others. `module` has what they all spell alike."""

    def __init__(self, module: Any = np, gpu: int | None = None) -> None:
        self.module = module
        self.gpu = gpu

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpickle_library, (type(self), self.module.__name__, self.gpu)

    def current(self) -> contextlib.AbstractContextManager[Any]:
        """A scope in which the library computes where these arrays lie."""
        return contextlib.nullcontext()

    def adopt(self, array: Array) -> Array:
        """Makes it one of this library's, in this place."""
        return np.asarray(array)

    def dtype(self, array: Array) -> np.dtype[Any]:
        dtype: np.dtype[Any] = array.dtype
        return dtype

    def empty(self, shape: Sequence[int], dtype: Any) -> Array:
        return np.empty(shape, dtype)

    def zeros(self, shape: Sequence[int], dtype: str) -> Array:
        with self.current():
            return self.module.zeros(tuple(shape), dtype)

    def arange(self, count: int) -> Array:
        """In double precision."""
        with self.current():
            return self.module.arange(count, dtype="float64")

    def copy(self, array: Array) -> Array:
        with self.current():
            return array.copy()

    def packed(self, array: Array, dtype: str) -> Array:
        """The array itself if it is contiguous and of this type, and else such a copy."""
        array = np.asarray(array, dtype, order="C")
        return array if array.flags.aligned else array.copy()

    def strided(self, array: Array, dtype: str) -> Array:
        """The array itself if it is of this type and the core can follow its strides."""
        array = np.asarray(array, dtype)
        flags = array.flags
        if flags.aligned and (flags.forc or all(s % array.itemsize == 0 for s in array.strides)):
            return array
        return array.copy()

    def strides(self, array: Array) -> tuple[int, ...]:
        """In the library's own unit."""
        return tuple(array.strides)

    def is_packed(self, array: Array) -> bool:
        return bool(array.flags.c_contiguous)

    def is_plain(self, array: Array) -> bool:
        """Whether it is contiguous, and its memory holds its values as they are."""
        return bool(array.flags.c_contiguous)

    def result_maker(
        self, shape: tuple[int, ...], dtype: str, is_alike: bool
    ) -> Callable[[Array], Array]:
        """The quickest `empty` given a contiguous input, which may have that shape and type."""
        own_type = np.dtype(dtype)
        return lambda _: self.empty(shape, own_type)

    def permuted(self, array: Array, axes: tuple[int, ...]) -> Array:
        return array.transpose(axes)

    def frames(self, array: Array, length: int, hop: int) -> Array:
        """A view in which the last axis has become frames x length."""
        shape = (*array.shape[:-1], 1 + (array.shape[-1] - length) // hop, length)
        strides = (*array.strides[:-1], hop * array.strides[-1], array.strides[-1])
        return self.module.lib.stride_tricks.as_strided(array, shape, strides)

    def to_numpy(self, array: Array) -> Array:
        return np.asarray(array)

    def address(self, array: Array) -> int:
        return int(array.ctypes.data)

    def stream(self) -> tuple[Any, int]:
        """The current stream and its handle, which is 0 if the core cannot queue work there."""
        return None, 0

    def stream_handle(self) -> int:
        return self.stream()[1]

    def export(self, arrays: Sequence[Array]) -> Sequence[Any]:
        """In a form that the core can read, with no wait."""
        return arrays

    def lend(self, *arrays: Array) -> Sequence[Any]:
        """What the core takes for packed or strided arrays. Outside `asynchronous`, it waits."""
        if self.gpu is None:
            return self.export(arrays)
        handle = self.stream_handle()
        return self.lend_on(handle if is_asynchronous.get() else 0, *arrays)

    def lend_on(self, handle: int, *arrays: Array) -> Sequence[Any]:
        """The same in the order of the current stream or, with no handle, once that is idle.

        An array may be freed while its work is pending, since the library gives its memory only to
        later work on that stream.
        """
        if handle:
            return [(array, handle) for array in self.export(arrays)]
        if self.gpu is not None:
            with self.current():
                self.stream()[0].synchronize()
        return self.export(arrays)


def _refuse_capture() -> NoReturn:
    raise _core.StateError(
        "a call cannot be captured into a CUDA graph, since the graph could outlive the call's "
        "cached plan; make the call outside the capture"
    )


class CuPy(Library):
    def current(self) -> Any:
        return self.module.cuda.Device(self.gpu)

    def adopt(self, array: Array) -> Array:
        adopted = self.empty(array.shape, array.dtype)
        adopted.set(np.ascontiguousarray(array))
        return adopted

    def empty(self, shape: Sequence[int], dtype: str) -> Array:
        if self.module.cuda.runtime.getDevice() == self.gpu:
            return self.module.ndarray(shape, dtype)
        with self.current():
            return self.module.empty(shape, dtype)

    def packed(self, array: Array, dtype: str) -> Array:
        if array.flags.c_contiguous and array.dtype == dtype:
            return array
        with self.current():
            return array.astype(dtype, order="C", copy=False)

    def strided(self, array: Array, dtype: str) -> Array:
        # Reversed axes are copied, so that DLPack is never asked to carry a negative stride.
        if array.dtype == dtype and all(s >= 0 and s % array.itemsize == 0 for s in array.strides):
            return array
        with self.current():
            return array.astype(dtype, order="C")

    def to_numpy(self, array: Array) -> Array:
        return array.get()

    def address(self, array: Array) -> int:
        return int(array.data.ptr)

    def stream(self) -> tuple[Any, int]:
        stream = self.module.cuda.get_current_stream(self.gpu)
        if stream.ptr and stream.is_capturing():
            _refuse_capture()
        return stream, 0 if stream.ptr == PER_THREAD_STREAM else stream.ptr or LEGACY_STREAM

    def export(self, arrays: Sequence[Array]) -> Sequence[Any]:
        with self.current():
            return [array.__dlpack__(stream=-1) for array in arrays]


@functools.cache
def _numpy_type(torch_type: Any) -> np.dtype[Any]:
    name = str(torch_type).removeprefix("torch.")
    return np.dtype({"bfloat16": "float16", "complex32": "complex64"}.get(name, name))


class Torch(Library):
    @property
    def place(self) -> str:
        return "cpu" if self.gpu is None else f"cuda:{self.gpu}"

    def adopt(self, array: Array) -> Array:
        if isinstance(array, np.ndarray) and array.dtype == np.uint64:
            array = array.astype(np.int64)
        return self.module.as_tensor(array, device=self.place).detach()

    def dtype(self, array: Array) -> np.dtype[Any]:
        return _numpy_type(array.dtype)

    def empty(self, shape: Sequence[int], dtype: str) -> Array:
        return self.module.empty(tuple(shape), dtype=getattr(self.module, dtype), device=self.place)

    def zeros(self, shape: Sequence[int], dtype: str) -> Array:
        return self.empty(shape, dtype).zero_()

    def arange(self, count: int) -> Array:
        return self.module.arange(count, dtype=self.module.float64, device=self.place)

    def copy(self, array: Array) -> Array:
        return array.clone()

    def packed(self, array: Array, dtype: str) -> Array:
        if array.dtype == getattr(self.module, dtype) and self.is_plain(array):
            return array
        return self.strided(array, dtype).contiguous()

    def strided(self, array: Array, dtype: str) -> Array:
        return array.to(getattr(self.module, dtype)).resolve_conj().resolve_neg()

    def strides(self, array: Array) -> tuple[int, ...]:
        return tuple(array.stride())

    def is_packed(self, array: Array) -> bool:
        return bool(array.is_contiguous())

    def is_plain(self, array: Array) -> bool:
        return bool(array.is_contiguous() and not (array.is_conj() or array.is_neg()))

    def result_maker(
        self, shape: tuple[int, ...], dtype: str, is_alike: bool
    ) -> Callable[[Array], Array]:
        own_type = getattr(self.module, dtype)
        like: Callable[[Array], Array] = self.module.empty_like
        return like if is_alike else lambda array: array.new_empty(shape, dtype=own_type)

    def permuted(self, array: Array, axes: tuple[int, ...]) -> Array:
        return array.permute(axes)

    def frames(self, array: Array, length: int, hop: int) -> Array:
        return array.unfold(-1, length, hop)

    def to_numpy(self, array: Array) -> Array:
        return array.numpy(force=True)

    def address(self, array: Array) -> int:
        return int(array.data_ptr())

    def stream(self) -> tuple[Any, int]:
        if self.gpu is None:
            return None, 0
        return self.module.cuda.current_stream(self.gpu), self.stream_handle()

    def stream_handle(self) -> int:
        if self.gpu is None:
            return 0
        # PyTorch's own compiled kernels ask in this way, since a Stream takes microseconds to make.
        handle: int = self.module._C._cuda_getCurrentRawStream(self.gpu)
        if handle and self.module.cuda.is_current_stream_capturing():
            _refuse_capture()
        return 0 if handle == PER_THREAD_STREAM else handle or LEGACY_STREAM

    def export(self, arrays: Sequence[Array]) -> Sequence[Any]:
        return [self.module.to_dlpack(array) for array in arrays]


NUMPY = Library()


@functools.cache
def _library(kind: type[Library], module: Any, gpu: int | None) -> Library:
    return kind(module, gpu)


def _unpickle_library(kind: type[Library], module: str, gpu: int | None) -> Library:
    return kind(importlib.import_module(module), gpu)


def take(array: Array) -> tuple[Library, Array]:
    """An argument's library, and the argument as an array of numbers."""
    cupy, torch = sys.modules.get("cupy"), sys.modules.get("torch")
    if cupy and isinstance(array, cupy.ndarray):
        return _library(CuPy, cupy, array.device.id), array
    if torch and isinstance(array, torch.Tensor):
        if not (array.is_cuda or array.is_cpu):
            raise TypeError(f"a tensor on {array.device} cannot be used; move it to the CPU")
        library = _library(Torch, torch, array.get_device() if array.is_cuda else None)
        return library, array.detach() if array.requires_grad else array
    array = np.asarray(array)
    if array.dtype.kind not in "biufc":
        raise TypeError(f"an array of {array.dtype} cannot be used; it must hold numbers")
    return NUMPY, array


def to_host(array: Array, dtype: str) -> Array:
    library, array = take(array)
    if library.dtype(array).kind == "c" and "complex" not in dtype:
        raise TypeError("these numbers must be real")
    return NUMPY.packed(library.to_numpy(array), dtype)


def take_pair(names: str, first: Array, second: Array) -> tuple[Library, Array, Array]:
    """Two arguments and the library of their result. One may be NumPy's, which `brought` moves."""
    (library, first), (other, second) = take(first), take(second)
    if library is not other and NUMPY not in (library, other):
        raise _core.ArgumentError(f"{names} must be arrays of one library, on one device")
    return other if library is NUMPY else library, first, second


def brought(library: Library, array: Array, dtype: str) -> Array:
    """An array of this library or of NumPy, as one of this library and of this type."""
    if library is NUMPY or not isinstance(array, np.ndarray):
        return library.strided(array, dtype)
    return library.adopt(np.array(array, dtype, order="C", ndmin=1)).reshape(array.shape)


def type_of(array: Array) -> np.dtype[Any]:
    library, array = take(array)
    return library.dtype(array)


def float_type(is_single: bool, is_complex: bool) -> str:
    if is_single:
        return "complex64" if is_complex else "float32"
    return "complex128" if is_complex else "float64"


def axis_index(name: str, axis: int, rank: int) -> int:
    """Counted from the first axis."""
    if not -rank <= axis < rank:
        raise _core.ArgumentError(f"{name} cannot be {axis} for an array of {rank} dimensions")
    return int(axis) % rank


def moved(library: Library, array: Array, source: int, target: int) -> Array:
    """A view with one axis in another place. It costs no time if the axis is already there."""
    if (source - target) % array.ndim == 0:
        return array
    return library.module.moveaxis(array, source, target)


def along_last(library: Library, array: Array, axis: int, dtype: str) -> Array:
    """`brought`, with this axis last."""
    axis = axis_index("axis", axis, array.ndim)
    return moved(library, brought(library, array, dtype), axis, -1)
