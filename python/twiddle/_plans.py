"""The cache of plans behind the functions that take an array and return an answer."""

import functools
import math
import os
import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

MAX_PLANS = 32
MAX_BYTES = 2**29

Plan = TypeVar("Plan")

_lock = threading.Lock()
_plans: dict[Hashable, tuple[Any, int]] = {}  # with their bytes, from the least recently used
_bytes = 0  # of them all


def borrow(key: Hashable, make: Callable[[], Plan]) -> Plan:
    """A plan serves one thread at a time, so it leaves the cache until it is given back."""
    global _bytes
    plan: Plan | None
    with _lock:
        plan, size = _plans.pop(key, (None, 0))
        _bytes -= size
    return make() if plan is None else plan


def give_back(key: Hashable, plan: object, size: int) -> None:
    """Keeps a plan of about `size` bytes. The latest stays, even if it alone is past the limit."""
    global _bytes
    with _lock:
        _bytes += size - _plans.pop(key, (None, 0))[1]
        _plans[key] = (plan, size)
        while len(_plans) > MAX_PLANS or (_bytes > MAX_BYTES and len(_plans) > 1):
            _bytes -= _plans.pop(next(iter(_plans)))[1]


def own(key: Hashable, make: Callable[[], Plan], size: int) -> Plan:
    """The quicker way for a key that only this thread has. Using the plan does not renew it."""
    plan: Plan | None = _plans.get(key, (None, 0))[0]
    if plan is None:
        give_back(key, plan := make(), size)
    return plan


@functools.lru_cache(maxsize=256)
def transform_bytes(lengths: tuple[int, ...], is_double: bool) -> int:
    """About what the tables and the work areas of a transform take."""
    element = 16 if is_double else 8

    def is_smooth(length: int) -> bool:
        return pow(2 * 3 * 5 * 7, length.bit_length(), length) == 0

    # A length with a large prime factor is a convolution up to four times as long.
    tables = sum((3 if is_smooth(length) else 16) * length for length in lengths)
    return element * (tables + (math.prod(lengths) if len(lengths) > 1 else 0))


def cached_plans() -> int:
    """How many plans are kept for reuse. It is never more than 32."""
    return len(_plans)


def clear_cache() -> None:
    """Frees the plans that Twiddle has cached, with their tables and work areas.

    The cache holds at most 32 plans and about 512 MiB, so you need this only to recover that
    memory, or before you destroy a CUDA stream on which a `Pipeline` has run. Compiled kernels stay
    in their cache on disk.
    """
    global _bytes
    with _lock:
        _plans.clear()
        _bytes = 0


os.register_at_fork(
    before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
)
