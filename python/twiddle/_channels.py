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

    def submit(self, block: Array) -> bool:
        """Copies a block into the ring, and starts work on it without waiting.

        Returns:
            True, or False if the ring was full and `when_full="drop"` left the block out.

        Raises:
            ArgumentError: If the block has the wrong size.
            StateError: If the ring is full and `when_full` is "raise".
            TypeError: If the channel takes integers, and the block has another type.
        """
        if self._dtype.kind in "iu" and np.asarray(block).dtype != self._dtype:
            raise TypeError(f"this channel takes {self._dtype}")
        return self._core.submit(to_host(block, self._dtype.name))

    def stats(self) -> _core.ChannelStats:
        """Returns the counts of blocks so far, and their latency in seconds."""
        return self._core.stats()


class Channel(_Ring):
    """Carries blocks from the host through an FFT on a device, with several blocks in flight.

    `submit` starts a block of shape `[rows, length]`, and `receive` returns the results in order.
    Submit several blocks before you receive, so that their copies and transforms overlap. Give each
    thread a channel of its own, and no thread waits for another.

    Args:
        length: The number of samples in each transform.
        rows: The number of transforms in a block.
        dtype: The type of the samples: float32, float64, complex64 or complex128. A real type gives
            `rfft`, or with `inverse` gives `irfft`, whose blocks have `length // 2 + 1` complex
            bins in each row.
        inverse: Computes the inverse transform.
        norm: "backward" (the default), "ortho" or "forward", as in NumPy.
        when_full: What `submit` does if the ring is full: "raise" a `StateError`, or "drop" the new
            block and count it.
        slots: The number of blocks that can be in flight. Zero lets Twiddle choose.
        device: "cpu" (the default), "gpu", "gpu:N" or "auto".
    """

    # These are named again because the API reference leaves out a private base's members.
    slots: int
    """The number of blocks that can be in flight at once."""
    submit = _Ring.submit
    stats = _Ring.stats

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
        """Returns `(index, result)` for the oldest block in flight.

        The index counts blocks from 0, so a dropped block shows as a gap. The result is a NumPy
        array with a row for each transform. The call returns None if no block is in flight, or if
        `wait` is False and the oldest block is not yet done.
        """
        result = self._core.receive(wait)
        return result and (result[0], result[1].reshape(self._rows, -1))


class SpectrumChannel(_Ring):
    """Measures the spectrum of each block of a stream, with several blocks in flight.

    It is used as a `Channel` is. Frames run on from one block into the next, so no samples are lost
    at the joins.

    Args:
        samples: The number of samples in a block.
        dtype: The type of the samples. Integers are divided by their full scale.
        iq: Reads real numbers as I and Q, either interleaved or in two columns.
        when_full, slots, device: As for a `Channel`.
        **settings: The settings of a `Spectrum`, except `rows`, `persistence`, `max_time` and
            `bursts`.
    """

    # These are named again because the API reference leaves out a private base's members.
    slots: int
    """The number of blocks that can be in flight at once."""
    submit = _Ring.submit
    stats = _Ring.stats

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
        """Returns `(index, traces)` for the oldest block in flight.

        The index counts blocks from 0, so a dropped block shows as a gap. The call returns None if
        no block is in flight, or if `wait` is False and the oldest block is not yet done.
        """
        result = self._core.receive(wait)
        return result and (result[0], Traces(result[1]))
