"""The bank of matched filters, against SciPy's correlation in double precision."""

import numpy as np
import pytest
import scipy.signal
import twiddle
from pipeline_reference import error_of
from support import noise


def powers_of(x, templates, shifts=(0,)):
    """By template, shift and delay, as multiples of each template's mean."""
    turns = np.exp(2j * np.pi * np.outer(shifts, np.arange(len(templates))))
    powers = np.array(
        [
            [abs(scipy.signal.correlate(x, column * turn, "valid")) ** 2 for turn in turns]
            for column in templates.T.astype(complex)
        ]
    )
    return powers / powers.mean((1, 2), keepdims=True)


def assert_are_the_best(matches, powers, shifts=(0,)):
    assert len(matches) == len(powers)
    for index, (match, own) in enumerate(zip(matches, powers, strict=True)):
        shift, delay = np.unravel_index(own.argmax(), own.shape)
        assert (match.template, match.sample) == (index, delay)
        assert match.doppler == pytest.approx(shifts[shift], abs=1e-12)
        assert match.snr == pytest.approx(10 * np.log10(own.max()), abs=1e-4)


def templates_of(length, count):
    return noise(length * count, 2).reshape(length, count)


@pytest.mark.parametrize(
    ("length", "count", "samples"),
    [(1, 1, 50), (13, 3, 13), (100, 1, 5000), (257, 3, 1024), (1500, 2, 20_000), (9000, 2, 70_000)],
)
@pytest.mark.parametrize("keep_map", [False, True])
def test_each_template_has_its_best_match(executor, length, count, samples, keep_map):
    x, templates = noise(samples), templates_of(length, count)
    step = 0.4 / length
    shifts = [0] if length == 1 else [-step, 0, step]
    doppler = (shifts[0], step, shifts[-1])
    found = twiddle.correlate(x, templates, doppler=doppler, map=keep_map, device=executor.device)
    powers = powers_of(x, templates, shifts)
    assert_are_the_best(found.matches, powers, shifts)
    if keep_map:
        starts = np.arange(0, powers.shape[-1], found.column_samples)
        assert error_of(found.map, np.maximum.reduceat(powers, starts, -1)) < 1e-5
        assert len(starts) <= 1024


@pytest.mark.parametrize("count", [1, 3])
def test_integration_adds_whole_template_lengths(executor, count):
    x, templates = noise(100 * 300 + 50), templates_of(100, count)
    found = twiddle.correlate(
        x, templates, doppler=(0, 0.005, 0.01), integrate=True, device=executor.device
    )
    powers = powers_of(x, templates, [0, 0.005, 0.01])[..., : 299 * 100]
    sums = powers.reshape(count, 3, 299, 100).sum(2)
    assert_are_the_best(found.matches, sums / sums.mean((1, 2), keepdims=True), [0, 0.005, 0.01])


def test_a_threshold_gives_each_occurrence_once(executor):
    templates, x = templates_of(100, 2), noise(60_000) / 30
    places = [0, 100, 200, 923, 30_000, 59_900]
    for number, place in enumerate(places):
        x[place : place + 100] += templates[:, 1] * (1 + number % 2)
    found = twiddle.correlate(x, templates[:, 1], threshold=12, device=executor.device)
    assert [match.sample for match in found.matches] == places
    powers = powers_of(x, templates[:, 1:])[0, 0]
    assert (powers > 10**1.2).sum() > 2 * len(places)  # The sidelobes are over it too.
    assert [match.snr for match in found.matches] == pytest.approx(
        10 * np.log10(powers[places]), abs=1e-4
    )
    assert twiddle.correlate(x, templates, threshold=60, device=executor.device).matches == []


def test_a_weak_match_is_found_just_after_a_strong_one_and_among_thousands():
    code = np.random.default_rng(0).choice([-1.0, 1], 1000)
    for first in range(10_000, 10_512, 16):
        x = np.zeros(200_000, "f4")
        x[first : first + 1000], x[first + 1020 : first + 2020] = code, 0.03 * code
        found = twiddle.correlate(x, code, threshold=15)
        assert [match.sample for match in found.matches] == [first, first + 1020]
    levels = 1 + np.random.default_rng(1).random(5000)
    found = twiddle.correlate(np.outer(levels, code[:70]).ravel(), code[:70], threshold=8)
    assert [match.sample for match in found.matches] == list(range(0, 5000 * 70, 70))


@pytest.mark.parametrize(
    ("dtype", "scale"), [("f4", 1e-23), ("c8", 1e30), ("c8", 1e-36), ("f8", 1e-200), ("c16", 1e150)]
)
@pytest.mark.parametrize("integrate", [False, True])
def test_the_scale_changes_nothing(executor, dtype, scale, integrate):
    x, templates = noise(3000).astype(complex), templates_of(100, 2).astype(complex)
    x = x.real if dtype[0] == "f" else x
    found = twiddle.correlate(
        (x * scale).astype(dtype), templates * scale, integrate=integrate, device=executor.device
    )
    powers = powers_of(x, templates)
    if integrate:
        powers = powers[..., :2900].reshape(2, 1, 29, 100).sum(2)
    assert_are_the_best(found.matches, powers / powers.mean((1, 2), keepdims=True))


@pytest.mark.parametrize("integrate", [False, True])
def test_pieces_may_grow_from_silence_by_any_factor(kind, integrate):
    x, templates = noise(9999).astype(complex), templates_of(100, 2)
    x *= np.repeat([0, 1e-20, 1e-18, 1e-14, 1e-12], 2000)[:9999]
    correlator = twiddle.Correlator(templates, integrate=integrate, device=kind.device)
    powers = powers_of(x, templates)
    if integrate:
        powers = powers.reshape(2, 1, 99, 100).sum(2)
    for _ in range(2):
        for piece in np.array_split(x.astype("c8"), 11):
            correlator.push(kind.put(piece))
        assert_are_the_best(
            correlator.finish().matches, powers / powers.mean((1, 2), keepdims=True)
        )


def test_numbers_that_are_not_finite_are_zeros_with_a_warning(executor):
    x, templates = noise(3000), templates_of(100, 2)
    x[[5, 2000]] = complex(np.nan, np.inf)
    with pytest.warns(UserWarning, match="read as zeros"):
        found = twiddle.correlate(x, templates, device=executor.device)
    assert_are_the_best(found.matches, powers_of(np.where(np.isfinite(x), x, 0), templates))


def test_silence_matches_nothing():
    assert twiddle.correlate(np.zeros(500), [1, -1, 1]).matches == [(0, 0, 0, 0, 0)]
    assert twiddle.correlate(np.zeros(500), [1, -1, 1], threshold=3).matches == []


def test_too_many_peaks_give_the_strongest_and_a_warning():
    x, templates = noise(2700), templates_of(2, 1024)
    with pytest.warns(UserWarning, match="templates of only|raise it") as caught:
        found = twiddle.correlate(np.tile(x, 3), templates, threshold=-10)
    assert "raise it" in str(caught[-1].message)
    best = 10 * np.log10(powers_of(np.tile(x, 3), templates[:, :1]).max())
    assert max(m.snr for m in found.matches if m.template == 0) == pytest.approx(best, abs=1e-4)


def test_files_give_samples_and_times_from_their_start():
    x, templates = noise(9000), templates_of(100, 2)
    x[5000:5100] += templates[:, 1]
    x.tofile("air.cf32")
    np.save("codes.npy", templates)
    for source, options in [
        ("air.cf32", {"rate": 1e3, "start": 2}),
        (twiddle.read("air.cf32", rate=1e3, start=2), {}),
        (x, {"rate": 1e3}),
    ]:
        assert twiddle.correlate(source, "codes.npy", **options).matches[1][:3] == (1, 5000, 5.0)


@pytest.mark.parametrize(
    ("template", "options", "words"),
    [
        (np.ones(501), {}, "longer than the input"),
        (np.ones(300), {"integrate": True}, "needs 599 samples"),
        (np.zeros(5), {}, "all zeros"),
        ([1, np.nan], {}, "NaN"),
        (np.ones((2, 2, 2)), {}, "shape"),
        (np.ones(5), {"doppler": (0, 1e-9, 0.1)}, "at most 65536"),
        (np.ones(5), {"doppler": (0.1, 0.1, 0)}, "must rise"),
        (np.ones(5), {"doppler": (0, 0, 0.1)}, "must rise"),
        (np.ones(5), {"doppler": np.nan}, "must rise"),
        (np.ones(5), {"doppler": 0.6}, "half the sample rate"),
    ],
)
def test_a_mistake_is_named(template, options, words):
    with pytest.raises(twiddle.ArgumentError, match=words):
        twiddle.correlate(noise(500), template, **options)


def test_templates_in_rows_are_warned_of_once():
    samples = np.random.default_rng(1).normal(size=500)
    with pytest.warns(UserWarning, match="each template is a column") as caught:
        twiddle.correlate(samples, samples[:60].reshape(3, 20))
    assert len(caught) == 1
