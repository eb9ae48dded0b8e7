"""The matter power spectrum of particles."""

from typing import NamedTuple

import numpy as np

from . import _core
from ._arrays import Array, brought, take
from ._choices import choose_device, integer
from ._particles import Particles, check_particles, sides_of


class PowerSpectrum(NamedTuple):
    """Entry j - 1 is shell j: the modes whose |k| is within half a fundamental of j fundamentals.

    Attributes:
        k: The mean |k| of each shell's modes, in radians per unit of length.
        power: The mean of V |delta_k|^2, which is a volume. It includes the shot noise.
        modes: How many each shell has, counting both k and -k.
        shot_noise: V sum(m^2) / sum(m)^2.
        length_unit: Such as "cMpc/h", or None for the particles' own.
    """

    k: Array
    power: Array
    modes: Array
    shot_noise: float
    length_unit: str | None


def power_spectrum(
    particles: Particles,
    *,
    grid: int = 256,
    tolerance: float = 1e-2,
    units: str = "file",
    device: str | None = None,
) -> PowerSpectrum:
    """The power spectrum of particles in their periodic box, by a non-uniform FFT.

    Args:
        particles: Their positions, masses and box. Arrays on a GPU are not copied, and the results
            are arrays of the same kind as the positions.
        grid: The shells reach the Nyquist frequency of so many cells a side, at most 1024.
        tolerance: Of each shell's power, from 1e-4 to 1e-2. A lattice needs the smallest.
        units: "file", "physical", or a unit of length such as "cMpc/h".
        device: Where to compute.
    """
    check_particles(particles)
    grid = integer("grid", grid)
    box = sides_of(particles.box)
    if box is None:
        raise _core.ArgumentError("a power spectrum needs particles that have a box")
    length = _core.DisplayUnits(particles.units or _core.Units(), units, max(box)).length
    library, positions = take(particles.positions)
    _, masses = take(particles.masses)
    if positions.ndim != 2 or positions.shape[1] != 3 or library.dtype(positions).kind == "c":
        raise _core.ArgumentError(f"positions must be real and n x 3, not {tuple(positions.shape)}")
    has_masses = masses.ndim != 0
    if not has_masses and not 0 < float(masses) < np.inf:
        raise _core.ArgumentError(f"the particles' mass must be more than zero, not {masses}")
    types = {take(array)[0].dtype(array) for array in (positions, masses)[: 1 + has_masses]}
    dtype = "float32" if types == {np.dtype("float32")} else "float64"
    arrays = [positions, brought(library, masses, dtype)] if has_masses else [positions]
    lent = library.lend(*(library.packed(array, dtype) for array in arrays))
    *shells, shot_noise = _core.power_spectrum(
        choose_device(device, library), box, max(grid, 0), tolerance, length.scale, *lent
    )
    k, power, modes = (library.adopt(array) for array in shells)
    return PowerSpectrum(k, power, modes, shot_noise, length.name or None)
