"""What each stage of a pipeline means, in NumPy's doubles, and seeded lists of stages.

A stage is a tuple of its method's name and arguments. Nothing here uses the package.
"""

import dataclasses
import functools

import numpy as np


def frames_of(samples, size, hop):
    return np.lib.stride_tricks.sliding_window_view(samples, size, axis=-1)[..., ::hop, :]


def _reduce(x, axis, how, every=None):
    if every is None:
        return getattr(np, how)(x, axis)
    groups = x.shape[axis] // every
    x = np.take(x, np.arange(groups * every), axis)
    return getattr(np, how)(
        x.reshape(*x.shape[:axis], groups, every, *x.shape[axis + 1 :]), axis + 1
    )


def _overlap_add(x, axis, hop):
    x = np.moveaxis(x, axis, 0)
    size = x.shape[-1]
    signal = np.zeros((*x.shape[1:-1], (len(x) - 1) * hop + size), x.dtype)
    for number, frame in enumerate(x):
        signal[..., number * hop : number * hop + size] += frame
    return signal


ALONG_A_FRAME = {
    "multiply": lambda x, table: (x if np.ndim(table) == 1 else x[..., None, :]) * table,
    "detrend": lambda x: x - x.mean(-1, keepdims=True),
    "pad": lambda x, size: np.pad(x, [(0, 0)] * (x.ndim - 1) + [(0, size - x.shape[-1])]),
    "crop": lambda x, start, stop: x[..., start:stop],
    "fold": lambda x, size: x.reshape(*x.shape[:-1], -1, size).sum(-2),
    "power": lambda x: abs(x) ** 2,
    "map": lambda x, function: function(x),
    "fft": np.fft.fft,
    "ifft": np.fft.ifft,
    "rfft": np.fft.rfft,
    "irfft": np.fft.irfft,
    "bands": lambda x, matrix: x @ np.transpose(matrix),
    "peak": lambda x: x,  # The caller looks for the peak, since near ties may go either way.
}
ACROSS_FRAMES = {
    "reduce": _reduce,
    "overlap_add": _overlap_add,
    "join": lambda x, axis: _overlap_add(x, axis, x.shape[-1]),
}


def apply(x, frame_axis, name, *arguments):
    if name in ACROSS_FRAMES:
        return ACROSS_FRAMES[name](x, frame_axis, *arguments)
    return ALONG_A_FRAME[name](x, *arguments)


def error_of(got, want):
    assert got.shape == want.shape
    return np.linalg.norm((got - want).ravel()) / np.linalg.norm(want.ravel())


SIZES = [1, 2, 7, 16, 30, 64, 100, 105, 256, 400, 1000, 1024, 1200, 1536, 97, 422, 1009]
TYPES = ["f4", "c8", "i2 iq", "f4", "u1 iq", "c8", "i2", "f8", "u1", "c16", "f4 iq"]
LEADING = [(), (3,), (), (2, 2), (1,)]
TRANSFORMS = ("fft", "ifft", "rfft", "irfft")
MAX_LENGTH = 2048  # of a frame
MAX_VALUES = 400_000  # of an array


def is_smooth(size):
    return 210**11 % size == 0


@dataclasses.dataclass
class Case:
    size: int
    hop: int
    iq: bool
    samples: np.ndarray  # with I and Q in a last axis of their own
    leading: tuple
    expected: np.ndarray  # before any peak
    stages: list = dataclasses.field(default_factory=list)
    is_smooth: bool = True  # whether the frame and every transform have no prime factor above 7

    def has(self, *names):
        return any(stage[0] in names for stage in self.stages)

    @property
    def reduces_all(self):
        return any(stage[0] == "reduce" and len(stage) == 2 for stage in self.stages)


def _normal(rng, shape, is_complex):
    return rng.normal(size=shape) + (1j * rng.normal(size=shape) if is_complex else 0)


def _samples(rng, shape, dtype, iq):
    """As they are stored, and as what they mean."""
    shape, dtype = (*shape, 2) if iq else shape, np.dtype(dtype)
    if dtype.kind in "iu":
        stored = rng.integers(np.iinfo(dtype).min, np.iinfo(dtype).max, shape, dtype, endpoint=True)
        meant = stored / 32768 if dtype.kind == "i" else (stored - 127.5) / 128
    else:
        stored = _normal(rng, shape, dtype.kind == "c").astype(dtype)
        meant = stored.astype(np.result_type(dtype, float))
    return stored, meant @ [1, 1j] if iq else meant


def _pick(rng, choices):
    return choices[rng.integers(len(choices))]


def _function(rng, x):
    """A continuous one, which suits the level and the type of the values."""
    level = float(np.sqrt(np.mean(abs(x) ** 2)))
    functions = [
        lambda p: p / level + 0.5,
        lambda p: np.log(abs(p) / level + 0.5),
        lambda p: p * np.conj(p) / level**2 - p / level,
        lambda p: p / (abs(p) + level),
        lambda p: np.sqrt(abs(p) + level),
        lambda p: p * (0.6 - 0.8j),
        lambda p: np.exp(1j * p.real / level),
        lambda p: np.where(p.real > 0, p.real, 0.25 * p.real) + p.imag,
        lambda p: np.maximum(np.sin(p.real / level), np.cos(p.imag / level) - 1),
    ]
    return _pick(rng, functions)


def _matrix(rng, n):
    """Dense, or with a short run in each row and one row of zeros."""
    rows = _pick(rng, [1, 5, 16, 40])
    if rng.random() < 0.3:
        return _normal(rng, (rows, n), rng.random() < 0.5) / np.sqrt(n)
    middles, width = rng.integers(n, size=(rows, 1)), rng.uniform(1, 2 + n / 8)
    matrix = np.maximum(0, 1 - abs(np.arange(n) - middles) / width)
    matrix[1:2] = 0
    return matrix


def _propose(rng, name, x, frames):
    """A stage of that kind which can take `x`, or None. `frames` is 0 once that axis has gone."""
    n, is_complex = x.shape[-1], np.iscomplexobj(x)
    hows = ["mean", "sum"] if is_complex else ["max", "mean", "min", "sum", "max", "min"]
    match name:
        case "multiply":
            return name, _normal(rng, n, rng.random() < 0.3)
        case "multiply rows":
            return "multiply", _normal(rng, (_pick(rng, [1, 2, 3, 5]), n), rng.random() < 0.3)
        case "detrend" | "power" | "fft" | "ifft":
            return (name,)
        case "rfft" | "peak" if not is_complex:
            return (name,)
        case "irfft" if is_complex and n <= MAX_LENGTH // 2:
            return (name, 2 * n - 1) if n == 1 or rng.random() < 0.25 else (name,)
        case "pad":
            return name, _pick(rng, [size for size in [*SIZES[:14], MAX_LENGTH] if size >= n][:4])
        case "crop":
            length = _pick(rng, [size for size in SIZES[:14] if size <= n][-4:])
            start = int(rng.integers(n - length + 1))
            return name, start, start + length
        case "fold":
            return name, _pick(rng, [size for size in range(1, n + 1) if n % size == 0][-4:])
        case "map":
            return name, _function(rng, x)
        case "bands":
            return name, _matrix(rng, n)
        case "reduce" if frames:
            return name, _pick(rng, hows)
        case "reduce every" if frames:
            return "reduce", _pick(rng, hows), int(rng.integers(1, min(frames, 8) + 1))
        case "overlap_add" if frames:
            return name, _pick(rng, [max(n // 4, 1), max(n // 2, 1), n // 3 + 1, n, n + 3])
        case "join" if frames:
            return (name,)
    return None


def _names(rng):
    others = [
        "multiply",
        "multiply rows",
        "detrend",
        "pad",
        "crop",
        "fold",
        "power",
        "map",
        "bands",
    ]
    ends = [
        [],
        ["power", "peak"],
        ["reduce"],
        ["power", "reduce", "map", "bands", "peak"],
        ["reduce", _pick(rng, others), _pick(rng, TRANSFORMS)],
        ["power", "reduce every"],
        ["reduce every", _pick(rng, others), _pick(rng, ["fft", "peak", "join", "reduce"])],
        ["overlap_add"],
        ["overlap_add", _pick(rng, ["map", "power"])],
        ["join", *_pick(rng, [[], ["map"], ["power", "map"]])],
    ]

    def some(most):
        return [_pick(rng, others) for _ in range(rng.integers(most + 1))]

    forward = _pick(rng, [["fft"], ["rfft"], ["rfft"], ["ifft"]])
    back = _pick(rng, [[], [], ["ifft"], ["irfft"], ["irfft"], ["fft"]])
    banks = ["multiply rows"] * _pick(rng, [0, 0, 0, 0, 1, 2])
    return [*some(2), *forward, *banks, *some(2), *back, *some(1), *_pick(rng, ends)]


def _rounded(rng, x):
    """With about the error that a stage in single precision adds to each frame."""
    level = np.sqrt(np.mean(abs(x) ** 2, axis=-1, keepdims=True))
    return x + 1.2e-7 * level * _normal(rng, x.shape, np.iscomplexobj(x))


@functools.cache
def random_case(seed):
    """A stage is left out if it would magnify the errors of rounding to more than 2e-6."""
    rng = np.random.default_rng(seed)
    size, leading = SIZES[seed % len(SIZES)], LEADING[seed % len(LEADING)]
    dtype, *iq = TYPES[seed % len(TYPES)].split()
    hop = _pick(rng, [size, size, max(size // 2, 1), 2 * size // 5 + 1, size + 3])
    frames = int(rng.integers(1, 24 if size > 256 else 150))
    length = size + (frames - 1) * hop + int(rng.integers(hop))
    stored, meant = _samples(rng, (*leading, length), dtype, bool(iq))
    case = Case(size, hop, bool(iq), stored, leading, frames_of(meant, size, hop))
    case.is_smooth = is_smooth(size)
    axis, rough = len(leading), _rounded(rng, case.expected)
    for name in _names(rng):
        x = case.expected
        name = "fft" if name == "rfft" and np.iscomplexobj(x) else name
        has_frames = not (case.reduces_all or case.has("overlap_add", "join"))
        stage = _propose(rng, name, x, x.shape[axis] if has_frames else 0)
        if stage is None or (name == "multiply rows" and x.ndim - axis - has_frames > 3):
            continue
        after = apply(x, axis, *stage)
        if after.size > MAX_VALUES or not 1e-8 < abs(after).max() < 1e12:
            continue
        rough_after = _rounded(rng, apply(rough, axis, *stage))
        if error_of(rough_after, after) < 2e-6:
            case.stages.append(stage)
            case.expected, rough = after, rough_after
            if name in TRANSFORMS:
                case.is_smooth &= is_smooth((after if name == "irfft" else x).shape[-1])
    return case
