"""The bursts and the noise floor of signals whose truth is known."""

import numpy as np
import pytest
import scipy.signal
from scenes import (
    NOISE_DB,
    RATE,
    Box,
    bursts_of,
    detect,
    overlap,
    render,
    score,
    sweep,
    symbols,
    with_power,
)
from support import spectrum

COUNT = 2**19


def assert_found(found, truth):
    """Each burst is listed once, with its power, and nothing else is."""
    assert len(found) == len(truth), found
    for box in map(with_power, truth):
        best = max(found, key=lambda other, box=box: overlap(box, other))
        assert overlap(box, best) > 0.7, (box, best)
        assert best.power == pytest.approx(box.power, abs=1), (box, best)
        assert best.snr == pytest.approx(box.snr, abs=1.5), (box, best)


def tone(count, hertz, db):
    return 10 ** (db / 20) * np.exp(2j * np.pi * hertz / RATE * np.arange(count))


def test_the_score_at_10_db():
    sent, found, extra, errors = score(range(8), 10)
    assert found.total() >= 0.95 * sent.total()
    assert extra < 0.05 * sent.total()
    assert np.mean(np.abs(errors) < 1) >= 0.95


SCENES = {
    "strong and weak": [
        Box(100_000, 300_000, 100e3, 120e3, 60),
        Box(150_000, 220_000, -350e3, -330e3, 28),
    ],
    "weak beside strong": [
        Box(100_000, 400_000, 0, 40e3, 60),
        Box(150_000, 220_000, 60e3, 100e3, 20),
    ],
    "neighbours in step": [
        Box(100_000, 300_000, 0, 40e3, 20),
        Box(100_000, 300_000, 60e3, 100e3, 20),
    ],
    "half a band from a strong one": [
        Box(30_000, 500_000, 323e3, 462e3, 37),
        Box(120_000, 400_000, -175e3, 6e3, 48),
    ],
    "a third between strong and weak": [
        Box(30_000, 500_000, -487e3, -400e3, 14),
        Box(200_000, 228_000, 100e3, 235e3, 54),
        Box(160_000, 181_000, 377e3, 452e3, 41),
    ],
    "mostly on": [Box(40_000, 480_000, 100e3, 150e3, 30)],
    "always on": [Box(0, COUNT, 100e3, 150e3, 30)],
    "always on and wide": [Box(0, COUNT, -100e3, 300e3, 12)],
    "most of the band": [Box(100_000, 480_000, -300e3, 300e3, 15)],
    "short pauses": [Box(at, at + 50_000, 0, 50e3, 20) for at in range(0, 450_000, 56_000)],
}


@pytest.mark.parametrize("name", SCENES)
def test_a_scene(name):
    assert_found(detect(render(SCENES[name], COUNT)), SCENES[name])


def test_a_busy_band():
    truth = [
        Box(0, 2_000_000, 400e3, 425e3, 25),
        Box(100_000, 1_800_000, -460e3, -440e3, 20),
        Box(200_000, 700_000, -50e3, 50e3, 55),
        Box(250_000, 400_000, 200e3, 215e3, 22),
        Box(450_000, 480_000, -300e3, -200e3, 18),
        Box(550_000, 650_000, 100e3, 110e3, 26),
        Box(800_000, 1_000_000, -350e3, -50e3, 12),
        Box(850_000, 950_000, 100e3, 140e3, 35),
        Box(870_000, 1_050_000, 160e3, 200e3, 30),
        Box(1_150_000, 1_160_000, -200e3, 300e3, 25),
        Box(1_250_000, 1_300_000, -150e3, -100e3, 40),
        Box(1_320_000, 1_345_000, -150e3, -100e3, 20),
        Box(1_200_000, 1_700_000, 330e3, 338e3, 15),
        Box(1_500_000, 1_600_000, 0, 150e3, 30),
        Box(1_850_000, 2_000_000, -300e3, -260e3, 45),
    ]
    assert_found(detect(render(truth, 2_000_000)), truth)


@pytest.mark.parametrize(
    "flags",
    [
        "--fft 64",
        "--fft 1000 --scale density",
        "--fft 8192",
        "--window rect --overlap 0",
        "--window flattop --overlap 0.9",
        "--fft 128 --overlap 0.99",
        "--taps 4 --overlap 0",
    ],
)
def test_a_burst_is_the_same_at_any_setting(flags):
    truth = [Box(100_000, 180_000, -100e3, 100e3, 20)]
    assert_found(detect(render(truth, 2**18), *flags.split()), truth)


def test_real_input():
    truth = [Box(100_000, 180_000, 100e3, 200e3, 23)]
    (found,) = detect(render(truth, 2**18).real * 2**0.5)
    assert overlap(found, truth[0]) > 0.9
    assert found.power == pytest.approx(with_power(truth[0]).power, abs=0.5)
    assert found.snr == pytest.approx(20, abs=1)  # Noise from both sides folds into its band.


@pytest.mark.parametrize("noise", [0, 1])
def test_key_clicks_are_not_bursts(noise):
    samples = noise * render([], 2**18)
    samples[100_100:150_300] += tone(50_200, 100.3e3, 0)
    (found,) = detect(samples)
    assert found[:4] == pytest.approx((100_100, 150_300, 98.8e3, 101.8e3), abs=600)
    assert found.power == pytest.approx(0, abs=0.1)


@pytest.mark.parametrize("db", [-80, -70, -30])
def test_a_carrier_is_one_burst_though_packets_cross_it(db):
    packets = [Box(100_000, 120_000, -100e3, 100e3, 15), Box(300_000, 420_000, -50e3, 100e3, 25)]
    carrier, *others = detect(render(packets, COUNT) + tone(COUNT, 10e3, db))
    assert carrier[:4] == pytest.approx((0, COUNT, 8.5e3, 11.5e3), abs=1000)
    assert_found(others, packets)


@pytest.mark.parametrize("offset", [1e-4, 0.1])
def test_a_dc_offset_is_not_a_burst_but_a_packet_at_zero_frequency_is(offset):
    truth = [Box(100_000, 150_000, -50e3, 50e3, 20)]
    assert_found(detect(render(truth, 2**18) + offset), truth)


@pytest.mark.parametrize("center", [0, 30e3, 433e6])
@pytest.mark.parametrize("span", [(-100e3, 100e3), (-41.3e3, 120e3), (-200e3, 400e3)])
def test_a_dc_offset_in_a_span_is_not_a_burst_but_a_carrier_is(center, span):
    samples = render([], 2**18) + tone(2**18, 0, -50) + tone(2**18, -30e3, -50)
    low, high = np.add(center, span)
    (found,) = detect(samples, "--center", center, "--span", f"{low}:{high}")
    assert found.low < center - 30e3 < found.high


@pytest.mark.parametrize(("symbol", "shift"), [(100, 30e3), (400, 30e3), (3000, 20e3)])
def test_fsk_is_one_burst(symbol, shift):
    samples = render([], 2**18)
    hertz = symbols(100_000, 1 / symbol, [-shift, shift], np.random.default_rng(1))
    samples[100_000:200_000] += 1e-3 * sweep(hertz / RATE)
    (found,) = detect(samples)
    assert found[:2] == pytest.approx((100_000, 200_000), abs=512)
    assert found.low < -shift < shift < found.high
    assert found.power == pytest.approx(-60, abs=1)


def test_min_gap_tells_pulses_from_packets():
    samples = render([], 2**18)
    samples[100_000:200_000] += tone(100_000, 200e3, -50) * (np.arange(100_000) % 5000 < 2000)
    assert len(detect(samples)) == 1
    assert len(detect(samples, "--min-gap", 0.002)) == 20


def test_every_pulse_of_a_long_train_is_listed():
    pulse = np.r_[tone(64, RATE / 8, -10) * np.hanning(64), np.zeros(9 * 64)]
    assert len(detect(render([], 640 * 2000) + np.tile(pulse, 2000), "--fft", 64)) == 2000


def test_seven_packets_and_a_pulse_from_a_433_mhz_sensor(data):
    path = data / "recordings/g001_433.92M_250k.cu8"
    # The receiver's own spurs last for the whole recording.
    found = [box for box in bursts_of(path) if box.stop - box.start < 200_000]
    pulse, *packets = (box for box in found if box.power > -20)
    assert len(found) <= 10
    # From the envelope: a pulse of 190 samples at 53808, then 8650 samples in every 28307.
    assert pulse.start < 53_900 < pulse.stop
    times = [(start, start + 8650) for start in range(73_655, 250_000, 28_307)]
    np.testing.assert_allclose([box[:2] for box in packets], times, atol=512)


@pytest.mark.parametrize("flags", ["", "--window rect", "--window flattop --overlap 0.9"])
def test_noise_that_drifts_and_ripples_gives_no_bursts(flags):
    ripple = 10 ** (3 * np.sin(10 * np.pi * np.fft.fftfreq(COUNT)) / 20)
    samples = np.fft.ifft(np.fft.fft(render([], COUNT)) * ripple)
    assert detect(samples * 10 ** (np.linspace(0, 2, COUNT) / 20), *flags.split()) == []


FILTERS = {
    "low-pass": scipy.signal.butter(4, 0.5, output="sos"),
    "narrow": scipy.signal.butter(6, 0.35, output="sos"),
    "high-pass": scipy.signal.butter(5, 0.6, "high", output="sos"),
    "band-pass": scipy.signal.butter(4, [0.3, 0.55], "band", output="sos"),
    "elliptic": scipy.signal.ellip(6, 0.5, 60, 0.4, output="sos"),
}


@pytest.mark.parametrize("name", FILTERS)
@pytest.mark.parametrize("suffix", ["cf32", "f32"])
def test_a_filters_skirts_are_neither_the_noise_nor_bursts(name, suffix):
    samples = scipy.signal.sosfilt(FILTERS[name], render([], 2**18))[1000:]
    (samples.astype("c8") if suffix == "cf32" else samples.real.astype("f4")).tofile(f"a.{suffix}")
    found = spectrum(f"a.{suffix}", "--rate", RATE, "--bursts")["spectra"][0]
    assert found["noise_density"] == pytest.approx(NOISE_DB - 10 * np.log10(RATE), abs=0.5)
    assert found["bursts"] == []


@pytest.mark.parametrize("width", [300e3, 830e3])
def test_a_wide_flat_signal_is_not_the_noise(width):
    render([Box(0, 2**17, -width / 2, width / 2, 25)], 2**17).tofile("a.cf32")
    found = spectrum("a.cf32", "--rate", RATE)["spectra"][0]
    assert found["noise_density"] == pytest.approx(NOISE_DB - 10 * np.log10(RATE), abs=0.3)
