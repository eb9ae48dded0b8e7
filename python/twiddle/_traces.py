"""The result of a spectrum, and what can be read from it."""

import math
import warnings
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from . import _core, _plot
from ._arrays import NUMPY, Array, Library, take
from ._choices import choose
from ._events import DetectedBurst, Emitter, Violation
from ._settings import Settings
from ._stages import whole


def decibels(power: Array) -> Array:
    """Converts linear power to decibels: `10 log10(power)`, with a floor of -300.

    It takes a number or an array, and raises `TypeError` for complex values.
    """
    library, power = take(power)
    dtype = library.dtype(power)
    if dtype.kind == "c":
        raise TypeError("decibels takes power, which is real; for complex values pass abs(x) ** 2")
    if dtype == np.float16:  # It cannot hold the floor.
        power = library.strided(power, "float32")
    return 10 * library.module.log10(power.clip(1e-30, None))


class Waterfall(NamedTuple):
    """The spectrum over time, as `Traces.waterfall` gives it. Each row covers a run of frames."""

    edges: Array
    """The times that bound the rows, in seconds, of shape `[rows + 1]`."""
    max: Array
    """The highest linear power among each row's frames, of shape `[rows, bins]`."""
    mean: Array
    """The mean linear power of each row's frames, of shape `[rows, bins]`."""


class Persistence(NamedTuple):
    """A histogram of the levels in each bin, as `Traces.persistence` gives it.

    Values outside the range are counted in the first or last level, so each bin's counts sum to the
    number of frames.
    """

    edges: Array
    """The edges of the levels, in decibels, of shape `[levels + 1]`."""
    counts: Array
    """The number of frames at each level in each bin, of shape `[levels, bins]`."""


class Burst(NamedTuple):
    """A burst that `Traces.bursts` found in the waterfall of a spectrum without `bursts=True`.

    Its times and its band are only as fine as the waterfall's rows and bins.
    """

    start: float
    """The time at which the burst starts, in seconds."""
    duration: float
    """The length of the burst, in seconds."""
    low: float
    """The lower edge of the band that is within 20 dB of `level`, in hertz."""
    high: float
    """The upper edge of that band, in hertz."""
    level: float
    """The burst's highest level, in decibels."""


class Traces:
    """A measured spectrum: the max-hold, mean and minimum power in each bin.

    `spectrum`, `spectra` and `Spectrum.traces` return one; you do not make it yourself. Bins run
    from the lowest frequency to the highest. Complex samples give `fft` bins, and real samples give
    `fft // 2 + 1`.

    Levels are linear and relative to full scale, and `decibels` converts them. Frequencies are in
    hertz and times in seconds. If the sample rate is unknown, they are in cycles per sample and in
    samples. Asking for something that was not measured raises a `StateError`, which names the
    setting that measures it.
    """

    def __init__(
        self,
        traces: _core.Traces,
        products: _core.Products | None = None,
        library: Library = NUMPY,
        rate: float | None = None,
        skipped_samples: int = 0,
        channel: int = 0,
        settings: Settings | None = None,
        violations: list[Violation] | None = None,
    ) -> None:
        self._settings = settings or Settings()
        self._violations = violations
        self._traces = traces
        self._products = products
        self._library = library
        self._rate = rate or 1
        self._skipped_samples = skipped_samples
        self.rate = rate
        """The sample rate of the input in hertz, or None if it is unknown."""
        self.channel = channel
        """The index of the recording's channel that was measured."""
        self.frames = traces.frames
        """The number of frames in the traces."""
        self.skipped_frames = traces.skipped_frames
        """The number of frames that were left out because they held a NaN or an infinity."""
        self.unused_samples = traces.unused_samples
        """The number of samples after the end of the last frame."""
        self.bin_spacing = traces.bin_spacing
        """The distance from one bin to the next, in hertz."""
        self.resolution_bandwidth = traces.resolution_bandwidth
        """The noise bandwidth of one bin, in hertz."""

    def __repr__(self) -> str:
        return f"<Traces of {self.frames} frames in {len(self.frequency)} bins>"

    def _present(self, array: Array, remedy: str) -> Array:
        if array is None or array.size == 0:
            raise _core.StateError(f"this was not measured; {remedy}")
        return self._library.adopt(array)

    def _made(self, option: str) -> _core.Products:
        if self._products is None:
            raise _core.StateError(f"this was not measured; pass {option}")
        return self._products

    def _time(self, samples: Array) -> Array:
        return (samples + self._skipped_samples) / self._rate

    @cached_property
    def frequency(self) -> Array:
        """The frequency at the middle of each bin, in hertz, of shape `[bins]`."""
        return self._library.adopt(self._traces.frequency())

    @cached_property
    def max(self) -> Array:
        """The highest linear power that each bin had in any frame, of shape `[bins]`."""
        return self._library.adopt(self._traces.max())

    @cached_property
    def mean(self) -> Array:
        """The mean linear power of each bin, of shape `[bins]`. `traces="max"` leaves it out."""
        return self._present(self._traces.mean(), "leave out traces='max'")

    @cached_property
    def min(self) -> Array:
        """The lowest linear power of each bin, of shape `[bins]`. `traces="max"` leaves it out."""
        return self._present(self._traces.min(), "leave out traces='max'")

    @cached_property
    def max_time(self) -> Array:
        """The time at which each bin had its maximum, in seconds. It needs `max_time=True`."""
        samples = self._made("max_time=True").max_sample()
        return self._present(self._time(samples), "pass max_time=True")

    @cached_property
    def waterfall(self) -> Waterfall:
        """The max and the mean power of each bin over time. It needs `rows`."""
        products = self._made("rows")
        starts = self._present(self._time(products.row_starts()), "pass rows")
        shape = (len(starts) - 1, len(self.frequency))
        return Waterfall(
            starts,
            *(
                self._library.adopt(products.waterfall(mean).reshape(shape))
                for mean in (False, True)
            ),
        )

    @cached_property
    def persistence(self) -> Persistence:
        """The histogram of the levels in each bin. It needs `persistence`."""
        products = self._made("persistence")
        counts = self._present(products.counts(), "pass persistence")
        levels, step, low = products.levels()
        return Persistence(
            self._library.adopt(low + step * np.arange(levels + 1)), counts.reshape(levels, -1)
        )

    @property
    def noise_floor(self) -> float:
        """The linear level of the noise in one bin of the receiver's passband."""
        return self._traces.noise_floor()

    @property
    def noise_density(self) -> float:
        """The noise floor as linear power per hertz."""
        return self._traces.noise_density()

    def peaks(
        self, count: int = 5, *, prominence: float = 6, spacing: float = 0, trace: str = "max"
    ) -> list[_core.Peak]:
        """Returns the strongest peaks of a trace, from the strongest down.

        Each peak's frequency and level are interpolated, so they also hold for a tone between two
        bins. A peak's level is in decibels.

        Args:
            count: The most peaks to return.
            prominence: The least height of a peak over the valley between it and any higher peak,
                in decibels. The highest bin is always a peak.
            spacing: The least distance from any stronger peak, in hertz.
            trace: The trace to search: "max", "mean" or "min".
        """
        index = choose("trace", trace, {"max": 0, "mean": 1, "min": 2})
        return self._traces.peaks(whole("count", count), prominence, spacing, index)

    def band_power(self, low: float = -math.inf, high: float = math.inf) -> float:
        """Returns the linear power between two frequencies in hertz, or in the whole spectrum.

        Raises:
            ArgumentError: If `traces="max"` left out the mean trace, on which power is measured.
        """
        return self._traces.band_power(low, high)

    def occupied_band(
        self, low: float = -math.inf, high: float = math.inf, share: float = 0.99
    ) -> tuple[float, float]:
        """Returns the edges in hertz of the part of a band that holds `share` of the band's power.

        Equal power is left out on each side. By default the band is the whole spectrum.

        Raises:
            ArgumentError: If `traces="max"` left out the mean trace, on which power is measured.
        """
        return self._traces.occupied_band(low, high, share)

    def occupancy(self, threshold: float) -> Array:
        """Returns the fraction of frames in which each bin reached `threshold` decibels.

        It needs `persistence`. The result has the shape `[bins]`.

        Raises:
            ArgumentError: If the threshold is not at an edge of the persistence's levels.
        """
        return self._library.adopt(self._made("persistence").occupancy(threshold))

    @cached_property
    def _detection(self) -> tuple[list[DetectedBurst], list[Emitter]]:
        if not self._settings.bursts:
            raise _core.StateError("this was not measured; pass bursts=True")
        bursts, emitters, left_out = self._made("bursts=True").detection()
        if left_out:
            warnings.warn(f"{left_out} more bursts are left out of the list", stacklevel=4)
        return (
            [
                DetectedBurst(self._time(each[0]), each[1] / self._rate, *each[2:])
                for each in bursts
            ],
            [Emitter(*each) for each in emitters],
        )

    def emitters(self) -> list[Emitter]:
        """Returns the groups of bursts that share a band, by frequency. It needs `bursts=True`."""
        return list(self._detection[1])

    def violations(self) -> list[Violation]:
        """Returns each run of this channel's frames that was over the mask. It needs a `mask`."""
        if self._violations is None:
            raise _core.StateError("this was not measured; pass a mask")
        return list(self._violations)

    def plot(self, axes: Any = None) -> Any:
        """Draws the traces above any waterfall and bursts, and returns the Matplotlib figure.

        Args:
            axes: Matplotlib axes in which to draw the traces alone. By default it makes a figure.

        Raises:
            ImportError: If Matplotlib is not installed.
        """
        settings = self._settings
        unit = "dBm" if settings.calibration else "dBFS"
        if settings.scale == "density":
            unit += "/Hz" if self.rate else "/(cycle/sample)"
        names = ("max",) if settings.traces == "max" else ("min", "mean", "max")
        return _plot.plot(
            axes,
            self.frequency,
            self.bin_spacing,
            {name: getattr(self, name) for name in names},
            self.waterfall[:2] if settings.rows else None,
            self._detection[0] if settings.bursts else None,
            unit,
            self.rate is not None,
        )

    def bursts(self, margin: float = 6) -> list[Burst] | list[DetectedBurst]:
        """Returns the bursts, in order of time. It needs `bursts=True` or `rows`.

        With `bursts=True`, each is a `DetectedBurst` that was found in the frames themselves, and
        `margin` has no effect. With `rows` alone, each is a `Burst` from a rougher search of the
        waterfall, which keeps the strongest 10000.

        Args:
            margin: For the rougher search, the least height of a burst over its bins' lower
                quartile, in decibels. A burst must also stand out by more than noise would.
        """
        if self._settings.bursts:
            return list(self._detection[0])
        products = self._made("bursts=True or rows")
        self._present(products.row_starts(), "pass bursts=True or rows")
        found, left_out = products.bursts(self._traces, margin)
        if left_out:
            warnings.warn(
                f"only the strongest bursts are listed, and {left_out} more are left out; "
                "take the samples in parts",
                stacklevel=2,
            )
        return [
            Burst(self._time(first), samples / self._rate, low, high, level)
            for first, samples, low, high, level in found
        ]
