"""The spectrum command's answers and outputs."""

import csv
import json
import os
import pty
import resource
import subprocess
import xml.etree.ElementTree as ET
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import (
    TONE,
    assert_is_the_tone,
    assert_matches_scipy,
    command,
    noise,
    peak,
    refusal,
    result,
    run,
    scipy_frames,
    spectrum,
)

WINDOWS = {
    "rect": "boxcar",
    "hann": "hann",
    "hamming": "hamming",
    "blackman": "blackman",
    "blackman-harris": "blackmanharris",
    "flattop": "flattop",
    "kaiser:9.5": ("kaiser", 9.5),
}


@pytest.fixture
def tone():
    TONE.tofile("tone.cf32")
    return "tone.cf32"


@pytest.mark.parametrize("window", WINDOWS)
def test_each_window_matches_scipy(window):
    samples = noise(20000)
    samples.tofile("n.cf32")
    found = spectrum("n.cf32", "--window", window, "--scale", "density", "--rate", "2.4M")
    settings = {"window": WINDOWS[window], "rate": 2.4e6, "scaling": "density"}
    assert_matches_scipy(found["spectra"][0], samples, **settings)


@pytest.mark.parametrize(("size", "overlap"), [(1024, 0.5), (999, 0.9), (65536, 0)])
def test_files_and_pipes_of_many_chunks_match_scipy(device, size, overlap):
    samples = noise(1_200_000 if overlap < 0.9 else 100_000)
    samples.tofile("n.cf32")
    flags = ["--fft", size, "--overlap", overlap, "--device", device, "--threads", 3]
    from_file = spectrum("n.cf32", *flags)
    from_pipe = spectrum("-", "--format", "cf32", *flags, stdin=samples.tobytes())
    for found in [from_file, from_pipe]:
        assert found["device"].startswith(device)
        assert found["input"]["samples"] == len(samples)
        assert_matches_scipy(found["spectra"][0], samples, size=size, overlap=overlap)
    assert from_pipe["spectra"][0]["unused_samples"] == from_file["spectra"][0]["unused_samples"]


def test_interleaved_channels_each_get_a_spectrum(device):
    channels = noise(3 * 50000).real.reshape(-1, 3)
    channels.tofile("three.f32")
    found = spectrum("three.f32", "--channels", 3, "--device", device)
    assert [entry["channel"] for entry in found["spectra"]] == [0, 1, 2]
    for entry, samples in zip(found["spectra"], channels.T, strict=True):
        assert_matches_scipy(entry, samples)


def test_the_summary_says_what_was_assumed():
    TONE.tofile("g001_433.92M_250k.cf32")
    text = run("spectrum", "g001_433.92M_250k.cf32", "--rate", "1M").stdout.decode()
    for part in [
        "cf32_le (from the name)",
        "1 MS/s (given)",
        "433.92 MHz (from the name)",
        "resolution bandwidth 1.465 kHz",
        "434.045 MHz",
        "-6.02 dBFS",
        "Ran on cpu",
    ]:
        assert part in text


def test_every_kind_of_output(tone):
    names = ["a.json", "a.csv", "a.npy", "a.PNG", "a.svg"]
    run("spectrum", tone, "--rate", "1M", "--center", "-1e6", *[f"-o{name}" for name in names])
    entry = json.loads(Path("a.json").read_text())["spectra"][0]
    assert_is_the_tone(entry)
    assert entry["peaks"][0]["frequency"] == -875e3
    row = list(csv.DictReader(Path("a.csv").read_text().splitlines()))[640]
    assert (float(row["frequency"]), float(row["mean"])) == (-875e3, -6.0206)
    array = np.load("a.npy")
    assert array.shape == (4, 1024)
    np.testing.assert_allclose(array[:, 640], [-875e3, -6.0206, -6.0206, -6.0206], atol=1e-4)
    assert Image.open("a.PNG").width == 2000
    assert ET.parse("a.svg").getroot().tag.endswith("svg")


def test_a_line_of_one_bin_in_65536_shows_in_the_picture():
    index = np.arange(1 << 17)
    (noise(1 << 17) / 100 + np.exp(2j * np.pi * index / 4)).astype("c8").tofile("line.cf32")
    run("spectrum", "line.cf32", "--fft", 65536, "--peaks", 0, "-o", "line.png")
    pixels = np.asarray(Image.open("line.png"), dtype=int)[130:400]
    columns = np.nonzero((pixels[..., 0] - pixels[..., 2] > 100).any(axis=0))[0]
    assert abs(columns.mean() - 2 * (80 + 824 * 0.75)) < 4


def test_an_odd_file_name_stays_text():
    name = os.fsdecode(b'<b>&"\x1b[31m\xff=cmd.cf32')
    TONE.tofile(name)
    done = run("spectrum", name, "-o", "a.svg", "-o", "a.png", "-o", "a.json")
    assert b"\x1b" not in done.stdout
    assert not list(ET.parse("a.svg").getroot().iter("b"))
    assert json.loads(Path("a.json").read_text())["input"]["name"].startswith("<b>&")


def test_silence_and_nan_give_finite_numbers():
    samples = np.zeros(4096, np.complex64)
    samples[0] = np.nan
    samples.tofile("quiet.cf32")
    found = spectrum("quiet.cf32", "-o", "quiet.png")
    assert set(found["spectra"][0]["max"]) == {-300}
    assert found["spectra"][0]["skipped_frames"] == 1
    assert "NaN" in found["warnings"][0]


@pytest.mark.slow  # And a sanitizer's own memory would be counted.
def test_memory_does_not_grow_with_the_file():
    with Path("huge.ci16").open("wb") as file:
        file.truncate(1 << 30)
    process = subprocess.Popen(
        command("spectrum", "huge.ci16", "--overlap", 0, "--device", "cpu"),
        stdout=subprocess.DEVNULL,
    )
    peak_kibibytes = 0
    while process.poll() is None:
        for line in Path(f"/proc/{process.pid}/status").read_text().splitlines():
            if line.startswith("VmHWM"):
                peak_kibibytes = int(line.split()[1])
    assert process.returncode == 0
    assert 0 < peak_kibibytes < 128 * 1024


def test_a_terminal_gets_a_progress_line():
    reader, terminal = pty.openpty()
    with subprocess.Popen(
        command("spectrum", "-", "--format", "cf32"),
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=terminal,
    ) as process:
        process.stdin.write(TONE.tobytes())
        process.stdin.flush()
        assert b"S/s" in os.read(reader, 200)
    assert process.returncode == 0


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("gone.cu8", None, "no such file"),
        ("empty.cu8", b"", "is empty"),
        (
            "short.cu8",
            bytes(200),
            "has 100 samples, fewer than the 1024 of one frame; use a smaller",
        ),
        ("what.bin", bytes(9000), "--format"),
        ("nan.cf32", b"\xff" * 9000, "every frame"),
        ("alone.sigmf-data", bytes(9000), ".sigmf-meta file is missing"),
    ],
)
def test_a_bad_input_is_one_line_and_no_output(name, content, cause):
    if content is not None:
        Path(name).write_bytes(content)
    assert cause in refusal("spectrum", name, "-o", "out.png")


def test_a_directory_and_an_empty_pipe_are_refused():
    Path("folder.cu8").mkdir()
    assert "is a directory" in refusal("spectrum", "folder.cu8")
    assert "is empty" in refusal("spectrum", "-", "--format", "cu8", stdin=b"")


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--fft", "1e12"], "FFT size"),
        (["--fft", "-5"], "--fft"),
        (["--format", "ci12"], "unknown sample type"),
        (["--rate", "fast"], "--rate"),
        (["--rate", "nan"], "--rate"),
        (["--overlap", "1"], "overlap"),
        (["--window", "triangle"], "window"),
        (["--device", "tpu"], "unknown device"),
        (["--iq", "--real"], "contradict"),
        (["--bogus"], "--help"),
        (["-o", "out.gif"], ".png"),
        (["-o", "a.csv", "-o", "./a.csv"], "twice"),
    ],
)
def test_wrong_usage_exits_with_2(tone, flags, cause):
    assert cause in refusal("spectrum", tone, *flags, status=2)


def test_an_output_never_replaces_an_input():
    TONE.tofile("capture.json")
    Path("link.json").symlink_to("capture.json")
    line = refusal("spectrum", "capture.json", "--format", "cf32", "-o", "link.json", status=2)
    assert "would replace an input" in line
    assert Path("capture.json").read_bytes() == TONE.tobytes()


def test_a_failed_write_leaves_every_output_as_it_was(tone):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (36000, 36000))

    Path("old.npy").write_text("kept")
    line = refusal("spectrum", tone, "-o", "old.npy", "-o", "big.png", preexec_fn=limit_file_size)
    assert "cannot write 'big.png'" in line
    assert Path("old.npy").read_text() == "kept"
    Path("full.csv").symlink_to("/dev/full")
    assert "no space left" in refusal("spectrum", tone, "-o", "full.csv")
    assert "cannot write" in refusal("spectrum", tone, "-o", "nowhere/a.csv")


def test_asking_for_a_missing_gpu_says_why(no_gpu, tone):
    assert "no GPU is available: " in refusal("spectrum", tone, "--device", "gpu", "-o", "a.png")
    assert b"\ngpu    none: " in run("devices").stdout


@pytest.mark.parametrize(
    ("kind", "flags", "index", "level"),
    [
        ("tone", ["--frequency", "-250k", "--amplitude", 0.1], 256, -20),
        ("burst", ["--burst-start", 5000], 640, -6.02),
        ("demo", [], 192, -12.04),
    ],
)
def test_generated_signals_read_back(kind, flags, index, level):
    run("generate", kind, "--format", "ci16", "--center", "100M", "-o", "g.sigmf-meta", *flags)
    found = spectrum("g")
    assert (found["input"]["center"], found["input"]["samples"]) == (100e6, 1 << 20)
    assert peak(found["spectra"][0]["max"]) == (index, pytest.approx(level, abs=0.05))


def test_generate_warns_that_bare_samples_lose_the_centre():
    flags = ["generate", "tone", "--samples", 10, "--center", "100M", "-o"]
    assert "--center has no effect" in run(*flags, "t.cu8").stderr
    assert run(*flags, "t.sigmf-data").stderr == ""


def test_generated_chirps_and_noise_follow_their_formulas():
    run("generate", "chirp", "--frequency", "-100k", "--samples", "100k", "-o", "c.cf64")
    time = np.arange(100_000)
    expected = 0.5 * np.exp(2j * np.pi * (-0.1 * time + 0.35 * time**2 / 200_000))
    np.testing.assert_allclose(np.fromfile("c.cf64", complex), expected, atol=1e-9)
    made = np.frombuffer(run("generate", "noise", "--duration", "200ms", "-o", "-").stdout, "c8")
    assert len(made) == 200_000
    assert np.std(made) == pytest.approx(0.1, rel=0.01)
    assert np.mean(made.real**4) / np.var(made.real) ** 2 == pytest.approx(3, abs=0.05)
    assert "disk has" in refusal("generate", "tone", "--samples", "2^48", "-o", "big.cf32")


def test_check_passes_and_devices_lists_the_cpu(device):
    assert result("devices")["devices"][0]["id"] == "cpu"
    checks = result("check", "--device", device)["checks"]
    pipelines = {check["name"].split()[0] for check in checks}
    assert pipelines >= {"spectrum", "fft", "channel", "filter", "stft"}
    assert all(check["passed"] for check in checks)


def test_help_and_version():
    assert run("--version").stdout.startswith(b"twiddle 0.")
    assert b"Examples:" in run("spectrum", "--help").stdout
    assert "subcommand" in refusal(status=2)


def test_a_band_outside_the_spectrum_has_no_measurements(tone):
    (band,) = spectrum(tone, "--band", "20G:21G", "--peak-spacing", 0)["spectra"][0]["bands"]
    assert (band["power"], band["occupied_bandwidth"]) == (None, None)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["-o", "a.cf32", "--format", "rf32"], "read back as cf32"),
        (["-o", "a.ci16", "--format", "ci16_be"], "read back as ci16_le"),
        (["-o", "a.wav", "--format", "ri16"], "bare samples"),
        (["-o", "a.wav"], "bare samples"),
        (["-o", "a.cf32", "-o", "b.cf32"], "more than once"),
    ],
)
def test_generate_writes_no_file_that_would_mislead(flags, cause):
    assert cause in refusal("generate", "tone", *flags, status=2)


@pytest.mark.parametrize(
    ("channels", "size", "threads"),
    [(6, 2**18, 4), (3, 2**18, 16), (40, 2**13, 16), (1, 2**19, 16), (33, 400, 3)],
)
def test_threads_share_long_frames_and_many_channels(device, channels, size, threads):
    length = max(3 * size, 2**21 // channels)
    samples = noise(channels * length).reshape(-1, channels)
    samples *= np.arange(1, channels + 1, dtype="f4")
    samples.tofile("a.cf32")
    options = ("--channels", channels, "--fft", size, "--threads", threads, "--device", device)
    run("spectrum", "a.cf32", *options, "-o", "a.npy")
    traces = np.load("a.npy").reshape(channels, 4, size)
    for channel, (_, highest, mean, _) in enumerate(traces):
        power = scipy_frames(samples[:, channel], size)[1]
        np.testing.assert_allclose(highest, 10 * np.log10(power.max(axis=1)), atol=1e-3)
        np.testing.assert_allclose(mean, 10 * np.log10(power.mean(axis=1)), atol=1e-3)
