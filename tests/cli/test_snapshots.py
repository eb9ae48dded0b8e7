"""Each format that `twiddle render` reads gives the image of the particles that were put in it."""

from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.spatial
from snapshots import gadget_binary, gadget_hdf5, phantom, scene, tipsy
from support import refusal, result, run

VIEW = ["--center", "0.5,0.5,0.5", "--width", 1.5, "--size", 32]
GAS, DARK, STARS = scene(200), scene(90, 2), scene(40, 3)


def image(name, *options, **settings):
    run("render", name, *VIEW, *options, "-o", "image.npy", **settings)
    return np.load("image.npy")


def assert_shows(name, rows, *options, kernel="cubic"):
    np.save("plain.npy", rows)
    expected = image("plain.npy", "--kernel", kernel)
    np.testing.assert_allclose(image(name, *options), expected, atol=1e-5 * expected.max())


def with_neighbors(rows, box=None):
    distances, _ = scipy.spatial.KDTree(rows[:, :3], boxsize=box).query(rows[:, :3], 33)
    return np.c_[rows[:, :4], distances[:, 32]]


def all_types():
    return np.r_[GAS, with_neighbors(DARK, 1), with_neighbors(STARS, 1)]


def test_gadget_hdf5_with_a_mass_table():
    name = gadget_hdf5("a.hdf5", {0: GAS, 1: DARK}, MassTable=[0, 3])
    dark = with_neighbors(DARK, 1)
    dark[:, 3] = 3
    assert_shows(name, np.r_[GAS, dark])
    assert_shows(name, GAS, "--types", "gas")
    assert_shows(name, GAS * [1, 1, 1, 1, 2], "--types", "0", "--radius-scale", 2)
    assert_shows(name, with_neighbors(GAS, 1), "--types", "gas", "--neighbors", 32)


@pytest.mark.parametrize(
    ("scheme", "gamma", "kernel"),
    [
        ({}, 1.825742, "cubic"),
        ({"Kernel function": np.bytes_("Wendland C2")}, 1.936492, "wendland-c2"),
        ({"Kernel function": "Quartic spline (M5)", "Kernel gamma": [2.5]}, 2.5, "quartic"),
    ],
)
def test_swift(scheme, gamma, kernel):
    name = gadget_hdf5("a.hdf5", {0: GAS}, "SmoothingLengths", gamma, Code="SWIFT", Dimension=[3])
    with h5py.File(name, "a") as file:
        file.create_group("HydroScheme").attrs.update(scheme)
    assert_shows(name, GAS, kernel=kernel)


def test_arepo():
    with h5py.File(gadget_hdf5("a.hdf5", {0: GAS}, length=None), "a") as file:
        file["PartType0/Density"] = GAS[:, 3] / (4 / 3 * np.pi * (GAS[:, 4] / 2.5) ** 3)
    assert_shows("a.hdf5", GAS)


def test_phantom_takes_masses_by_type_and_drops_the_accreted():
    rows = GAS.copy()
    rows[:, 3] = [2, 5] * 100
    rows[0, 4] *= -1
    assert_shows(phantom("a.h5", rows, [1, 7] * 100, [2, 0, 0, 0, 0, 0, 5]), rows[1:])
    assert_shows("a.h5", rows[1::2], "--types", "dust")


@pytest.mark.parametrize(
    ("version", "order", "real", "cooling"),
    [(1, "<", "f4", 0), (1, ">", "f8", 1), (2, ">", "f4", 1), (2, "<", "f8", 0)],
)
def test_gadget_binary(version, order, real, cooling):
    gadget_binary("snap", {0: GAS, 1: DARK, 4: STARS}, version, order, real, cooling=cooling)
    assert_shows("snap", all_types())


@pytest.mark.parametrize(("order", "padding"), [(">", 4), ("<", 0)])
def test_tipsy(order, padding):
    tipsy("a.std", GAS, DARK, STARS, order, padding)
    assert_shows("a.std", np.concatenate([with_neighbors(rows) for rows in (GAS, DARK, STARS)]))


@pytest.mark.parametrize("ending", ["", ".hdf5"])
def test_three_parts_with_no_stars_in_the_first(ending):
    Path("dir").mkdir()
    parts = [{0: GAS[:50], 1: DARK}, {4: STARS[:9]}, {0: GAS[50:], 4: STARS[9:]}]
    for index, types in enumerate(parts):
        if ending:
            gadget_hdf5(f"dir/s.{index}.hdf5", types, NumFilesPerSnapshot=3)
        else:
            gadget_binary(f"dir/s.{index}", types, files=3)
    for name in [f"dir/s.0{ending}", f"dir/s.2{ending}", "dir/s", "dir"]:
        assert_shows(name, all_types())
    Path(f"dir/s.1{ending}").unlink()
    assert f"'dir/s.1{ending}' is missing" in refusal("render", "dir/s", "-o", "a.png")


def test_arrays_and_plain_hdf5():
    np.save("fortran.npy", np.asfortranarray(GAS.astype(">f4")))
    assert_shows("fortran.npy", GAS)
    np.save("three.npy", GAS[:, :3])
    assert_shows("three.npy", with_neighbors(np.c_[GAS[:, :3], np.ones(200)]))
    columns = {"name": np.full(200, "gas"), "h": GAS[:, 4] / 2, "mass": GAS[:, 3].astype("f4")}
    columns |= dict(zip("xyz", GAS.T, strict=False))
    np.save("records.npy", np.rec.fromarrays(columns.values(), names=list(columns)))
    assert_shows("records.npy", GAS)
    with h5py.File("plain.h5", "w") as file:
        file.update({"Coordinates": GAS[:, :3], "Masses": GAS[:, 3], "radius": GAS[:, 4]})
    assert_shows("plain.h5", GAS)


def table(header, separator=",", end="\n", point=".", extra=()):
    rows = [[*(repr(float(cell)).replace(".", point) for cell in row), *extra] for row in GAS[:9]]
    return header + "".join(separator.join(row) + end for row in rows)


@pytest.mark.parametrize(
    "content",
    [
        table("x,y,z,mass,radius\n").encode(),
        table("", " \t ").encode(),
        table("# run 7\n# x, y, z, m, radius\n# in kpc\n", " ").encode(),
        table("Halo\r\n\r\nX;Y;Z;Mass (kg);Radius\r\n", ";", "\r\n", ",").encode("utf-8-sig"),
        table("x\ty\tz\tmass\tradius\rm\tm\tm\tkg\tm\r", "\t", "\r").encode("utf-16"),
        table('"x","y","z","mass","radius","note"\n', extra=['"a,\n""b"""']).encode(),
    ],
    ids=["plain", "bare", "commented", "spreadsheet", "units", "quoted"],
)
def test_csv(content):
    Path("a.csv").write_bytes(content)
    assert_shows("a.csv", GAS[:9])
    np.testing.assert_allclose(image("-", stdin=content), image("a.csv"), atol=1e-6)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "is empty"),
        ("x,y,z\n", "no particles"),
        ("x,y,mass\n1,2,3\n", "2-D"),
        ("1,2\n3,4\n", "2-D"),
        ("a,b,c\n1,2,3\n", "no column x"),
        ("x_kpc,y_kpc,z_kpc\n1,2,3\n", "name the coordinates x, y and z"),
        ("# x y z particle mass h rho\n1 2 3 4 5 6\n", "one word for each column"),
        ("x,y,z,x\n1,2,3,4\n", "two columns"),
        ("x,y,z\n1,2,3\n4,five,6\n", "line 3"),
        ("x,y,z\n1,2,3\n4,5\n", "'z' is empty"),
        ("x,y,z\n1,2,3\n#DIV/0!,5,6\n", "line 3"),
        ("1,two,3\n4,5,6\n", "line 1"),
        ('x,y,z\n"1,234",2,3\n', "thousands"),
        ("x,y,z\n1,2,3\n4,nan,6\n", "particle 1"),
        ("x,y,z,radius\n1,2,3,1\n4,5,6,-1\n", "particle 1 has a radius of -1"),
        ("Dear all,\nno particles here.\n", "known format"),
    ],
)
def test_bad_csv(content, cause):
    Path("a.csv").write_text(content)
    assert cause in refusal("render", "a.csv", "-o", "a.png")


@pytest.mark.parametrize(
    ("header", "columns"),
    [
        ("Z,X,Y,x,y,z,M,m,radius", [5, 5, 5, 0, 1, 2, 5, 3, 4]),
        ("Z [Zsun],x [kpc],y [kpc],z [kpc],mass,radius", [5, 0, 1, 2, 3, 4]),
        ("z,X,Y,Z,Mass,Radius", [5, 0, 1, 2, 3, 4]),
        ("Z,pos_x,pos_y,pos_z,mass,H,hsml", [5, 0, 1, 2, 3, 5, 4]),
    ],
)
def test_columns_with_like_names_are_told_apart(header, columns):
    rows = np.c_[GAS, np.full(len(GAS), 0.02)][:, columns]
    np.savetxt("a.csv", rows, delimiter=",", header=header, comments="")
    assert_shows("a.csv", GAS)


def test_hydrogen_is_no_smoothing_length():
    np.savetxt("a.csv", GAS, delimiter=",", header="x,y,z,He,H", comments="")
    assert "neighbour" in result("render", "a.csv", *VIEW)["types"][0]["radius"]


@pytest.mark.parametrize("index", ["", "7,"])
def test_the_numbered_header_of_pandas_is_no_particle(index):
    rows = [index + line for line in table("").splitlines()]
    Path("a.csv").write_text("\n".join([index[1:] + "0,1,2,3,4", *rows]))
    assert_shows("a.csv", GAS[:9])
    assert result("render", "a.csv", *VIEW)["particles"] == 9


@pytest.mark.parametrize(
    ("content", "particles", "words"),
    [
        ("x,y,z,Mvir\n1,2,3,4\n4,5,6,7\n", 2, "if 'Mvir' is the mass"),
        ("1 .5 .2 .3\n2 .1 .7 .2\n3 .3 .3 .9\n", 3, "counts the rows, but is read as x"),
        ("0,1,2\n5,4,3\n", 2, "is read as a particle"),
        ("x [kpc],y [kpc],z [kpc],h [pc]\n1,2,3,4\n", 1, "the units 'kpc', 'pc'"),
        ("x,y,z,h\nkpc,kpc,kpc,pc\n1,2,3,4\n", 1, "the units 'kpc', 'pc'"),
    ],
)
def test_a_table_that_may_be_misread_has_a_warning(content, particles, words):
    Path("a.csv").write_text(content)
    for job in [["render", "--size", 8], ["power", "--box", 10, "--grid", 8]]:
        report = result(*job, "a.csv")
        assert report["particles"] == particles
        assert words in report["warnings"][0]


def test_a_table_is_told_what_it_lacks():
    np.save("a.npy", GAS[:, :3])
    assert b"Mass: 1 for each" in run("power", "a.npy", "--box", 1, "--grid", 8).stdout
    for flags in [["--face-on"], ["--weight", "vlos"]]:
        message = refusal("render", "a.npy", *flags)
        assert message.endswith("add the columns vx, vy and vz")
        assert "type" not in message


def test_damaged_files():
    names = [gadget_hdf5("a.hdf5", {0: GAS}), gadget_binary("b", {0: GAS})]
    for name in [*names, tipsy("c", GAS, DARK, STARS)]:
        Path(name).write_bytes(Path(name).read_bytes()[:-100])
        assert f"'{name}' is" in (message := refusal("render", name, "-o", "a.png"))
        assert "truncated" in message


def test_missing_fields_and_types():
    name = gadget_hdf5("a.hdf5", {0: GAS, 1: DARK})
    assert "'Temperature'" in refusal("render", name, "--weight", "Entropy")
    assert "type dark" in refusal("render", name, "--weight", "temperature", "--types", "gas,dark")
    assert "'stars'" in refusal("render", name, "--types", "stars")
    assert result("render", name, "--weight", "temperature", *VIEW)["particles"] == len(GAS)
    with h5py.File(name, "a") as file:
        del file["PartType1/Masses"]
    assert "PartType1/Masses" in refusal("render", name)


def test_a_header_that_claims_too_much():
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("Coordinates", (2**40, 3), "f4", chunks=(8, 3))
    assert "2^30" in refusal("render", "a.h5")


@pytest.mark.parametrize(
    ("name", "particles", "mass"),
    [
        ("dm_halo.hdf5", 174312, 174312),
        ("phantom_dustseparate.h5", 2000, 0.0505),
        ("test_g2_snap.1", 8192, 200.0108),
        ("tophat_glass.tipsy", 28721, 1),
    ],
)
def test_public_snapshots(data, device, name, particles, mass):
    report = result(
        "render", data / "particles" / name, "--size", 96, "--verify", "--device", device
    )
    assert report["particles"] == particles
    assert report["mass"] == pytest.approx(mass, rel=1e-6)
    assert report["mass_in_view"] == pytest.approx(mass, rel=1e-4)


def test_a_public_2d_snapshot_is_refused(data):
    assert "2-D" in refusal("render", data / "particles/swift_sodshock_2d.hdf5", "-o", "a.png")


def test_virtual_datasets_need_all_their_files():
    Path("dir").mkdir()
    with h5py.File("dir/all.h5", "w", userblock_size=8192) as whole:
        for name, columns in [("pos", GAS[:, :3]), ("mass", GAS[:, 3]), ("radius", GAS[:, 4])]:
            layout = h5py.VirtualLayout(columns.shape, float)
            for index, rows in enumerate([slice(100), slice(100, 200)]):
                with h5py.File(f"dir/{index}.h5", "a") as part:
                    part[name] = columns[rows]
                layout[rows] = h5py.VirtualSource(f"{index}.h5", name, columns[rows].shape)
            whole.create_virtual_dataset(name, layout)
    assert_shows("dir/all.h5", GAS)
    Path("dir/1.h5").unlink()
    assert "'1.h5' is missing" in refusal("render", "dir/all.h5")


def test_compressed_datasets():
    for name in ["gzip", "lzf"]:
        with h5py.File(f"{name}.h5", "w") as file:
            file.create_dataset(
                "pos", data=GAS[:, :3], compression=name, chunks=(64, 2), shuffle=True
            )
            file["mass"], file["radius"] = GAS[:, 3], GAS[:, 4]
    assert_shows("gzip.h5", GAS)
    assert "needs the filter 'lzf'" in refusal("render", "lzf.h5")


def test_lines_of_hard_spaces_are_blank():
    rows = [",".join(map(str, row)) for row in GAS]
    lines = ["\xa0", "x,y,z,mass,radius", " \xa0\xa0", *rows[:9], "\xa0,\xa0", *rows[9:], "\xa0"]
    Path("a.csv").write_text("\n".join(lines), encoding="utf-8")
    assert_shows("a.csv", GAS)
