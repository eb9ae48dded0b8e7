"""Physical units: what each code states, and what the options say. Astropy has the answers."""

from pathlib import Path

import astropy.constants
import astropy.units as u
import h5py
import numpy as np
import pytest
from astropy.io import fits
from astropy.wcs import WCS
from snapshots import gadget_hdf5, phantom_dump, record, tipsy
from support import refusal, result, run

# One particle of mass 3 and radius 0.2, which moves along z at 50 and has an energy of 400.
ROW = np.array([[0.5, 0.5, 0.5, 3, 0.2]])
VIEW = ("--center", "0.5,0.5,0.5", "--width", 1, "--size", 33)
A, H = 0.25, 0.7
LENGTH, MASS, SPEED = u.kpc.to("cm"), 1e10 * u.Msun.to("g"), 1e5
CGS = {"UnitLength_in_cm": LENGTH, "UnitMass_in_g": MASS, "UnitVelocity_in_cm_per_s": SPEED}
EPOCH = {"Time": A, "Redshift": 1 / A - 1}
FLAGS = ("--length-unit", "kpc/h", "--mass-unit", "1e10Msun/h", "--velocity-unit", "km/s")


def snapshot(groups=None, fields=None, **header):
    """`groups` has the attributes of any group or dataset."""
    gadget_hdf5("snap.hdf5", {0: ROW}, **header)
    with h5py.File("snap.hdf5", "a") as file:
        gas = file["PartType0"]
        del gas["Temperature"]
        gas.update({"Velocities": [[0, 0, 50.0]], "InternalEnergy": [400.0], **(fields or {})})
        for name, attributes in (groups or {}).items():
            (file[name] if name in file else file.create_group(name)).attrs.update(attributes)
    return "snap.hdf5"


def draw(file, *options):
    """The JSON, the pixels as a quantity, and the FITS header."""
    report = result("render", file, *VIEW, *options, "-o", "out.fits")
    pixels, header = fits.getdata("out.fits", header=True)
    return report, pixels * u.Unit(header.get("BUNIT", ""), format="fits"), header


def kelvin(energy, mu, gamma=5 / 3):
    return ((gamma - 1) * mu * energy * astropy.constants.m_p / astropy.constants.k_B).to_value("K")


def assert_units(file, length, mass, speed, energy, *options):
    """Each argument is what a stored 1 must come out as."""
    options += ("--units", "physical")
    _, column, header = draw(file, *options)
    side = header["CDELT1"] * u.Unit(header["CUNIT1"], format="fits")
    assert (33 * side / length).to_value("") == pytest.approx(1, rel=1e-6)
    assert (column.sum() * side**2 / mass).to_value("") == pytest.approx(3, rel=1e-4)
    density = draw(file, *options, "--slice", 0.5)[1][16, 16]
    assert (density * (0.2 * length) ** 3 / mass).to_value("") == pytest.approx(
        3 * 8 / np.pi, rel=1e-5
    )
    vlos = draw(file, *options, "--weight", "vlos")[1][16, 16]
    assert (vlos / speed).to_value("") == pytest.approx(-50, rel=1e-6)
    temperature = draw(file, *options, "--weight", "temperature")[1][16, 16]
    assert temperature.to_value("K") == pytest.approx(kelvin(400 * energy, 0.588), rel=1e-6)


KMS = u.km / u.s
COSMOLOGICAL = (A / H * u.kpc, 1e10 / H * u.Msun, A**0.5 * KMS, KMS**2)


def arepo_attributes(cgs, a, h):
    return {"to_cgs": cgs, "a_scaling": a, "h_scaling": h}


CODES = {
    "arepo": {**EPOCH, **CGS, "HubbleParam": H},
    "gadget4": {
        **EPOCH,
        "groups": {"Parameters": {**CGS, "HubbleParam": H, "ComovingIntegrationOn": 1}},
    },
    "eagle": {**EPOCH, "HubbleParam": H, "groups": {"Units": CGS}},
    "gizmo": {
        **EPOCH,
        "HubbleParam": H,
        "ComovingIntegrationOn": 1,
        "UnitLength_In_CGS": LENGTH / H,
        "UnitMass_In_CGS": MASS / H,
        "UnitVelocity_In_CGS": SPEED,
    },
    "attributes": {
        **EPOCH,
        "HubbleParam": H,
        "groups": {
            "PartType0/Coordinates": arepo_attributes(LENGTH, 1, -1),
            "PartType0/Masses": arepo_attributes(MASS, 0, -1),
            "PartType0/Velocities": arepo_attributes(SPEED, 0.5, 0),
        },
    },
}


@pytest.mark.parametrize("code", CODES)
def test_gadgets_relatives_apply_the_scale_factor_and_h(code):
    assert_units(snapshot(**CODES[code]), *COSMOLOGICAL)
    report, _, header = draw("snap.hdf5")
    assert (report["redshift"], report["hubble"], report["time"]) == (3, H, None)
    assert header["REDSHIFT"] == 3


@pytest.mark.parametrize("is_cosmological", [0, 1])
def test_swift_has_no_h_and_stores_peculiar_velocities(is_cosmological):
    units = {
        "Unit length in cgs (U_L)": [1e3 * LENGTH],
        "Unit mass in cgs (U_M)": [MASS],
        "Unit time in cgs (U_t)": [1e3 * LENGTH / SPEED],
    }
    a = A if is_cosmological else 1
    cosmology = {"Cosmological run": [is_cosmological], "Scale-factor": [a], "h": [H]}
    groups = {"Units": units, "Cosmology": cosmology, "HydroScheme": {"Kernel gamma": 1.0}}
    file = snapshot(groups, Code=np.bytes_("SWIFT"), Time=[0.002])
    assert_units(file, a * u.Mpc, 1e10 * u.Msun, KMS, KMS**2 / a**2)
    seconds = None if is_cosmological else pytest.approx((0.002 * u.Mpc / KMS).to_value("s"))
    assert draw(file)[0]["time_seconds"] == seconds


@pytest.mark.parametrize("time", [0.5, 1, 2.5])
def test_the_time_of_a_run_with_no_cosmology_is_no_scale_factor(time):
    file = snapshot(**CGS, Time=time, Redshift=0.0, HubbleParam=1.0, Omega0=0.0)
    assert_units(file, u.kpc, 1e10 * u.Msun, KMS, KMS**2)
    report, _, header = draw(file, "--units", "physical")
    assert report["redshift"] is None
    assert header["TIME"] == pytest.approx((time * u.kpc / KMS).to_value(header["TIMEUNIT"]))


def test_the_default_stays_the_files_own_units():
    report, pixels, header = draw(snapshot(**CODES["arepo"]))
    assert pixels.value.mean() == pytest.approx(3, rel=1e-4)
    assert "CUNIT1" not in header
    assert (report["units"]["length"], report["extent"]) == (None, pytest.approx([0, 1, 0, 1]))


def test_flags_state_what_a_file_does_not():
    file = snapshot(**EPOCH, HubbleParam=H)
    assert "give --length-unit" in refusal("render", file, "--units", "physical")
    assert "give --length-unit" in refusal("render", file, "--width", "3kpc")
    assert "give --mass-unit" in refusal("render", file, "--units", "physical", *FLAGS[:2])
    assert "give --velocity-unit" in refusal("render", file, "--weight", "temperature")
    assert_units(file, *COSMOLOGICAL, *FLAGS)
    assert "add /h" in draw(file, "--length-unit", "kpc")[0]["warnings"][0]


def test_a_table_gets_everything_from_flags():
    Path("a.csv").write_text("x,y,z,mass,radius,vx,vy,vz,u\n0.5,0.5,0.5,3,0.2,0,0,50,400\n")
    assert "give --hubble" in refusal("render", "a.csv", *FLAGS, "--units", "physical")
    flags = (*FLAGS, "--scale-factor", A, "--hubble", H)
    assert_units("a.csv", *COSMOLOGICAL[:2], KMS, KMS**2, *flags)


def test_a_header_that_contradicts_itself_gives_no_units():
    file = snapshot(**CGS, Time=0.0, Redshift=3.0, HubbleParam=H)
    assert "give --scale-factor" in refusal("render", file, "--units", "physical")
    assert_units(file, *COSMOLOGICAL, "--scale-factor", A)


def test_gadgets_binary_header_has_the_epoch_and_h():
    header = np.zeros(32)
    header.view("i4")[0] = 1
    header[[3, 9, 10, 16, 19]] = 3, A, 1 / A - 1, 1, H
    blocks = [ROW[0, :3], [0, 0, 50], [0], [400], [1], [0.2]]
    payloads = [header.tobytes(), *(np.float32(block).tobytes() for block in blocks)]
    Path("snap").write_bytes(b"".join(map(record, payloads)))
    assert_units("snap", *COSMOLOGICAL, *FLAGS)


def test_phantom_is_shown_in_au_and_grams():
    year = u.yr.to("s")
    stated = {"udist": 100 * u.au.to("cm"), "umass": u.Msun.to("g"), "utime": year, "time": 1250}
    file = phantom_dump("dump", ROW, **stated)
    report, column, header = draw(file, "--units", "physical")
    assert (report["units"]["length"], report["units"]["pixels"]) == ("au", "g/cm^2")
    assert (column.mean() * (100 * u.au) ** 2).to_value("Msun") == pytest.approx(3, rel=1e-4)
    assert WCS(header).pixel_to_world_values(16, 32.5) == pytest.approx((50, 100))
    assert b"t = 1.25 kyr" in run("render", file, *VIEW, "--units", "physical").stdout


def test_tipsys_velocities_are_comoving():
    file = tipsy("run.tipsy", ROW, ROW[:0], ROW[:0])
    options = (*FLAGS, "--hubble", 1, "--scale-factor", A, "--units", "physical")
    assert draw(file, *options, "--weight", "vy")[1][16, 16].to_value("km/s") == pytest.approx(
        7 * A
    )


def test_lengths_on_the_command_line_may_have_units():
    file = snapshot(**CODES["arepo"])
    lengths = "--center", "100,200pc,0.3ckpc/h", "--width", "1kpc", "--depth", "0.002cMpc"
    report = result("render", file, "--size", 8, *lengths, "--beam", "1e6 au", "--box", "2ckpc/h")
    view = report["view"]
    assert view["center"] == pytest.approx([100, 0.2 * H / A, 0.3])
    assert (view["width"], view["depth"]) == pytest.approx((H / A, 2 * H))
    assert view["beam"] == pytest.approx(1e6 * u.au.to("kpc") * H / A)
    assert report["input"]["box"] == pytest.approx([2] * 3)
    assert "write ckpc/h or pkpc/h" in refusal("render", file, "--width", "1kpc/h")
    assert draw(file, "--units", "ckpc/h")[0]["extent"] == pytest.approx([0, 1, 0, 1])
    assert draw(file, "--units", "pc")[0]["extent"][1] == pytest.approx(1e3 * A / H)


@pytest.mark.parametrize(
    ("option", "text", "words"),
    [
        ("--width", "3 parsnips", "the units are cm, km"),
        ("--width", "3mpc", "milli or mega"),
        ("--width", "3Msun", "not a length"),
        ("--width", "-3kpc", "more than zero"),
        ("--box", "1pc,1kpc,1kpc", "in one unit"),
        ("--length-unit", "3.086e21", "with a unit"),
        ("--mass-unit", "0Msun", "more than zero"),
        ("--hubble", "70", "such as 0.7"),
        ("--units", "cgs", "file, physical"),
    ],
)
def test_a_bad_unit_is_refused_before_the_file_is_read(option, text, words):
    assert words in refusal("render", "absent.hdf5", f"{option}={text}", status=2)


def test_a_temperature_says_what_it_assumed():
    file = snapshot(**CODES["arepo"], fields={"ElectronAbundance": [0.5]})
    report, pixels, header = draw(file, "--weight", "temperature")
    # There are 0.76 (1 + 0.5) + 0.24 / 4 particles for each proton mass.
    assert pixels[16, 16].to_value("K") == pytest.approx(kelvin(400 * KMS**2, 1 / 1.2), rel=1e-6)
    assert "electron abundance" in report["assumption"] == header["ASSUMED"]
    report, pixels, _ = draw(file, "--weight", "temperature", "--molecular-weight", 2)
    assert pixels[16, 16].to_value("K") == pytest.approx(kelvin(400 * KMS**2, 2), rel=1e-6)
    assert report["molecular_weight"] == 2
    stored = snapshot(**CODES["arepo"], fields={"Temperatures": [123.0]})
    report, pixels, _ = draw(stored, "--weight", "temperature")
    assert (pixels[16, 16].to_value("K"), report["assumption"]) == (123, None)
    entropy = snapshot(**CODES["arepo"], Flag_Entropy_ICs=1)
    assert "entropy" in refusal("render", entropy, "--weight", "temperature")
    isothermal = snapshot({"Config": {"ISOTHERM_EQS": np.bytes_("")}}, **CODES["arepo"])
    assert "isothermal" in refusal("render", isothermal, "--weight", "temperature")


def test_other_fields_have_their_attributes_unit_or_none():
    pressure = arepo_attributes(5.0, -3, 2)
    pressure |= {"length_scaling": -3, "mass_scaling": 1, "velocity_scaling": 2}
    field = arepo_attributes(3.0, 0, 0) | {
        "length_scaling": -1.5,
        "mass_scaling": 0.5,
        "velocity_scaling": 1,
    }
    fields = {"Field": [[0, 0, 2.0]], "Pressure": [2.0], "Density": [2.0], "Mystery": [2.0]}
    file = snapshot(
        {"PartType0/Pressure": pressure, "PartType0/Field": field}, fields, **CODES["arepo"]
    )

    def middle(field):
        report, pixels, _ = draw(file, "--units", "physical", "--weight", field)
        return pixels[16, 16], report["warnings"]

    assert middle("Pressure")[0].to_value("erg/cm3") == pytest.approx(10 / A**3 * H**2)
    assert middle("rho")[0].to_value("Msun/kpc3") == pytest.approx(2e10 / A**3 * H**2)
    assert (middle("Field.z")[0] ** 2).to_value("erg/cm3") == pytest.approx(36)
    value, warnings = middle("Mystery")
    assert value == 2
    assert "as stored" in warnings[0]
