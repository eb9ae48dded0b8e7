"""The spectral functions of twiddle.signal. Most frames have one size, to compile few kernels."""

import itertools

import numpy as np
import pytest
import scipy.signal
import twiddle
from signal_reference import FLOATS, OTHERS, assert_close, before_scipy, check, noise

pytestmark = pytest.mark.filterwarnings("ignore:.*complex")

FRAMINGS = [
    {},
    {"fs": 48e3, "noverlap": 200, "window": ("kaiser", 7)},
    {"noverlap": -9, "window": noise(256) ** 2},
    {"nperseg": 199, "nfft": 256, "detrend": "linear"},
    {"detrend": lambda frames: frames - frames[..., :1]},
]
# With fewer frames some bin would be faint, and its coherence would be ill-conditioned.
SHAPES = [((5000,), -1), ((2, 4000), 1), ((4000, 3), 0), ((2, 4100, 2), -2)]
SHORT_FRAMINGS = [
    {"nperseg": size, "noverlap": noverlap, "nfft": nfft, "window": "hamming"}
    for size in (1, 2, 3, 4, 9)
    for noverlap in (None, size - 1, -2)
    for nfft in (None, 11, 12)
]


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("framing", FRAMINGS)
@pytest.mark.parametrize("name", ["stft", "spectrogram", "csd", "coherence"])
def test_framings_and_axes(kind, name, framing, dtype):
    for shape, axis in SHAPES[:1] if callable(framing.get("detrend")) else SHAPES:
        x = noise(shape, dtype)
        signals = (x, x + noise(shape, dtype, 2)) if name in ("csd", "coherence") else (x,)
        check(name, *signals, axis=axis, kind=kind, **framing)


@pytest.mark.parametrize("dtype", ["f4", "c8", "f8"])
@pytest.mark.parametrize("name", ["stft", "spectrogram", "welch", "csd"])
def test_short_frames(name, dtype):
    signals = [noise(40, dtype, seed) for seed in range(2 if name == "csd" else 1)]
    for framing in SHORT_FRAMINGS:
        check(name, *signals, detrend=False, **framing)


@pytest.mark.parametrize("dtype", OTHERS)
@pytest.mark.parametrize("name", ["stft", "spectrogram", "welch", "csd"])
def test_other_types(kind, name, dtype):
    signals = [noise(900, dtype, seed) for seed in range(2 if name == "csd" else 1)]
    # SciPy would detrend halves in half precision.
    check(name, *signals, kind=kind, **{"detrend": False} if dtype == "f2" else {})


@pytest.mark.parametrize("name", ["stft", "spectrogram", "welch", "csd"])
def test_empty_and_short_signals(kind, name):
    count = 2 if name == "csd" else 1
    check(name, *(noise((0, 300), "f4") for _ in range(count)), kind=kind)
    for length in 1, 10:
        with pytest.warns(UserWarning, match="nperseg"):
            check(name, *(noise(length, seed=seed) for seed in range(count)), kind=kind)


@pytest.mark.parametrize("name", ["stft", "spectrogram", "csd", "coherence"])
def test_views_and_lists(name):
    count = 2 if name[0] == "c" else 1
    for dtype in "f4", "c16":
        check(name, *(noise((3000, 2), dtype, seed)[::-2].T for seed in range(count)))
    signals = [noise(900, seed=seed) for seed in range(count)]
    function = getattr(twiddle.signal, name)
    assert_close(function(*(each.tolist() for each in signals)), function(*signals))


@pytest.mark.parametrize("name", ["stft", "spectrogram", "csd"])
def test_doubles_in_several_pieces(name):
    check(name, *(noise(100_000, seed=seed) for seed in range(2 if name == "csd" else 1)))


@pytest.mark.parametrize("dtype", ["f4", "c16"])
@pytest.mark.parametrize("boundary", ["zeros", "even", "odd", "constant", None])
def test_the_boundaries_of_an_stft(kind, boundary, dtype):
    for padded, scaling in (True, "psd"), (False, "spectrum"):
        options = {"boundary": boundary, "padded": padded, "scaling": scaling}
        check("stft", noise((2, 999), dtype), 8e3, kind=kind, **options)


def test_complex_input_has_both_sides_with_a_warning():
    with pytest.warns(UserWarning, match="complex"):
        assert len(twiddle.signal.stft(noise(300, "c8"))[0]) == 256


@pytest.mark.parametrize("name", ["stft", "spectrogram"])
def test_a_detrending_function_sees_the_samples_along_the_axis(name):
    check(name, noise((900, 2)), axis=0, detrend=lambda frames: frames - frames.mean(0))


@pytest.mark.skipif(before_scipy("1.16"), reason="this SciPy gives the function all the frames")
@pytest.mark.parametrize(
    "detrend",
    [lambda frame: frame - frame.mean(), lambda frame: frame - frame.reshape(256)[0]],
)
def test_welch_takes_a_function_of_one_frame(kind, detrend):
    check("welch", noise(2000), detrend=detrend, kind=kind)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("mode", ["psd", "complex", "magnitude"])
def test_the_modes_of_a_spectrogram(kind, mode, dtype):
    check("spectrogram", noise((2, 999), dtype), 3.0, mode=mode, scaling="spectrum", kind=kind)
    check("spectrogram", noise(999, dtype), mode=mode, return_onesided=False)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize("mode", ["angle", "phase"])
def test_the_angles_of_a_spectrogram(kind, mode, dtype):
    # An impulse in each frame keeps the bins far from 0, where an angle is ill-conditioned.
    x = noise((1024, 2), dtype) / 1000
    x[[60, 256 + 71, 512 + 40, 768 + 99]] = [[1, -1], [1, 1], [-1, 1], [-1, -1]]
    options = {"mode": mode, "noverlap": 0, "axis": 0, "detrend": False}
    check("spectrogram", x, kind=kind, **options)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    "options",
    [
        {"average": "median"},
        {"scaling": "spectrum", "detrend": False},
        {"return_onesided": False},
    ],
)
def test_the_options_of_csd(kind, options, dtype):
    check("csd", noise((2, 1500), dtype), noise((2, 1500), dtype, 2), kind=kind, **options)


@pytest.mark.parametrize("dtype", ["f4", "c16"])
def test_csd_of_unlike_shapes(kind, dtype):
    for shapes in [(900, 1300), (900, 100), ((2, 1, 900), (3, 900)), ((2, 0), (2, 9))]:
        check("csd", noise(shapes[0], dtype), noise(shapes[1], dtype, 2), kind=kind)
    check("coherence", noise(900, dtype), noise((2, 900), dtype, 2), kind=kind)


def test_csd_of_unlike_types(kind):
    for first, second in ("c8", "f4"), ("f4", "i2"), ("c16", "i8"):
        check("csd", noise(900, first), noise(900, second, 2), kind=kind)
    x, y = noise(900), noise(900, "c16", 2)
    got = twiddle.signal.coherence(kind.put(x), kind.put(y), device=kind.device)
    assert_close(got, scipy.signal.coherence(x + 0j, y), kind)


def test_csd_of_a_signal_with_itself():
    x = noise(900, "c8")
    check("csd", x, x)


@pytest.mark.filterwarnings("ignore:.*NOLA")
@pytest.mark.parametrize("dtype", ["c8", "c16"])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"fs": 8e3, "scaling": "psd", "noverlap": 200},
        {"window": "hamming", "boundary": False, "noverlap": 31},
        {"window": 1 + noise(256) ** 2, "noverlap": -5},
        {"nperseg": 200, "nfft": 256},
    ],
)
def test_istft(kind, options, dtype):
    for frames in 1, 2, 25:
        check("istft", noise((129, frames), dtype), kind=kind, **options)
    check("istft", noise((2, 256, 12), dtype), input_onesided=False, kind=kind, **options)


@pytest.mark.parametrize("dtype", ["c8", "c16"])
def test_the_axes_of_istft(kind, dtype):
    for time_axis, freq_axis in itertools.permutations([0, 1, -1], 2):
        bins = np.moveaxis(noise((2, 129, 7), dtype), (2, 1), (time_axis, freq_axis))
        check("istft", bins, time_axis=time_axis, freq_axis=freq_axis, kind=kind)


@pytest.mark.filterwarnings("ignore:.*NOLA")
@pytest.mark.parametrize("dtype", [*FLOATS, "i2"])
def test_istft_of_short_frames(dtype):
    for framing, is_one_sided in itertools.product(SHORT_FRAMINGS, [True, False]):
        if framing["nfft"] or framing["nperseg"] > 2:
            bins = framing["nperseg"] // 2 + 1 if is_one_sided else framing["nperseg"]
            check("istft", noise((bins, 30), dtype), input_onesided=is_one_sided, **framing)
    check("istft", noise((2, 30), dtype), window="hamming")
    check("istft", noise((0, 9, 30), dtype))


@pytest.mark.parametrize("dtype", FLOATS)
def test_istft_undoes_stft(kind, dtype):
    x = noise(128 * 600, dtype)
    bins = twiddle.signal.stft(kind.put(x), device=kind.device)[2]
    back = twiddle.signal.istft(bins, input_onesided=dtype[0] == "f", device=kind.device)[1]
    assert_close(back, x, kind)


def test_istft_warns_of_samples_that_no_window_covers():
    with pytest.warns(UserWarning, match="NOLA"):
        check("istft", noise((9, 30), "c16"), noverlap=0)
