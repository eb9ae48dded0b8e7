"""Writes the manual's toy snapshot, in the layout and the units of GADGET-4's HDF5 files.

    python make_snapshot.py snap_042.hdf5 [PARTICLES_ON_A_SIDE]

It is no simulation. It is a periodic box of dark matter at redshift 1, moved from a jittered
lattice by the Zel'dovich approximation, with one tilted spiral disc of gas in it.
"""

import sys

import h5py
import numpy as np
from numpy.typing import NDArray

BOX = 50_000.0  # in comoving kpc/h, as are all lengths
Fields = dict[str, NDArray[np.float64]]


def dark_matter(side: int, random: np.random.Generator) -> Fields:
    k = np.array(np.meshgrid(*3 * [np.fft.fftfreq(side, 1 / side)], indexing="ij"))
    size = np.maximum(np.linalg.norm(k, axis=0), 1)
    density = np.fft.fftn(random.normal(size=3 * [side])) / size * np.exp(-((size / 24) ** 2))
    shifts = np.fft.ifftn(1j * k / size**2 * density, axes=(1, 2, 3)).real.reshape(3, -1).T
    shifts *= 0.04 * BOX / shifts.std()
    cells = np.indices(3 * [side]).reshape(3, -1).T
    places = (cells + random.random(cells.shape)) * BOX / side
    return {
        "Coordinates": (places + shifts) % BOX,
        "Velocities": 0.1 * shifts,
        "Masses": np.full(side**3, 1e6 / side**3),
    }


def disc(count: int, random: np.random.Generator) -> Fields:
    radius = random.gamma(2, 5, count)
    arm = np.pi * random.integers(2, size=count) - 3 * np.log(radius + 2)
    angle = arm + random.normal(0, 0.45 + 3 / (1 + radius**2))
    height = random.normal(0, 0.3 + 0.04 * radius)
    speed = 300 * radius / np.hypot(radius, 2)
    outward = np.c_[np.cos(angle), np.sin(angle), 0 * angle]
    tilt = np.array([[0.8, 0, -0.6], [0.48, 0.6, 0.64], [0.36, -0.8, 0.48]])
    return {
        "Coordinates": (radius[:, None] * outward + height[:, None] * [0, 0, 1]) @ tilt
        + np.array([0.3, 0.6, 0.4]) * BOX,
        "Velocities": speed[:, None] * np.cross([0, 0, 1], outward) @ tilt + [150, -80, 60],
        "Masses": np.full(count, 1 / count),
        "InternalEnergy": 200 * (1 + (2 * height) ** 2),
    }


def write(path: str, side: int = 96) -> None:
    random = np.random.default_rng(1)
    types = [disc(side**3 // 2, random), dark_matter(side, random)]
    with h5py.File(path, "w") as file:
        counts = [len(fields["Masses"]) for fields in types]
        file.create_group("Header").attrs.update(
            NumPart_ThisFile=counts, BoxSize=BOX, Time=0.5, Redshift=1.0
        )
        file.create_group("Parameters").attrs.update(
            ComovingIntegrationOn=1,
            HubbleParam=0.7,
            UnitLength_in_cm=3.085678e21,
            UnitMass_in_g=1.989e43,
            UnitVelocity_in_cm_per_s=1e5,
        )
        for number, fields in enumerate(types):
            file.create_group(f"PartType{number}").update(fields)


if __name__ == "__main__":
    write(sys.argv[1], *map(int, sys.argv[2:]))
