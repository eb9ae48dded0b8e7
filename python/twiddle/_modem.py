"""QPSK and QAM over OFDM."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from . import _core
from ._arrays import Array, Library, take, to_host
from ._choices import check_place, choose, choose_device


class Modem:
    """An OFDM modulator and demodulator, from bytes to samples and back.

    Its transforms are unitary, and bits are packed lowest first. It does not search for the start
    of a symbol or correct a frequency offset; `twiddle.packets` does both. Only one thread may use
    the object at a time.

    Args:
        layout: The carriers and the prefixes. By default all of 128 carriers hold data.
        modulation: "bpsk", "qpsk", "16qam", "64qam" or "256qam".
        labels: Which bits go with which point of the constellation: "wifi" or "nr". The layout does
            not set this.
        channels: The number of channels. With several, each array has a row for each channel, and
            any other shape is an `ArgumentError`.
        spread: Sends each block of channels by carriers through one 2-D transform.
        device: "cpu" (the default), "gpu", "gpu:N" or "auto". For arrays that lie on a GPU, name
            that GPU.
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
        """The number of bits that one OFDM symbol carries in each channel."""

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
        """Returns the complex64 samples of whole symbols. Zero bits fill the last symbol.

        Args:
            data: Bytes, or a uint8 array of shape `[bytes]` or `[channels, bytes]`.
            first_symbol: The index in the stream of the first symbol, which sets its prefix and
                pilots.

        Raises:
            TypeError: If the array is not of uint8.
        """
        is_bytes = isinstance(data, bytes | bytearray | memoryview)
        library, data = self._rows(np.frombuffer(data, np.uint8) if is_bytes else data, "uint8")
        length = self._core.samples_for_bytes(data.shape[-1], first_symbol)
        samples = library.empty((*data.shape[:-1], length), "complex64")
        self._core.modulate(*library.lend(data, samples), first_symbol)
        return samples

    def demodulate(self, samples: Array, first_symbol: int = 0) -> Array:
        """Returns the whole bytes that the whole symbols carry, as uint8, by hard decisions.

        Args:
            samples: Complex samples of shape `[samples]` or `[channels, samples]`, starting at a
                symbol's prefix.
            first_symbol: The index in the stream of the first symbol, which sets its prefix and
                pilots.
        """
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
        """Returns a max-log likelihood ratio for each bit, as float32. It is positive for a one.

        Args:
            samples: Complex samples of shape `[samples]` or `[channels, samples]`, starting at a
                symbol's prefix.
            noise_variance: The variance of the complex noise in a sample, which may be zero.
            first_symbol: The index in the stream of the first symbol, which sets its prefix and
                pilots.
        """
        return self._receive(
            self._core.demodulate_soft,
            samples,
            first_symbol,
            "float32",
            lambda symbols: symbols * self.bits_per_symbol,
            noise_variance,
        )

    def equalize(self, samples: Array, first_symbol: int = 0) -> Array:
        """Returns the data carriers, divided by the channel's response, as complex64.

        The last axis holds the carriers of each symbol in turn. The arguments are those of
        `demodulate`.
        """
        return self._receive(
            self._core.equalize,
            samples,
            first_symbol,
            "complex64",
            lambda symbols: symbols * len(self._layout.data),
        )

    def set_response(self, gains: Array) -> None:
        """Sets the channel's complex gain in each bin, which the receiving calls then divide out.

        Args:
            gains: The gains in the order of an FFT's bins, of shape `[fft]` for all channels, or
                `[channels, fft]`. Until this call every gain is 1.
        """
        self._core.set_response(to_host(gains, "complex64"))

    def estimate_response(self, samples: Array, first_symbol: int = 0) -> Array:
        """Estimates the channel's gain in each bin from the pilots, for use with `set_response`.

        The arguments are those of `demodulate`. The result has the shape `[fft]` or
        `[channels, fft]`.
        """
        library, samples = self._rows(samples, "complex64")
        gains = self._core.estimate_response(library.lend(samples)[0], first_symbol)
        return library.adopt(gains.reshape(*samples.shape[:-1], -1))


class BerPoint(NamedTuple):
    """The result of `simulate_ber`: a simulated bit error rate, and the exact rate beside it."""

    ebn0_db: float
    """Eb/N0, in decibels."""
    bits: int
    """The number of bits that were sent."""
    errors: int
    """The number of bits that were received wrongly."""
    ber: float
    """The simulated bit error rate, which is `errors / bits`."""
    low: float
    """The lower end of Wilson's 95% confidence interval for `ber`."""
    high: float
    """The upper end of that interval."""
    theory: float
    """The exact bit error rate of this link."""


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
    """Simulates the bit error rate of an uncoded OFDM link, whose receiver knows the channel.

    Args:
        ebn0_db: Eb/N0 in decibels, from -50 to 100. Eb counts the data carriers alone, without the
            prefix.
        modulation, layout, labels: As for a `Modem`.
        channel: "awgn", "rayleigh" for an independent gain on each carrier of each symbol, or a
            sequence of multipath taps that ends within the prefix.
        errors, bits: The simulation ends when it has counted this many errors, or has sent this
            many bits, whichever comes first.
        seed: The seed of the random bits and the noise.
        device: "cpu" (the default), "gpu", "gpu:N" or "auto".

    Raises:
        ArgumentError: If a name is unknown, or a number is out of range.
    """
    rayleigh = isinstance(channel, str) and choose(
        "channel", channel, {"awgn": False, "rayleigh": True}
    )
    taps = [] if isinstance(channel, str) else [complex(tap) for tap in channel]
    link = _core.Link(layout or _core.OfdmLayout.plain(), modulation, labels, rayleigh, taps, seed)
    sent, wrong, low, high = link.simulate(choose_device(device), ebn0_db, int(errors), int(bits))
    return BerPoint(ebn0_db, sent, wrong, wrong / sent, low, high, link.theory(ebn0_db))
