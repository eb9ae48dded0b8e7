"""twiddle-mpi gives the answer of one process, which other tests hold to SciPy and theory."""

import json
import os
import shutil
import subprocess
import tarfile
from pathlib import Path

import h5py
import numpy as np
import pytest
from snapshots import gadget_binary, gadget_hdf5, phantom, scene, tipsy, toy_snapshot
from support import OPEN_MPI, PROGRAM, assert_matches_scipy, encode, noise, result, run, write_sigmf

MPI_PROGRAM = PROGRAM.with_name("twiddle-mpi")
pytestmark = pytest.mark.skipif(
    not (MPI_PROGRAM.exists() and shutil.which("mpirun")), reason="there is no twiddle-mpi"
)
GAS, DARK, STARS = scene(200), scene(91, 2), scene(2, 3)


def mpirun(*arguments, status=0):
    words = ["mpirun", *map(str, arguments)]
    done = subprocess.run(
        words, env=os.environ | OPEN_MPI, capture_output=True, text=True, timeout=120, check=False
    )
    assert done.returncode == status, done.stderr
    return done


def shared(ranks, *arguments):
    return json.loads(mpirun("-n", ranks, MPI_PROGRAM, *arguments, "--json").stdout)


def assert_alike(got, expected, path=""):
    """Whole numbers and text exactly, and the rest to rounding."""
    if isinstance(expected, dict):
        assert got.keys() == expected.keys(), path
        for key in expected.keys() - {"seconds"}:
            assert_alike(got[key], expected[key], f"{path}/{key}")
    elif isinstance(expected, list):
        assert len(got) == len(expected), path
        for ours, theirs in zip(got, expected, strict=True):
            assert_alike(ours, theirs, path)
    elif isinstance(expected, float):
        # Levels are written to 0.0001 dB, so rounding may move one by that.
        assert got == pytest.approx(expected, rel=1e-6, abs=1.01e-4), path
    else:
        assert got == expected, path


def errors(done):
    return [line for line in done.stderr.splitlines() if line.startswith("twiddle: ")]


@pytest.mark.parametrize(("ranks", "samples"), [(1, 50001), (2, 50001), (3, 50001), (3, 1600)])
def test_spectrum_and_its_products(device, ranks, samples):
    signal = noise(samples)
    signal.tofile("n.cf32")
    job = ["spectrum", "n.cf32", "--rate", 1, "--rows", 7, "--threshold", -45, "--device", device]
    one = result(*job, "--waterfall", "w1.npy", "--persistence", "p1.npy")
    several = shared(ranks, *job, "--waterfall", "w.npy", "--persistence", "p.npy")
    assert_alike(several, one)
    assert_matches_scipy(several["spectra"][0], signal)
    np.testing.assert_allclose(np.load("w.npy"), np.load("w1.npy"), atol=1e-4)
    np.testing.assert_array_equal(np.load("p.npy"), np.load("p1.npy"))


def test_retunes_channels_clipping_an_archive_and_frames_that_are_not_finite():
    loud = encode(np.clip(noise(60000).view("f4") * 4, -1, 32767 / 32768).view("c8"), "ci16_le")
    starts = [0, 700, 9001, 9500, 22222]
    captures = [{"sample_start": at, "frequency": 1e6 * (1 + n % 3)} for n, at in enumerate(starts)]
    write_sigmf("hops", loud, captures, datatype="ci16_le", num_channels=2)
    with tarfile.open("packed.sigmf.gz", "w:gz") as archive:
        for ending in ["meta", "data"]:
            archive.add(f"hops.sigmf-{ending}")
    holed = noise(9000)
    holed[:4000] = np.nan
    holed.tofile("holed.cf32")
    job = ["spectrum", "hops.sigmf-meta", "packed.sigmf.gz", "holed.cf32", "--overlap", 0.75]
    one = result(*job)
    assert one["inputs"][0]["clipped"] > 0
    assert one["spectra"][-1]["skipped_frames"] == 16
    assert_alike(shared(3, *job), one)


def test_intervals_come_in_order():
    noise(30000).tofile("n.cf32")
    job = ["spectrum", "n.cf32", "--rate", "10k", "--interval", "700ms"]
    assert mpirun("-n", 3, MPI_PROGRAM, *job).stdout == run(*job).stdout.decode()


@pytest.mark.parametrize(("ranks", "bits"), [(1, "3M"), (2, "3M"), (3, "3M"), (3, 100)])
def test_ber_counts_are_exact(device, ranks, bits):
    job = ["ofdm", "ber", "--ebn0", "2,7,12", "--bits", bits, "--device", device]
    assert shared(ranks, *job)["points"] == result(*job)["points"]


def assert_same_image(ranks, *job):
    one = result("render", *job, "--size", 48, "-o", "one.npy")
    assert_alike(shared(ranks, "render", *job, "--size", 48, "-o", "all.npy"), one)
    expected = np.load("one.npy")
    np.testing.assert_allclose(np.load("all.npy"), expected, atol=2e-6 * np.nanmax(expected))


@pytest.mark.parametrize("ranks", [1, 2, 3])
def test_render_with_stored_and_computed_radii_and_fewer_stars_than_ranks(device, ranks):
    assert_same_image(ranks, gadget_hdf5("s.h5", {0: GAS, 1: DARK, 4: STARS}), "--device", device)


def in_parts():
    for index, types in enumerate([{0: GAS[:1], 1: DARK}, {4: STARS}, {0: GAS[1:]}]):
        gadget_binary(f"s.{index}", types, files=3)
    return "s.0", "--periodic"


def with_lengths_in_one_share_alone():
    rows = GAS.copy()
    rows[:150, 4] = 0
    return (gadget_hdf5("s.h5", {0: rows}),)


def halo_with_strays():
    run("generate", "halo", "--particles", 3001, "-o", "halo.npy")
    return "halo.npy", "--rotate", "20,30,0"


def two_in_a_table():
    np.savetxt("two.csv", STARS, delimiter=",")
    return "two.csv", "--method", "fourier"


def plain_hdf5():
    with h5py.File("plain.h5", "w") as file:
        file["pos"], file["mass"] = GAS[:, :3], GAS[:, 3]
    return ("plain.h5",)


@pytest.mark.parametrize(
    "make",
    [
        in_parts,
        with_lengths_in_one_share_alone,
        halo_with_strays,
        two_in_a_table,
        plain_hdf5,
        lambda: (tipsy("s.tipsy", GAS, DARK, STARS),),
        lambda: (phantom("p.h5", GAS, [1] * 170 + [2] * 30, [0.5, 2]), "--neighbors", 8),
    ],
)
def test_render_of_each_format(make):
    assert_same_image(3, *make())


@pytest.mark.parametrize("options", ["--center densest --slice 0", "--center mass --weight vlos"])
def test_ranks_agree_on_an_objects_place_and_spin(options):
    toy_snapshot("s.h5")
    job = ["render", "s.h5", "--types=gas", "--edge-on", "--width=20kpc", "--size=16"]
    result(*job, *options.split(), "--units=physical", "-o", "one.npy")
    shared(3, *job, *options.split(), "--units=physical", "-o", "all.npy")
    one = np.load("one.npy")
    np.testing.assert_allclose(np.load("all.npy"), one, atol=1e-5 * np.nanmax(abs(one)))


def test_a_weighted_orbit_with_its_spectrum():
    job = ["render", gadget_hdf5("s.h5", {0: GAS}), "--weight", "temperature", "--size", 32]
    job += ["--width", 0.6, "--frames", 2, "--verify"]
    result(*job, "-o", "one.npy", "--spectrum", "f1.npy")
    assert shared(3, *job, "-o", "all.npy", "--spectrum", "f.npy")["verify"]["error"] < 1e-4
    np.testing.assert_allclose(np.load("all_0001.npy"), np.load("one_0001.npy"), rtol=2e-6)
    bins = np.load("f1_0001.npy")
    np.testing.assert_allclose(np.load("f_0001.npy"), bins, atol=2e-6 * abs(bins).max())


@pytest.mark.parametrize("job", ["spectrum big.cf32", "render big.npy --size 16"])
def test_a_rank_reads_little_more_than_its_share(job):
    rows = scene(10**6)
    rows.tofile("big.cf32")
    np.save("big.npy", rows)
    # A shell's count of the bytes that it has read takes in those of its children.
    script = f'"$0" {job} --device cpu >/dev/null && grep rchar /proc/$$/io'
    counts = mpirun("-n", 3, "sh", "-c", script, MPI_PROGRAM).stdout.split()[1::2]
    assert [0.33 < int(count) / rows.nbytes < 0.45 for count in counts] == [True] * 3


def test_other_subcommands_and_help_run_once():
    assert mpirun("-n", 2, MPI_PROGRAM, "devices", "--json").stdout.count("schema") == 1
    assert mpirun("-n", 2, MPI_PROGRAM, "--help").stdout.count("Usage") == 1


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [
        (["spectrum", "absent.cf32"], 1, "error: cannot open 'absent.cf32'"),
        (["spectrum", "-", "--format", "cu8"], 2, "error: ranks cannot share standard input"),
        (["render", "bad.npy", "--serve"], 2, "error: --serve runs in one process"),
        (["render", "bad.npy", "-o", "a.png"], 1, "rank 2: in share 2 of 'bad.npy', particle 65"),
        (["ofdm", "ber", "-o", "absent/a.png"], 1, "rank 0: cannot write 'absent/a.png'"),
    ],
)
def test_a_failure_gives_one_message_and_no_output(arguments, status, cause):
    np.save("bad.npy", np.r_[GAS[:-1], [[0, 0, 0, -1, 1]]])
    done = mpirun("-n", 3, MPI_PROGRAM, *arguments, status=status)
    assert [cause in line for line in errors(done)] == [True], done.stderr
    assert [path.name for path in Path().iterdir()] == ["bad.npy"]


def test_a_failure_does_not_wait_for_a_busy_rank():
    """Rank 1's copy of the file shrinks once the work has begun, and rank 0 has hours left."""
    for folder in ["a", "b"]:
        Path(folder).mkdir()
        with Path(folder, "long.cu8").open("wb") as file:
            file.truncate(2**40)
    job = [MPI_PROGRAM, "spectrum", "long.cu8", "--device", "cpu", "-o", "out.json"]
    with subprocess.Popen(["sh", "-c", "sleep 3; truncate -s 1000 b/long.cu8"]):
        done = mpirun("-n", 1, "-wdir", "a", *job, ":", "-n", 1, "-wdir", "b", *job, status=1)
    assert ["rank 1: 'long.cu8' ended early" in line for line in errors(done)] == [True]
    assert not Path("a/out.json").exists()
