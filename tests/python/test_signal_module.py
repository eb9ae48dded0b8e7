"""What holds for all of twiddle.signal."""

import inspect
import subprocess
import sys

import numpy as np
import pytest
import scipy.signal
import twiddle
from signal_reference import assert_close, before_scipy, noise, older_spelling

X = noise(600)
BINS = noise((9, 6), "c16")


@pytest.mark.parametrize("name", twiddle.signal.__all__)
def test_the_signature_is_scipys_with_a_device(name):
    function = getattr(twiddle.signal, name)
    *ours, device = inspect.signature(function).parameters.values()
    theirs = inspect.signature(getattr(scipy.signal, name)).parameters.values()
    spelled = older_spelling if before_scipy("1.17") else lambda default: default
    assert [(each.name, each.kind, spelled(each.default)) for each in ours] == [
        (each.name, each.kind, spelled(each.default)) for each in theirs
    ]
    assert (device.name, device.kind, device.default) == ("device", device.KEYWORD_ONLY, None)
    assert inspect.getdoc(function)


def test_welch_has_two_names():
    assert twiddle.signal.welch is twiddle.welch


def test_only_a_rare_window_needs_scipy():
    script = """
import sys
sys.modules["scipy"] = None
import numpy as np
from twiddle import ArgumentError, signal
for x in np.arange(999.0), np.arange(999, dtype="f4"):
    for name in "oaconvolve", "fftconvolve", "correlate", "csd", "coherence":
        getattr(signal, name)(x, x[::-1])
    signal.resample_poly(x, 2, 3), signal.welch(x), signal.spectrogram(x)
    signal.istft(signal.stft(x)[2])
try:
    signal.welch(x, window="parzen")
except ArgumentError as error:
    print(error)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert "window='parzen' needs SciPy" in done.stdout, done.stderr


@pytest.mark.parametrize("length", [1, 2, 3, 16, 37])
@pytest.mark.parametrize(
    "window",
    [
        *("hann", "hamming", "blackman", "blackmanharris", "flattop", "boxcar", "tukey", "triang"),
        *(("tukey", taper) for taper in (0, 0.25, 1, 2)),
        *(("kaiser", beta) for beta in (0, 8.6, 150)),
        ("general_cosine", [0.6, 0.4]),
    ],
    ids=str,
)
def test_windows_are_scipys(window, length):
    name, *parameters = window if isinstance(window, tuple) else [window]
    for ending in "", "_periodic", "_symmetric":
        values = scipy.signal.get_window(window, length, ending != "_symmetric")
        if values.max() > 1e-3:  # A window of two zeros has no scaling.
            got = twiddle.signal.stft(X, 1, (name + ending, *parameters), length)
            assert_close(got, scipy.signal.stft(X, 1, values, length))


@pytest.mark.filterwarnings("ignore:nperseg")
@pytest.mark.parametrize(
    ("name", "arguments", "options", "cause"),
    [
        ("fftconvolve", (X, X), {"mode": "circular"}, "mode"),
        ("fftconvolve", (X, BINS), {}, "in1 and in2"),
        ("fftconvolve", (BINS, BINS.T), {"mode": "valid"}, "valid"),
        ("oaconvolve", (BINS, BINS.T), {"axes": 0}, "broadcast"),
        *(("oaconvolve", (X, X), {"axes": axes}, "axes") for axes in (1, [], [0, -1])),
        ("correlate", (X, X), {"method": "winograd"}, "method"),
        ("correlate", (X, []), {}, "in2"),
        ("resample_poly", (X, 1.5, 1), {}, "up"),
        ("resample_poly", (X, 1, 0), {}, "down"),
        ("resample_poly", (X, 1, 10**6), {}, "down"),
        ("resample_poly", (X, 1, 2), {"axis": 1}, "axis"),
        ("resample_poly", (X, 1, 2), {"padtype": "mirror"}, "padtype"),
        ("resample_poly", (BINS, 1, 2), {"padtype": "maximum"}, "padtype"),
        ("resample_poly", (X, 1, 2), {"padtype": "line", "cval": 1}, "cval"),
        ("resample_poly", (X, 1, 2), {"cval": 1j}, "cval"),
        *(
            ("resample_poly", (X, 1, 2), {"window": window}, "window")
            for window in ([], [[1.0]], [1, np.nan], "square", (1, 2))
        ),
        ("stft", (X,), {"boundary": "wrap"}, "boundary"),
        ("stft", (X,), {"scaling": "density"}, "scaling"),
        ("stft", (X,), {"window": np.ones(8)}, "nperseg"),
        ("stft", (X,), {"nperseg": 0}, "nperseg"),
        ("stft", (X,), {"nfft": 255}, "nfft"),
        ("spectrogram", (X,), {"mode": "power"}, "mode"),
        ("spectrogram", (X,), {"window": np.ones(601)}, "window"),
        ("spectrogram", (X,), {"detrend": "cubic"}, "detrend"),
        ("istft", (X,), {}, "freq_axis"),
        ("istft", (BINS,), {"time_axis": 0}, "time_axis"),
        ("istft", (BINS[:, :0],), {}, "Zxx"),
        ("istft", (BINS,), {"noverlap": 16}, "noverlap"),
        ("welch", (X,), {"window": np.ones(8, complex)}, "window"),
        ("welch", (X,), {"fs": 0}, "fs"),
        ("csd", (X, -X), {"average": "mode"}, "average"),
        ("csd", (BINS, BINS[:2]), {}, "x and y"),
        ("coherence", (X, -X), {"axis": 2}, "axis"),
        ("coherence", (X, X[:99]), {}, "nperseg"),
    ],
)
def test_mistakes_are_named(name, arguments, options, cause):
    with pytest.raises(twiddle.ArgumentError, match=cause):
        getattr(twiddle.signal, name)(*arguments, **options)


def test_a_numpy_argument_joins_the_others_library(kind):
    short = X[:20][::-1]
    for name, options in [("oaconvolve", {}), ("correlate", {}), ("csd", {"nperseg": 16})]:
        for pair, plain in [((kind.put(X), short), (X, short)), ((short, kind.put(X)), (short, X))]:
            got = getattr(twiddle.signal, name)(*pair, device=kind.device, **options)
            assert_close(got, getattr(scipy.signal, name)(*plain, **options), kind)


@pytest.mark.filterwarnings("ignore:.*complex")
def test_lazy_views_of_a_tensor():
    torch = pytest.importorskip("torch")
    z = noise(900, "c8")
    lazy = torch.tensor(z, requires_grad=True).conj()
    for view, values in (lazy, z.conj()), (lazy.imag, -z.imag):
        for name in "oaconvolve", "correlate":
            got = getattr(twiddle.signal, name)(view, view[:9]).numpy()
            assert_close(got, getattr(scipy.signal, name)(values, values[:9]))
        got = twiddle.signal.csd(view, view.flip(0))[1].numpy()
        assert_close(got, scipy.signal.csd(values, values[::-1])[1])
