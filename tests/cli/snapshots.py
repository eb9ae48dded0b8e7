"""Writers of each snapshot format, for particles as rows of x, y, z, mass and radius."""

import runpy
import struct
from pathlib import Path

import h5py
import numpy as np


def scene(count=200, seed=1):
    """In the unit box. Every number fits a float, so that all formats hold the same."""
    rows = np.random.default_rng(seed).uniform([0, 0, 0, 1, 0.02], [1, 1, 1, 2, 0.2], (count, 5))
    return rows.astype(np.float32).astype(float)


def gadget_hdf5(name, types, length="SmoothingLength", scale=1, **header):
    """`types` maps each number to its rows. Only the gas has lengths."""
    counts = [len(types.get(number, ())) for number in range(6)]
    with h5py.File(name, "w") as file:
        file.create_group("Header").attrs.update(
            {"NumPart_ThisFile": counts, "MassTable": [0.0] * 6, "BoxSize": 1.0, **header}
        )
        for number, rows in types.items():
            group = file.create_group(f"PartType{number}")
            group["Coordinates"] = rows[:, :3]
            group["Masses"] = rows[:, 3]
            if number == 0:
                group["Temperature"] = 100 + rows[:, 0]
                if length:
                    group[length] = rows[:, 4] / scale
    return name


def phantom(name, rows, types, masses):
    with h5py.File(name, "w") as file:
        file["header/massoftype"] = masses
        file["particles/xyz"] = rows[:, :3]
        file["particles/h"] = rows[:, 4] / 2
        file["particles/itype"] = np.array(types, np.int8)
    return name


def record(payload, order="<"):
    """As Fortran writes one."""
    return struct.pack(f"{order}I", len(payload)).join([b"", payload, b""])


def phantom_dump(name, rows, real="f8", order="<", **reals):
    """Gas of the first row's mass. Numbers come in 8 kinds, of which `real` is the sixth."""

    def numbers(dtype, *values):
        return np.array(values, order + dtype).tobytes()

    def entries(dtype, values):
        names = "".join(key.ljust(16) for key in values).encode()
        count = numbers("i4", len(values))
        return [count, names, numbers(dtype, *values.values())] if values else [count]

    first = numbers("i4", 60769) + numbers(real, 60878) + numbers("i4", 60878, 1, 690706)
    records = [first, b"FT:Phantom:2025.0.0 (hydro)".ljust(100)]
    records += entries("i4", {"nparttot": len(rows), "ntypes": 1, "nblocks": 1})
    records += 4 * entries("i4", {}) + entries(real, {"massoftype": rows[0, 3], **reals})
    records += 2 * entries("i4", {}) + [numbers("i4", 2)]
    records += [numbers("i8", len(rows)) + numbers("i4", 0, 0, 0, 0, 0, 3, 1, 0), bytes(40)]
    for key, column in zip("xyz", rows.T, strict=False):
        records += [key.ljust(16).encode(), numbers(real, *column)]
    records += [b"h".ljust(16), numbers("f4", *rows[:, 4] / 2)]
    Path(name).write_bytes(b"".join(record(each, order) for each in records))
    return name


def gadget_binary(name, types, version=2, order="<", real="f4", files=1, cooling=0, hubble=0):
    rows = np.concatenate([types[number] for number in sorted(types)])
    gas = types.get(0, rows[:0])
    counts = [len(types.get(number, ())) for number in range(6)]
    header = struct.pack(
        f"{order}6I8d2i6I2i4d", *counts, *[0] * 16, cooling, files, 1, 0, 0, hubble
    )
    blocks = {"POS": rows[:, :3], "VEL": 0 * rows[:, :3], "ID": rows[:, 0], "MASS": rows[:, 3]}
    if len(gas):
        others = ["U", "RHO", "NE", "NH"] if cooling else ["U", "RHO"]
        blocks |= dict.fromkeys(others, 100 + gas[:, 0]) | {"HSML": gas[:, 4]}
    if version == 2:
        blocks = dict(reversed(blocks.items()))

    def block(label, payload):
        tag = record(label.ljust(4).encode() + struct.pack(f"{order}I", len(payload) + 8), order)
        return (tag if version == 2 else b"") + record(payload, order)

    Path(name).write_bytes(
        block("HEAD", header.ljust(256, b"\0"))
        + b"".join(block(key, part.astype(order + real).tobytes()) for key, part in blocks.items())
    )
    return name


def tipsy(name, gas, dark, stars, order=">", padding=4):
    counts = [len(gas), len(dark), len(stars)]
    content = struct.pack(f"{order}d5i", 0, sum(counts), 3, *counts) + bytes(padding)
    for rows, floats in [(gas, 12), (dark, 9), (stars, 11)]:
        records = np.full((len(rows), floats), 7, f"{order}f4")
        records[:, :4] = rows[:, [3, 0, 1, 2]]
        content += records.tobytes()
    Path(name).write_bytes(content)
    return name


def toy_snapshot(name):
    """The manual's, with few particles."""
    runpy.run_path(Path(__file__).parents[2] / "examples/make_snapshot.py")["write"](name, 16)


def direct_power(positions, masses, box, grid):
    """The k, power and modes of each shell, by a sum over the particles for every mode."""
    numbers = np.indices(3 * [grid + 1]).reshape(3, -1).T - grid // 2
    delta = np.exp(-2j * np.pi / box * numbers @ positions.T) @ masses / masses.sum()
    size = np.linalg.norm(numbers, axis=1)
    k, power, modes = (
        np.bincount(np.rint(size).astype(int), weights)[1 : grid // 2 + 1]
        for weights in (2 * np.pi / box * size, box**3 * abs(delta) ** 2, None)
    )
    return k / modes, power / modes, modes
