"""Bursts, a span, a mask and plots from Python, on a scene whose truth is known."""

import pickle
import sys

import numpy as np
import pytest
import twiddle
from support import TONE, noise

SCENE = noise(2**18) / 10
SCENE[50_000:58_192] += TONE / 5
SCENE[150_000:158_192] += TONE / 5


def assert_finds_the_scene(traces):
    bursts = traces.bursts()
    assert [burst.start for burst in bursts] == pytest.approx([0.05, 0.15], abs=1e-3)
    assert [burst.power for burst in bursts] == pytest.approx([-20, -20], abs=1)
    (emitter,) = traces.emitters()
    assert (emitter.count, emitter.center) == (2, pytest.approx(125e3, abs=500))
    assert emitter.duty_cycle == pytest.approx(1 / 16, rel=0.15)


def test_bursts_of_arrays_streams_and_files(kind):
    options = {"rate": 1e6, "bursts": True, "device": kind.device}
    for _ in range(2):
        assert_finds_the_scene(twiddle.spectrum(kind.put(SCENE), **options))
    stream = twiddle.Spectrum(**options)
    for piece in np.array_split(SCENE, 7):
        stream.push(kind.put(piece))
        stream.traces()
    assert_finds_the_scene(stream.traces())
    SCENE.tofile("a.cf32")
    assert_finds_the_scene(pickle.loads(pickle.dumps(twiddle.spectrum("a.cf32", **options))))
    assert len(twiddle.spectrum("a.cf32", min_gap=0.2, **options).bursts()) == 1


def test_a_span_and_a_mask(kind):
    options = {"rate": 1e6, "span": (100e3, 150e3), "rbw": 1e3, "device": kind.device}
    quiet = twiddle.spectrum(kind.put(SCENE[:45_000]), **options)
    assert quiet.resolution_bandwidth == pytest.approx(1e3, rel=0.03)
    assert kind.get(quiet.frequency)[[0, -1]] == pytest.approx([100e3, 150e3], abs=700)
    for mask in [quiet, ([0, 5e5], [-52, -52])]:
        traces = twiddle.spectrum(
            kind.put(SCENE), mask=mask, margin=12, capture="saved", before=0, after=0, **options
        )
        first, second = traces.violations()
        assert (first.start, second.start) == pytest.approx((0.05, 0.15), abs=2e-3)
        assert (first.frequency, first.level) == pytest.approx((125e3, -20), abs=0.2)
        start = round(second.start * 1e6)
        saved = twiddle.read(second.capture).samples
        np.testing.assert_array_equal(saved, SCENE[start : start + round(second.duration * 1e6)])
    assert traces.peaks(trace="mean")[0].level == pytest.approx(-32, abs=0.5)


def test_what_was_not_asked_for():
    traces = twiddle.spectrum(SCENE, traces="max")
    for call in [traces.emitters, traces.bursts, traces.violations]:
        with pytest.raises(twiddle.StateError, match="pass"):
            call()
    with pytest.raises(twiddle.ArgumentError, match="no mean"):
        traces.peaks(trace="mean")
    for options in [{"capture": "x"}, {"rbw": 1, "fft": 8}, {"mask": ([1, 0], [0, 0])}]:
        with pytest.raises(twiddle.ArgumentError):
            twiddle.spectrum(SCENE, rate=1e6, **options)


def test_plot(monkeypatch):
    pytest.importorskip("matplotlib").use("agg")
    traces = twiddle.spectrum(SCENE, rate=1e6, center=1e8, rows=64, bursts=True)
    above, below, _ = traces.plot().axes
    lines = {line.get_label(): line.get_xydata() for line in above.lines}
    np.testing.assert_allclose(lines["mean"].T, [traces.frequency, twiddle.decibels(traces.mean)])
    boxes, waterfall = below.collections
    assert len(boxes.get_paths()) == 2
    assert waterfall.get_array().max() == pytest.approx(-20, abs=0.2)
    (alone,) = twiddle.spectrum(SCENE, traces="max").plot().axes
    assert traces.plot(alone) is alone.figure
    assert len(alone.lines) == 4
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ImportError, match="pip install matplotlib"):
        traces.plot()
