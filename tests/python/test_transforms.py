"""twiddle.fft against numpy.fft and scipy.fft."""

import multiprocessing
import resource
import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import scipy.fft
import scipy.signal
import twiddle
from hypothesis import given, settings
from hypothesis import strategies as st
from twiddle import fft

NORMS = st.sampled_from([None, "backward", "ortho", "forward"])


def numbers(shape, dtype="f8", seed=0):
    values = np.random.default_rng(seed).normal(scale=30, size=(2, *shape))
    return (values[0] + 1j * values[1] if np.dtype(dtype).kind == "c" else values[0]).astype(dtype)


def assert_close(got, expected):
    assert (got.shape, got.dtype) == (expected.shape, expected.dtype)
    bound = 2e-6 if got.real.dtype == np.float32 else 1e-14
    assert np.linalg.norm((got - expected).ravel()) <= bound * np.linalg.norm(expected.ravel())


@st.composite
def arrays(draw, name):
    shape = draw(st.lists(st.integers(2, 9), min_size=1, max_size=5))
    types = ["f4", "f8", ">f8", "i2", "i8"] + (["c8", "c16", ">c8"] if name[0] != "r" else [])
    array = numbers(shape, draw(st.sampled_from(types)), draw(st.integers(0, 9)))
    array = draw(st.sampled_from([array, array.T, array[::-1], np.repeat(array, 2, -1)[..., ::2]]))
    array.flags.writeable = draw(st.booleans())
    return array


@pytest.mark.parametrize("name", ["fft", "ifft", "rfft", "irfft"])
@given(st.data(), st.none() | st.integers(1, 70), NORMS)
def test_one_axis(name, data, n, norm):
    array = data.draw(arrays(name))
    before = array.copy()
    axis = data.draw(st.integers(-array.ndim, array.ndim - 1))
    assert_close(
        getattr(fft, name)(array, n, axis, norm), getattr(np.fft, name)(array, n, axis, norm)
    )
    np.testing.assert_array_equal(array, before)


@pytest.mark.parametrize("name", ["fftn", "ifftn", "rfftn", "irfftn"])
@given(st.data(), NORMS)
def test_several_axes(name, data, norm):
    array = data.draw(arrays(name))
    axes = data.draw(st.none() | st.lists(st.integers(0, array.ndim - 1), min_size=1, unique=True))
    sizes = st.lists(st.integers(1, 11), min_size=len(axes or ()), max_size=len(axes or ()))
    s = data.draw(st.none() | sizes) if axes else None
    assert_close(
        getattr(fft, name)(array, s, axes, norm), getattr(np.fft, name)(array, s, axes, norm)
    )


@pytest.mark.parametrize("name", ["fft", "irfft", "rfft2", "ifft2", "irfft2", "fftn"])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_each_kind_of_array_comes_back_as_itself(kind, name, dtype):
    array = numbers((3, 33, 130), dtype)
    strided = kind.put(array)[:, ::2].swapaxes(0, 1)
    options = {"n": 200, "axis": 0} if name == "fft" else {}
    got = kind.get(getattr(fft, name)(strided, device=kind.device, **options))
    assert_close(got, getattr(np.fft, name)(array[:, ::2].swapaxes(0, 1), **options))


@pytest.mark.parametrize("name", ["fft", "rfft", "irfft"])
@pytest.mark.parametrize("axis", [0, 1, 2])
def test_each_axis_in_pieces(kind, name, axis, monkeypatch):
    for limit in ["CPU_PIECE", "GPU_PIECE"]:
        monkeypatch.setattr(twiddle._transform, limit, 100)
    array = numbers((7, 40, 18), "f4" if name == "rfft" else "c8")
    for view in [lambda a: a, lambda a: a.swapaxes(0, 2), lambda a: a[1:, ::3, 1:]]:
        got = getattr(fft, name)(view(kind.put(array)), axis=axis, device=kind.device)
        assert_close(kind.get(got), getattr(np.fft, name)(view(array), axis=axis))


@pytest.mark.parametrize("name", ["fftn", "rfftn", "irfftn"])
@pytest.mark.parametrize("axes", [(0,), (1,), (2,), (0, 1), (2, 0), (1, 2), (2, 1)])
def test_each_axis_of_a_contiguous_array(kind, name, axes):
    for shape in [(6, 40, 18), (5, 2, 9)]:
        array = numbers(shape, "f4" if name == "rfftn" else "c8")
        got = getattr(fft, name)(kind.put(array), axes=axes, norm="ortho", device=kind.device)
        assert_close(kind.get(got), getattr(np.fft, name)(array, axes=axes, norm="ortho"))


def test_more_axes_than_the_core_has(kind):
    array = numbers((2, 3, 1, 2, 2, 2, 2, 2, 2, 2, 5), "c16")
    got = fft.fftn(kind.put(array), axes=(1, 9), device=kind.device)
    assert_close(kind.get(got), np.fft.fftn(array, axes=(1, 9)))


@pytest.mark.parametrize("axis", [0, 1])
def test_strided_arrays_are_not_copied(axis):
    array = numbers((512, 512), "c16")
    for view, n in [(array, None), (array.T, None), (array[::-1, ::2], None), (array, 300)]:
        tracemalloc.start()
        got = fft.fft(view, n, axis)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert got.nbytes <= peak < 1.1 * got.nbytes
        assert_close(got, np.fft.fft(view, n, axis))
    assert fft.fft(array.T).flags.c_contiguous


def test_repeated_elements_and_strides_of_part_of_an_element():
    records = np.zeros((6, 10), [("value", "c8"), ("tag", "f4")])
    records["value"] = numbers((6, 10), "c8")
    for array in [records["value"], np.broadcast_to(numbers((10,), "c8"), (6, 10))]:
        for axis in (0, 1):
            assert_close(fft.fft(array, axis=axis), np.fft.fft(array, axis=axis))


def test_lists_empty_batches_and_out():
    assert_close(fft.fft([1, True, 0.5]), np.fft.fft([1, True, 0.5]))
    assert fft.rfft(np.zeros((0, 8))).shape == (0, 5)
    assert_close(fft.fft(np.zeros(0), 4), np.zeros(4, complex))
    array = numbers((4, 6), "c16")
    expected = np.fft.fftn(array, axes=(1, 1))
    assert fft.fftn(array, axes=(1, 1), out=array) is array
    assert_close(array, expected)


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda: fft.fft([1, 2], 0), ValueError),
        (lambda: fft.fft([1, 2], -1), ValueError),
        (lambda: fft.fft([1, 2], 2**40), ValueError),
        (lambda: fft.fft([]), ValueError),
        (lambda: fft.fft([1, 2], axis=1), IndexError),
        (lambda: fft.fft([1, 2], norm="unit"), ValueError),
        (lambda: fft.rfft([1j, 2]), TypeError),
        (lambda: fft.fft(["a"]), TypeError),
        (lambda: fft.fftn([[1]], (2, 2), (0,)), ValueError),
        (lambda: fft.fft([1], device="gpu:99"), RuntimeError),
    ],
)
def test_mistakes_are_ordinary_exceptions(call, error):
    with pytest.raises(error):
        call()


@settings(max_examples=30)
@given(arrays("rfft"))
def test_as_a_scipy_back_end(array):
    def calls():
        return [
            scipy.fft.rfft(array, 7, 0, "ortho", False, -1),
            scipy.fft.ifftn(x=array, s=5, axes=0),
            scipy.fft.irfft2(array[None], workers=2),
        ]

    expected = calls()
    with scipy.fft.set_backend(fft, only=True):
        for got, wanted in zip(calls(), expected, strict=True):
            assert_close(got, wanted)


def test_scipy_does_what_the_back_end_does_not():
    array = numbers((50,))
    twiddle.clear_cache()
    with scipy.fft.set_backend(fft):
        np.testing.assert_allclose(scipy.fft.idct(scipy.fft.dct(array)), array)
        assert twiddle._plans.cached_plans() == 0
        np.testing.assert_allclose(
            scipy.signal.fftconvolve(array, array), np.convolve(array, array)
        )
        assert twiddle._plans.cached_plans() == 2


@pytest.mark.parametrize(("name", "keyword"), [("fht", "a"), ("ifht", "A")])
def test_scipy_does_hankel_transforms_by_any_keywords(name, keyword):
    arguments = {keyword: numbers((32,)), "dln": 0.2, "mu": 1.0}
    with scipy.fft.set_backend(fft):
        got = getattr(scipy.fft, name)(**arguments)
    assert_close(got, getattr(scipy.fft, name)(**arguments))


@pytest.mark.parametrize("norm", [None, "backward", "ortho", "forward"])
@pytest.mark.parametrize("n", [None, 7, 30])
def test_hermitian_transforms(kind, n, norm):
    for name, dtype in [("hfft", "c16"), ("hfft", "f4"), ("ihfft", "f8")]:
        array = numbers((9, 3), dtype)
        got = getattr(fft, name)(kind.put(array), n, 0, norm, device=kind.device)
        assert_close(kind.get(got), getattr(np.fft, name)(array, n, 0, norm))


def test_every_function_of_numpys_is_there():
    assert set(fft.__all__) == set(np.fft.__all__)


@pytest.mark.slow
def test_long_plans_do_not_pile_up():
    def resident():
        return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()

    before = resident()
    for length in range(999_001, 999_011):
        assert fft.fft(np.ones(length))[0] == pytest.approx(length)
    assert resident() - before < 2**29 + 2**27
    twiddle.clear_cache()


def test_the_cache_is_bounded_and_threads_may_share_it():
    def check(index):
        array = numbers((40, 100 + index % 50), "c8", index)
        assert_close(fft.fft(array), np.fft.fft(array))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(check, range(400)))
    assert twiddle._plans.cached_plans() == 32


def transform_ones():
    twiddle.clear_cache()
    return fft.fft(np.ones((256, 4096)))[-1, 0]


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_forked_child_can_go_on():
    assert transform_ones() == 4096
    with multiprocessing.get_context("fork").Pool(1) as pool:
        assert pool.apply_async(transform_ones).get(30) == 4096
