"""The waterfall, persistence, measurements, surveys and annotations of `twiddle spectrum`."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import TONE, noise, refusal, run, scipy_frames, spectrum, write_sigmf


def with_burst(length, start, samples=2048, level=0.0):
    signal = noise(length) * np.float32(level)
    signal[start : start + samples] += np.resize(TONE, samples)
    return signal


def test_a_short_burst_shows_at_full_level_in_16_rows(device):
    with_burst(2**20, 512100).tofile("a.cf32")
    found = spectrum(
        "a.cf32", "--rate", "1M", "--waterfall", "w.npy", "--rows", 16, "--device", device
    )
    entry = found["spectra"][0]
    waterfall = np.load("w.npy")
    assert waterfall.shape == (16, 1024)
    assert waterfall[7, 640] == pytest.approx(-6.0206, abs=1e-3)
    assert np.delete(waterfall, 7, axis=0).max() == -300
    assert 0.5121 <= entry["peaks"][0]["time"] <= 0.5132
    assert entry["waterfall"]["time"][7] < 0.5121 < entry["waterfall"]["time"][8]


@pytest.mark.parametrize("size", [256, 300])
@pytest.mark.parametrize("piped", [False, True])
def test_products_match_scipy(device, size, piped):
    samples = with_burst(300_000, 77777, level=1)
    samples.tofile("a.cf32")
    source = ["-", "--format", "cf32"] if piped else ["a.cf32"]
    flags = ["--waterfall", "w.npy", "--rows", 23, "--trace", "mean", "--persistence", "p.npy"]
    flags += ["--levels", "-80:2:-30", "--threshold", -40, "--fft", size, "--device", device]
    entry = spectrum(*source, *flags, stdin=samples.tobytes())["spectra"][0]
    _, power = scipy_frames(samples, size)

    starts = np.array(entry["waterfall"]["time"], int) // (size // 2)
    assert 12 <= len(starts) <= 23 if piped else len(starts) == 23
    means = [rows.mean(axis=1) for rows in np.split(power, starts[1:], axis=1)]
    np.testing.assert_allclose(np.load("w.npy"), 10 * np.log10(means), atol=1e-3)
    frames = np.array(entry["max_time"], int) // (size // 2)
    np.testing.assert_allclose(power[np.arange(size), frames], power.max(axis=1), rtol=1e-4)

    counts = np.load("p.npy").astype(int)
    assert (counts.sum(axis=0) == entry["frames"]).all()
    levels = np.clip(10 * np.log10(power), -79, -31)
    expected = np.array([np.histogram(row, np.arange(-80, -29, 2))[0] for row in levels]).T
    # A few of the 600,000 levels are within rounding of an edge.
    assert np.abs(counts - expected).sum() < 100
    np.testing.assert_allclose(entry["occupancy"], (levels >= -40).mean(axis=1), atol=1e-3)


def test_measurements_in_dbm():
    (noise(2**18) + np.resize(TONE, 2**18)).tofile("a.cf32")
    flags = [
        "a.cf32",
        "--rate",
        "1M",
        "--calibration",
        -10,
        "--band",
        "120k:130k",
        "--band",
        "2M:3M",
    ]
    found = spectrum(*flags, "--threshold", -20.5)
    entry = found["spectra"][0]
    assert found["input"]["level_unit"] == "dBm"
    assert entry["noise_density"] == pytest.approx(10 * np.log10(0.02 / 1e6) - 10, abs=0.05)
    assert entry["total"]["power"] == pytest.approx(10 * np.log10(0.27) - 10, abs=0.01)
    assert entry["bands"][0]["power"] == pytest.approx(-16.02, abs=0.02)
    assert entry["bands"][0]["occupied_bandwidth"] == pytest.approx(2.9e3, abs=100)
    assert entry["bands"][1]["power"] is None
    assert list(np.flatnonzero(entry["occupancy"])) == [640]
    summary = run("spectrum", *flags, "--threshold", -20.5).stdout.decode()
    assert "-16.02 dBm" in summary
    assert "0.0977% on average, at a threshold of -20.5 dBm; highest 100%, at 125 kHz" in summary


def test_each_tuning_has_its_own_times(device):
    samples = np.concatenate([with_burst(30001, 5000, 1024), with_burst(20000, 7168, 1024)])
    captures = [{"sample_start": 0, "frequency": 1e6}, {"sample_start": 30001, "frequency": 2e6}]
    name = write_sigmf("a", samples.tobytes(), captures)
    found = spectrum(name, "--waterfall", "w.npy", "--rows", 10, "-o", "a.png", "--device", device)
    assert found["spectra"][1]["peaks"][0]["time"] == pytest.approx((30001 + 7168) / 1e6)
    assert list(np.load("w.npy")[:, :, 640].argmax(axis=1)) == [1, 7]


def test_a_survey_has_rows_a_second_apart():
    captures = [{"sample_start": 0, "frequency": 100e6, "datetime": "2024-12-31T23:59:58.5Z"}]
    samples = np.concatenate([np.resize(TONE, 12288), np.resize(TONE / 10, 12288)])
    name = write_sigmf("a", samples.tobytes(), captures, sample_rate=8192)
    run("spectrum", name, "--survey", "s.csv", "--fft", 64, "--overlap", 0)
    rows = list(csv.reader(Path("s.csv").read_text().splitlines(), skipinitialspace=True))
    assert [row[1] for row in rows] == ["23:59:58", "23:59:59", "00:00:00", "00:00:01"]
    assert rows[2][:6] == ["2025-01-01", "00:00:00", "99995904", "100004096", "128.00", "128"]
    assert [row[6 + 40] for row in rows] == ["-6.02", "-6.02", "-26.02", "-26.02"]
    assert np.isfinite(np.array(rows)[:, 6:].astype(float)).sum() == 4 * 64


def test_bursts_become_annotations_in_a_new_file():
    samples = with_burst(10**6, 200_000, 30_000, 0.1) + with_burst(10**6, 700_000).conj() / 4
    name = write_sigmf("a", (samples + 0.1).tobytes(), [{"sample_start": 0, "frequency": 5e6}])
    run("spectrum", name, "-o", "b.sigmf-meta", "--start", 0.1)
    first, second = json.loads(Path("b.sigmf-meta").read_text())["annotations"]
    for found, start, count, middle in [
        (first, 200e3, 30e3, 5.125e6),
        (second, 700e3, 2048, 4.875e6),
    ]:
        assert found["core:sample_start"] == pytest.approx(start, abs=1024)
        assert found["core:sample_count"] == pytest.approx(count, abs=2048)
        assert middle - 5e3 < found["core:freq_lower_edge"] < middle
        assert middle < found["core:freq_upper_edge"] < middle + 5e3
    assert "input" in refusal("spectrum", "a.sigmf-data", "-o", name, status=2)


def test_the_picture_keeps_a_burst_of_one_frame_and_one_bin():
    with_burst(2**21, 3 * 2**19, 16384, 0.01).tofile("a.cf32")
    run("spectrum", "a.cf32", "--fft", 16384, "-o", "a.png", "--persistence", "p.svg")
    # The waterfall fills 1648 x 680 pixels from (160, 748).
    lightness = np.array(Image.open("a.png").convert("L"))[752:1424, 164:1804]
    row, column = np.unravel_index(lightness.argmax(), lightness.shape)
    assert lightness.max() > 235
    assert (row + 4, column + 4) == pytest.approx((680 * 3 / 4, 1648 * 5 / 8), abs=6)
    assert "<svg" in Path("p.svg").read_text()


@pytest.mark.parametrize(
    ("flags", "cause", "status"),
    [
        (["--survey", "s.csv"], "--rate", 2),
        (["--band", "5:1"], "LOW:HIGH", 2),
        (["--persistence", "p.npy", "--levels", "-50:0", "--threshold", "-20.5"], "threshold", 2),
        (["--persistence", "p.npy", "--fft", "8192", "--levels", "-400:0.1:0"], "2^24 cells", 1),
        (["--waterfall", "w.npy", "--trace", "min"], "max or the mean", 2),
    ],
)
def test_wrong_options(flags, cause, status):
    TONE.tofile("a.cf32")
    assert cause in refusal("spectrum", "a.cf32", *flags, status=status)
