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
    """The particles of a simulation, for a `Renderer` or for `power_spectrum`.

    Each particle is a mass that a smoothing kernel spreads over a ball. `read_snapshot` reads
    particles from a file. To use your own arrays, give at least `positions`. The arrays are read as
    plain numbers, so state their units with `units` rather than attach units to the arrays.
    """

    positions: Array
    """The positions, of shape `[n, 3]`."""
    masses: Array = 1.0
    """The masses, of shape `[n]`, or one number for all the particles."""
    radii: Array = None
    """The radius at which each kernel ends, of shape `[n]`, or one number for all.

    With None, each kernel reaches to the particle's 32nd neighbour.
    """
    values: Array = None
    """A quantity of shape `[n]`, such as a temperature, for weighted maps."""
    kernel: str = "cubic"
    """The name of the smoothing kernel.

    It is "cubic", "quartic", "quintic", "wendland-c2", "wendland-c4", "wendland-c6" or "gaussian".
    """
    box: float | Sequence[float] | None = None
    """The side of a periodic box, or its three sides, in the unit of the positions."""
    box_origin: Sequence[float] = (0, 0, 0)
    """The position of the box's lowest corner."""
    velocities: Array = None
    """The velocities, of shape `[n, 3]`, to find a disc's axis or to map line-of-sight velocity."""
    units: _core.Units | None = None
    """The physical units of the numbers. The arrays themselves are never converted."""
    weight: str | None = None
    """The name of the quantity in `values`, which labels a plot."""
    assumption: str | None = None
    """What was assumed to derive a temperature, such as "mu = 0.588, gamma = 1.667"."""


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
    """Returns a test halo of `count` random particles, with a total mass of 1.

    The halo has Hernquist's profile, with a scale radius of 1, and is cut off at a radius of 20.
    """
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
    """Reads the particles of a GADGET, SWIFT, AREPO, Phantom, Tipsy, CSV or .npy snapshot.

    Args:
        path: The file to read.
        types: The types to read, from "gas", "dark", "stars", "black-holes", "dust" and "sinks", or
            their numbers. By default it reads all types except sinks.
        weight: The dataset or column to read into `values`. It may also be a component such as
            "vx", or "temperature", which is derived from the internal energy if it is not stored.
            "vlos" reads the velocities instead.
        kernel: The smoothing kernel, in place of the file's.
        radius_scale: The kernel's radius in stored smoothing lengths, in place of the format's.
        neighbors: Ignores the stored smoothing lengths, and sets each radius to enclose this many
            neighbours.
        box: The side or the three sides of a periodic box, in place of the file's. A single side
            may be text with a unit, such as "100 cMpc/h".
        velocities: Also reads the velocities, which `face_on` and `edge_on` need.
        radii: False leaves out the radii, which saves a search for neighbours.
        molecular_weight: The mean molecular weight, for a derived temperature. By default it comes
            from the electron abundance, or else is 2.381 for Phantom and 0.588 for other formats.
        length_unit, mass_unit, velocity_unit: The units of the stored numbers, such as "kpc/h",
            "1e10 Msun/h" and "km/s", in place of the file's.
        scale_factor, hubble: The scale factor a and the Hubble parameter h, in place of the file's.

    Raises:
        ArgumentError: If a keyword has a wrong value.
        FileError: If the file cannot be read or understood.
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
