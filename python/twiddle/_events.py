"""What a spectrum finds in its frames. Levels are in decibels."""

from pathlib import Path
from typing import NamedTuple


class DetectedBurst(NamedTuple):
    """A burst that a spectrum with `bursts=True` detected. `Traces.bursts` lists them.

    If the sample rate is unknown, times are in samples and frequencies in cycles per sample.
    """

    start: float
    """The time at which the burst starts, in seconds."""
    duration: float
    """The length of the burst, in seconds."""
    low: float
    """The lower edge of the band that holds 99% of the burst's power, in hertz."""
    high: float
    """The upper edge of that band, in hertz."""
    power: float
    """The burst's mean power in its whole band, less the noise, in decibels."""
    snr: float
    """The burst's power over the noise in its band, in decibels."""
    emitter: int
    """The index of the burst's emitter in `Traces.emitters`."""

    @property
    def center(self) -> float:
        """The middle of the burst's band, in hertz."""
        return (self.low + self.high) / 2

    @property
    def bandwidth(self) -> float:
        """The width of the burst's band, in hertz."""
        return self.high - self.low


class Emitter(NamedTuple):
    """A group of bursts with about the same centre and bandwidth. `Traces.emitters` lists them."""

    low: float
    """The lower edge of the band, from the bursts' mean centre and bandwidth, in hertz."""
    high: float
    """The upper edge of the band, in hertz."""
    count: int  # type: ignore[assignment]  # It hides a method of tuples.
    """The number of bursts in the group."""
    duty_cycle: float
    """The fraction of the observed time for which the emitter was on, from 0 to 1."""
    power: float
    """The emitter's power while it was on, in decibels."""
    snr: float
    """The emitter's power over the noise in its band, in decibels."""

    @property
    def center(self) -> float:
        """The middle of the emitter's band, in hertz."""
        return (self.low + self.high) / 2

    @property
    def bandwidth(self) -> float:
        """The width of the emitter's band, in hertz."""
        return self.high - self.low


class Violation(NamedTuple):
    """A run of frames that each had a bin over the mask. `Traces.violations` lists them.

    If the sample rate is unknown, times are in samples and frequencies in cycles per sample.
    """

    start: float
    """The time at which the first frame starts, in seconds."""
    duration: float
    """The time from `start` to the end of the last frame, in seconds."""
    low: float
    """The lower edge of the band of all the bins that were over the mask, in hertz."""
    high: float
    """The upper edge of that band, in hertz."""
    frequency: float
    """The frequency of the bin that was furthest over the mask, in hertz."""
    level: float
    """The level of the bin that was furthest over the mask, in decibels."""
    excess: float
    """How far that bin was over the mask, in decibels."""
    capture: Path | None
    """The SigMF metadata file of the saved samples, or None if they were not saved."""
