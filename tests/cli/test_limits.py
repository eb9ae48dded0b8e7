"""Huge claims, a full disk, a kill and a file that shrinks: a clear end, and no half of a file."""

import io
import resource
import struct
import subprocess
import sys
import tarfile
import time
from pathlib import Path

import h5py
import numpy as np
import pytest
from snapshots import scene
from support import TONE, command, refusal, run, write_sigmf


def npy(shape, dtype="<f8", fortran=False):
    header = io.BytesIO()
    np.lib.format.write_array_header_1_0(
        header, {"descr": dtype, "fortran_order": fortran, "shape": shape}
    )
    Path("a.npy").write_bytes(header.getvalue() + bytes(4000))
    return "a.npy"


def raw(name, content):
    Path(name).write_bytes(content)
    return name


def gadget():
    header = struct.pack("<6I", *[2**29] * 6).ljust(256, b"\0")
    blocks = [struct.pack("<I", len(part)).join([b"", part, b""]) for part in [header, bytes(24)]]
    return raw("snap", b"".join(blocks))


def hdf5_with_one_chunk():
    with h5py.File("a.h5", "w") as file:
        file.create_dataset("Coordinates", (2**26, 3), "f4", chunks=(8, 3))[:8] = 1
    return "a.h5"


def archive():
    member = tarfile.TarInfo("a.sigmf-meta")
    member.size = 2**50
    return raw("a.sigmf", member.tobuf() + bytes(2000))


def wav():
    fmt = struct.pack("<4sIHHIIHH", b"fmt ", 2**32 - 2, 1, 65535, 48000, 0, 4, 16)
    return raw("a.wav", b"RIFF\xff\xff\xff\xffWAVE" + fmt + bytes(4000))


@pytest.mark.slow  # A sanitizer reserves more addresses than the cap allows.
@pytest.mark.parametrize(
    "make",
    [
        lambda: ["spectrum", npy((2**40,))],
        lambda: ["fft", npy((2**14, 2**14), fortran=True), "--verify"],
        lambda: ["fft", raw("a.npy", b"\x93NUMPY\2\0\xff\xff\xff\xff{"), "--verify"],
        lambda: ["render", npy((2**29, 5))],
        lambda: ["render", gadget()],
        lambda: ["render", raw("a.std", struct.pack(">d5i", 0, 2**29, 3, 0, 2**29, 0) + bytes(99))],
        lambda: ["render", hdf5_with_one_chunk()],
        lambda: ["spectrum", write_sigmf("a", bytes(99), num_channels=2**40)],
        lambda: ["spectrum", raw("a.sigmf-meta", b"[" * 10**6)],
        lambda: ["spectrum", archive()],
        lambda: ["spectrum", wav()],
        lambda: ["render", raw("a.csv", b'"' + b"\n" * 10**6 + b" " * 10**6)],
        lambda: ["render", raw("a.csv", "\N{MINUS SIGN}".encode() * 10**6)],
    ],
)
def test_a_huge_claim_is_refused_in_a_second_and_a_gibibyte(make):
    arguments = make()
    start = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    cause = refusal(
        *arguments, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2**30,) * 2)
    )
    assert sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - start < 1
    assert arguments[1] in cause


@pytest.mark.parametrize(
    "job",
    [
        "spectrum t.cf32 -o out.png",
        "spectrum t.cf32 -o out.json --waterfall w.npy",
        "fft t.cf32 -o out.npy",
        "generate tone -o out.sigmf-data",
        "generate halo --particles 1000 -o out.csv",
        "ofdm tx t.cf32 -o out.sigmf-data",
        "ofdm rx air.sigmf-meta -o out.bin",
        "ofdm ber --ebn0 0 -o out.svg",
        "wifi tx payload -o out.cf32",
        "wifi rx frame.cf32 -o out.pcap",
        "render s.npy --size 64 -o out.fits",
    ],
)
def test_a_disk_that_fills_leaves_the_old_file(job):
    TONE.tofile("t.cf32")
    np.save("s.npy", scene())
    Path("payload").write_bytes(bytes(2000))
    run("wifi", "tx", "payload", "-o", "frame.cf32")
    run("ofdm", "tx", "payload", "-o", "air.sigmf-meta")
    # A machine's first picture writes the font cache, which would meet the limit too.
    run("spectrum", "t.cf32", "-o", "first.png")
    (name,) = [word for word in job.split() if word.startswith("out.")]
    Path(name).write_text("old")
    cause = refusal(
        *job.split(),
        "--json",
        quiet=False,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1500, 1500)),
    )
    assert f"cannot write '{name}'" in cause
    assert Path(name).read_text() == "old"


def long_job(*arguments):
    """A process that is at work on a sparse file of 8 GiB."""
    with Path("long.ci8").open("wb") as file:
        file.truncate(2**33)
    pipes = {"stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    process = subprocess.Popen(command(*arguments, "--device", "cpu"), **pipes)
    while int(Path(f"/proc/{process.pid}/io").read_text().split()[1]) < 2**22:
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.01)
    return process


LONG_JOBS = [
    ["spectrum", "long.ci8", "-o", "out.json"],
    ["fft", "long.ci8", "--length", 1024, "--duration", 1, "--rate", "100M", "-o", "out.npy"],
    ["wifi", "rx", "long.ci8", "-o", "out.pcap"],
]


@pytest.mark.parametrize("job", LONG_JOBS)
def test_a_kill_leaves_nothing(job):
    with long_job(*job) as process:
        process.kill()
    # Where the file system has no nameless files, a hidden part stays.
    assert [path.name for path in Path().iterdir() if path.suffix != ".part"] == ["long.ci8"]


@pytest.mark.parametrize("job", LONG_JOBS)
def test_a_file_that_shrinks_is_an_error(job):
    with long_job(*job) as process:
        Path("long.ci8").write_bytes(b"")
        assert b"'long.ci8' ended early" in process.stderr.read()
    assert process.returncode == 1
    assert [path.name for path in Path().iterdir()] == ["long.ci8"]


def usage(*arguments):
    """Its user time, system time and peak of memory in KiB."""
    # A child's peak of memory starts from its parent's, so a small process starts it.
    parent = (
        "import resource, subprocess, sys;"
        "subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True);"
        "print(*resource.getrusage(resource.RUSAGE_CHILDREN)[:3])"
    )
    printed = subprocess.check_output([sys.executable, "-c", parent, *command(*arguments)])
    return [float(word) for word in printed.split()]


@pytest.mark.slow
def test_captures_open_in_linear_time():
    def seconds(count):
        captures = [{"sample_start": index, "frequency": 1e6} for index in range(count)]
        return sum(usage("spectrum", write_sigmf("a", bytes(2**21), captures))[:2])

    assert seconds(200_000) < 20 * seconds(20_000)


@pytest.mark.slow
@pytest.mark.parametrize(("sample_format", "threads"), [("ci8", 5), ("ci16", 16), ("cf32", 3)])
def test_channels_keep_to_the_stated_memory(sample_format, threads):
    numbers = np.random.default_rng(1).integers(-99, 99, 2**20, "i1")
    piece = numbers.astype({"ci8": "i1", "ci16": "i2", "cf32": "f4"}[sample_format]).tobytes()
    with Path("a.bin").open("wb") as file:
        file.writelines([piece] * 64)
    options = ("--format", sample_format, "--channels", 8, "--fft", 2**20, "--threads", threads)
    assert usage("spectrum", "a.bin", *options, "--device", "cpu")[2] < 2**19
