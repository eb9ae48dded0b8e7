"""The keywords of a spectrum, and the sample type of an array."""

import dataclasses
import functools
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _core, _plans
from ._arrays import Array, Library
from ._choices import check_keywords, choose, integer


def _checked(name: str, value: Any) -> Any:
    """A keyword's value, as `Settings` holds it. The core's own errors would not name it."""
    if name == "persistence":
        if value is None or isinstance(value, bool | np.bool_):
            return bool(value)
        if np.shape(value) != (3,):
            raise _core.ArgumentError(f"persistence is True or (low, step, high), not {value!r}")
        return tuple(map(float, value))
    if name in ("fft", "taps", "rows") and value is not None:
        return integer(name, value)
    if name == "window" and not isinstance(value, str):
        raise TypeError("a spectrum's window is a name, such as 'hann' or 'kaiser:8'")
    if name in ("rate", "center") and isinstance(value, str):
        raise TypeError(f"{name} is a number of hertz, such as 2.4e6, not the text {value!r}")
    return value


@dataclasses.dataclass(frozen=True, kw_only=True)
class Settings:
    """The keywords that `Spectrum` describes."""

    fft: int = 1024
    window: str = "hann"
    overlap: float = 0.5
    scale: str = "power"
    traces: str = "all"
    detrend: bool = False
    rate: float | None = None
    center: float | None = None
    calibration: float = 0
    rows: int | None = None
    persistence: bool | tuple[float, float, float] = False
    max_time: bool = False
    taps: int = 1
    bursts: bool = False
    min_gap: float | None = None
    false_alarm_rate: float = 1e-9

    @classmethod
    def of(cls, options: dict[str, Any], others: Sequence[str]) -> "Settings":
        """Takes its own out of the options. Only the others may be left."""
        names = list(cls.__dataclass_fields__)
        check_keywords(options, [*names, *others])
        given = {name: options.pop(name) for name in names if name in options}
        return cls(**{name: _checked(name, value) for name, value in given.items()})

    @property
    def has_products(self) -> bool:
        return bool(self.rows is not None or self.persistence or self.max_time or self.bursts)

    def plan_bytes(self) -> int:
        """About what a spectrum with these settings takes."""
        levels = 180 if self.persistence is True else 0
        if not isinstance(self.persistence, bool):
            low, step, high = self.persistence
            levels = round((high - low) / step)
        per_bin = 80 + 48 * self.taps + 12 * ((self.rows or 0) + levels)
        for_bursts = 2**24 if self.bursts else 0
        return _plans.transform_bytes((self.fft,), False) + per_bin * self.fft + for_bursts

    def options(self, sample_format: str) -> _core.SpectrumOptions:
        if self.fft < 0:
            raise _core.ArgumentError(f"the FFT size cannot be {self.fft}")
        density = choose("scale", self.scale, {"power": False, "density": True})
        max_only = choose("traces", self.traces, {"all": False, "max": True})
        return _core.SpectrumOptions(
            sample_format,
            self.fft,
            self.window,
            self.overlap,
            density,
            max_only,
            self.rate,
            self.center or 0,
            self.calibration,
            self.detrend,
            max(self.taps, 0),
        )

    def products(self) -> _core.ProductOptions:
        levels: tuple[int, float, float | None] | None = (
            (180, 1, None) if self.persistence else None
        )
        if not isinstance(self.persistence, bool):
            low, step, high = self.persistence
            levels = (max(round((high - low) / step), 0) if step > 0 else 0, step, low)
        rows = self.rows and max(self.rows, 0)
        return _core.ProductOptions(
            rows, levels, self.max_time, bool(self.bursts), self.min_gap, self.false_alarm_rate
        )


@functools.cache
def stored_type(dtype: np.dtype[Any]) -> str:
    """The nearest that the core reads. Integers of 64 bits have no full scale, so become floats."""
    if dtype.kind in "iu" and dtype.itemsize <= 4:
        return dtype.name
    return np.dtype({"e": "f", "f": "f", "F": "F", "D": "D", "G": "D"}.get(dtype.char, "d")).name


@functools.cache
def format_of(dtype: np.dtype[Any], iq: bool) -> str:
    """The SigMF name for an array's elements."""
    dtype = np.dtype(stored_type(dtype))
    if dtype.kind == "c":
        return f"cf{4 * dtype.itemsize}"
    return f"{'c' if iq else 'r'}{dtype.kind}{8 * dtype.itemsize}"


def flat_samples(library: Library, samples: Array, iq: bool) -> Array:
    is_pairs = samples.ndim == 2 and samples.shape[1] == 2 and library.dtype(samples).kind != "c"
    if samples.ndim != 1 and not (is_pairs and iq):
        remedy = "if its columns are I and Q, pass iq=True" if is_pairs else "they have one axis"
        raise _core.ArgumentError(f"samples cannot have the shape {tuple(samples.shape)}; {remedy}")
    return samples
