"""The fft command against numpy.fft."""

from pathlib import Path

import numpy as np
import pytest
from support import encode, noise, refusal, result, run


def transform(array, *flags):
    np.save("in.npy", array)
    run("fft", "in.npy", "-o", "out.npy", *flags)
    return np.load("out.npy")


def assert_close(got, expected, dtype):
    assert (got.dtype, got.shape) == (dtype, expected.shape)
    limit = 1e-6 if dtype in ("c8", "f4") else 4e-15
    assert np.linalg.norm(got - expected) <= limit * np.linalg.norm(expected)


@pytest.mark.parametrize(("dims", "norm"), [(1, "backward"), (2, "ortho"), (3, "forward")])
def test_all_four_transforms(device, dims, norm):
    array = noise(2 * 5 * 6 * 10).reshape(2, 5, 6, 10)
    wide = array.astype(complex)
    flags = ["--dims", dims, "--norm", norm, "--device", device]
    settings = {"axes": range(-dims, 0), "norm": norm}
    assert_close(transform(array, *flags), np.fft.fftn(wide, **settings), "c8")
    assert_close(transform(wide, "--inverse", *flags), np.fft.ifftn(wide, **settings), "c16")
    assert_close(transform(wide.real, "--real", *flags), np.fft.rfftn(wide.real, **settings), "c16")
    got = transform(array, "--real", "--inverse", *flags)
    assert_close(got, np.fft.irfftn(wide, **settings), "f4")


@pytest.mark.parametrize("length", [1, 7, 20, 33])
def test_length_crops_or_pads_as_numpys_n(length):
    array = noise(60).reshape(3, 20).astype(complex)
    assert_close(transform(array, "--length", length), np.fft.fft(array, length), "c16")
    got = transform(array, "--length", length, "--real", "--inverse")
    assert_close(got, np.fft.irfft(array, length), "f8")


@pytest.mark.parametrize(
    "view",
    [
        lambda a: a.T,
        lambda a: a[::2, :, ::3],
        lambda a: a[::-1, :, ::-1],
        lambda a: a[:, :1, :1],
        lambda a: a[:0],
        lambda a: a.astype(">c8"),
    ],
)
def test_arrays_however_they_were_laid_out(view):
    array = view(noise(4 * 6 * 9).reshape(4, 6, 9))
    assert_close(transform(array), np.fft.fft(array.astype(complex)), "c8")


@pytest.mark.parametrize("dtype", ["?", "i1", "u2", ">i4", "i8", "f2", "f4", ">f8"])
def test_other_types_take_numpys_precision(dtype):
    array = np.abs(noise(48).real * 200).reshape(4, 12).astype(dtype)
    assert_close(
        transform(array), np.fft.fft(array.astype(float)), "c8" if dtype in ("f2", "f4") else "c16"
    )


def test_a_recording_is_cut_into_rows():
    stored = encode(noise(2 * 1050), "ci16")
    samples = (np.frombuffer(stored, "i2") / 32768).view(complex)
    Path("r.ci16").write_bytes(stored)
    assert "last 100 samples" in run("fft", "r.ci16", "--length", 500, "-o", "a.npy").stderr
    assert_close(np.load("a.npy"), np.fft.fft(samples[:2000].reshape(4, 500)), "c8")
    run(
        "fft",
        "-",
        "--format",
        "ci16",
        "--channels",
        2,
        "--length",
        350,
        "-o",
        "b.npy",
        stdin=stored,
    )
    assert_close(np.load("b.npy"), np.fft.fft(samples.reshape(3, 350, 2).swapaxes(1, 2)), "c8")


def test_verify_reports_the_error_and_the_stages_over_several_batches(device):
    array = noise(300 * 32768).reshape(300, 32768)
    np.save("in.npy", array)
    found = result("fft", "in.npy", "-o", "out.npy", "--verify", "--device", device)
    assert 0 < found["verify"]["error"] < 1e-6
    assert list(found["stage_seconds"]) == ["plan", "upload", "transform", "download"]
    assert_close(np.load("out.npy")[::13], np.fft.fft(array[::13].astype(complex)), "c8")


def test_bad_arrays_are_refused_before_any_work():
    def line(array, *flags, cut=0, swap=(b"", b"")):
        np.save("bad.npy", array)
        content = Path("bad.npy").read_bytes().replace(*swap)
        Path("bad.npy").write_bytes(content[: len(content) - cut])
        return refusal("fft", "bad.npy", "-o", "out.npy", *flags)

    array = noise(64)
    assert "truncated" in line(array, cut=1)
    assert "header" in line(array, cut=600)
    assert "too few axes" in line(array, "--dims", 2)
    assert "is complex" in line(array, "--real")
    assert "no points" in line(array[:0])
    assert "'|O'" in line(np.array([None]))
    assert "'<U1'" in line(np.array(["a"]))
    huge = b"(4294967296,4294967296), }"
    assert "overflows" in line(array, swap=(b"(64,), }".ljust(len(huge)), huge))
    Path("text.npy").write_text("hello, this is no array")
    assert "not a .npy file" in refusal("fft", "text.npy", "--verify")
    np.save("good.npy", array)
    assert "replace an input" in refusal("fft", "good.npy", "-o", "good.npy", status=2)


def test_real_settles_what_two_columns_of_text_are():
    columns = np.random.default_rng(1).normal(size=(64, 2))
    np.savetxt("two.csv", columns, delimiter=",")
    run("fft", "two.csv", "--real", "-o", "bins.npy")
    np.testing.assert_allclose(np.load("bins.npy"), np.fft.rfft(columns.T), atol=1e-5)
    assert "for recordings" in refusal("fft", "bins.npy", "--swap-iq", "--verify", status=2)
