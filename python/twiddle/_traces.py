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
    """10 log10(power), and never under -300."""
    library, power = take(power)
    dtype = library.dtype(power)
    if dtype.kind == "c":
        raise TypeError("decibels takes power, which is real; for complex values pass abs(x) ** 2")
    if dtype == np.float16:  # It cannot hold the floor.
        power = library.strided(power, "float32")
    return 10 * library.module.log10(power.clip(1e-30, None))


class Waterfall(NamedTuple):
    """Linear levels by row and bin. `edges` bound the rows, in time."""

    edges: Array
    max: Array
    mean: Array


class Persistence(NamedTuple):
    """How many frames had each level in each bin. `edges` bound the levels, in decibels."""

    edges: Array
    counts: Array


class Burst(NamedTuple):
    """Its times, its band, and its highest level in decibels."""

    start: float
    duration: float
    low: float
    high: float
    level: float


class Traces:
    """Max-hold, mean and min of the power in each bin, from the lowest frequency to the highest.

    Levels are linear and relative to full scale; `decibels` converts them. Frequencies are in hertz
    and times in seconds or, with no sample rate, in cycles per sample and in samples.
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
        """The sample rate of the input, if it is known."""
        self.channel = channel
        """Which of a recording's channels it is of."""
        self.frames = traces.frames
        """How many frames are in it."""
        self.skipped_frames = traces.skipped_frames
        """How many were left out because they held a NaN or an infinity."""
        self.unused_samples = traces.unused_samples
        """How many came after the end of the last frame."""
        self.bin_spacing = traces.bin_spacing
        """From one bin to the next."""
        self.resolution_bandwidth = traces.resolution_bandwidth
        """The noise bandwidth of a bin."""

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
        """The middle of each bin."""
        return self._library.adopt(self._traces.frequency())

    @cached_property
    def max(self) -> Array:
        """The highest power that each bin had in any frame."""
        return self._library.adopt(self._traces.max())

    @cached_property
    def mean(self) -> Array:
        """The mean power of each bin."""
        return self._present(self._traces.mean(), "leave out traces='max'")

    @cached_property
    def min(self) -> Array:
        """The lowest power that each bin had in any frame."""
        return self._present(self._traces.min(), "leave out traces='max'")

    @cached_property
    def max_time(self) -> Array:
        """When each bin had its maximum."""
        samples = self._made("max_time=True").max_sample()
        return self._present(self._time(samples), "pass max_time=True")

    @cached_property
    def waterfall(self) -> Waterfall:
        """The max and the mean of each stretch of time."""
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
        """The counts of each level. The lowest and the highest take all that is beyond them."""
        products = self._made("persistence")
        counts = self._present(products.counts(), "pass persistence")
        levels, step, low = products.levels()
        return Persistence(
            self._library.adopt(low + step * np.arange(levels + 1)), counts.reshape(levels, -1)
        )

    @property
    def noise_floor(self) -> float:
        """The linear level of the noise in one bin of the passband."""
        return self._traces.noise_floor()

    @property
    def noise_density(self) -> float:
        """The linear power of the noise for each unit of frequency."""
        return self._traces.noise_density()

    def peaks(
        self, count: int = 5, *, prominence: float = 6, spacing: float = 0, trace: str = "max"
    ) -> list[_core.Peak]:
        """A trace's strongest peaks that stand `prominence` decibels out, and `spacing` apart."""
        index = choose("trace", trace, {"max": 0, "mean": 1, "min": 2})
        return self._traces.peaks(whole("count", count), prominence, spacing, index)

    def band_power(self, low: float = -math.inf, high: float = math.inf) -> float:
        """The linear power between two frequencies."""
        return self._traces.band_power(low, high)

    def occupied_band(
        self, low: float = -math.inf, high: float = math.inf, share: float = 0.99
    ) -> tuple[float, float]:
        """The part of a band that holds this share of its power."""
        return self._traces.occupied_band(low, high, share)

    def occupancy(self, threshold: float) -> Array:
        """The share of frames in which each bin reached an edge of the persistence's levels."""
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
        """The groups of bursts that have about the same band. It needs `bursts=True`."""
        return list(self._detection[1])

    def violations(self) -> list[Violation]:
        """Each run of this channel's frames that was over the `mask`."""
        if self._violations is None:
            raise _core.StateError("this was not measured; pass a mask")
        return list(self._violations)

    def plot(self, axes: Any = None) -> Any:
        """Draws the traces over any waterfall and bursts, and returns the Matplotlib figure.

        Given Matplotlib `axes`, it draws the traces alone, in those.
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
        """With `bursts=True`, those that were detected in the frames, in order of time.

        With `rows` alone it is a rougher search of the waterfall, for what stands out by more than
        noise would and by `margin` decibels.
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
