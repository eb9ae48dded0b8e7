"""twiddle.spectrum, Spectrum, welch and read, against SciPy."""

import h5py
import numpy as np
import pytest
import scipy.signal
import twiddle
from hypothesis import given
from hypothesis import strategies as st
from support import TONE, encode, noise, scipy_frames, write_sigmf

SAMPLES = noise(20000) + np.resize(TONE, 20000)


def assert_traces(traces, samples, get=np.asarray, **settings):
    frequency, power = scipy_frames(samples, **settings)
    assert traces.frames == power.shape[1]
    np.testing.assert_allclose(get(traces.frequency), frequency, atol=1e-6)
    for name in ["max", "mean", "min"]:
        expected = getattr(power, name)(axis=1)
        np.testing.assert_allclose(get(getattr(traces, name)), expected, atol=1e-5 * power.max())


def test_each_kind_of_array(kind):
    for samples in [SAMPLES, SAMPLES.real, SAMPLES.astype("c16")]:
        traces = twiddle.spectrum(kind.put(samples)[1::2], rate=2e6, device=kind.device)
        assert_traces(traces, samples[1::2], kind.get, rate=2e6)
    pairs = np.frombuffer(encode(TONE, "ci16_le"), "i2").reshape(-1, 2)
    traces = twiddle.spectrum(kind.put(pairs), iq=True, traces="max", device=kind.device)
    assert kind.get(twiddle.decibels(traces.max))[640] == pytest.approx(-6.0206, abs=1e-3)


@given(st.lists(st.integers(0, 20000), max_size=5), st.sampled_from([64, 100, 1024]))
def test_a_stream_may_be_cut_anywhere(cuts, size):
    spectrum = twiddle.Spectrum(fft=size, window="hamming", overlap=0.25)
    for piece in np.split(SAMPLES, sorted(cuts)):
        spectrum.push(piece)
    assert_traces(spectrum.traces(), SAMPLES, size=size, window="hamming", overlap=0.25)


def test_reset_and_merge():
    first, second = twiddle.Spectrum(overlap=0), twiddle.Spectrum(overlap=0)
    first.push(TONE)
    first.reset()
    first.push(SAMPLES[:4096])
    second.push(SAMPLES[4096:])
    first.merge(second)
    assert_traces(first.traces(), SAMPLES, overlap=0)


def test_products_and_measurements(kind):
    samples = noise(2**17) / 10
    samples[65536:66560] += TONE[:1024]
    traces = twiddle.spectrum(
        kind.put(samples), rate=1024, rows=64, persistence=(-100, 2, 0), device=kind.device
    )
    (peak,) = traces.peaks(1)
    assert (peak.frequency, peak.level) == pytest.approx((128, -6.02), abs=0.02)
    assert kind.get(traces.max_time)[640] == 64
    assert kind.get(traces.waterfall.max)[:, 640].argmax() == 32
    assert (kind.get(traces.persistence.counts).sum(axis=0) == 255).all()
    assert kind.get(traces.occupancy(-10))[640] == 1 / 255
    quiet = twiddle.spectrum(samples[:65536], rate=1024)
    assert quiet.noise_density == pytest.approx(2e-4 / 1024, rel=0.02)
    assert traces.band_power() == pytest.approx(np.mean(abs(samples) ** 2), rel=0.02)
    (burst,) = traces.bursts()
    assert burst.start <= 64 < burst.start + burst.duration


def test_a_recording():
    both = np.stack([SAMPLES, SAMPLES.conj()], axis=1)
    name = write_sigmf("a", both.tobytes(), [{"frequency": 0}], num_channels=2)
    assert_traces(twiddle.spectrum(name, channel=1, fft=256), both[:, 1], size=256, rate=1e6)
    assert len(twiddle.spectra(name)) == 2
    recording = twiddle.read(name, start=0.001)
    np.testing.assert_array_equal(recording.samples, both[1000:])
    assert (recording.rate, recording.center, recording.format) == (1e6, 0, "cf32_le")
    with pytest.raises(ValueError, match="choose a channel"):
        twiddle.spectrum(name)
    np.array([0, 255, 127], "u1").tofile("a.cu8")
    with pytest.warns(UserWarning, match="inside a sample"):
        assert twiddle.read("a.cu8").samples == (-1 + 1j) * 127.5 / 128


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda: twiddle.spectrum("missing.cu8"), OSError, "missing.cu8"),
        (lambda: twiddle.spectrum(TONE[:9]), ValueError, "fewer than"),
        (lambda: twiddle.spectrum(TONE * np.nan), ValueError, "NaN"),
        (lambda: twiddle.spectrum(np.zeros((4096, 2))), ValueError, "iq=True"),
        (lambda: twiddle.spectrum(TONE, window="box"), twiddle.Error, "box"),
        (lambda: twiddle.spectrum(TONE, size=64), TypeError, "size"),
        (lambda: twiddle.spectrum(TONE).waterfall, RuntimeError, "pass rows"),
        (lambda: twiddle.spectrum(TONE, max_time=True).waterfall, RuntimeError, "pass rows"),
        (lambda: twiddle.Spectrum(overlap=1), ValueError, "overlap"),
    ],
)
def test_mistakes_are_named(call, error, cause):
    with pytest.raises(error, match=cause):
        call()


def assert_welch(x, got, **options):
    expected = scipy.signal.welch(x, **options)
    np.testing.assert_allclose(got[0], expected[0])
    assert got[1].dtype == expected[1].dtype
    bound = 1e-5 if got[1].dtype == np.float32 else 1e-12
    np.testing.assert_allclose(got[1], expected[1], atol=bound * expected[1].max())


@pytest.mark.filterwarnings("ignore:.*complex")
@given(
    st.sampled_from(["f4", "f8", "c8", "c16", "i2"]),
    st.sampled_from([(3000,), (2, 700), (700, 3)]),
    st.fixed_dictionaries(
        {"nperseg": st.integers(33, 256)},
        optional={
            "fs": st.floats(0.1, 1e6),
            "window": st.sampled_from(["hann", "boxcar", "flattop", ("kaiser", 8), ("tukey", 0.3)]),
            "noverlap": st.integers(0, 32),
            "nfft": st.integers(256, 300),
            "detrend": st.sampled_from(["constant", "linear", False]),
            "return_onesided": st.booleans(),
            "scaling": st.sampled_from(["density", "spectrum"]),
            "average": st.sampled_from(["mean", "median"]),
        },
    ),
)
def test_welch(dtype, shape, options):
    x = 1000 * SAMPLES[: np.prod(shape)].reshape(shape) + 300
    x = (x if dtype[0] == "c" else x.real).astype(dtype)
    options["axis"] = int(np.argmax(shape))
    assert_welch(x, twiddle.welch(x, **options), **options)


@pytest.mark.filterwarnings("ignore:.*complex")
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"nperseg": 4096},
        {"nperseg": 1000},
        {"nperseg": 1009, "noverlap": -7},
        {"nperseg": 2000, "nfft": 32768},
        {"window": np.hanning(50), "nfft": 64},
        {"window": np.hanning(50), "average": "median"},
        {"detrend": "linear"},
        {"detrend": lambda frames: frames - frames[..., :1]},
    ],
)
def test_welch_of_each_kind_of_array(kind, options):
    for x in [SAMPLES + 3, np.resize(SAMPLES.real, (2, 40000)) + 3]:
        got = twiddle.welch(kind.put(x), device=kind.device, **options)
        assert_welch(x, [kind.get(part) for part in got], **options)


def test_welch_of_short_and_broken_signals():
    with pytest.warns(UserWarning, match="nperseg"):
        assert len(twiddle.welch(SAMPLES.real[:10])[1]) == 6
    assert np.isnan(
        twiddle.welch(np.r_[SAMPLES.real[:999], np.float32("nan"), SAMPLES.real])[1]
    ).all()
    with pytest.raises(ValueError, match="noverlap"):
        twiddle.welch(SAMPLES, noverlap=256)


def test_what_read_gives_has_the_spectra_of_its_file():
    captures = [{"sample_start": 0, "frequency": 5e6}, {"sample_start": 5000, "frequency": 7e6}]
    name = write_sigmf("a", SAMPLES.tobytes(), captures, num_channels=2)
    recording = twiddle.read(name, start=1e-3)
    found = twiddle.spectra(recording, max_time=True)
    assert [(each.channel, each.frequency[512]) for each in found] == [
        (channel, center) for center in (5e6, 7e6) for channel in (0, 1)
    ]
    np.testing.assert_allclose(found[1].max, scipy_frames(SAMPLES[2001:10000:2])[1].max(1), 1e-3)
    assert found[0].max_time.min() == 1e-3
    assert twiddle.spectra(recording, center=1e6)[2].frequency[512] == 3e6
    with pytest.raises(ValueError, match="gives 2 such spectra"):
        twiddle.spectrum(recording, channel=0)


def test_hdf5_is_read_as_what_it_holds():
    with h5py.File("a.h5", "w") as file:
        file.update({"north": TONE, "south": 2 * TONE, "fs": 8e3})
    with pytest.raises(OSError, match="`dataset`"):
        twiddle.read("a.h5")
    assert twiddle.spectrum(twiddle.read("a.h5", dataset="north")).peaks()[0].frequency == 1e3


@pytest.mark.parametrize("size", [1e-25, 1e25])
def test_a_power_that_no_float_holds_is_a_warning(size):
    with pytest.warns(UserWarning, match="single precision"):
        twiddle.spectrum(size * TONE)
    np.save("a.npy", size * TONE)
    with pytest.warns(UserWarning, match="full_scale"):
        twiddle.spectrum("a.npy")


def test_decibels_take_real_power_and_have_a_floor():
    assert twiddle.decibels(np.array([0, 100], "f2")) == pytest.approx([-300, 20])
    with pytest.raises(TypeError, match="real"):
        twiddle.decibels(np.fft.fft(TONE))


def test_a_centre_without_a_rate_is_warned_of():
    with pytest.warns(UserWarning, match="without a rate"):
        traces = twiddle.spectrum(TONE, center=1e6)
    assert traces.peaks()[0].frequency == pytest.approx(0.125)


def test_the_levels_of_a_persistence_may_be_any_sequence():
    for levels in [[-40, 10, 0], np.array([-40, 10, 0])]:
        edges, counts = twiddle.spectrum(TONE, persistence=levels).persistence
        assert edges.tolist() == [-40, -30, -20, -10, 0]
        assert counts[:, 640].tolist() == [0, 0, 0, 15]  # The tone is at -6 dB.
    assert twiddle.spectrum(TONE, persistence=None).frames == 15


@pytest.mark.parametrize(
    "mistake",
    [{"fft": 1024.0}, {"window": ("kaiser", 8)}, {"rate": "1M"}, {"span": 1e3}, {"persistence": 3}],
    ids=str,
)
def test_a_wrong_keyword_is_named(mistake):
    with pytest.raises(
        (twiddle.ArgumentError, TypeError), match=rf"{next(iter(mistake))} (is|must)"
    ):
        twiddle.spectrum(TONE, **mistake)


def test_a_missing_channel_is_named():
    TONE.tofile("tone.cf32")
    with pytest.raises(twiddle.ArgumentError, match="no channel 1"):
        twiddle.spectrum("tone.cf32", channel=1)
