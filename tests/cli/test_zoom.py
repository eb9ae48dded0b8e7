"""--span, --rbw and --peak-trace, on tones and noise of known levels."""

import json
from pathlib import Path

import numpy as np
import pytest
from support import TONE, assert_matches_scipy, encode, noise, refusal, run, spectrum, write_sigmf

RATE = 1e6
NOISE_DENSITY = 10 * np.log10(0.02 / RATE)


def tone(count, hertz, amplitude):
    return amplitude * np.exp(2j * np.pi * hertz / RATE * np.arange(count))


def save(samples, captures=({"sample_start": 0, "frequency": 100e6},), datatype="cf32_le", **more):
    return write_sigmf("a", encode(samples.ravel(), datatype), captures, datatype=datatype, **more)


def strongest(entry):
    return [(peak["frequency"], peak["level"]) for peak in entry["peaks"]]


def test_tones_three_hertz_apart_beside_a_strong_one(device):
    count = 3_200_000
    samples = noise(count) / 100 + tone(count, 123_400, 0.1) + tone(count, 123_403, 0.05)
    path = save(samples + tone(count, 132_000, 0.7), datatype="ci16_le")
    found = spectrum(path, "--span", "100.12M:100.13M", "--rbw", 1, "--device", device)
    (entry,) = found["spectra"]
    settings = found["settings"]
    assert (settings["fft"], settings["decimation"], settings["hop"]) == (18750, 80, 750_000)
    assert entry["resolution_bandwidth"] == pytest.approx(1)
    assert entry["frequency"][0] == pytest.approx(100.12e6, abs=0.7)
    assert entry["frequency"][-1] == pytest.approx(100.13e6, abs=0.7)
    assert (entry["frames"], found["input"]["samples"]) == (3, count)
    first, second, alias = strongest(entry)[:3]
    np.testing.assert_allclose([first, second], [(100_123_400, -20), (100_123_403, -26.02)], 0, 0.1)
    assert alias[1] < 20 * np.log10(0.7) - 80
    assert entry["noise_density"] == pytest.approx(NOISE_DENSITY - 40, abs=0.3)


@pytest.mark.parametrize("span", ["100k:140k", "10k:490k"], ids=["tuned", "cropped"])
def test_a_real_tone_keeps_its_level(span):
    path = save(tone(200_000, 123_000, 0.5), [], "rf32_le")
    (entry,) = spectrum(path, "--span", span, "--window", "flattop")["spectra"]
    assert strongest(entry)[0] == pytest.approx((123_000, -9.03), abs=0.1, rel=1e-4)


def test_a_wide_span_is_the_same_bins_as_the_whole():
    path = save(noise(20000))
    (whole,) = spectrum(path)["spectra"]
    (part,) = spectrum(path, "--span", "99.6M:100.3M", "--threshold", -50)["spectra"]
    first = whole["frequency"].index(part["frequency"][0])
    assert len(part["frequency"]) == len(part["occupancy"]) == 717
    for name in ["max", "mean", "max_time"]:
        np.testing.assert_allclose(part[name], whole[name][first : first + 717], atol=2e-4)


def test_a_bandwidth_alone_chooses_the_size():
    samples = noise(20000)
    found = spectrum(save(samples), "--rbw", "1k")
    assert found["settings"]["fft"] == 1500
    assert_matches_scipy(found["spectra"][0], samples, size=1500, rate=RATE)
    for window in ["rect", "flattop", "kaiser:9"]:
        (entry,) = spectrum("a.sigmf-meta", "--rbw", 777, "--window", window)["spectra"]
        assert 0.95 * 777 < entry["resolution_bandwidth"] <= 777


def test_times_and_bursts_count_the_recordings_own_samples(device):
    samples = noise(10**6) / 10
    samples[600_000:700_000] += tone(100_000, 203_000, 0.1) * np.hanning(100_000)
    flags = ["--span", "100.19M:100.21M", "--fft", 128, "--start", 0.1, "--device", device]
    outputs = ["--bursts", "-o", "b.sigmf-meta", "-o", "b.png", "--waterfall", "w.npy"]
    (entry,) = spectrum(save(samples), *flags, *outputs)["spectra"]
    assert entry["peaks"][0]["time"] == pytest.approx(0.65, abs=0.01)
    (burst,) = entry["bursts"]
    assert burst["start"] + burst["duration"] / 2 == pytest.approx(0.65, abs=0.005)
    assert burst["center"] == pytest.approx(100.203e6, abs=200)
    (note,) = json.loads(Path("b.sigmf-meta").read_text())["annotations"]
    assert note["core:sample_start"] == burst["first_sample"]
    waterfall = np.load("w.npy")
    row, column = np.unravel_index(waterfall.argmax(), waterfall.shape)
    assert entry["waterfall"]["time"][row] == pytest.approx(0.65, abs=0.01)
    assert entry["frequency"][column] == pytest.approx(100.203e6, abs=200)


def test_a_pipe_of_two_channels_in_intervals():
    samples = np.c_[tone(400_001, 51_000, 0.5), tone(400_001, 57_000, 0.25)]
    flags = ["--format", "ci16", "--channels", 2, "--rate", RATE, "--span", "50k:60k", "--fft", 250]
    stdin = encode(samples.ravel(), "ci16_le")
    head, *rows = run("spectrum", "-", *flags, "--interval", 0.1, stdin=stdin).stdout.split()
    table = np.array([row.split(b",") for row in rows], float)
    assert table.shape == (8, len(head.split(b",")))
    np.testing.assert_allclose(table[:, 0], np.repeat([0, 0.1, 0.2, 0.3], 2))
    peaks = table[:, 4] + table[:, 5] * table[:, 6:].argmax(1)
    np.testing.assert_allclose(peaks, [51_000, 57_000] * 4)
    np.testing.assert_allclose(table[:, 6:].max(1), [-6.02, -12.04] * 4, atol=0.1)


def test_each_capture_is_tuned_by_itself():
    centers = {0: 100e6, 100_003: 105e6, 200_007: 100.2e6}
    samples = np.r_[tone(100_003, 1e5, 0.1), noise(100_004), tone(100_000, -1e5, 0.2)]
    captures = [{"sample_start": at, "frequency": hertz} for at, hertz in centers.items()]
    found = spectrum(save(samples, captures), "--span", "100.09M:100.11M", "--fft", 256)
    (entry,) = found["spectra"]
    assert strongest(entry)[0] == pytest.approx((100.1e6, -13.98), abs=0.1, rel=1e-8)
    assert entry["peaks"][0]["time"] > 0.2
    assert max(entry["min"]) == pytest.approx(-20, abs=0.1)
    assert found["warnings"] == [
        "1 capture(s) of 'a.sigmf-meta' do not hold the --span, and are left out"
    ]


def test_a_carrier_outside_the_span_leaves_no_transient():
    samples = noise(60_000) / 100 + tone(60_000, 140_000, 0.5)
    path = save(samples, [{"sample_start": at, "frequency": 0} for at in (0, 30_011)])
    (entry,) = spectrum(path, "--span", "120k:130k", "--fft", 16, "--window", "rect")["spectra"]
    assert max(entry["max"]) < -6 - 70


def test_detrending_removes_the_inputs_dc_alone():
    path = save(0.3 + tone(50_000, 125_000, 0.1), [])
    flags = [path, "--fft", 64, "--detrend", "--span"]
    assert max(spectrum(*flags, "120k:130k")["spectra"][0]["max"]) == pytest.approx(-20, abs=0.1)
    assert max(spectrum(*flags, "-5k:5k")["spectra"][0]["max"]) < -90


def test_clipping_is_that_of_the_input():
    samples = encode(np.clip(4 * TONE.view("f4"), -1, 127 / 128).view("c8"), "ci8")
    path = write_sigmf("a", samples, datatype="ci8")
    whole, part = spectrum(path), spectrum(path, "--span", "0:100k", "--fft", 64)
    assert part["input"]["clipped"] >= whole["input"]["clipped"] > 0


@pytest.mark.parametrize(
    ("flags", "status", "cause"),
    [
        (["--span", "0:10k"], 2, "runs from 99500000 to 100500000 Hz"),
        (["--span", "100M:100.0000001M"], 2, "--span must be at least 0.76"),
        (["--rbw", 0.01], 2, "a narrower --span"),
        (["--rbw", "1M"], 2, "--rbw must be at most"),
        (["--rbw", 1, "--fft", 64], 2, "leave out --fft"),
        (["--span", "100M:100.01M", "--rbw", 1], 1, "s; use a wider --rbw"),
        (["--span", "99.99M:100.03M", "--fft", 64, "--detrend"], 1, "at its middle"),
    ],
)
def test_refusals(flags, status, cause):
    assert cause in refusal("spectrum", save(TONE), *flags, "-o", "a.png", status=status)


def test_streams_that_cannot_be_zoomed():
    flags = ["spectrum", "-", "--format", "cf32", "--span", "0:10k"]
    assert "give --rate" in refusal(*flags, stdin=TONE.tobytes(), status=2)
    assert "lasts 0.008192 s" in refusal(*flags, "--rate", RATE, stdin=TONE.tobytes())


def test_peaks_follow_the_chosen_trace():
    samples = noise(2**17) / 100 + tone(2**17, 125e3, 0.1)
    samples[50_000:52_048] += tone(2048, -250e3, 0.5)
    path = save(samples, [])
    assert strongest(spectrum(path)["spectra"][0])[0] == pytest.approx((-250e3, -6.02), 1e-5, 0.1)
    for trace in ["mean", "min"]:
        (entry,) = spectrum(path, "--peak-trace", trace)["spectra"]
        assert strongest(entry)[0] == pytest.approx((125e3, -20), 1e-4, 0.1)
        assert "time" not in entry["peaks"][0]


def test_a_span_of_offsets_is_told_to_be_absolute():
    TONE.tofile("a.cf32")
    flags = ["spectrum", "a.cf32", "--rate", RATE, "--center", "433M", "--span"]
    assert "absolute frequencies" in refusal(*flags, "-10k:10k", status=2)
    assert "absolute frequencies" not in refusal(*flags, "434M:435M", status=2)
