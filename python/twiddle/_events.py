"""What a spectrum finds in its frames. Levels are in decibels."""

from pathlib import Path
from typing import NamedTuple


class DetectedBurst(NamedTuple):
    """`power` is its mean in its whole band, and `emitter` its place among the emitters."""

    start: float
    duration: float
    low: float
    high: float
    power: float
    snr: float
    emitter: int

    @property
    def center(self) -> float:
        return (self.low + self.high) / 2

    @property
    def bandwidth(self) -> float:
        return self.high - self.low


class Emitter(NamedTuple):
    """`count` bursts in about one band, which were on for the share `duty_cycle` of the time."""

    low: float
    high: float
    count: int  # type: ignore[assignment]  # It hides a method of tuples.
    duty_cycle: float
    power: float
    snr: float

    @property
    def center(self) -> float:
        return (self.low + self.high) / 2

    @property
    def bandwidth(self) -> float:
        return self.high - self.low


class Violation(NamedTuple):
    """Frames over a mask. `frequency`, `level` and `excess` are of the bin that was furthest over.

    `capture` is the metadata file of its samples, if they were saved.
    """

    start: float
    duration: float
    low: float
    high: float
    frequency: float
    level: float
    excess: float
    capture: Path | None
