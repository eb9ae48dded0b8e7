"""A signal's values beyond its ends."""

from collections.abc import Callable

import numpy as np

from ._arrays import Array, Library

# A rule is given positions outside a signal, and the signal's last index. The values there are a
# sum of terms, each of which is the samples at some indices times some weights.
Terms = list[tuple[Array, Array]]


def _mirrored(positions: Array, last: int, gap: int) -> tuple[Array, Array, Array]:
    """The indices, which of them run backwards, and the periods. A gap of 1 repeats each end."""
    periods, phase = np.divmod(positions, max(2 * (last + gap), 1))
    is_back = phase > last
    return np.where(is_back, 2 * last + gap - phase, phase), is_back, periods


def _antisymmetric(positions: Array, last: int) -> Terms:
    indices, is_back, _ = _mirrored(positions, last, 1)
    return [(indices, 1 - 2 * is_back)]


def _antireflect(positions: Array, last: int) -> Terms:
    indices, is_back, periods = _mirrored(positions, last, 0)
    return [(indices, 1 - 2 * is_back), (last, 2 * (periods + is_back)), (0, -2 * periods)]


def _straight(positions: Array, last: int, reach: int) -> Terms:
    """The line through the nearer end and the sample that is `reach` inside it."""
    end = np.clip(positions, 0, last)
    steps = abs(positions - end) / max(reach, 1)
    return [(end, 1 + steps), (np.where(positions < 0, reach, last - reach), -steps)]


# These are the names of resample_poly's padtype.
RULES: dict[str, Callable[[Array, int], Terms]] = {
    "wrap": lambda positions, last: [(positions % (last + 1), 1)],
    "edge": lambda positions, last: [(np.clip(positions, 0, last), 1)],
    "symmetric": lambda positions, last: [(_mirrored(positions, last, 1)[0], 1)],
    "reflect": lambda positions, last: [(_mirrored(positions, last, 0)[0], 1)],
    "antisymmetric": _antisymmetric,
    "antireflect": _antireflect,
    "smooth": lambda positions, last: _straight(positions, last, min(last, 1)),
    "line": lambda positions, last: _straight(positions, last, last),
}


def section(library: Library, x: Array, start: int, stop: int) -> Array:
    """The last axis from `start` to `stop`, with zeros outside it. A view if it needs no zeros."""
    inside = x[..., max(start, 0) : max(stop, 0)]
    if inside.shape[-1] == stop - start:
        return inside
    first = max(-start, 0)
    end = first + inside.shape[-1]
    result = library.empty((*x.shape[:-1], stop - start), library.dtype(x).name)
    with library.current():
        result[..., :first] = 0
        result[..., first:end] = inside
        result[..., end:] = 0
    return result


def extended(library: Library, x: Array, margin: int, rule: str | complex, zeros: int = 0) -> Array:
    """With `margin` values on each side, by a rule or of one number, and then some zeros."""
    length, reals = x.shape[-1], np.finfo(library.dtype(x)).dtype
    result = section(library, x, -margin, length + margin + zeros)
    if margin == 0 or rule == 0:
        return result
    with library.current():
        for start in (-margin, length):
            side = result[..., margin + start : 2 * margin + start]
            if not isinstance(rule, str):
                side += rule
                continue
            for indices, weights in RULES[rule](np.arange(start, start + margin), length - 1):
                if np.any(weights):  # A NaN at one end stays away from the other.
                    samples = x[..., library.adopt(np.full(margin, indices))]
                    side += samples * library.adopt(np.full(margin, weights, reals))
    return result
