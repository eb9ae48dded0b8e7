"""The convolutions and the resampler of twiddle.signal."""

import itertools

import numpy as np
import pytest
import scipy.signal
import twiddle
from signal_reference import FLOATS, OTHERS, assert_close, before_scipy, check, noise

MODES = ["full", "same", "valid"]
PADTYPES = [
    *("constant", "mean", "median", "minimum", "maximum", "wrap", "edge", "smooth", "line"),
    *("symmetric", "reflect", "antisymmetric", "antireflect"),
]


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(
    ("first", "second", "axes"),
    [
        ((5000,), (32,), None),
        ((33,), (5000,), None),
        ((100,), (77,), None),
        ((2, 17000), (1, 32), -1),
        ((32, 1), (17000, 3), None),
        ((3, 2500), (3, 20), [1]),
        ((1, 2500), (3, 20), 1),
        ((2500, 12), (9, 4), None),
        ((7, 3, 12), (4, 3, 5), (2, 0)),
        ((4, 1), (1, 5), None),
    ],
    ids=str,
)
def test_convolutions(kind, first, second, axes, dtype):
    a, b = noise(first, dtype), noise(second, dtype, 2)
    for name, mode in zip(["oaconvolve", "fftconvolve", "oaconvolve"], MODES, strict=True):
        check(name, a, b, mode, axes, kind=kind)


@pytest.mark.parametrize("name", ["oaconvolve", "fftconvolve", "correlate"])
def test_every_pair_of_short_lengths(name):
    for n, m, mode, dtype in itertools.product([1, 2, 3, 8], [1, 2, 5, 8], MODES, ["f4", "c16"]):
        check(name, noise(n, dtype), noise(m, dtype, 2), mode)


@pytest.mark.parametrize("name", ["oaconvolve", "fftconvolve", "correlate"])
def test_mixed_types(kind, name):
    pairs = [("f4", "c8"), ("c8", "f4"), ("f8", "c16"), ("i4", "f8"), ("f2", "f4")]
    for first, second in [*pairs, *((each, each) for each in OTHERS[:-1])]:
        check(name, noise(300, first), noise(32, second, 2), kind=kind)
    check(name, noise(9, "i2"), noise(1, "u1"), kind=kind)


def test_single_with_double_is_double():
    a, b = noise(3000, "f4"), noise(20, "f8")
    assert_close(twiddle.signal.oaconvolve(a, b), np.convolve(a, b))


def test_halves():
    a, b = noise(40, "f2"), noise(5, "f2", 2)
    check("fftconvolve", a, b)
    assert_close(twiddle.signal.correlate(a, b), np.correlate(a, b, "full"))


@pytest.mark.parametrize("name", ["oaconvolve", "fftconvolve", "correlate"])
def test_lists_numbers_and_views(name):
    check(name, [1, 2, 3, 4], [0.5, -1])
    check(name, 3, 2j)
    for dtype in "f4", "c16":
        check(name, noise(9000, dtype)[::-3], noise(40, dtype)[::2])
        check(name, noise((1500, 6), dtype).T, noise((3, 4), dtype)[::-1])


def test_an_empty_convolution(kind):
    check("oaconvolve", noise(0, "f4"), noise(5, "f4"), kind=kind)
    check("fftconvolve", noise((2, 3)), noise((2, 0)), kind=kind)


def test_blocks_in_several_pieces():
    check("oaconvolve", noise(200_001), noise(100), "same")


def test_a_tap_that_is_not_finite_spoils_the_result(kind):
    taps = np.array([1, np.nan, 1], "f4")
    got = twiddle.signal.oaconvolve(kind.put(noise(99, "f4")), kind.put(taps), device=kind.device)
    assert np.isnan(kind.get(got)).all()


@pytest.mark.parametrize("dtype", [*FLOATS, "i4"])
@pytest.mark.parametrize(
    ("first", "second"),
    [((3000,), (32,)), ((32,), (3000,)), ((20,), (18,)), ((6, 9), (3, 4)), ((2, 1), (5, 4))],
    ids=str,
)
def test_correlate(kind, first, second, dtype):
    a, b = noise(first, dtype), noise(second, dtype, 2)
    for mode in MODES:
        check("correlate", a, b, mode, "fft", kind=kind)
        direct = twiddle.signal.correlate(kind.put(a), kind.put(b), mode, "direct")
        assert_close(direct, scipy.signal.correlate(a, b, mode, "direct"), kind)


def test_a_direct_correlation_confines_a_nan():
    x = noise(50)
    x[20] = np.nan
    got = twiddle.signal.correlate(x, np.ones(3), method="direct")
    assert np.flatnonzero(np.isnan(got)).tolist() == [20, 21, 22]


@pytest.mark.parametrize(("dtype", "bits"), [("i1", 7), ("i8", 27), ("i8", 63)])
def test_a_correlation_of_integers_is_exact(kind, dtype, bits):
    a, b = np.random.default_rng(1).integers(-(2**bits), 2**bits, (2, 200), dtype)
    got = twiddle.signal.correlate(kind.put(a), kind.put(b), device=kind.device)
    assert_close(got, np.correlate(a, b, "full"), kind)


def check_resampling(x, *arguments, kind=None, **options):
    """Some older versions of SciPy round their filter to integers, or widen single precision."""
    if not before_scipy("1.17"):
        check("resample_poly", x, *arguments, kind=kind, **options)
        return
    floats = x if x.dtype.kind in "fc" else x.astype("f8")
    expected = scipy.signal.resample_poly(floats, *arguments, **options).astype(floats.dtype)
    given, device = (kind.put(x), kind.device) if kind else (x, None)
    got = twiddle.signal.resample_poly(given, *arguments, device=device, **options)
    assert_close(got, expected, kind)


@pytest.mark.parametrize("dtype", FLOATS)
@pytest.mark.parametrize(("up", "down"), [(1, 8), (2, 16), (3, 1), (3, 2), (147, 160), (5, 5)])
def test_resample_poly(kind, up, down, dtype):
    check_resampling(noise(3001, dtype), up, down, kind=kind)
    check_resampling(noise((200, 3), dtype), up, down, kind=kind)
    check_resampling(noise((2, 101, 2), dtype), up, down, -2, kind=kind)


@pytest.mark.parametrize("padtype", PADTYPES)
def test_what_lies_beyond_the_ends(kind, padtype):
    for length, dtype in (2, "f8"), (7, "f8"), (300, "f8"), (300, "f4"), (300, "i4"):
        check_resampling(noise((length, 2), dtype), 3, 2, padtype=padtype, kind=kind)
    check_resampling(noise(99), 1, 3, padtype=padtype, window=noise(8), kind=kind)
    if not padtype.endswith("imum"):
        check_resampling(noise(99, "c16"), 2, 5, padtype=padtype, kind=kind)


def test_a_constant_beyond_the_ends(kind):
    check_resampling(noise(50), 2, 3, cval=2.5, kind=kind)
    check_resampling(noise(50, "c8"), 2, 3, cval=np.float64(-1), kind=kind)


@pytest.mark.parametrize("window", ["hamming", ("kaiser", 9), ("gaussian", 7), 3.5, [1, 2, 1]])
def test_the_resamplers_window(window):
    check_resampling(noise(100), 2, 3, window=window)


@pytest.mark.parametrize("up", [1, 3])
def test_taps_take_part_in_the_type(up):
    for samples, taps in itertools.product([*FLOATS, "i2"], FLOATS):
        # These are whole numbers, so that scaling them rounds nothing in either precision.
        check("resample_poly", noise(100, samples), up, 2, 0, np.round(9 * noise(10, taps)))


def test_taps_of_each_kind_of_array(kind):
    check("resample_poly", noise(100, "f4"), 3, 2, 0, noise(11, "f4"), kind=kind)


@pytest.mark.parametrize("dtype", OTHERS)
def test_resampling_other_types(kind, dtype):
    if dtype == "f2" and before_scipy("1.17"):
        pytest.skip("this SciPy does not round its filter to half precision")
    check_resampling(noise(100, dtype), 3, 2, kind=kind)


def test_resampling_few_samples():
    for shape, dtype, (up, down) in itertools.product(
        [0, 1, 2, (5, 0)], ["f4", "f8"], [(1, 3), (4, 1), (2, 3)]
    ):
        check_resampling(noise(shape, dtype), up, down)
    check("resample_poly", [1.0, 2.0, 3.0], 2, 1)
    check_resampling(noise(300, "c8")[::-2], 1, 2)


def test_an_unchanged_rate_gives_a_copy():
    x = noise(5)
    assert not np.shares_memory(twiddle.signal.resample_poly(x, 2, 2), x)
