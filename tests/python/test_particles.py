"""Maps with units, and power spectra."""

import pickle
import re
from pathlib import Path

import h5py
import matplotlib
import numpy as np
import pytest
import twiddle
from snapshots import direct_power, gadget_hdf5, scene, toy_snapshot

UNITS = twiddle.Units(length_unit="2 kpc", mass_unit="1e9 Msun", velocity_unit="10 km/s")


def pair(kind):
    """Two particles of mass 1 and radius 1 that circle each other about the y axis."""
    positions = kind.put(np.array([[7.0, 5, 5], [3, 5, 5]]))
    velocities = kind.put(np.array([[0.0, 0, -2], [0, 0, 4]]))
    particles = twiddle.Particles(positions, 1, 1, velocities=velocities, units=UNITS)
    return twiddle.Renderer(particles, device=kind.device)


def test_a_map_carries_its_extent_and_units(kind):
    renderer = pair(kind)
    view = {"size": (64, 32), "center": "mass", "width": "16 kpc"}
    plain, physical = renderer.map(**view), renderer.map(**view, units="physical")
    assert (plain.extent, plain.unit, plain.length_unit) == ((1, 9, 3, 7), None, None)
    assert kind.get(plain.pixels) == pytest.approx(kind.get(renderer.image(**view)), abs=1e-6)
    assert physical.extent == pytest.approx((2, 18, 6, 14))
    assert (physical.axes, physical.unit, physical.length_unit) == (("x", "y"), "Msun/pc^2", "kpc")
    assert np.mean(np.asarray(physical)) * 16e3 * 8e3 == pytest.approx(2e9, rel=1e-4)


def test_slices_and_velocities_of_a_turned_pair(kind):
    renderer = pair(kind)
    view = {"size": 5, "center": "mass", "width": 5, "units": "physical"}
    # The cubic kernel is 8 / pi at its centre, and a quarter of that at half its radius.
    density = renderer.map(**view, face_on=True, slice="1 kpc")
    assert kind.get(density.pixels)[2, 4] == pytest.approx(2 / np.pi * 1e9 / 2e3**3, rel=1e-5)
    vlos = renderer.map(**view, edge_on=True, weight="vlos", rest_frame=True)
    assert kind.get(vlos.pixels)[2, [0, 4]] == pytest.approx([-30, 30], rel=1e-5)
    assert (vlos.unit, density.unit) == ("km/s", "Msun/pc^3")


def test_a_snapshot_brings_its_units_and_can_be_pickled():
    header = {"UnitLength_in_cm": 1e20, "UnitVelocity_in_cm_per_s": 1e5, "HubbleParam": 0.5}
    file = gadget_hdf5("snap.hdf5", {0: scene()}, **header, Time=0.25, Redshift=3.0)
    with h5py.File(file, "a") as opened:
        opened["PartType0/Velocities"] = np.tile([2.0, 0, 0], (200, 1))
    particles = pickle.loads(pickle.dumps(twiddle.read(file, weight="vx", box="100 pc")))
    units = particles.units
    assert (units.length, units.mass, units.redshift) == (5e19, None, 3)
    assert particles.box == pytest.approx([100 * 3.0856776e18 / 5e19] * 3)
    renderer = twiddle.Renderer(particles)
    speed = renderer.map(size=8, weight="values", units="pc")
    assert (np.nanmax(speed), speed.unit, speed.epoch) == (pytest.approx(1), "km/s", "z = 3")
    with pytest.raises(twiddle.ArgumentError, match="mass_unit"):
        renderer.map(size=8, units="physical")
    with pytest.raises(twiddle.ArgumentError, match="no velocities"):
        renderer.map(size=8, face_on=True)
    axes, bar = speed.plot().axes
    assert (axes.get_xlabel(), bar.get_ylabel()) == ("x (pc)", "Mass-weighted vx (km/s)")
    assert speed.plot(vmax=5).axes[0].images[0].get_clim() == (-5, 5)
    assert axes.images[0].get_extent() == pytest.approx(speed.extent)


@pytest.mark.parametrize(
    ("name", "published"), [("viridis", "viridis"), ("inferno", "inferno"), ("blue-red", "RdBu_r")]
)
def test_the_colour_maps_are_the_published_ones(name, published):
    expected = 255 * matplotlib.colormaps[published](np.arange(256))[:, :3]
    assert abs(twiddle.colormap(name) - expected).max() < 0.51


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_the_power_spectrum_is_the_direct_sum(kind, dtype):
    rows = scene().astype(dtype)
    for masses, weights in [(kind.put(rows[:, 3]), rows[:, 3]), (2.5, np.ones(200))]:
        particles = twiddle.Particles(kind.put(rows[:, :3]), masses, box=1, units=UNITS)
        got = twiddle.power_spectrum(
            particles, grid=12, tolerance=1e-3, units="kpc", device=kind.device
        )
        k, power, modes = direct_power(2.0 * rows[:, :3], weights.astype(float), 2, 12)
        assert (kind.get(got.k), kind.get(got.power)) == (
            pytest.approx(k),
            pytest.approx(power, rel=1e-3),
        )
        assert kind.get(got.modes).tolist() == modes.tolist()


@pytest.mark.parametrize("page", ["render", "power"])
def test_the_manuals_example_runs(page):
    text = (Path(__file__).parents[2] / f"docs/{page}.md").read_text()
    (example,) = re.findall(r"```python\n(.*?)```", text, re.DOTALL)
    assert "assert" in example
    toy_snapshot("snap_042.hdf5")
    exec(example, {"twiddle": twiddle})


def test_a_power_spectrum_says_what_it_lacks():
    points = scene()[:, :3]
    for particles, words in [
        (twiddle.Particles(points), "box"),
        (twiddle.Particles(points.T, box=1), "n x 3"),
        (twiddle.Particles(points, np.ones(3), box=1), "masses n"),
        (twiddle.Particles(points, -1, box=1), "mass"),
        (twiddle.Particles(points * np.nan, box=1), "not finite"),
    ]:
        with pytest.raises(twiddle.ArgumentError, match=words):
            twiddle.power_spectrum(particles, grid=4)


def test_a_centre_has_units_on_all_of_its_coordinates_or_on_none():
    renderer = twiddle.Renderer(twiddle.Particles([[7.0, 5, 5]], radii=1, units=UNITS))
    for center, extent in [
        ((1, 2, 3), (0, 2, 1, 3)),
        (("1 kpc", "2000 pc", "3kpc"), (-0.5, 1.5, 0, 2)),  # The stored unit is 2 kpc.
        ((0, "6 kpc", 0), (-1, 1, 2, 4)),
    ]:
        assert renderer.map(size=4, center=center, width=2).extent == pytest.approx(extent)
    with pytest.raises(twiddle.ArgumentError, match="unit on only some"):
        renderer.map(size=4, center=(1, 2, "3kpc"), width=2)


def test_the_renderer_names_a_wrong_argument():
    points = scene()[:, :3]
    renderer = twiddle.Renderer(twiddle.Particles(points))
    for call, words in [
        (lambda: twiddle.Renderer(points), "takes Particles"),
        (lambda: twiddle.power_spectrum(points), "takes Particles"),
        (lambda: twiddle.Renderer(twiddle.Particles(points, np.ones(3))), "masses must"),
        (lambda: twiddle.Renderer(twiddle.Particles(points, box=(1, 2))), "box must"),
        (lambda: renderer.image(size=8.5), "size must"),
        (lambda: renderer.image(rotate=30), "rotate is"),
        (lambda: renderer.map(slice=True), "slice is"),
    ]:
        with pytest.raises((twiddle.ArgumentError, TypeError), match=words):
            call()
