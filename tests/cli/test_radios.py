"""Radios, through SoapySDR and the driver in tests/radio, which plays a file."""

import json
import re
import signal
import subprocess
import time
from datetime import datetime
from pathlib import Path

import numpy as np
import pytest
import scipy.signal
from serving import has_ended, serve
from support import (
    PROGRAM,
    TONE,
    assert_is_the_tone,
    assert_matches_scipy,
    command,
    encode,
    noise,
    refusal,
    result,
    run,
    scipy_frames,
    spectrum,
)

MODULES = PROGRAM.parents[1] / "radios"
pytestmark = pytest.mark.skipif(not MODULES.exists(), reason="the playback driver is not built")

# The third run is shorter than a frame. The radio's own rate is 1 MS/s.
LOSSES = {10_001: 2_345, 30_000: 777, 31_200: 5_000}
LOST = sum(LOSSES.values())
COUNT = 70_000
DURATION = ["--duration", COUNT / 1e6]


@pytest.fixture(autouse=True)
def _only_the_playback_driver(monkeypatch, tmp_path):
    monkeypatch.setenv("SOAPY_SDR_PLUGIN_PATH", str(MODULES))
    monkeypatch.setenv("SOAPY_SDR_ROOT", str(tmp_path))


def radio(samples=TONE, losses=None, **settings):
    Path("signal.bin").write_bytes(bytes(samples))
    Path("radio.log").touch()
    if losses:
        settings["lose"] = "/".join(f"{first}:{count}" for first, count in losses.items())
    return "soapy:driver=playback,file=signal.bin" + "".join(
        f",{key}={value}" for key, value in settings.items()
    )


def runs(losses=LOSSES, count=COUNT):
    """The places in the signal of the first so many samples that come, for each unbroken run."""
    firsts = [0, *(first + lost for first, lost in losses.items())]
    ends = [*losses, count + sum(losses.values())]
    return [np.arange(first, end) for first, end in zip(firsts, ends, strict=True)]


def done_to_the_radio():
    return Path("radio.log").read_text().splitlines()


def seconds(date):
    return datetime.fromisoformat(date.replace("Z", "+00:00")).timestamp()


def captures_of(name):
    """The first sample of each capture, and its time from the first in microseconds."""
    captures = json.loads(Path(f"{name}.sigmf-meta").read_text())["captures"]
    dates = np.array([seconds(each["core:datetime"]) for each in captures])
    return [each["core:sample_start"] for each in captures], (dates - dates[0]) * 1e6


def assert_counts_the_losses(report, warnings, losses=LOSSES, rate=1e6):
    assert report["overflows"] == len(losses)
    assert report["lost_seconds"] == pytest.approx(sum(losses.values()) / rate, abs=1e-12)
    assert f"had {len(losses)} overflow(s), which lost {report['lost_seconds']:.12g} s" in warnings


def test_the_radio_is_tuned_read_and_closed():
    samples = noise(COUNT)
    flags = ["--rate", "2.4M", "--center", "433.92M", "--gain", 30, "--duration", 0.025]
    done = run("spectrum", radio(samples, antenna="RX2", bandwidth=2e6), *flags, "--json")
    report = json.loads(done.stdout)
    assert done.stderr == ""
    assert (report["input"]["center"], report["input"]["overflows"]) == (433.92e6, 0)
    assert_matches_scipy(report["spectra"][0], samples[:60_000], rate=2.4e6)
    log = done_to_the_radio()
    assert log[:4] == ["antenna 0 RX2", "bandwidth 0 2000000", "automatic 0 0", "gain 0 30"]
    assert log[-2:] == ["deactivated", "closed"]


@pytest.mark.parametrize(
    ("native", "scale", "stored", "flags"),
    [
        ("CS8", 128, encode(TONE, "ci8"), []),
        ("CS16", 2048, encode(TONE / 16, "ci16_le"), []),
        ("CS16", 65536, encode(TONE, "ci16_le"), []),
        ("CS16", 2048, encode(TONE / 4, "ci16_le"), ["--full-scale", 8192]),
        ("CS16", 2048, TONE, ["--format", "cf32"]),
        ("CS12", 2048, TONE, []),
        ("CF32", 2048, TONE.conj() * 1j, ["--swap-iq"]),
    ],
    ids=["8", "12", "overstated", "corrected", "asked", "packed", "swapped"],
)
def test_each_format_has_its_full_scale(native, scale, stored, flags):
    report = spectrum(radio(stored, native=native, scale=scale), *DURATION, *flags)
    assert_is_the_tone(report["spectra"][0], tolerance=0.03)
    assert report["warnings"] == []
    assert "automatic 0 1" in done_to_the_radio()


def test_twelve_bits_clip_at_their_own_rails():
    stored = np.tile(np.int16([2047, 0, 5, -2048, 2046, -2047, 0, 0]), 256)
    source = radio(stored, native="CS16", scale=2048)
    report = spectrum(source, "--duration", 0.004096, "--overlap", 0)
    assert report["input"]["clipped"] == 2048


def test_the_results_have_what_the_radio_set():
    flags = ["--rate", 1_000_400, "--center", 100_000_020, "--gain", 20, *DURATION]
    report = spectrum(radio(radios=2, say="PLL not locked"), *flags)
    assert (report["input"]["sample_rate"], report["input"]["center"]) == (1e6, 100e6)
    wanted = [
        "'Playback 0', 'Playback 1', and the first is read",
        "sample rate of 1000000 Hz in place of 1000400",
        "centre frequency of 100000000 Hz in place of 100000020",
        "gain of 18 dB in place of 20",
        "SoapySDR says 'PLL not locked at the start'",
        "SoapySDR says 'PLL not locked in the stream'",
    ]
    assert all(part in text for part, text in zip(wanted, report["warnings"], strict=True))
    unlisted, manual = spectrum(radio(agc=0), "--center", "1M", *DURATION)["warnings"]
    assert "does not list a centre frequency of 1000000 Hz" in unlisted
    assert "no automatic gain, and stays at 0 dB; give --gain" in manual


def test_a_driver_that_does_not_answer_has_no_centre_and_no_automatic_gain():
    done = run("spectrum", radio(mute=1), *DURATION)
    assert b"centre 0" not in done.stdout
    assert "no automatic gain" in done.stderr


@pytest.mark.parametrize("usrp", [0, 1])
def test_several_receivers_are_channels_with_the_tuning_of_the_first(usrp):
    samples = noise(2 * 5000).reshape(-1, 2)
    name = radio(samples, usrp=usrp)
    run("extract", name, "--channels", 2, "--duration", 0.005, "-o", "both.npy")
    np.testing.assert_array_equal(np.load("both.npy"), samples)
    assert "tuned 100000000 100000000" in done_to_the_radio()
    run("extract", radio(channel=1), "--duration", 0.005, "-o", "second.npy")
    assert "stream CF32 1 1" in done_to_the_radio()


@pytest.mark.parametrize(
    ("settings", "flags", "message"),
    [
        ({"radios": 0}, [], "finds no radio for 'soapy:driver=playback"),
        ({"driver": "absent"}, [], "its drivers are 'playback'; install the radio's module"),
        ({"busy": 1}, [], "('usb_claim_interface error -6'); check that"),
        ({"antenna": "TX"}, [], "its antennas are 'RX1', 'RX2'"),
        ({"channel": 1}, ["--channels", 2], "has 2 receive channel(s)"),
        ({"channel": "a"}, [], "must be a number"),
        ({"bandwidth": "wide"}, [], "must be in hertz"),
        ({}, ["--gain", 60], "give a --gain from 0 to 48"),
        ({}, ["--rate", "30M"], "refuses a --rate of 30000000 Hz ('that rate is too high')"),
        ({}, ["--format", "cu8"], "gives the sample types 'cf32_le'; leave out --format"),
        ({"end": 0}, [], "gave no samples, since its driver reports STREAM_ERROR ('LIBUSB_"),
        ({"lose": "900:5/1800:5"}, ["--duration", 0.0025], "would span an overflow; use a"),
    ],
)
def test_what_a_radio_cannot_do_is_refused(settings, flags, message):
    assert message in refusal("spectrum", radio(**settings), *flags, "-o", "a.png")


def test_a_gain_needs_a_radio_and_a_radio_has_one_reader():
    TONE.tofile("a.cf32")
    assert "is not a radio" in refusal("spectrum", "a.cf32", "--gain", 30)
    assert "by keys and values" in refusal("spectrum", "soapy:playback")
    assert "is open already" in refusal("spectrum", radio(), radio())


def test_only_a_radio_needs_the_library(monkeypatch, tmp_path):
    Path("libSoapySDR.so.0.8").touch()
    monkeypatch.setenv("LD_LIBRARY_PATH", str(tmp_path), prepend=":")
    assert "install it with the radio's driver" in refusal("spectrum", radio())
    assert_is_the_tone(spectrum("signal.bin", "--format", "cf32")["spectra"][0])


def whole_frames(samples, hop):
    """The first sample and the powers of each frame that spans no overflow."""
    places = np.concatenate(runs())
    _, power = scipy_frames(samples[places], overlap=1 - hop / 1024)
    firsts = np.arange(power.shape[1]) * hop
    is_whole = places[firsts + 1023] - places[firsts] == 1023
    return firsts[is_whole], power[:, is_whole]


def assert_has_these_frames(entry, power):
    assert entry["frames"] == power.shape[1]
    for name in ["max", "mean"]:
        wanted = 10 * np.log10(getattr(power, name)(axis=1))
        np.testing.assert_allclose(entry[name], wanted, atol=2e-3)


@pytest.mark.parametrize(
    ("report", "hop"), [("overflow", 512), ("abrupt", 1024), ("corruption", 128), ("nothing", 512)]
)
def test_no_frame_spans_an_overflow(device, report, hop):
    samples = noise(COUNT + LOST)
    flags = [*DURATION, "--overlap", 1 - hop / 1024, "--device", device]
    found = spectrum(radio(samples, LOSSES, report=report), *flags)
    assert_counts_the_losses(found["input"], found["warnings"][0])
    firsts, power = whole_frames(samples, hop)
    entry = found["spectra"][0]
    assert_has_these_frames(entry, power)
    np.testing.assert_allclose(entry["max_time"], firsts[power.argmax(axis=1)] / 1e6)


def test_intervals_are_dated_from_the_first_sample_with_the_time_lost():
    samples = noise(COUNT + LOST)
    flags = [*DURATION, "--interval", 0.01, "--json"]
    printed = run("spectrum", radio(samples, LOSSES, delay=300, paced=1), *flags).stdout
    lines = [json.loads(line) for line in printed.splitlines()]
    firsts, power = whole_frames(samples, 512)
    for index, line in enumerate(lines):
        assert_has_these_frames(line, power[:, firsts // 10_000 == index])
    dates = np.array([seconds(line["datetime"]) for line in lines])
    np.testing.assert_allclose((dates - dates[0]) * 1e6, np.concatenate(runs())[::10_000], atol=2)
    (activated,) = [line.split()[1] for line in done_to_the_radio() if line.startswith("activ")]
    assert -1e-3 < dates[0] - float(activated) < 1


def test_the_live_page_reads_a_radio():
    samples = noise(COUNT + LOST)
    with serve("spectrum", radio(samples, LOSSES), *DURATION, "--json") as served:
        served.frame(until=has_ended)
        found = json.loads(served.stop())
    assert_counts_the_losses(found["input"], found["warnings"][0])
    assert_has_these_frames(found["spectra"][0], whole_frames(samples, 512)[1])


def test_a_loss_without_timestamps_is_timed_by_the_clock():
    source = radio(losses={8000: 200_000}, clock="none", paced=1)
    report = spectrum(source, "--duration", 0.02)["input"]
    assert report["overflows"] == 1
    assert report["lost_seconds"] == pytest.approx(0.2, abs=0.15)


def test_timestamps_that_jitter_are_no_overflows():
    assert spectrum(radio(clock="jitter"), *DURATION)["input"]["overflows"] == 0


def test_a_saved_part_has_a_dated_capture_after_each_overflow():
    stored = np.random.default_rng(1).integers(-2048, 2048, (COUNT + LOST, 2), np.int16)
    source = radio(stored, LOSSES, native="CS16", scale=2048)
    report = result("extract", source, "--start", 0.02, "--duration", 0.05, "-o", "a.sigmf-data")
    assert_counts_the_losses(report, report["warnings"][0], dict(list(LOSSES.items())[1:]))
    places = np.concatenate(runs())[20_000:]
    np.testing.assert_array_equal(np.fromfile("a.sigmf-data", "f4"), stored[places].ravel() / 2048)
    assert report["outputs"][0]["time"] == pytest.approx(places[0] / 1e6)
    firsts, times = captures_of("a")
    assert firsts == [0, *(np.flatnonzero(np.diff(places) > 1) + 1)]
    np.testing.assert_allclose(times, places[firsts] - places[0], atol=2)


def test_a_filter_starts_again_after_each_overflow(device):
    samples, taps = noise(COUNT + LOST), scipy.signal.firwin(31, 0.2)
    np.save("taps.npy", taps)
    flags = [*DURATION, "--filter", "taps.npy", "--device", device]
    run("extract", radio(samples, LOSSES), *flags, "-o", "a.sigmf-data")
    wanted = np.concatenate([np.convolve(samples[places], taps, "same") for places in runs()])
    np.testing.assert_allclose(np.fromfile("a.sigmf-data", "c8"), wanted, atol=1e-6)


def test_an_overflow_beside_an_annotation_only_shortens_the_filter():
    samples, taps = noise(COUNT + LOST), scipy.signal.firwin(31, 0.2)
    np.save("taps.npy", taps)
    second = runs()[1]
    part = {"core:sample_start": 10_001 + 5, "core:sample_count": len(second) - 10}
    meta = {"global": {"core:datatype": "cf32_le"}, "captures": [], "annotations": [part]}
    Path("found.sigmf-meta").write_text(json.dumps(meta))
    flags = ["--annotations", "found.sigmf-meta", "--filter", "taps.npy", "-o", "parts"]
    (entry,) = result("extract", radio(samples, LOSSES), *flags)["outputs"]
    assert entry["time"] == pytest.approx(second[5] / 1e6)
    assert captures_of("parts/radio-0000")[0] == [0]
    wanted = np.convolve(samples[second], taps, "same")[5:-5]
    np.testing.assert_allclose(np.fromfile(entry["files"][0], "c8"), wanted, atol=1e-6)


def test_a_filter_bank_starts_again_after_each_overflow():
    samples, taps = noise(COUNT + LOST), scipy.signal.firwin(33, 0.25)
    np.save("taps.npy", taps)
    flags = [*DURATION, "--into", 4, "--pick", 0, "--filter", "taps.npy", "-o", "a.sigmf-data"]
    report = result("channelize", radio(samples, LOSSES), *flags)
    assert_counts_the_losses(report, report["warnings"][0])
    wanted = [np.convolve(samples[places], taps, "same")[::4] for places in runs()]
    np.testing.assert_allclose(np.fromfile("a.sigmf-data", "c8"), np.concatenate(wanted), atol=1e-6)
    np.testing.assert_allclose(captures_of("a")[1], [places[0] for places in runs()], atol=2)


def test_no_match_spans_an_overflow():
    samples, template = noise(COUNT + LOST), noise(400, seed=2)
    template.tofile("template.cf32")
    # The second of these is whole only once the lost samples have been taken from its middle.
    for first in [5000, 9801, 50_000]:
        samples[np.concatenate(runs())[first : first + 400]] += template
    flags = [*DURATION, "--template", "template.cf32", "--threshold", 17]
    report = result("correlate", radio(samples, LOSSES), *flags)
    assert_counts_the_losses(report, report["warnings"][0])
    assert [match["sample"] for match in report["matches"]] == [5000, 50_000]
    assert report["matches"][1]["time"] == pytest.approx((50_000 + LOST) / 1e6)


def test_integration_keeps_its_place_across_overflows():
    template = noise(400, seed=2)
    template.tofile("template.cf32")
    flags = [*DURATION, "--template", "template.cf32", "--integrate"]
    whole, broken = (
        result("correlate", radio(np.roll(template, 123), losses), *flags)
        for losses in [{}, LOSSES]
    )
    assert (broken["matches"][0]["sample"], broken["input"]["samples"]) == (123, COUNT)
    assert broken["matches"][0]["snr"] == pytest.approx(whole["matches"][0]["snr"], abs=0.2)


def test_no_row_of_a_transform_spans_an_overflow():
    samples = noise(COUNT + LOST)
    done = run("fft", radio(samples, LOSSES), *DURATION, "--length", 1000, "-o", "a.npy", "--json")
    assert_counts_the_losses(json.loads(done.stdout), done.stderr)
    rows = np.concatenate([places[: len(places) // 1000 * 1000] for places in runs()])
    wanted = np.fft.fft(samples[rows].reshape(-1, 1000))
    np.testing.assert_allclose(np.load("a.npy"), wanted, atol=1e-4)


def test_no_wifi_frame_is_joined_across_an_overflow():
    run("wifi", "tx", "-", "-o", "frame.cf32", "--gap", 100, stdin=bytes(100))
    frame = np.fromfile("frame.cf32", "c8")
    samples = np.concatenate([frame, frame[:1500], np.zeros(4000, "c8"), frame[1500:], frame])
    losses = {len(frame) + 1500: 4000}
    source = radio(samples, losses, end=len(samples))
    done = run("wifi", "rx", source, "--rate", "20M", "--json")
    report = json.loads(done.stdout)
    assert_counts_the_losses(report, done.stderr, losses, rate=20e6)
    first, _, last = frames = report["frames"]
    assert [each["status"] for each in frames] == ["ok", "cut-short", "ok"]
    assert last["start"] == 2 * len(frame) + 100
    apart = seconds(last["datetime"]) - seconds(first["datetime"])
    assert apart == pytest.approx((2 * len(frame) + 4000) / 20e6, abs=2e-6)


def test_a_radio_that_is_unplugged_leaves_its_results():
    """Drivers show it by an error, by timeouts or by empty reads. They wait side by side."""
    samples = noise(20_000)
    sources = [
        radio(samples, radios=3, serial=serial, end=20_000, then=then)
        for serial, then in enumerate(["error", "timeout", "zero"])
    ]
    report = spectrum(*sources, "-o", "a.csv")
    reasons = ["its driver reports STREAM_ERROR", "nothing came for 3 s", "nothing came for 3 s"]
    warnings = [text for text in report["warnings"] if not text.startswith("SoapySDR says")]
    for entry, reason, warning in zip(report["spectra"], reasons, warnings, strict=True):
        assert_matches_scipy(entry, samples, rate=1e6)
        assert f"stopped after 0.02 s of samples, since {reason}" in warning
    assert Path("a.csv").exists()


def test_ctrl_c_keeps_what_came_and_closes_the_radio():
    words = command("extract", radio(paced=1), "-o", "-")
    with subprocess.Popen(words, stdout=subprocess.PIPE, bufsize=0) as process:
        stored = process.stdout.read(8)
        process.send_signal(signal.SIGINT)
        saved = np.frombuffer(stored + process.stdout.read(), "c8")
    assert process.returncode == 0
    np.testing.assert_array_equal(saved, np.resize(TONE, len(saved)))
    assert done_to_the_radio()[-2:] == ["deactivated", "closed"]


def test_what_a_slow_reader_loses_is_an_overflow():
    """Nothing is taken from the command until the radio has given more than its queue holds."""
    period = 100_003
    source = radio(np.arange(period, dtype="c8"), mark=12_000_000)
    words = command("extract", source, "--duration", 10, "--threads", 1, "-o", "-")
    with subprocess.Popen(words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        deadline = time.monotonic() + 60
        while "marked" not in done_to_the_radio() and time.monotonic() < deadline:
            time.sleep(0.01)
        stored, errors = process.communicate(timeout=60)
    steps = np.diff(np.frombuffer(stored, "c8").real)
    jumps = np.flatnonzero((steps != 1) & (steps != 1 - period))
    count, lost = re.search(rb"had (\d+) overflow.s., which lost (\S+) s", errors).groups()
    assert len(jumps) == int(count)
    assert (steps[jumps].astype(int) - 1).sum() % period == round(float(lost) * 1e6) % period
    assert 64 << 20 <= 8 * (jumps[0] + 1) < 66 << 20


def test_an_overflow_in_a_span_is_no_violation():
    Path("mask.csv").write_text("-5e5,-70\n5e5,-70\n")
    flags = ["--center", 0, "--span", "100k:110k", "--fft", 16, "--mask", "mask.csv", *DURATION]
    found = spectrum(radio(np.resize(TONE, 80_000), LOSSES), *flags)
    assert (found["input"]["overflows"], found["violations"]) == (len(LOSSES), [])


def test_a_lost_radio_has_not_passed_its_mask():
    Path("mask.csv").write_text("-5e5,0\n5e5,0\n")
    flags = ["--center", 0, "--mask", "mask.csv", "--duration", 10]
    assert "cut short" in run("spectrum", radio(end=50_000, then="error"), *flags, status=1).stderr
