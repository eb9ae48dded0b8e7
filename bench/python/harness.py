"""What the Python benchmarks share: the timing, the check of the answers, and the inputs."""

import statistics
import time
from collections.abc import Callable
from typing import Any

import numpy as np

Work = Callable[[], Any]


def race(
    ours: Work, peer: Work, wait: Work = lambda: None, rounds: int = 11
) -> tuple[float, float]:
    """The median milliseconds of each, timed in turns by the clock."""

    def once(work: Work) -> float:
        wait()
        start = time.perf_counter()
        work()
        wait()
        return 1e3 * (time.perf_counter() - start)

    pairs = [(once(ours), once(peer)) for _ in range(rounds)]
    return statistics.median(pair[0] for pair in pairs), statistics.median(
        pair[1] for pair in pairs
    )


def require_agreement(got: Any, expected: Any, limit: float = 1e-5) -> None:
    error = float((abs(got - expected) ** 2).sum() / (abs(expected) ** 2).sum()) ** 0.5
    if not error < limit:
        raise RuntimeError(f"Twiddle and the peer differ by {error:g}")


def noise(*shape: int) -> Any:
    return np.random.default_rng(1).standard_normal((*shape, 2), np.float32).view("c8")[..., 0]


def cupy_noise(shape: tuple[int, ...], is_real: bool) -> Any:
    import cupy

    numbers = cupy.random.standard_normal((*shape, 1 if is_real else 2), "f4")
    return (numbers if is_real else numbers.view("c8"))[..., 0].copy()


def print_row(name: str, ours: float, peer: float) -> None:
    print(f"{name:<32} {ours:9.4g} {peer:9.4g} {peer / ours:7.2f}", flush=True)
