"""QPSK and QAM over OFDM."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from . import _core
from ._arrays import Array, Library, take, to_host
from ._choices import check_place, choose, choose_device


class Modem:
    """From bytes to samples and back, with unitary transforms. It serves one thread at a time.

    With several channels, arrays have a row for each. Bits are packed lowest first. `first_symbol`
    is the place in the stream of a call's first symbol, which sets its prefix and its pilots.

    Args:
        layout: The carriers and prefixes. By default, data on all of 128.
        modulation: bpsk, qpsk, 16qam, 64qam or 256qam.
        labels: "wifi" or "nr", for which bits go with which point. The layout does not set it.
        channels: How many rows.
        spread: Sends each channels x carriers block through one 2-D transform.
        device: Where to compute. Name the GPU for arrays that are on one.
    """

    def __init__(
        self,
        layout: _core.OfdmLayout | None = None,
        modulation: str = "qpsk",
        *,
        labels: str = "wifi",
        channels: int = 1,
        spread: bool = False,
        device: str | None = None,
    ) -> None:
        self._layout = (layout or _core.OfdmLayout.plain()).with_nulls([])  # a copy
        self._channels = channels
        self._device = choose_device(device)
        self._core = _core.Modem(self._device, self._layout, modulation, labels, channels, spread)
        self.bits_per_symbol = self._core.bits_per_symbol
        """In each channel."""

    def _rows(self, array: Array, dtype: str) -> tuple[Library, Array]:
        library, array = take(array)
        check_place(self._device, library)
        if tuple(array.shape[:-1]) != (self._channels,) and (array.ndim, self._channels) != (1, 1):
            raise _core.ArgumentError(
                f"an array of shape {tuple(array.shape)} does not have {self._channels} row(s)"
            )
        if dtype == "uint8" and library.dtype(array) != np.uint8:
            raise TypeError("the data must be bytes or uint8; pack bits with bitorder='little'")
        return library, library.packed(array, dtype)

    def _receive(
        self,
        call: Callable[..., None],
        samples: Array,
        first_symbol: int,
        dtype: str,
        length: Callable[[int], int],
        *extra: float,
    ) -> Array:
        library, samples = self._rows(samples, "complex64")
        symbols = self._layout.symbols_in(samples.shape[-1], first_symbol)
        result = library.empty((*samples.shape[:-1], length(symbols)), dtype)
        call(*library.lend(samples, result), *extra, first_symbol)
        return result

    def modulate(self, data: bytes | Array, first_symbol: int = 0) -> Array:
        """The samples of whole symbols, the last of which is filled with zeros."""
        is_bytes = isinstance(data, bytes | bytearray | memoryview)
        library, data = self._rows(np.frombuffer(data, np.uint8) if is_bytes else data, "uint8")
        length = self._core.samples_for_bytes(data.shape[-1], first_symbol)
        samples = library.empty((*data.shape[:-1], length), "complex64")
        self._core.modulate(*library.lend(data, samples), first_symbol)
        return samples

    def demodulate(self, samples: Array, first_symbol: int = 0) -> Array:
        """The whole bytes in the whole symbols, by hard decisions."""
        return self._receive(
            self._core.demodulate,
            samples,
            first_symbol,
            "uint8",
            lambda symbols: symbols * self.bits_per_symbol // 8,
        )

    def demodulate_soft(
        self, samples: Array, noise_variance: float, first_symbol: int = 0
    ) -> Array:
        """A max-log likelihood ratio for each bit, which is positive for a one."""
        return self._receive(
            self._core.demodulate_soft,
            samples,
            first_symbol,
            "float32",
            lambda symbols: symbols * self.bits_per_symbol,
            noise_variance,
        )

    def equalize(self, samples: Array, first_symbol: int = 0) -> Array:
        """The data carriers of each symbol in turn, divided by the response."""
        return self._receive(
            self._core.equalize,
            samples,
            first_symbol,
            "complex64",
            lambda symbols: symbols * len(self._layout.data),
        )

    def set_response(self, gains: Array) -> None:
        """Sets the channel's gain in each bin, in the FFT's order, for all rows or for each."""
        self._core.set_response(to_host(gains, "complex64"))

    def estimate_response(self, samples: Array, first_symbol: int = 0) -> Array:
        """Such gains for each row, from the pilots."""
        library, samples = self._rows(samples, "complex64")
        gains = self._core.estimate_response(library.lend(samples)[0], first_symbol)
        return library.adopt(gains.reshape(*samples.shape[:-1], -1))


class BerPoint(NamedTuple):
    """A simulated bit error rate, with its 95% confidence interval and the exact rate."""

    ebn0_db: float
    bits: int
    errors: int
    ber: float
    low: float
    high: float
    theory: float


def simulate_ber(
    ebn0_db: float,
    modulation: str = "qpsk",
    *,
    channel: str | Sequence[complex] = "awgn",
    layout: _core.OfdmLayout | None = None,
    labels: str = "wifi",
    errors: float = 1000,
    bits: float = 1e9,
    seed: int = 1,
    device: str | None = None,
) -> BerPoint:
    """Sends random bits over an uncoded link until so many errors or so many bits.

    The channel is "awgn", "rayleigh", or multipath taps that end within the prefix.
    """
    rayleigh = isinstance(channel, str) and choose(
        "channel", channel, {"awgn": False, "rayleigh": True}
    )
    taps = [] if isinstance(channel, str) else [complex(tap) for tap in channel]
    link = _core.Link(layout or _core.OfdmLayout.plain(), modulation, labels, rayleigh, taps, seed)
    sent, wrong, low, high = link.simulate(choose_device(device), ebn0_db, int(errors), int(bits))
    return BerPoint(ebn0_db, sent, wrong, wrong / sent, low, high, link.theory(ebn0_db))
