"""The levels that a spectrum's picture draws, and what it costs."""

import csv
import re
import resource
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from support import TONE, noise, run, spectrum, write_sigmf


def test_merged_bins_are_drawn_at_their_level():
    size, frames = 2**17, 4
    turns = np.arange(size * frames) / 4
    tones = np.exp(-2j * np.pi * turns) + 0.1 * np.exp(2j * np.pi * turns)
    (noise(size * frames) + tones).astype("c8").tofile("a.cf32")
    run("spectrum", "a.cf32", "--fft", size, "--overlap", 0, "--traces-only", "-o", "a.svg")
    paths = sorted(re.findall(r'\sd="([^"]*)"', Path("a.svg").read_text()), key=len)[-3:]
    curves = [np.array(re.findall(r"-?[\d.]+", path), float).reshape(-1, 2) for path in paths]
    top, mean, least = sorted(curves, key=lambda curve: np.median(curve[:, 1]))
    # The tones, at 0 dB on the left and -20 dB on the right, give the scale.
    left = top[:, 0] < top[:, 0].mean()
    y_0, y_20 = top[left, 1].min(), top[~left, 1].min()
    in_a_bin = 10 * np.log10(0.02 * 1.5 / size)
    for curve, expected in [(mean, in_a_bin), (least, in_a_bin - 10 * np.log10(frames))]:
        levels = -20 * (curve[:, 1] - y_0) / (y_20 - y_0)
        assert np.median(levels) == pytest.approx(expected, abs=0.3)
        assert levels.max() == pytest.approx(0, abs=0.3)


def test_a_sweep_costs_by_its_pixels():
    def seconds(count):
        captures = [
            {"sample_start": n * (409_600 // count), "frequency": 1e8 + n * 1e4}
            for n in range(count)
        ]
        path = write_sigmf("sweep", noise(409_600).tobytes(), captures)
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        run("spectrum", path, "--traces-only", "-o", "sweep.png")
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - sum(before[:2])

    assert seconds(100) < 3 * seconds(10)


def test_bursts_are_in_the_summary_the_table_and_the_picture():
    samples = noise(2**18) / 10
    for start in [50_000, 150_000]:
        samples[start : start + 8192] += TONE / 5
    path = write_sigmf("a", samples.tobytes())
    (entry,) = spectrum(path, "--bursts", "-o", "a.csv", "-o", "boxed.png")["spectra"]
    rows = list(csv.DictReader(Path("a.csv").read_text().splitlines()))
    assert [float(row["start"]) for row in rows] == pytest.approx([0.05, 0.15], abs=1e-3)
    for row, burst in zip(rows, entry["bursts"], strict=True):
        for name in ["duration", "center", "bandwidth", "power", "snr", "emitter"]:
            assert float(row[name]) == pytest.approx(burst[name], abs=0.006)
    assert b"2 burst(s), on 6." in run("spectrum", path, "--bursts").stdout

    assert "bursts" not in spectrum(path, "-o", "plain.png")["spectra"][0]
    boxed, plain = (np.array(Image.open(name).convert("L")) for name in ["boxed.png", "plain.png"])
    changed = np.flatnonzero((boxed.astype(int) - plain > 60).any(1))
    assert len(np.split(changed, np.flatnonzero(np.diff(changed) > 1) + 1)) == 2
