"""The matter power spectrum of particles."""

from typing import NamedTuple

import numpy as np

from . import _core
from ._arrays import Array, brought, take
from ._choices import choose_device, integer
from ._particles import Particles, check_particles, sides_of


class PowerSpectrum(NamedTuple):
    """The result of `power_spectrum`. Each array has `grid // 2` entries, one for each shell.

    The fundamental is 2 pi over the box's longest side. Entry j - 1 is shell j, which holds the
    modes whose |k| is within half a fundamental of j fundamentals.
    """

    k: Array
    """The mean |k| of each shell's modes, in radians per unit of length."""
    power: Array
    """The mean of `V |delta(k)|^2` in each shell, as a volume. It includes the shot noise."""
    modes: Array
    """The number of modes in each shell, counting both k and -k."""
    shot_noise: float
    """`V sum(m^2) / sum(m)^2`, for a box of volume V. It is V / N for N equal masses."""
    length_unit: str | None
    """The unit of length, such as "cMpc/h", or None for the particles' own unit."""


def power_spectrum(
    particles: Particles,
    *,
    grid: int = 256,
    tolerance: float = 1e-2,
    units: str = "file",
    device: str | None = None,
) -> PowerSpectrum:
    """Measures the matter power spectrum P(k) of particles in a periodic box.

    It uses a non-uniform FFT, so the result needs no correction for a mass-assignment window or for
    aliasing. The shot noise is reported, and is not subtracted.

    Args:
        particles: The particles, which must have a `box`. Arrays on a GPU are not copied, and the
            results are arrays of the same library as the positions.
        grid: The shells reach the Nyquist frequency of a grid with this many cells on a side, from
            2 to 1024.
        tolerance: The relative error allowed in each shell's power, from 1e-4 to 1e-2. Use 1e-4 for
            particles on a lattice or a glass.
        units: "file" for the particles' own unit, "physical", or a length such as "cMpc/h".
        device: "cpu", "gpu", "gpu:N" or "auto". By default the work is done where the input lies.

    Raises:
        ArgumentError: If the particles have no box, an array has the wrong shape, a position is not
            finite, or `units` needs a unit that is not known.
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
