"""Particles, and reading them from snapshots."""

import dataclasses
import os
from collections.abc import Sequence

import numpy as np

from . import _core
from ._arrays import Array
from ._messages import warn_of


@dataclasses.dataclass(frozen=True)
class Particles:
    """Masses that a smoothing kernel spreads over balls.

    Attributes:
        positions: n x 3.
        masses: One for each, or one for all.
        radii: The same, for where the kernel ends. None reaches to the 32nd neighbour.
        values: A quantity for weighted maps.
        kernel: cubic, quartic, quintic, wendland-c2, wendland-c4, wendland-c6 or gaussian.
        box: The side or sides of a periodic box.
        box_origin: Its lowest corner.
        velocities: n x 3, for a disc's axis and for line-of-sight velocities.
        units: What the numbers stand for. They are never converted here.
        weight: The name of the values, for a label.
        assumption: How a temperature was derived, such as "mu = 0.588, gamma = 1.667".
    """

    positions: Array
    masses: Array = 1.0
    radii: Array = None
    values: Array = None
    kernel: str = "cubic"
    box: float | Sequence[float] | None = None
    box_origin: Sequence[float] = (0, 0, 0)
    velocities: Array = None
    units: _core.Units | None = None
    weight: str | None = None
    assumption: str | None = None


def sides_of(box: float | Sequence[float] | None) -> list[float] | None:
    if box is None:
        return None
    if isinstance(box, str) or np.shape(box) not in ((), (1,), (3,)):
        raise _core.ArgumentError(f"box must be one number or three, not {box!r}")
    return list(map(float, np.broadcast_to(box, 3)))


def check_particles(particles: Particles) -> None:
    if not hasattr(particles, "positions"):
        raise TypeError(
            f"this takes Particles, not a {type(particles).__name__}; "
            "make them with twiddle.Particles(positions) or twiddle.read_snapshot(path)"
        )


def make_halo(count: int, seed: int = 1) -> Particles:
    """A test halo of mass 1: Hernquist's cusp, with a scale radius of 1, cut off at 20."""
    return Particles(*_core.make_halo(count, seed))


def read_snapshot(
    path: str | os.PathLike[str],
    *,
    types: str | Sequence[str | int] = (),
    weight: str | None = None,
    kernel: str | None = None,
    radius_scale: float | None = None,
    neighbors: int | None = None,
    box: float | str | Sequence[float] | None = None,
    velocities: bool = False,
    radii: bool = True,
    molecular_weight: float | None = None,
    length_unit: str = "",
    mass_unit: str = "",
    velocity_unit: str = "",
    scale_factor: float | None = None,
    hubble: float | None = None,
) -> Particles:
    """Reads GADGET, SWIFT, AREPO, Phantom, Tipsy, CSV or .npy particles.

    Args:
        types: Of gas, dark, stars, black-holes, dust and sinks, or numbers. All but sinks if none.
        weight: The dataset or column that gives their values. It may also be a component such as
            "vx", or "temperature", which is derived from the internal energy if it is not stored.
            "vlos" reads the velocities instead.
        kernel: Overrides the file's kernel.
        radius_scale: The kernel's radius in stored smoothing lengths. It overrides the format's.
        neighbors: Ignores stored lengths, and sets each radius to enclose this many neighbours.
        box: The side or sides of a periodic box, in place of the file's. A side may have a unit.
        velocities: Reads them too, as `face_on` and `edge_on` need.
        radii: False leaves them out, which spares a search for neighbours.
        molecular_weight: For a derived temperature. By default it comes from the electron
            abundance, or else is 2.381 for Phantom and 0.588 for the other formats.
        length_unit, mass_unit, velocity_unit: Those of the stored numbers, such as "kpc/h",
            "1e10 Msun/h" and "km/s". They override the file's.
        scale_factor, hubble: a and h. They override the file's.
    """
    names = types.split(",") if isinstance(types, str) else list(map(str, types))
    sides, box_unit = (sides_of(1), box) if isinstance(box, str) else (sides_of(box), "")
    fields, messages = _core.read_snapshot(
        path,
        names,
        weight or "",
        kernel,
        radius_scale,
        neighbors,
        sides,
        box_unit,
        velocities,
        radii,
        molecular_weight,
        _core.UnitOptions(length_unit, mass_unit, velocity_unit, scale_factor, hubble),
    )
    warn_of(messages)
    return Particles(**fields, weight=weight or None)
