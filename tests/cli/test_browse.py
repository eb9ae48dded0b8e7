"""The server's side of browsing a file: its pictures against NumPy, its bounds and its commands."""

import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.parse import urlencode

import numpy as np
import pytest
import scipy.signal
from serving import VIEWPORT, has_ended, run_in_shell, serve
from support import TONE, encode, noise, write_sigmf


def tone(count, cycles_per_sample, amplitude=0.5):
    phase = 2 * np.pi * cycles_per_sample * np.arange(count)
    return (amplitude * np.exp(1j * phase)).astype(np.complex64)


def frequencies(picture):
    edges = np.linspace(picture["low"], picture["high"], picture["columns"] + 1)
    return (edges[1:] + edges[:-1]) / 2


def expected_powers(samples, picture, rate, window, scaling):
    """By row, frame and column: frames a hop apart, centred on each row, in whole bins."""
    size, hop, rows = picture["fft_size"], picture["hop"], picture["rows"]
    row = picture["samples"] // rows
    span = (-(-row // hop) - 1) * hop + size
    starts = picture["first"] + np.arange(rows) * row + row // 2 - span // 2
    frequency, _, power = scipy.signal.spectrogram(
        samples[starts[:, None] + np.arange(span)],
        rate,
        window,
        size,
        size - hop,
        detrend=False,
        return_onesided=not np.iscomplexobj(samples),
        scaling=scaling,
    )
    edges = np.linspace(picture["low"], picture["high"], picture["columns"] + 1)
    order = np.argsort(frequency)
    inside = order[(frequency[order] > edges[0]) & (frequency[order] < edges[-1])]
    return power[:, inside].reshape(rows, picture["columns"], -1)


@pytest.mark.parametrize(
    ("datatype", "flags", "window", "scaling"),
    [
        ("cf32", [], "hann", "spectrum"),
        ("ci16", ["--swap-iq", "--window", "blackman", "--fft", 1000], "blackman", "spectrum"),
        ("rf32", ["--scale", "density", "--calibration", 7], "hann", "density"),
    ],
)
def test_the_cells_are_those_of_scipy(datatype, flags, window, scaling):
    both = np.round(np.c_[noise(200000), noise(200000, seed=2)] * 2**15) / 2**15
    stored = both if datatype[0] == "c" else both.real
    Path("two.bin").write_bytes(encode(stored.ravel(), datatype))
    samples = stored[10000:, 1].astype(complex if datatype[0] == "c" else float)
    samples = 1j * samples.conj() if "--swap-iq" in flags else samples
    offset = 7 if "--calibration" in flags else 0
    flags = [*flags, "--format", datatype, "--channels", 2, "--rate", "1M", "--start", "10ms"]
    views = [
        {"first": 30001, "samples": 120000, "rows": 20, "columns": 100},
        {"first": 77777, "samples": 600, "rows": 100, "columns": 300},
        {"first": 50000, "samples": 90000, "rows": 30, "columns": 64, "high": 103e3},
    ]
    with serve("spectrum", "two.bin", *flags) as served:
        served.frame(has_ended)
        for view, mean in zip(views, [0, 0, 1], strict=True):
            view = {"source": 1, "low": 100e3, "high": 400e3, "mean": mean} | view
            picture, waterfall = served.viewport(**view)
            assert (picture["share"], picture["complete"]) == (1, True)
            assert picture["first"] <= view["first"]
            assert picture["first"] + picture["samples"] >= view["first"] + view["samples"]
            assert picture["low"] <= view["low"] < view["high"] <= picture["high"]
            power = expected_powers(samples, picture, 1e6, window, scaling)
            cells = power.mean(axis=2) if mean else power.max(axis=2)
            # The waterfall comes in steps of 1/64 dB.
            np.testing.assert_allclose(waterfall, 10 * np.log10(cells) + offset, atol=0.01)
            for name in ["max", "mean"]:
                trace = 10 * np.log10(getattr(power, name)(axis=(0, 2))) + offset
                np.testing.assert_allclose(picture[name], trace, atol=1e-3)


def test_zooming_gains_resolution_in_frequency_and_in_time():
    """Two tones are a fiftieth of a usual bin apart, and two clicks a tenth of a usual frame."""
    samples = tone(2**20, 0.1, 0.01) + tone(2**20, 0.10002, 0.01)
    samples[[500000, 500100]] += 8
    samples.tofile("z.cf32")
    with serve("spectrum", "z.cf32", "--rate", "1M") as served:
        assert served.viewport(samples=2**20, rows=500, columns=1000)[0]["fft_size"] == 1024
        picture, _ = served.viewport(samples=2**20, low=99900, high=100100, rows=8)
        found = scipy.signal.find_peaks(picture["mean"], height=-43, prominence=20)[0]
        assert frequencies(picture)[found] == pytest.approx([100000, 100020], abs=1)
        picture, waterfall = served.viewport(first=499900, samples=400, rows=400, columns=400)
        assert picture["samples"] == picture["rows"]
        found = scipy.signal.find_peaks(waterfall[:, 3], prominence=20, height=-20)[0]
        assert picture["first"] + found == pytest.approx([500000, 500100], abs=1)


def test_each_capture_is_at_its_own_frequencies_and_nans_are_left_out():
    samples = np.tile(TONE, 8)
    samples[8192:16384] = np.nan
    captures = [{"sample_start": 0, "frequency": 10e6}, {"sample_start": 32768, "frequency": 12e6}]
    with serve("spectrum", write_sigmf("hop", samples.tobytes(), captures)) as served:
        extent = served.ask("/setup")[0]["sources"][0]["extent"]
        assert (extent["samples"], extent["low"], extent["high"]) == (65536, 9.5e6, 12.5e6)
        view = {"samples": 65536, "low": 9.5e6, "high": 12.5e6}
        picture, waterfall = served.viewport(**view, rows=8, columns=4096)
        assert picture["skipped_frames"] == 18
        assert np.isnan(waterfall[1]).all()
        for row in [0, 2, 3, 4, 5, 6, 7]:
            center = 10e6 if row < 4 else 12e6
            away = abs(frequencies(picture) - center) > 0.5001e6
            assert (np.isnan(waterfall[row]) == away).all()
            assert frequencies(picture)[np.nanargmax(waterfall[row])] == center + 125e3
            assert np.nanmax(waterfall[row]) == pytest.approx(-6.02, abs=0.01)

        later = {"source": 0, "first": 40000, "samples": 20000}
        assert served.request(f"/extract?{urlencode(later)}&low=9.9e6&high=1e7")[0] == 400
        assert (
            "--band=12.1M:12.5M"
            in served.ask("/extract", **later, low=12.1e6, high=13e6)[0]["command"]
        )
        assert "--band" not in served.ask("/extract", **later, low=9.5e6, high=12.5e6)[0]["command"]


def test_bursts_are_where_they_were_sent_at_any_zoom():
    """They are in the second channel of the second capture, which is far from the start."""
    samples = np.zeros((3 * 2**20, 2), np.complex64)
    samples[:, 1] = np.tile(noise(2**20), 3) / 10
    starts = [2700000, 2900000]
    for start in starts:
        samples[start : start + 40000, 1] += tone(40000, 0.125, 0.1)
    captures = [{"sample_start": 0, "frequency": 0}, {"sample_start": 999, "frequency": 5e6}]
    name = write_sigmf(
        "b", encode(samples.ravel(), "ci16_le"), captures, datatype="ci16_le", num_channels=2
    )
    with serve("spectrum", name) as served:
        view = VIEWPORT | {"source": 1, "low": 4.5e6, "high": 5.5e6}
        wide = served.ask("/bursts", **view | {"samples": len(samples)})[0]["bursts"]
        inside = served.ask("/bursts", **view | {"first": 2910000, "samples": 100})[0]["bursts"]
    for bursts in [wide, inside]:
        assert [burst["first"] for burst in bursts] == pytest.approx(starts, abs=1024)
        for burst in bursts:
            assert burst["samples"] == pytest.approx(40000, abs=2048)
            assert 5.115e6 < burst["low"] < 5.125e6 < burst["high"] < 5.135e6
            assert burst["power"] == pytest.approx(-20, abs=0.3)


@pytest.fixture
def huge():
    """100 GB of zeros, which take no disk, but for a tone of 2^17 samples."""
    with Path("huge.ci16").open("wb") as file:
        file.seek(4 * 20 * 10**9)
        file.write(encode(np.tile(TONE, 16), "ci16_le"))
        file.truncate(10**11)
    with serve("spectrum", "huge.ci16", "--rate", "1M") as served:
        yield served
    Path("huge.ci16").unlink()


def test_a_huge_file_opens_at_once_and_says_what_it_read(huge):
    start = time.monotonic()
    picture, waterfall = huge.viewport(samples=25 * 10**9, rows=512, points=2**22)
    assert time.monotonic() - start < 5
    assert not picture["complete"]
    assert picture["share"] == pytest.approx(4096 / (25e9 / 512), rel=0.01)
    assert (waterfall == -300).all()

    # Each row has a few frames from its middle, and the tone covers the middle of one row.
    near = {"first": 20 * 10**9 - 10**6, "samples": 2 * 10**6, "rows": 20, "columns": 1024}
    picture, waterfall = huge.viewport(**near, points=2**18)
    assert 0.05 < picture["share"] < 0.07
    assert list(np.flatnonzero(waterfall.max(axis=1) > -7)) == [10]
    assert huge.viewport(**near)[0]["max"][640] == pytest.approx(-6.0206, abs=1e-3)

    whole = VIEWPORT | {"samples": 25 * 10**9}
    assert huge.ask("/bursts", **whole)[0]["bursts"] is None


def test_a_newer_request_or_a_signal_cancels_and_the_file_plays_on(huge):
    slow = VIEWPORT | {"samples": 25 * 10**9, "points": 2**34}
    with ThreadPoolExecutor() as pool:
        stale, other = (pool.submit(huge.ask, "/viewport", **slow | {"viewer": n}) for n in [0, 1])
        frames = huge.frame()[0]["frames"]
        huge.frame(lambda frame: frame["frames"] > frames + 200)
        while not stale.done():
            huge.ask("/viewport", **VIEWPORT)
        assert stale.result()[0] == {"cancelled": True}
        assert not other.done()
        huge.stop()
        assert other.result()[0] == {"cancelled": True}


def test_wrong_requests_are_refused():
    TONE.tofile("t.cf32")
    with serve("spectrum", "t.cf32", "-", "--format", "cf32", "--rate", "1M") as served:
        assert served.ask("/setup")[0]["sources"][1]["extent"] is None
        shared = [{"source": 1}, {"source": 2}, {"first": 1}, {"samples": 0}, {"low": 5e5}]
        shared += [{"low": 6e5, "high": 7e5}, {"high": "inf"}]
        own = [{"rows": 0}, {"columns": 4097}, {"fft": 1}, {"fft": 2**23}, {"points": 2**35}]
        own += [{"high": 1e19, "fft": 4096}]
        for path, changes in [("viewport", shared + own), ("bursts", shared), ("extract", shared)]:
            for change in changes:
                assert served.request(f"/{path}?{urlencode(VIEWPORT | change)}")[0] == 400, change
        assert np.isnan(served.viewport(fft=16384)[1]).all()
        served.frame(has_ended)
        os.truncate("t.cf32", 800)
        status, reason = served.request(f"/viewport?{urlencode(VIEWPORT)}")
        assert (status, b"cut short" in reason) == (500, True)


@pytest.mark.parametrize("name", ["-it's  $(a) *.bin", os.fsdecode(b"line\nbreak \xff.bin")])
def test_the_command_of_a_selection_cuts_it_out(name):
    """In channel 1, with I and Q exchanged, a tone lasts from 0.2 to 0.3 s beside a steady one."""
    wanted = tone(100000, -0.125, 0.25) * (np.arange(100000) // 25000 == 2)
    second = 1j * (wanted + tone(100000, 0.2, 0.25)).conj()
    Path(name).write_bytes(
        encode(np.c_[noise(100000), second].astype(np.complex64).ravel(), "ci16_le")
    )
    flags = ["--format", "ci16", "--channels", 2, "--swap-iq", "--full-scale", 16384]
    flags += ["--rate", "250k", "--center", "20k", "--start", "0.1", "--duration", "0.25"]
    with serve("spectrum", f"./{name}", *flags) as served:
        selection = {"source": 1, "first": 20001, "samples": 35000, "low": -16250, "high": -8250}
        run_in_shell(served.ask("/extract", **selection)[0]["command"])
    (cut,) = Path().glob("*-45001.sigmf-data")
    metadata = json.loads(cut.with_suffix(".sigmf-meta").read_text())
    rate = metadata["global"]["core:sample_rate"]
    assert (rate, metadata["captures"][0]["core:frequency"]) == (10000, -12250)
    samples = np.fromfile(cut, np.complex64)
    assert len(samples) == 1400
    # The tone is 1 kHz above the middle of the band, and starts 20 ms after the selection does.
    expected = 0.5 * np.exp(2j * np.pi * 1000 * (45001 / 250e3 + np.arange(1400) / rate))
    np.testing.assert_allclose(samples[250:1150], expected[250:1150], atol=0.006)
    assert abs(np.r_[samples[50:150], samples[1250:1350]]).max() < 1e-3
