"""`twiddle.Pipeline` and its stream: arrays, special values, tables, threads and mistakes."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import scipy.signal
import twiddle
from pipeline_reference import error_of, frames_of
from twiddle import Pipeline


def noise(*shape, seed=1):
    return np.random.default_rng(seed).standard_normal((*shape, 2), np.float32).view("c8")[..., 0]


def assert_close(got, want):
    assert error_of(got, want) < 1e-5


def transformed(samples):
    """What `Pipeline(16).fft()` gives."""
    return np.fft.fft(frames_of(samples.astype(complex), 16, 16))


def test_log_mel_features_of_a_batch(executor):
    audio, window = noise(3, 16000).real.copy(), scipy.signal.get_window("hann", 400)
    mel = np.maximum(0, 1 - abs(np.arange(201) - np.linspace(3, 197, 80)[:, None]) / 3)
    power = Pipeline(400, hop=160).multiply(window).rfft().power()
    features = power.bands(mel).map(lambda p: np.log(p + 1e-6))
    want = np.log(abs(np.fft.rfft(frames_of(audio, 400, 160) * window)) ** 2 @ mel.T + 1e-6)
    assert_close(features(audio, device=executor.device), want)


def test_an_overlap_save_filter(executor):
    x, taps = noise(256 + 768 * 20), noise(257, seed=2).astype(complex)
    fir = Pipeline(1024, hop=768).fft().multiply(np.fft.fft(taps, 1024)).ifft().crop(256, 1024)
    assert_close(fir.join()(x, device=executor.device), np.convolve(x, taps, "valid"))


def test_a_bank_of_matched_filters(executor):
    x, bank = noise(10 * 1000), noise(7, 1000, seed=2)
    search = Pipeline(1000).fft().multiply(bank).ifft().power().peak()
    value, index = search(x, device=executor.device)
    power = abs(np.fft.ifft(np.fft.fft(x.astype(complex).reshape(10, 1, 1000)) * bank)) ** 2
    assert_close(value, power.max(-1))
    np.testing.assert_array_equal(index, power.argmax(-1))


def test_a_polyphase_spectrometer_that_integrates_eight_frames(executor):
    x, prototype = noise(256 * (32 + 3)), scipy.signal.firwin(1024, 1 / 256)
    channels = Pipeline(1024, hop=256).multiply(prototype).fold(256).fft().power()
    power = abs(np.fft.fft((frames_of(x, 1024, 256) * prototype).reshape(32, 4, 256).sum(1))) ** 2
    got = channels.reduce("mean", every=8)(x, device=executor.device)
    assert_close(got, power.reshape(4, 8, 256).mean(1))


def test_each_kind_of_array_comes_back_as_itself(kind):
    pipeline, x = Pipeline(16).fft(), noise(4, 3, 100)
    assert_close(kind.get(pipeline(kind.put(x), device=kind.device)), transformed(x))
    strided = kind.put(x)[1:, :, ::2].swapaxes(0, 1)
    got = kind.get(pipeline(strided, device=kind.device))
    assert_close(got, transformed(x[1:, :, ::2].swapaxes(0, 1)))
    assert_close(kind.get(pipeline(kind.put(x).conj(), device=kind.device)), transformed(x.conj()))


def test_tables_of_each_kind_are_copied(kind):
    x, table = noise(64), kind.put(np.arange(16.0))
    pipeline = Pipeline(16).multiply(table)
    table[...] = 0
    for each in [pipeline, pickle.loads(pickle.dumps(pipeline))]:
        assert_close(each(x), x.reshape(4, 16) * np.arange(16))
    assert_close(Pipeline(2).multiply([1, 2j])(x), x.reshape(32, 2) * [1, 2j])


def test_a_peak_of_each_kind(kind):
    x = np.array([[1, 5, 2, 0, 0, 3, 9, 4]], "f4")
    value, index = Pipeline(4).peak()(kind.put(x), device=kind.device)
    np.testing.assert_array_equal(kind.get(value), np.array([[5, 9]], "f4"), strict=True)
    np.testing.assert_array_equal(kind.get(index), np.array([[1, 2]], "i8"), strict=True)
    value, index = Pipeline(4).reduce("sum").peak()(kind.put(x[0]), device=kind.device)
    assert (kind.get(value).tolist(), kind.get(index).tolist()) == (11, 2)


def test_many_leading_axes_and_empty_ones(kind):
    pipeline, x = Pipeline(16).fft(), noise(2, 1, 2, 1, 1, 2, 1, 1, 3, 40)
    assert_close(kind.get(pipeline(kind.put(x), device=kind.device)), transformed(x))
    empty = kind.put(np.zeros((3, 0, 40), "c8"))
    assert kind.get(pipeline(empty, device=kind.device)).shape == (3, 0, 2, 16)
    assert kind.get(pipeline.stream(device=kind.device).push(empty)).shape == (3, 0, 2, 16)


def test_i_and_q_are_interleaved_or_in_a_last_axis(kind):
    pipeline, options = Pipeline(16).fft(), {"iq": True, "device": kind.device}
    pairs = np.random.default_rng(1).integers(-32768, 32768, (3, 50, 2), "i2")
    want = transformed(pairs @ [1, 1j] / 32768)
    assert_close(kind.get(pipeline(kind.put(pairs), **options)), want)
    assert_close(kind.get(pipeline(kind.put(pairs.reshape(3, 100)), **options)), want)
    unaligned = kind.put(np.r_[pairs[0, 0, :1], pairs[0].ravel()])[1:]
    assert_close(kind.get(pipeline(unaligned, **options)), want[0])


@pytest.mark.parametrize(
    ("dtype", "zero", "full_scale"),
    [
        ("i1", 0, 2**7),
        ("u1", 127.5, 2**7),
        (">i2", 0, 2**15),
        ("u2", 2**15, 2**15),
        ("i4", 0, 2**31),
        ("u4", 2**31, 2**31),
        ("i8", 0, 1),
        ("f2", 0, 1),
        ("f8", 0, 1),
        ("?", 0, 1),
    ],
)
def test_each_type_of_number(dtype, zero, full_scale):
    x = np.arange(32).astype(dtype)
    got = Pipeline(16)(x)
    assert got.dtype == np.float32
    assert_close(got, (x.astype(float).reshape(2, 16) - zero) / full_scale)


def test_corrections(executor):
    pairs = np.random.default_rng(1).integers(4096, size=(64, 2), dtype="i2")
    pipeline, options = Pipeline(16).fft(), {"iq": True, "device": executor.device}
    assert_close(pipeline(pairs, **options), transformed(pairs @ [1, 1j] / 32768))
    options |= {"full_scale": 2048, "zero": 2047.5, "swap_iq": True}
    want = transformed((pairs - 2047.5) @ [1j, 1] / 2048)
    assert_close(pipeline(pairs, **options), want)
    assert_close(pipeline.stream(**options).push(pairs), want)


@pytest.mark.parametrize("how", ["max", "mean", "min", "sum"])
def test_nan_and_infinity_through_reduce(executor, how):
    x = np.random.default_rng(1).integers(-9, 9, (600, 8)).astype("f4")
    x[0, 0] = x[311, 1] = x[599, 2] = np.nan
    x[5, 3] = x[7, 5] = np.inf
    x[400, 4] = x[9, 5] = x[:, 6] = -np.inf
    with np.errstate(invalid="ignore"):
        whole, groups = getattr(np, how)(x, 0), getattr(np, how)(x.reshape(2, 300, 8), 1)
    for every, want in [(None, whole), (300, groups)]:
        got = Pipeline(8).reduce(how, every)(x.ravel(), device=executor.device)
        np.testing.assert_allclose(got, want, rtol=1e-5, atol=1e-6)


def test_the_first_of_equal_peaks_wins_and_a_nan_beats_all(executor):
    x = np.zeros((7, 1000), "f4")
    x[1, [999, 130, 517]] = 2
    x[2] = -np.inf
    x[3, [3, 700, 900]] = [np.inf, np.nan, np.nan]
    x[4, [40, 41]] = np.inf
    x[5] = np.linspace(-9, -1, 1000)
    x[6] = np.nan
    value, index = Pipeline(1000).peak()(x.ravel(), device=executor.device)
    np.testing.assert_array_equal(value, x.max(-1))
    np.testing.assert_array_equal(index, [0, 130, 0, 700, 40, 999, 0])


def test_a_nan_spoils_its_own_frame_alone(executor):
    x = noise(9 * 16).real.copy()
    x[40] = np.nan
    got = Pipeline(16).rfft().power()(x, device=executor.device)
    assert np.isnan(got[2]).all()
    others = np.arange(9) != 2
    assert_close(got[others], abs(np.fft.rfft(x.reshape(9, 16)[others])) ** 2)


def test_an_unfinished_group_is_left_out():
    pipeline = Pipeline(2).reduce("sum", every=3)
    assert pipeline(np.ones(10)).tolist() == [[3, 3]]
    assert pipeline(np.ones(4)).shape == (0, 2)


def test_tables_can_be_replaced(executor):
    x, windows, matrices = noise(64), noise(2, 16, seed=2), noise(2, 3, 16, seed=3).real

    def want(window, matrix):
        return np.fft.fft(x.reshape(4, 16) * windows[window]) @ matrices[matrix].T

    first = Pipeline(16).multiply(windows[0]).fft().bands(matrices[0])
    second = first.with_table(1, matrices[1])
    assert_close(second(x, device=executor.device), want(0, 1))
    assert_close(second.with_table(0, windows[1])(x, device=executor.device), want(1, 1))
    assert_close(pickle.loads(pickle.dumps(second))(x), want(0, 1))

    stream = first.stream(device=executor.device)
    stream.set_table(0, windows[1])
    assert_close(stream.push(x[:40]), want(1, 0)[:2])
    stream.set_table(1, matrices[1])
    assert_close(stream.push(x[40:]), want(1, 1)[2:])
    assert_close(first(x, device=executor.device), want(0, 0))


@pytest.mark.parametrize("every", [4, 64, 65])
def test_a_new_table_leaves_the_earlier_frames_of_a_group_alone(executor, every):
    stream = Pipeline(2).multiply([1, 1]).reduce("sum", every).stream(device=executor.device)
    assert stream.push(np.ones(2 * every - 1, "f4")).shape == (0, 2)
    stream.set_table(0, [100, 0])
    assert stream.push(np.ones(1, "f4")).tolist() == [[every - 1 + 100, every - 1]]


@pytest.mark.parametrize("size", [8192, 2**20])
def test_a_long_band_of_a_steady_signal_keeps_its_digits(executor, size):
    total = Pipeline(size).bands(np.ones((1, size)))
    assert_close(total(np.full(size, 0.1, "f4"), device=executor.device), np.array([[size / 10]]))


def test_a_stream_of_each_kind(kind):
    x = noise(2, 64)
    stream = Pipeline(16).fft().stream(device=kind.device)
    assert kind.get(stream.push(kind.put(x[:, :7]))).shape == (2, 0, 16)
    stream.reset()
    results = [stream.push(kind.put(x)[:, a:b]) for a, b in [(0, 20), (20, 20), (20, 64)]]
    results.append(stream.finish())
    assert_close(np.concatenate([kind.get(each) for each in results], 1), transformed(x))

    total = Pipeline(4).reduce("sum").peak().stream(device=kind.device)
    assert total.push(kind.put(np.arange(8, dtype="f4"))) is None
    assert [kind.get(each).tolist() for each in total.finish()] == [10, 3]


def test_one_interleaved_sample_is_not_taken_for_a_column(device):
    stream = Pipeline(2).stream(iq=True, device=device)
    numbers = np.arange(12, dtype="i1").reshape(3, 4)
    assert stream.push(numbers[:, :0]).shape == stream.push(numbers[:, :2]).shape == (3, 0, 2)
    assert_close(stream.push(numbers[:, 2:]), numbers.reshape(3, 1, 2, 2) @ [1, 1j] / 128)


def test_a_stream_refuses_what_differs_from_its_first_piece():
    stream, x = Pipeline(16).fft().stream(), noise(2, 32)
    with pytest.raises(twiddle.StateError, match="has had no samples"):
        stream.finish()
    stream.push(x[:, :9])
    with pytest.raises(TypeError, match="takes cf32, not rf32"):
        stream.push(x.real)
    with pytest.raises(twiddle.ArgumentError, match=r"leading shape \(2,\), not \(\)"):
        stream.push(x[0])
    assert_close(stream.push(x[:, 9:]), transformed(x))

    total = Pipeline(16).reduce("sum").stream()
    total.push(x[:, :9])
    with pytest.raises(twiddle.ArgumentError, match="frame"):
        total.finish()


def test_threads_share_a_pipeline(kind):
    pipeline = Pipeline(16).fft()

    def worst_error(seed):
        x = noise(2**14, seed=seed)
        samples, want = kind.put(x), transformed(x)
        results = [pipeline(samples, device=kind.device) for _ in range(10)]
        return max(error_of(kind.get(result), want) for result in results)

    with ThreadPoolExecutor(4) as pool:
        assert max(pool.map(worst_error, range(8))) < 1e-5


def test_a_plan_is_made_once_and_survives_a_mistake():
    twiddle.clear_cache()
    pipeline = Pipeline(16).fft()
    pipeline(noise(16))
    pipeline(noise(3, 99))
    with pytest.raises(twiddle.ArgumentError, match="16"):
        pipeline(noise(15))
    assert twiddle._plans.cached_plans() == 1


def test_a_pipeline_never_changes_and_survives_a_pickle():
    first, x = Pipeline(16, 8).multiply(np.ones((2, 16), complex)), noise(64)
    second = first.fft().crop(0, 4).map(lambda p: np.where(p.real > 0, p, 1j)).reduce("sum", 2)
    assert repr(first) == "Pipeline(16, hop=8).multiply(<2 x 16 complex>)"
    copy = pickle.loads(pickle.dumps(second))
    assert repr(copy) == f"{first!r}.fft().crop(0, 4).map(<lambda>).reduce('sum', 2)"
    np.testing.assert_array_equal(copy(x), second(x))
    assert (copy.size, copy.hop, Pipeline(5).hop) == (16, 8, 5)
    with pytest.raises(AttributeError):
        first.size = 32


def test_explain_gives_the_shape_after_each_stage(device):
    pipeline, x = Pipeline(400, 160).rfft().power().bands(np.ones((80, 201))), np.ones(400, "f4")
    text = pipeline.explain(device=device)
    assert "201" in next(line for line in text.splitlines() if "rfft" in line)
    assert "80" in next(line for line in text.splitlines() if "bands" in line)
    assert text == pipeline.explain(x, device=device) == pipeline.stream(device=device).explain()
    assert pipeline.explain() == pipeline.explain(device="auto")
    assert Pipeline(16).fft().explain(device="cpu") == Pipeline(16).fft().explain(noise(16))
    stream = pipeline.stream(device=device)
    stream.push(x)
    assert "bands" in stream.explain()


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda p: Pipeline(-4), ["size of a frame cannot be -4"]),
        (lambda p: Pipeline(2**70), ["size of a frame cannot be"]),
        (lambda p: Pipeline(0), ["0"]),
        (lambda p: Pipeline(2**24 + 1), ["16777217"]),
        (lambda p: Pipeline(16, -1), ["hop cannot be -1"]),
        (lambda p: Pipeline(16, 0), ["hop"]),
        (lambda p: p.multiply(np.ones(15)), ["15", "16"]),
        (lambda p: p.multiply(np.ones((2, 2, 16))), ["axes"]),
        (lambda p: p.multiply(2), ["axes"]),
        (lambda p: p.bands(np.ones((3, 17))), ["17", "16"]),
        (lambda p: p.pad(9), ["9", "16"]),
        (lambda p: p.crop(4, 17), ["17", "16"]),
        (lambda p: p.crop(0, -1), ["stop of crop cannot be -1"]),
        (lambda p: p.fold(5), ["5", "16"]),
        (lambda p: p.fft().irfft(40), ["40", "16"]),
        (lambda p: p.fft().rfft(), ["real", "complex"]),
        (lambda p: p.fft().peak(), ["real", "complex"]),
        (lambda p: p.fft().reduce("max"), ["real", "complex"]),
        (lambda p: p.reduce("median"), ["median"]),
        (lambda p: p.reduce("sum", 0), ["every"]),
        (lambda p: p.reduce("sum").join(), ["frames"]),
        (lambda p: p.peak().power(), ["peak"]),
        (lambda p: p.join().fft(), ["join", "fft"]),
        (lambda p: p.with_table(0, np.ones(16)), ["table"]),
        (lambda p: p.multiply(np.ones(16)).with_table(-1, np.ones(16)), ["index cannot be -1"]),
        (lambda p: p.multiply(np.ones(16)).with_table(0, np.ones(15)), ["15", "16"]),
        (lambda p: p.multiply(np.ones(16)).stream().set_table(0, noise(16)), ["real", "complex"]),
        (lambda p: p.rfft()(noise(16)), ["real", "complex"]),
        (lambda p: p(1.0), ["at least one axis"]),
        (lambda p: p.explain(np.ones(16), swap_iq=True), ["no I and Q to swap"]),
        (lambda p: p(np.ones(33), iq=True), ["I and Q", "33"]),
        (lambda p: p(np.ones(16), swap_iq=True), ["no I and Q to swap"]),
        (lambda p: p(np.ones(16), full_scale=0), ["full scale"]),
    ],
)
def test_a_mistake_is_named(mistake, words):
    with pytest.raises(twiddle.ArgumentError) as caught:
        mistake(Pipeline(16))
    assert [word for word in words if word not in str(caught.value)] == [], caught.value


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda p: Pipeline(16.0), "size of a frame must be an integer, not 16.0"),
        (lambda p: p.multiply("hann"), "array of numbers, not the name 'hann'"),
        (lambda p: p.pad("32"), "size of pad must be an integer, not '32'"),
        (lambda p: p.overlap_add(None), "hop of overlap_add must be an integer"),
        (lambda p: p.reduce(max), "reduce takes 'max', "),
        (lambda p: p.multiply(["a"] * 16), "must hold numbers"),
        (lambda p: p(["a"] * 16), "must hold numbers"),
    ],
)
def test_a_wrong_type_is_named(mistake, message):
    with pytest.raises(TypeError, match=message):
        mistake(Pipeline(16))


def test_the_limit_on_stages():
    pipeline = Pipeline(np.int64(16))
    for _ in range(12):
        pipeline = pipeline.fft().ifft()
    assert_close(pipeline(noise(16)), noise(1, 16))
    with pytest.raises(twiddle.ArgumentError, match="24"):
        pipeline.fft()
