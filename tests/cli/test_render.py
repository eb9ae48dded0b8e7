"""The views and outputs of `twiddle render`, and `twiddle generate halo`."""

import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
import scipy.special
from PIL import Image
from snapshots import gadget_hdf5, scene
from support import command, refusal, result, run

ROWS = scene()
VIEW = ["--center", "0.5,0.4,0", "--width", 1.2, "--size", "48x35"]


@pytest.fixture(autouse=True)
def _particles(_in_own_folder):
    np.save("a.npy", ROWS)


def gaussian_image(rows):
    def shares(axis, middle, pixels):
        edges = middle + (np.arange(pixels + 1) - pixels / 2) * 1.2 / 48
        return np.diff(scipy.special.erf((edges - rows[:, [axis]]) * 3 / rows[:, [4]])) / 2

    return (shares(1, 0.4, 35).T * rows[:, 3]) @ shares(0, 0.5, 48) / (1.2 / 48) ** 2


def test_the_image_and_the_spectrum_have_their_closed_forms(device):
    outputs = ["-o", "image.npy", "--spectrum", "bins.npy", "--device", device]
    report = result("render", "a.npy", *VIEW, "--kernel", "gaussian", "--verify", *outputs)
    expected = gaussian_image(ROWS)
    np.testing.assert_allclose(np.load("image.npy"), expected, atol=2e-4 * expected.max())
    assert report["particles"] == 200
    assert report["mass"] == pytest.approx(ROWS[:, 3].sum())
    assert report["mass_in_view"] == pytest.approx(expected.sum() * (1.2 / 48) ** 2, rel=1e-5)
    assert report["verify"]["error"] < 1e-4

    fx, fy = np.meshgrid(np.fft.rfftfreq(48, 1.2 / 48), np.fft.fftfreq(35, 1.2 / 48))
    x, y, _, mass, radius = ROWS.T[..., None, None]
    sizes = mass * np.exp(-((np.pi * np.hypot(fx, fy) * radius / 3) ** 2))
    bins = (sizes * np.exp(-2j * np.pi * (fx * (x - 0.5) + fy * (y - 0.4)))).sum(axis=0)
    assert np.linalg.norm(np.load("bins.npy") - bins) < 1e-4 * np.linalg.norm(bins)


def test_a_weighted_map():
    gadget_hdf5("a.hdf5", {0: ROWS})
    run("render", "a.hdf5", *VIEW, "--kernel", "gaussian", "--weight", "Temperature", "-o", "t.npy")
    density = gaussian_image(ROWS)
    weighted = gaussian_image(ROWS * np.c_[np.ones((200, 3)), 100 + ROWS[:, 0], np.ones(200)])
    bright = density > 0.01 * density.max()
    np.testing.assert_allclose(np.load("t.npy")[bright], (weighted / density)[bright], atol=2e-3)


def test_fits_has_the_image_and_its_coordinates():
    fits = pytest.importorskip("astropy.io.fits")
    wcs = pytest.importorskip("astropy.wcs")
    name = "it's é" + "x" * 90 + ".npy"
    np.save(name, ROWS)
    run("render", name, *VIEW, "-o", "a.fits", "-o", "image.npy")
    with fits.open("a.fits") as file:
        file.verify("exception")
        np.testing.assert_array_equal(file[0].data, np.load("image.npy"))
        corner = wcs.WCS(file[0].header).pixel_to_world_values(-0.5, -0.5)
        assert file[0].header["OBJECT"].startswith("it's")
    assert corner == pytest.approx((-0.1, 0.4 - 0.6 * 35 / 48))


def test_a_picture_has_y_up():
    np.save("corner.npy", [[0.8, 0.8, 0, 1, 0.1]])
    run("render", "corner.npy", "--center", "0,0,0", "--width", 2, "--size", 64, "-o", "a.png")
    # The image fills 1024 pixels from (168, 120).
    lightness = np.array(Image.open("a.png").convert("L"))[130:1134, 178:1182]
    row, column = np.unravel_index(lightness.argmax(), lightness.shape)
    assert row < 130
    assert column > 880
    assert lightness[900, 100] < 10


def test_no_flags_frame_the_bulk_and_say_what_was_assumed():
    np.save("stray.npy", np.r_[scene(1000) + np.eye(5)[0] * 1e6, [[0, 0, 0, 1, 0.1]]])
    report = result("render", "stray.npy", "--size", 64)
    assert 1 < report["view"]["width"] < 2
    assert report["mass_in_view"] > 0.99 * report["mass"]
    summary = run("render", "a.npy", "--size", 8).stdout.decode()
    assert "cubic (assumed" in summary
    assert "1 x radius" in summary


def test_periodic_shows_the_whole_box():
    gadget_hdf5("a.hdf5", {0: ROWS})
    report = result("render", "a.hdf5", "--periodic", "--size", 32, "-o", "a_image.npy")
    assert report["mass_in_view"] == pytest.approx(report["mass"], rel=1e-5)
    shifted = ["--periodic", "--box", 1, "--center", "0,0.5,0", "--size", 32, "-o", "b.npy"]
    run("render", "a.npy", *shifted)
    rolled = np.roll(np.load("a_image.npy"), 16, axis=1)
    np.testing.assert_allclose(np.load("b.npy"), rolled, atol=1e-4 * rolled.max())


def test_an_orbit_turns_about_the_vertical():
    report = result("render", "a.npy", "--size", 32, "--frames", 4, "-o", "o.npy", "-o", "o.png")
    assert report["frames"] == len(list(Path().glob("o_*.png"))) == 4
    front = np.load("o_0000.npy")
    np.testing.assert_allclose(np.load("o_0002.npy"), front[:, ::-1], atol=1e-4 * front.max())
    assert not np.allclose(np.load("o_0001.npy"), front, rtol=0.1)


def test_a_generated_halo_is_the_same_in_both_formats():
    for name in ["halo.npy", "halo.csv"]:
        run("generate", "halo", "--particles", "70k", "-o", name)
    halo = np.load("halo.npy")
    np.testing.assert_array_equal(np.loadtxt("halo.csv", delimiter=",", skiprows=1), halo)
    assert halo[:, 3].sum() == pytest.approx(1)
    # Half of the mass is where r / (1 + r) is 20 / 21 over the root of two.
    assert np.median(np.linalg.norm(halo[:, :3], axis=1)) == pytest.approx(2.062, rel=0.03)


@pytest.mark.parametrize(
    ("options", "cause", "status"),
    [
        (["--size", "100000"], "8192", 2),
        (["--size", "0x4"], "from 1", 2),
        (["--center", "1,2"], "3 numbers", 2),
        (["--kernel", "box"], "unknown kernel", 2),
        (["--tolerance", "1e-9"], "1e-5", 2),
        (["-o", "a.npy"], "input", 2),
        (["--periodic"], "--box", 1),
        (["-o", "nowhere/a.png"], "nowhere", 1),
    ],
)
def test_wrong_options(options, cause, status):
    assert cause in refusal("render", "a.npy", "-o", "a.png", *options, status=status)


def test_an_orbit_that_is_cut_short_says_so():
    line = command("render", "a.npy", *VIEW, "--frames", 10000, "-o", "turn.npy")
    with subprocess.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as child:
        while child.poll() is None and not Path("turn_0000.npy").exists():
            time.sleep(0.01)
        child.send_signal(signal.SIGINT)
        warning = child.communicate(timeout=60)[1].decode()
    assert f"stopped after {len(list(Path().glob('turn_*')))} of 10000 frames" in warning


def test_the_summary_names_what_was_drawn():
    assert b"1 weighted image" in run("render", "a.npy", *VIEW, "--weight", "x").stdout
    units = ["--length-unit", "kpc", "--mass-unit", "Msun", "--scale-factor", 0.5, "--units"]
    assert b"Proper column density" in run("render", "a.npy", *VIEW, *units, "ckpc").stdout
