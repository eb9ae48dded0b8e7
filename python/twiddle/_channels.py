"""Blocks from the host, through a device, and back, with several in flight."""

from typing import Any

import numpy as np
import numpy.typing as npt

from . import _core
from ._arrays import Array, to_host
from ._choices import choose, choose_device
from ._settings import Settings, format_of, stored_type
from ._traces import Traces
from ._transform import NORMS

WHEN_FULL = {"raise": False, "drop": True}


class _Ring:
    def __init__(self, core: _core.Channel, dtype: np.dtype[Any]) -> None:
        self._core = core
        self._dtype = dtype
        self.slots = core.slots
        """How many blocks can be in flight."""

    def submit(self, block: Array) -> bool:
        """Copies a block and starts on it. Returns False if the ring was full and dropped it."""
        if self._dtype.kind in "iu" and np.asarray(block).dtype != self._dtype:
            raise TypeError(f"this channel takes {self._dtype}")
        return self._core.submit(to_host(block, self._dtype.name))

    def stats(self) -> _core.ChannelStats:
        """Its blocks, drops and latency so far."""
        return self._core.stats()


class Channel(_Ring):
    """Transforms blocks of rows x length. Give each thread its own; none waits for another.

    Args:
        length: Of each transform, in samples.
        rows: In a block.
        dtype: Of the samples. A real one makes it `rfft`, or with `inverse` `irfft`.
        inverse, norm: As in `twiddle.fft`.
        when_full: "raise" a StateError, or "drop" the new block and count it.
        slots: How many blocks can be in flight. Zero lets Twiddle choose.
        device: Where to compute.
    """

    def __init__(
        self,
        length: int,
        rows: int = 1,
        dtype: npt.DTypeLike = np.float32,
        *,
        inverse: bool = False,
        norm: str | None = None,
        when_full: str = "raise",
        slots: int = 0,
        device: str | None = None,
    ) -> None:
        samples = np.dtype(dtype)
        is_double = choose(
            "dtype",
            samples.name,
            {"float32": False, "complex64": False, "float64": True, "complex128": True},
        )
        core = _core.Channel.for_fft(
            choose_device(device),
            length,
            rows,
            choose("norm", norm, NORMS),
            samples.kind == "f",
            is_double,
            inverse,
            choose("when_full", when_full, WHEN_FULL),
            slots,
        )
        super().__init__(core, np.result_type(samples, np.complex64) if inverse else samples)
        self._rows = rows

    def receive(self, *, wait: bool = True) -> tuple[int, Array] | None:
        """The oldest block's number and result, or None if none is in flight or none is ready."""
        result = self._core.receive(wait)
        return result and (result[0], result[1].reshape(self._rows, -1))


class SpectrumChannel(_Ring):
    """Gives the traces of each block of so many samples. Frames run on from block to block.

    It takes `Channel`'s other arguments, and `Spectrum`'s but for the products.
    """

    def __init__(
        self,
        samples: int,
        dtype: npt.DTypeLike = np.complex64,
        *,
        iq: bool = False,
        when_full: str = "raise",
        slots: int = 0,
        device: str | None = None,
        **settings: Any,
    ) -> None:
        chosen = Settings.of(settings, ())
        if chosen.has_products:
            raise _core.ArgumentError("a channel gives traces alone; use a Spectrum for the rest")
        options = chosen.options(format_of(np.dtype(dtype), iq))
        core = _core.Channel.for_spectrum(
            choose_device(device),
            options,
            samples,
            choose("when_full", when_full, WHEN_FULL),
            slots,
        )
        super().__init__(core, np.dtype(stored_type(np.dtype(dtype))))

    def receive(self, *, wait: bool = True) -> tuple[int, Traces] | None:
        """The oldest block's number and traces, or None if none is in flight or none is ready."""
        result = self._core.receive(wait)
        return result and (result[0], Traces(result[1]))
