"""Finding an object, turning it, slicing it, and its velocities and colours."""

import h5py
import matplotlib
import numpy as np
import pytest
from PIL import Image
from snapshots import gadget_hdf5, scene
from support import refusal, result

AXIS = np.array([2, -1, 2]) / 3
CENTER = np.array([0.3, 0.6, 0.7])
DRIFT = np.array([30, 10, -20])


def disc(count=3000, center=CENTER):
    """Rows and velocities of a cusped disc of radius 0.1, which is rigid and has a spin of 100."""
    random = np.random.default_rng(1)
    first = np.cross(AXIS, [0, 0, 1]) / np.hypot(*AXIS[:2])
    radius, angle = 0.1 * random.random((count // 2, 1)), 2 * np.pi * random.random((count // 2, 1))
    offsets = radius * (np.cos(angle) * first + np.sin(angle) * np.cross(AXIS, first))
    offsets = np.r_[offsets, -offsets]
    rows = np.c_[(center + offsets) % 1, np.full((count, 2), [1, 0.01])]
    return rows, 100 * np.cross(AXIS, offsets) + DRIFT


def write(rows, velocities, **fields):
    gadget_hdf5("snap.hdf5", {0: rows})
    with h5py.File("snap.hdf5", "a") as file:
        file["PartType0"].update({"Velocities": velocities, **fields})
    return "snap.hdf5"


@pytest.fixture
def galaxy():
    """The disc, in a box of heavier and faster particles that keep clear of it."""
    rows, velocities = disc()
    others = scene(4000)
    others = others[np.linalg.norm(others[:, :3] - CENTER, axis=1) > 0.25] * [1, 1, 1, 1, 0.1]
    return write(np.r_[rows, others], np.r_[velocities, 1e3 * np.cross([0, 1, 0], others[:, :3])])


def draw(file, *options, size=32):
    return result("render", file, "--size", size, *options, "-o", "out.npy"), np.load("out.npy")


def test_the_centre_is_the_densest_point_or_that_of_the_mass(galaxy):
    assert draw(galaxy, "--center", "densest")[0]["view"]["center"] == pytest.approx(
        CENTER, abs=1e-3
    )
    with h5py.File(galaxy) as file:
        gas = file["PartType0"]
        mean = np.average(gas["Coordinates"], axis=0, weights=gas["Masses"])
    assert draw(galaxy, "--center", "mass")[0]["view"]["center"] == pytest.approx(mean)


@pytest.mark.parametrize("center", ["densest", "mass"])
def test_an_object_across_a_corner_of_the_box_is_found_whole(center):
    corner = np.array([0.99, 0.02, 0])
    file = write(*disc(center=corner))
    view = draw(file, "--periodic", "--center", center, "--face-on", "--width", 0.3)[0]["view"]
    assert (view["center"] - corner + 0.5) % 1 == pytest.approx([0.5] * 3, abs=1e-3)
    assert view["toward"] == pytest.approx(AXIS)


def test_face_on_and_edge_on_follow_the_spin_within_the_view(galaxy):
    view = ("--center", "densest", "--width", 0.3)
    assert draw(galaxy, *view, "--face-on")[0]["view"]["toward"] == pytest.approx(AXIS)
    assert draw(galaxy, *view, "--edge-on")[0]["view"]["up"] == pytest.approx(AXIS)
    tilted = draw(galaxy, *view, "--face-on", "--rotate", "60,0,0")[0]["view"]
    assert AXIS @ tilted["toward"] == pytest.approx(0.5)


def test_a_wheel_seen_edge_on_recedes_on_the_right():
    file = write(*disc())
    view = ("--center", "mass", "--width", 0.2, "--edge-on", "--weight", "vlos")
    _, at_rest = draw(file, *view, "--rest-frame")
    across = (np.arange(32) - 15.5) * 0.2 / 32
    assert at_rest[16, 4:-4] == pytest.approx(100 * across[4:-4], abs=0.1)
    report, moving = draw(file, *view)
    assert moving[16] - at_rest[16] == pytest.approx(
        [-DRIFT @ report["view"]["toward"]] * 32, abs=1e-4
    )


@pytest.mark.parametrize(
    ("weight", "value"),
    [("vy", 2), ("Velocities.z", 3), ("velocities_x", 1), ("Field[1]", 5), ("field:z", 6)],
)
def test_a_weight_may_be_a_component(weight, value):
    file = write(scene(1), [[1.0, 2, 3]], Field=[[4.0, 5, 6]])
    assert np.nanmean(draw(file, "--weight", weight)[1]) == pytest.approx(value)
    with h5py.File("plain.h5", "w") as plain, h5py.File(file) as whole:
        plain.update({name: data[()] for name, data in whole["PartType0"].items()})
    assert np.nanmean(draw("plain.h5", "--weight", weight)[1]) == pytest.approx(value)


@pytest.mark.parametrize(("axis", "shown"), [("x", [1, 2]), ("y", [0, 2]), ("z", [0, 1])])
def test_a_slice_is_the_sum_of_the_kernels_at_that_coordinate(axis, shown):
    rows = scene()
    options = "--center", "0.5,0.5,0.5", "--width", 1, "--axis", axis, "--slice", 0.3
    points = np.full((32, 32, 1, 3), 0.3)
    points[:, :, 0, shown] = (np.indices((32, 32)).T + 0.5) / 32
    q = np.linalg.norm(points - rows[:, :3], axis=-1) / rows[:, 4]
    kernel = (1 - q).clip(0) ** 3 - 4 * (0.5 - q).clip(0) ** 3
    parts = kernel * 16 / np.pi * rows[:, 3] / rows[:, 4] ** 3
    report, density = draw(gadget_hdf5("a.hdf5", {0: rows}), *options)
    assert density == pytest.approx(parts.sum(-1), rel=1e-4, abs=1e-3)
    assert report["mass_in_view"] is None
    _, mean = draw("a.hdf5", *options, "--weight", "Temperature")
    is_reached = parts.sum(-1) > 0
    assert (np.isfinite(mean) == is_reached).all()
    expected = parts[is_reached] @ (100 + rows[:, 0]) / parts[is_reached].sum(-1)
    assert mean[is_reached] == pytest.approx(expected, abs=1e-4)


def test_in_a_turned_view_a_slice_is_measured_from_the_centre():
    file = write(*disc())
    view = ("--center", "mass", "--width", 0.2, "--face-on", "--slice")
    assert draw(file, *view, 0.005)[0]["view"]["center"] == pytest.approx(CENTER + 0.005 * AXIS)
    assert draw(file, *view, 0)[1] == pytest.approx(draw(file, *view, "center")[1])
    assert draw(file, *view, 0.011)[1].max() == 0


def test_views_that_cannot_be_made_say_why():
    still = gadget_hdf5("still.hdf5", {0: scene()})
    assert "no velocities for type gas" in refusal("render", still, "--face-on")
    assert "no field 'vlos'" in refusal("render", still, "--weight", "vlos")
    drifting = write(scene(), np.tile(DRIFT, (200, 1)))
    assert "no angular momentum" in refusal("render", drifting, "--edge-on")
    far = ("--center", "9,9,9", "--width", 1)
    assert "no mass is in view" in refusal("render", drifting, "--face-on", *far)
    for options, words in [
        (("--face-on", "--axis", "x"), "only one of"),
        (("--slice", 0, "--depth", 1), "no thickness"),
        (("--slice", 0, "--spectrum", "s.npy"), "projection"),
        (("--center", "middle"), "densest, mass"),
        (("--rest-frame",), "--weight vlos"),
        (("--colormap", "jet"), "viridis"),
    ]:
        assert words in refusal("render", drifting, *options, status=2)


@pytest.mark.parametrize(
    ("options", "name", "place"),
    [
        (("--colormap", "viridis", "--range", "0:10"), "viridis", 0.3),
        (("--colormap", "inferno", "--range", "1:100"), "inferno", np.log10(3) / 2),
        (("--range=-5:5",), "RdBu_r", 0.8),
        ((), "RdBu_r", 1.0),
    ],
)
def test_the_colours_are_those_of_the_published_maps(options, name, place):
    file = write(np.array([[0, 0, 0, 1, 10.0]]), [[0, 0, -3.0]])
    result("render", file, "--weight", "vlos", "--width", 1, "--size", 8, *options, "-o", "a.png")
    color = Image.open("a.png").convert("RGB").getpixel((600, 600))
    assert color == pytest.approx(255 * np.array(matplotlib.colormaps[name](place)[:3]), abs=1)
