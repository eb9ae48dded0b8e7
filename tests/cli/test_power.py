"""`twiddle power`, against direct sums."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from snapshots import direct_power, gadget_hdf5, scene
from support import refusal, result


def test_each_output_has_the_direct_sums_shells():
    gas, dark = scene(100), scene(150, 2)
    file = gadget_hdf5("snap.hdf5", {0: gas, 1: dark})
    outputs = ("-o", "p.csv", "-o", "p.png", "-o", "p.svg")
    report = result("power", file, "--grid", 16, "--tolerance", 1e-4, *outputs)
    rows = np.r_[gas, dark]
    k, power, modes = direct_power(rows[:, :3], rows[:, 3], 1, 16)
    assert (report["k"], report["power"]) == (pytest.approx(k), pytest.approx(power, rel=1e-4))
    assert report["modes"] == modes.tolist()
    assert report["shot_noise"] == pytest.approx((rows[:, 3] ** 2).sum() / rows[:, 3].sum() ** 2)
    table = np.genfromtxt("p.csv", delimiter=",", names=True)
    for name in ["k", "power", "modes"]:
        assert table[name].tolist() == report[name]
    assert (np.array(Image.open("p.png").convert("RGB")) == [0, 0x72, 0xB2]).all(-1).sum() > 1000
    alone = result("power", file, "--grid", 16, "--types", "dark")
    assert alone["power"] == pytest.approx(
        direct_power(dark[:, :3], dark[:, 3], 1, 16)[1], rel=1e-2
    )


def test_units_scale_k_and_the_power():
    np.savetxt("points.csv", 2000 * scene()[:, :3], delimiter=",")
    assert "give --box" in refusal("power", "points.csv")
    plain = result("power", "points.csv", "--grid", 8, "--box", 2000)
    units = ("--length-unit", "kpc/h", "--hubble", 0.7, "--scale-factor", 0.5)
    for name, scale in [("cMpc/h", 1e-3), ("physical", 0.5 / 0.7)]:
        scaled = result("power", "points.csv", "--grid=8", "--box=2cMpc/h", *units, "--units", name)
        assert scaled["k"] == pytest.approx(np.array(plain["k"]) / scale)
        assert scaled["power"] == pytest.approx(np.array(plain["power"]) * scale**3, rel=1e-5)
        assert scaled["shot_noise"] == pytest.approx((2000 * scale) ** 3 / 200)
    assert scaled["units"]["k"] == "1/kpc"


def test_a_box_that_is_too_small_and_a_lattice_get_warnings():
    file = gadget_hdf5("snap.hdf5", {1: scene()})
    assert result("power", file, "--grid", 4)["warnings"] == []
    assert "check --box" in result("power", file, "--grid", 4, "--box", 0.5)["warnings"][0]
    np.save("lattice.npy", np.indices((8, 8, 8)).reshape(3, -1).T / 8)
    assert "lattice" in result("power", "lattice.npy", "--grid", 8, "--box", 1)["warnings"][0]


@pytest.mark.parametrize("unit", ["Mpc/h", "cMpc/h"])
def test_h_and_the_scale_factor_are_needed_only_if_they_do_not_cancel(unit):
    np.save("points.npy", scene())
    job = ("power", "points.npy", "--grid=4", "--box", f"1{unit}", "--length-unit", unit)
    assert result(*job, "--units", unit)["shot_noise"] == pytest.approx(0.005, rel=0.1)
    assert ("--scale-factor" if unit[0] == "c" else "--hubble") in refusal(*job, "--units", "kpc")


@pytest.mark.parametrize("option", ["--grid=1", "--grid=2048", "--tolerance=1e-6"])
def test_limits_are_refused_before_the_file_is_read(option):
    assert "from " in refusal("power", "absent.hdf5", option, status=2)


def test_an_input_is_never_overwritten():
    Path("a.csv").write_text("x,y,z\n0,0,0\n")
    assert "input" in refusal("power", "a.csv", "--box", 1, "-o", "a.csv", status=2)
