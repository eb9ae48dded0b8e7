"""A pipeline's stages: as the core holds them, and as plain data from which it can again."""

import math
from typing import Any, NamedTuple

import numpy as np

from . import _core, _plans
from ._arrays import Array, take, to_host
from ._choices import integer
from ._tracer import Traced


def whole(what: str, number: Any) -> int:
    """A size or an index that the core can be given. It checks the limits."""
    value = integer(what, number)
    if not 0 <= value < 2**63:
        raise _core.ArgumentError(f"{what} cannot be {value}")
    return value


def copy_table(table: Array) -> Array:
    if isinstance(table, str):
        raise TypeError(
            f"a table is an array of numbers, not the name {table!r}; "
            "scipy.signal.get_window makes one of a window's name"
        )
    library, table = take(table)
    return to_host(table, "complex128" if library.dtype(table).kind == "c" else "float64").copy()


def _describe(argument: Any) -> str:
    if isinstance(argument, np.ndarray):
        shape = " x ".join(map(str, argument.shape))
        return f"<{shape} {'complex' if argument.dtype.kind == 'c' else 'real'}>"
    return argument.name if isinstance(argument, Traced) else repr(argument)


class Stage(NamedTuple):
    name: str
    arguments: tuple[Any, ...]

    def __str__(self) -> str:
        return f"{self.name}({', '.join(map(_describe, self.arguments))})"

    def added_to(self, core: _core.Pipeline) -> _core.Pipeline:
        if self.name == "map":
            return core.map(self.arguments[0].expression())
        added: _core.Pipeline = getattr(core, self.name)(*self.arguments)
        return added


class Stages:
    """It never changes."""

    def __init__(
        self, size: int, hop: int, listed: tuple[Stage, ...], core: _core.Pipeline | None = None
    ) -> None:
        if core is None:
            core = _core.Pipeline(size, hop)
            for stage in listed:
                core = stage.added_to(core)
        self.size, self.hop, self.listed, self.core = size, hop, listed, core
        windows, matrices = self._first_arguments("multiply"), self._first_arguments("bands")
        table_axes = [len(table) for table in windows if table.ndim == 2]
        longest = max([size, *self._first_arguments("pad"), *map(len, matrices)])
        self.work = longest * math.prod(table_axes)
        """About how many values a frame becomes."""
        self.plan_bytes = (
            _plans.transform_bytes((longest,), False)
            + 32 * self.work
            + 40 * sum(table.size for table in windows + matrices)
        )
        """About what a plan takes, with the copies of the tables that it keeps alive."""
        ends_in_signal = any(stage.name in ("overlap_add", "join") for stage in listed)
        self.writes_in_order = not (ends_in_signal and table_axes)
        """Whether the results of a row's later samples lie after all those of its earlier ones."""

    def _first_arguments(self, name: str) -> list[Any]:
        return [stage.arguments[0] for stage in self.listed if stage.name == name]

    def __reduce__(self) -> tuple[Any, ...]:
        return Stages, (self.size, self.hop, self.listed)

    def __str__(self) -> str:
        return ".".join([f"Pipeline({self.size}, hop={self.hop})", *map(str, self.listed)])

    def then(self, stage: Stage) -> "Stages":
        return Stages(self.size, self.hop, (*self.listed, stage), stage.added_to(self.core))

    def with_table(self, index: int, table: Array) -> "Stages":
        """For a table from `copy_table`."""
        core = self.core.with_table(index, table)
        listed = list(self.listed)
        places = [at for at, stage in enumerate(listed) if stage.name in ("multiply", "bands")]
        listed[places[index]] = Stage(listed[places[index]].name, (table,))
        return Stages(self.size, self.hop, tuple(listed), core)
