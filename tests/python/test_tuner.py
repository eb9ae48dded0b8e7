"""The tuner, the channelizer, and the polyphase and mixing stages under them."""

import json
from pathlib import Path

import numpy as np
import pytest
import scipy.signal
import twiddle
from pipeline_reference import error_of, frames_of
from support import noise, write_sigmf
from twiddle import Pipeline


def tone(frequency, rate, count):
    return np.exp(2j * np.pi * (frequency / rate * np.arange(count) % 1))


def worst_levels(rate, band, output_rate, device, outputs=300):
    """The largest error of a tone in the band, and the level of any that should be gone."""
    middle, half = sum(band) / 2, (band[1] - band[0]) / 2
    tuner = twiddle.Tuner(rate, band=band, output_rate=output_rate, device=device)
    new_rate = tuner.output_rate
    edge = int(100 * max(new_rate / (2 * half), 1))
    count = int((outputs + 2 * edge) * rate / new_rate)

    def through(offset):
        x = tone(middle + offset, rate, count).astype("c8")
        y = np.concatenate([tuner.push(x), tuner.finish()])
        assert len(y) == np.ceil(count * new_rate / rate - 1e-9)
        return y[edge:-edge], tone(offset, new_rate, len(y))[edge:-edge]

    kept = max(abs(np.subtract(*through(share * half))).max() for share in [-1, 0.37, 1])
    nearest = min(min(new_rate, rate) - half, 1.5 * half)
    # The bands that each halving of the rate would alias, at their edges.
    edges = [rate / 2**k - share * half for k in range(1, 20) for share in [1, 1.4]]
    others = [nearest, 1.02 * nearest, *edges]
    others = [offset for offset in others if nearest <= offset <= rate / 2]
    others += [-offset for offset in others[:1]]
    return kept, max((abs(through(offset)[0]).max() for offset in others), default=0)


@pytest.mark.parametrize(
    ("rate", "band", "output_rate"),
    [
        (20e6, (2.9e6, 3.1e6), None),
        (2.4e6, (-320e3, -280e3), 44e3),
        (1e6, (100e3, 110e3), 1e6 / 64),
        (1e6, (-400e3, 500e3), None),
        (1e6, (-100e3, 400e3), 600e3 * np.sqrt(2)),
        (1e6, (0, 20e3), 3e6),
        (48e3, (1000, 1030), 100 / 3),
    ],
)
def test_the_band_is_flat_and_on_time_and_the_rest_is_80_db_down(executor, rate, band, output_rate):
    kept, dropped = worst_levels(rate, band, output_rate, executor.device)
    assert kept < 2e-4  # which is 0.002 dB
    assert dropped < 1e-4


def test_random_bands_and_rates_keep_those_promises():
    rng = np.random.default_rng(1)
    for _ in range(25):
        width = 10 ** rng.uniform(-2, np.log10(0.9))
        low = rng.uniform(-0.5, 0.5 - width)
        output_rate = width * rng.choice([1.1, 1.25, rng.uniform(1.1, 2.6), rng.uniform(2, 9)])
        assert max(worst_levels(1, (low, low + width), output_rate, "cpu", 100)) < 1e-4


@pytest.mark.parametrize(
    ("width", "rate"), [(200e3, 250e3), (201e3, 20e6 / 79), (16e6, 20e6), (17e6, 20e6)]
)
def test_the_default_rate_is_the_lowest_whole_division_with_room(width, rate):
    assert twiddle.Tuner(20e6, band=(-width / 2, width / 2)).output_rate == rate


@pytest.mark.parametrize("output_rate", [44100, 6000, 96000.5])
def test_real_samples_with_no_band_stay_real(executor, output_rate):
    x = np.cos(2 * np.pi * 2700 / 48000 * np.arange(9600)).astype("f4")
    got = twiddle.extract(x, rate=48000, output_rate=output_rate, device=executor.device)
    assert (got.rate, got.samples.dtype) == (output_rate, np.float32)
    want = tone(2700, output_rate, int(np.ceil(output_rate / 5))).real
    assert abs(got.samples - want)[200:-200].max() < 2e-4


@pytest.mark.parametrize("division", [1, 10, 11])
@pytest.mark.parametrize("length", [1, 64, 301])
def test_own_taps_are_the_only_filter_at_a_whole_division(executor, division, length):
    x, taps = noise(5003), noise(length, 2).astype(complex)
    got = twiddle.extract(
        x, band=(0.1, 0.15), output_rate=1 / division, filter=taps, device=executor.device
    )
    want = scipy.signal.convolve(x * tone(-0.125, 1, len(x)), taps, "same")[::division]
    assert error_of(got.samples, want) < 2e-6


def test_pieces_of_any_kind_and_size_give_the_whole(kind):
    pairs = np.random.default_rng(1).integers(-9000, 9000, (60_000, 2), dtype=np.int16)
    x = pairs @ [1, 1j] / 32768
    for make, whole in [
        (
            lambda **more: twiddle.Tuner(band=(0.1, 0.11), **more),
            twiddle.extract(x, band=(0.1, 0.11)),
        ),
        (lambda **more: twiddle.Channelizer(16, **more), twiddle.channelize(x, 16)),
    ]:
        stream = make(iq=True, device=kind.device)
        for _ in range(2):
            pieces = [stream.push(kind.put(each)) for each in np.split(pairs, [0, 1, 5000, 5003])]
            got = np.concatenate([kind.get(each) for each in [*pieces, stream.finish()]])
            assert error_of(got, whole.samples) < 2e-6


def channels_by_definition(x, into, hop, taps, pick):
    middle = (len(taps) - 1) // 2
    mixed = [x * tone(-channel, into, len(x)) for channel in pick]
    return np.stack([scipy.signal.convolve(y, taps)[middle:][: len(x) : hop] for y in mixed], 1)


@pytest.mark.parametrize(
    ("into", "oversample", "taps", "dtype"),
    [
        (2, 1, 16, "c8"),
        (100, 2, 5, "f4"),
        (11, 1, 2, "c16"),
        (256, 2, 8, "c8"),
        (1024, 1, 16, "c8"),
        (2048, 1, 3, "c8"),
        (32768, 1, 2, "c8"),
    ],
)
def test_a_channel_is_its_carrier_mixed_filtered_and_decimated(
    executor, into, oversample, taps, dtype
):
    x = noise(into * 21 + 5)
    x = (x.real if dtype == "f4" else x).astype(dtype)
    settings = {"oversample": oversample, "taps": taps}
    got = twiddle.channelize(x, into, rate=1e6, center=1e8, device=executor.device, **settings)
    cutoff = (1.5 if oversample == 2 else 1) / into
    prototype = scipy.signal.firwin(into * taps - 1 | 1, cutoff, window=("kaiser", 0.1102 * 81.3))
    pick = [0, 1, into // 2 + 1 - into, into - 1]
    want = channels_by_definition(x, into, into // oversample, prototype, pick)
    assert error_of(got.samples[:, pick], want) < 2e-6
    assert (got.rate, got.centers[-1]) == pytest.approx((1e6 * oversample / into, 1e8 - 1e6 / into))


@pytest.mark.parametrize("length", [1, 37, 64, 8 * 70])
def test_a_prototype_of_any_length_and_picked_channels(executor, length):
    x, taps = noise(1001), noise(length, 2).real
    got = twiddle.channelize(x, 8, oversample=2, filter=taps, pick=[-1, 2], device=executor.device)
    assert error_of(got.samples, channels_by_definition(x, 8, 4, taps, [7, 2])) < 2e-6
    assert list(got.centers) == [-1 / 8, 2 / 8]


@pytest.mark.parametrize(("oversample", "flat", "gone"), [(1, 0.32, 0.68), (2, 0.57, 0.93)])
def test_the_default_prototype_is_as_stated(oversample, flat, gone):
    prototype = twiddle.Channelizer(64, oversample=oversample).prototype
    gain = abs(np.fft.rfft(prototype, 64 * 1000))
    assert abs(gain[: round(1000 * flat)] - 1).max() < 1e-4
    assert gain[round(1000 * gone) :].max() < 1e-4


@pytest.mark.parametrize(
    ("dtype", "settings"),
    [
        ("c8", {"fft": 1024, "taps": 4, "overlap": 0}),
        ("c8", {"fft": 1000, "taps": 8}),
        ("f4", {"fft": 256, "taps": 4}),
        ("c8", {"fft": 64, "taps": 3, "overlap": 0.3, "rows": 4}),
        ("f4", {"fft": 53, "taps": 2, "detrend": True}),
    ],
)
def test_a_spectrum_with_taps_is_that_of_the_folded_frames(executor, dtype, settings):
    size, taps = settings["fft"], settings["taps"]
    x = noise(size * 45 + 3) + 0.01
    x = x.real.copy() if dtype == "f4" else x
    weights = scipy.signal.get_window("hann", size * taps)
    weights *= np.sinc(np.arange(size * taps) / size - taps / 2)
    frames = frames_of(
        x.astype(complex), size * taps, size - int(settings.get("overlap", 0.5) * size)
    )
    frames = frames - frames.mean(1, keepdims=True) * settings.get("detrend", 0)
    power = abs(np.fft.fft((frames * weights).reshape(-1, taps, size).sum(1)) / weights.sum()) ** 2
    if dtype == "f4":
        power = power[:, : size // 2 + 1] * np.where(2 * np.arange(size // 2 + 1) % size, 2, 1)
    got = twiddle.spectrum(x, device=executor.device, **settings)
    order = np.asarray if dtype == "f4" else np.fft.fftshift
    assert got.frames == len(frames)
    assert error_of(got.mean, order(power.mean(0))) < 1e-5
    assert error_of(got.max, order(power.max(0))) < 1e-5
    assert got.resolution_bandwidth == pytest.approx((weights**2).sum() / weights.sum() ** 2)


def test_taps_lower_the_leakage_and_a_peak_keeps_its_level():
    x = tone(100.3, 1024, 40_000).astype("c8")
    plain, sharp = (twiddle.spectrum(x, taps=taps) for taps in [1, 4])
    assert twiddle.decibels(sharp.max[512 + 102]) < twiddle.decibels(plain.max[512 + 102]) - 35
    (peak,) = sharp.peaks(1)
    assert (peak.frequency * 1024, peak.level) == pytest.approx((100.3, 0), abs=0.02)


@pytest.mark.parametrize(("size", "hop"), [(1, 1), (64, 24), (1000, 1500), (32768, 20000)])
def test_mix_has_one_phase_through_frames_and_pieces(executor, size, hop):
    x = noise(2 * (size + 5 * hop)).reshape(2, -1)
    mixed = Pipeline(size, hop).mix(-0.123456789).fft()
    want = np.fft.fft(frames_of(x * tone(-0.123456789, 1, x.shape[1]), size, hop))
    assert error_of(mixed(x, device=executor.device), want) < 2e-6
    stream = mixed.stream(device=executor.device)
    assert error_of(np.hstack([stream.push(each) for each in np.array_split(x, 3, 1)]), want) < 2e-6


@pytest.mark.parametrize(("size", "frames"), [(16, 700), (53, 3), (1024, 41), (32768, 2)])
def test_cross_takes_two_inputs_in_step(executor, size, frames):
    x, y = (noise(3 * (size + 9 * frames), seed).reshape(3, -1) for seed in [1, 2])
    got = Pipeline(size, 9).fft().cross(x, y, device=executor.device)
    first, second = (np.fft.fft(frames_of(each.astype(complex), size, 9)) for each in [x, y])
    assert error_of(got, (first.conj() * second).mean(1)) < 1e-5


def test_files_give_what_arrays_give():
    x = noise(30_000)
    path = write_sigmf("wide", x.tobytes(), [{"sample_start": 0, "frequency": 1e8}])
    band = (100.1e6, 100.2e6)
    want = twiddle.extract(x, rate=1e6, center=1e8, band=band)
    assert twiddle.extract_file(path, "one.sigmf-data", band=band) == [Path("one.sigmf-data")]
    sources = [path, twiddle.read(path)]
    for got in [twiddle.read("one.sigmf-data"), *(twiddle.extract(s, band=band) for s in sources)]:
        assert (got.rate, got.center) == (want.rate, want.center) == (125e3, 100.15e6)
        assert error_of(got.samples, want.samples) < 2e-6

    want = twiddle.channelize(x, 10, rate=1e6, center=1e8, pick=[3, -1])
    got = twiddle.channelize(path, 10, pick=[3, -1])
    assert (got.rate, list(got.centers)) == (1e5, [100.3e6, 99.9e6])
    assert error_of(got.samples, want.samples) < 2e-6
    paths = twiddle.channelize_file(path, "each", 10, pick=[3, -1])
    assert paths == [Path("each/wide-0003.sigmf-data"), Path("each/wide-0009.sigmf-data")]
    meta = json.loads(paths[1].with_suffix(".sigmf-meta").read_text())
    assert meta["captures"][0]["core:frequency"] == 99.9e6


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: twiddle.Tuner(1e6, band=(4e5, 6e5)), "outside the input"),
        (lambda: twiddle.Tuner(1e6, band=(2, 1)), "low edge"),
        (lambda: twiddle.Tuner(1e6, band=(0, np.nan)), "low edge"),
        (lambda: twiddle.Tuner(1e6, band=(0, 1e5), output_rate=109e3), "1.1 times"),
        (lambda: twiddle.Tuner(1e6, output_rate=1e-3), "output_rate"),
        (lambda: twiddle.Tuner(1e6, output_rate=np.inf), "output_rate"),
        (lambda: twiddle.Tuner(0), "sample rate"),
        (lambda: twiddle.Tuner(filter=[1, np.nan]), "NaN"),
        (lambda: twiddle.Tuner(filter=[]), "shape"),
        (lambda: twiddle.extract(np.ones(9), band=(-0.1, 0.1)), "holds 0 to 0.5"),
        (lambda: twiddle.Channelizer(1), "into"),
        (lambda: twiddle.Channelizer(7, oversample=2), "even"),
        (lambda: twiddle.Channelizer(8, pick=[8]), "pick"),
        (lambda: twiddle.Channelizer(8, pick=[7, -1]), "each once"),
        (lambda: twiddle.Channelizer(8, filter=[1j]), "real"),
        (lambda: twiddle.Spectrum(taps=65), "taps"),
        (lambda: Pipeline(8).reduce("sum", 2).mix(0.1), "reduce"),
        (lambda: Pipeline(8).fft().cross(np.ones(8), np.ones(9)), "one kind, shape and type"),
    ],
)
def test_a_mistake_is_named(call, words):
    with pytest.raises(twiddle.ArgumentError, match=words):
        call()


def test_an_unknown_centre_counts_as_zero():
    tone = np.exp(2j * np.pi * 0.15 * np.arange(4000))
    tuned = twiddle.Tuner(1e6, center=None, band=(1e5, 2e5)).push(tone)
    np.testing.assert_allclose(tuned[50:], 1, atol=0.02)
