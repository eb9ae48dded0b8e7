"""The two fused plans behind `twiddle.signal`."""

import functools
import math
from typing import Any

import numpy as np

from . import _core, _plans
from ._arrays import Array, Library
from ._choices import choose_device
from ._pipeline import Pipeline
from ._pipeline_run import on_stream
from ._settings import format_of


@functools.cache
def _types(dtype: np.dtype[Any], has_complex_taps: bool) -> tuple[str, str, str]:
    """The names of the samples' type, of their format and of the result's type."""
    result_type = np.result_type(dtype, np.complex64) if has_complex_taps else dtype
    return dtype.name, format_of(dtype, False), result_type.name


def upfirdn(
    library: Library,
    samples: Array,
    taps: Array,
    up: int,
    down: int,
    first: int,
    count: int,
    device: str | None,
) -> Array:
    """Result i is the sum of taps[k] u[first + i * down - k], along the last axis.

    Here u is the samples with up - 1 zeros after each. The taps are NumPy's doubles, and may be
    complex only in single precision with no resampling.
    """
    dtype, sample_format, result_type = _types(library.dtype(samples), taps.dtype.kind == "c")
    result = library.empty((*samples.shape[:-1], count), result_type)
    rows = math.prod(samples.shape[:-1])
    if rows * count == 0:
        return result
    chosen, handle = choose_device(device, library), library.stream_handle()
    settings = (sample_format, up, down, first)
    key = (taps.tobytes(), taps.dtype, settings, chosen, on_stream(handle))
    plan = _plans.borrow(
        key,
        lambda: _core.Upfirdn(
            chosen, np.ascontiguousarray(taps), *settings, library.stream()[0], handle
        ),
    )
    lent = library.lend_on(handle, library.packed(samples, dtype), result)
    plan.run(lent[0], lent[1], rows)
    _plans.give_back(key, plan, 300 * taps.size + 2**20)
    return result


def cross_mean(
    library: Library,
    x: Array,
    y: Array,
    weights: Array,
    hop: int,
    nfft: int,
    one_sided: bool,
    detrends: bool,
    device: str | None,
) -> Array:
    """The mean over frames of conj(X) Y, for a window of NumPy's doubles."""

    def make() -> Pipeline:
        frames = Pipeline(len(weights), hop)
        frames = (frames.detrend() if detrends else frames).multiply(weights)
        frames = frames.pad(nfft) if nfft > len(weights) else frames
        return frames.rfft() if one_sided else frames.fft()

    key = ("cross", weights.tobytes(), hop, nfft, one_sided, detrends)
    return _plans.own(key, make, 32 * len(weights)).cross(x, y, device=device)
