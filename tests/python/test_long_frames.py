"""Lists whose frames are too long for a block, or have a large prime factor, against NumPy."""

import numpy as np
import pytest
import twiddle
from pipeline_reference import apply, error_of, frames_of

RNG = np.random.default_rng(1)


def table(*shape):
    return RNG.standard_normal(shape) + 1j * RNG.standard_normal(shape)


# The size, the hop, whether the samples are real, and the stages.
LISTS = {
    "stft": (65536, 30001, False, [("multiply", np.hanning(65536)), ("fft",)]),
    "welch": (40000, 9000, True, [("detrend",), ("rfft",), ("power",), ("reduce", "mean")]),
    "padded": (1000, 10000, False, [("pad", 48000), ("fft",), ("power",), ("reduce", "max", 3)]),
    "odd": (19683, 9000, True, [("rfft",), ("multiply", table(9842)), ("reduce", "sum", 2)]),
    "bank": (18000, 18000, False, [("multiply", table(3, 18000)), ("ifft",), ("power",)]),
    "synthesis": (32768, 9000, False, [("ifft",), ("overlap_add", 5000)]),
    "prime": (1009, 500, True, [("rfft",), ("power",), ("reduce", "min", 70)]),
    "two primes": (4099, 4099, False, [("fft",), ("crop", 5, 528), ("ifft",)]),
}


def check(name, leading, frames, executor):
    size, hop, is_real, stages = LISTS[name]
    samples = (table(*leading, size + (frames - 1) * hop) + 2).astype("c8")
    samples = samples.real.copy() if is_real else samples
    pipeline, expected = twiddle.Pipeline(size, hop), frames_of(samples, size, hop)
    for stage, *arguments in stages:
        pipeline = getattr(pipeline, stage)(*arguments)
        expected = apply(expected, len(leading), stage, *arguments)
    assert error_of(pipeline(samples, device=executor.device), expected) < 1e-5
    return pipeline.explain(samples, device=executor.device).splitlines()[-1]


@pytest.mark.parametrize("name", LISTS)
def test_a_few_frames_of_several_rows(name, executor):
    verdict = check(name, (2,), 141 if name == "prime" else 7, executor)
    assert ("fused" in verdict) == executor.must_fuse(verdict), verdict


@pytest.mark.parametrize("executor", ["gpu-fused"], indirect=True)
@pytest.mark.parametrize("name", ["stft", "welch", "padded", "odd", "synthesis"])
def test_enough_frames_for_both_phases_to_run_at_once(name, executor):
    assert "two phases" in check(name, (3,), 301, executor)
