"""Seeded lists of stages against NumPy, whole and in pieces, on every executor."""

import numpy as np
import pytest
import twiddle
from pipeline_reference import ACROSS_FRAMES, ALONG_A_FRAME, error_of, random_case

SEEDS = range(60)


def build(case):
    pipeline = twiddle.Pipeline(case.size, case.hop)
    for name, *arguments in case.stages:
        pipeline = getattr(pipeline, name)(*arguments)
    return pipeline


def assert_is_expected(result, case, pipeline):
    got, want = result, case.expected
    if case.has("peak"):
        (got, index), want = result, case.expected.max(-1)
        assert index.dtype == np.int64
        assert index.shape == want.shape
        assert ((index >= 0) & (index < case.expected.shape[-1])).all()
        found = np.take_along_axis(case.expected, index[..., None], -1)[..., 0]
        assert error_of(found, want) < 1e-5, pipeline
    assert got.dtype == (np.complex64 if np.iscomplexobj(want) else np.float32), pipeline
    assert error_of(got, want) < 1e-5, pipeline


def in_pieces(stream, case, rng):
    """Cut at random places, with an empty piece and a piece of one sample among them."""
    axis = len(case.leading)
    cuts = rng.integers(case.samples.shape[axis], size=rng.integers(1, 9))
    pieces = np.split(case.samples, sorted([*cuts, cuts[0], cuts[0] + 1]), axis)
    results = [stream.push(piece) for piece in pieces]
    if case.reduces_all:
        assert all(result is None for result in results)
        return stream.finish()
    results.append(stream.finish())
    if case.has("peak"):
        return tuple(np.concatenate(parts, axis) for parts in zip(*results, strict=True))
    return np.concatenate(results, -1 if case.has("overlap_add", "join") else axis)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_random_list_of_stages(seed, executor):
    case = random_case(seed)
    pipeline, options = build(case), {"iq": case.iq, "device": executor.device}
    assert_is_expected(pipeline(case.samples, **options), case, pipeline)

    stream, rng = pipeline.stream(**options), np.random.default_rng(seed)
    for _ in range(2):  # Nothing of the first stream may reach the second.
        assert_is_expected(in_pieces(stream, case, rng), case, pipeline)

    text = pipeline.explain(case.samples, **options)
    verdict = "\n".join(text.splitlines()[-3:])
    if executor.name == "staged":
        assert "staged" in verdict, text
    elif executor.must_fuse(verdict) and case.is_smooth:
        assert "fused" in verdict, text
        assert "staged" not in verdict, text


@pytest.mark.parametrize("seed", SEEDS)
def test_a_long_array_goes_to_the_core_in_pieces(seed, monkeypatch):
    case = random_case(seed)
    pipeline = build(case)
    frames_in_a_piece = [3, 40][seed % 2]
    work = pipeline._stages.work
    monkeypatch.setattr(twiddle._pipeline_run, "HOST_PIECE", frames_in_a_piece * work + 1)
    assert_is_expected(pipeline(case.samples, iq=case.iq), case, pipeline)


def test_the_lists_cover_every_stage_and_layout():
    cases = [random_case(seed) for seed in SEEDS]
    stages = [stage for case in cases for stage in case.stages]
    for name in [*ALONG_A_FRAME, *ACROSS_FRAMES]:
        assert sum(case.has(name) for case in cases) >= 3, name
    reductions = [stage[1:] for stage in stages if stage[0] == "reduce"]
    assert {each[0] for each in reductions} == {"max", "mean", "min", "sum"}
    assert {len(each) for each in reductions} == {1, 2}
    assert {len(stage) for stage in stages if stage[0] == "irfft"} == {1, 2}
    assert any(case.reduces_all and case.stages[-1][0] != "reduce" for case in cases)
    assert {np.sign(case.hop - case.size) for case in cases} == {-1, 0, 1}
    assert 30 <= sum(case.is_smooth for case in cases) < len(cases)

    def table_axes(case):
        return sum(stage[0] == "multiply" and stage[1].ndim == 2 for stage in case.stages)

    assert {table_axes(case) for case in cases} >= {0, 1, 2}
    assert any(table_axes(case) and case.has("overlap_add") for case in cases)
