"""The cache of plans behind the functions that take an array and return an answer."""

import os
import threading
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

MAX_PLANS = 32

Plan = TypeVar("Plan")

_lock = threading.Lock()
_plans: dict[Hashable, Any] = {}  # from the least recently used


def borrow(key: Hashable, make: Callable[[], Plan]) -> Plan:
    """A plan serves one thread at a time, so it leaves the cache until it is given back."""
    with _lock:
        plan: Plan | None = _plans.pop(key, None)
    return make() if plan is None else plan


def give_back(key: Hashable, plan: object) -> None:
    with _lock:
        _plans[key] = plan
        if len(_plans) > MAX_PLANS:
            del _plans[next(iter(_plans))]


def cached_plans() -> int:
    """How many plans are kept for reuse. It is never more than 32."""
    return len(_plans)


def clear_cache() -> None:
    """Drops those plans, and so frees their tables and work areas."""
    with _lock:
        _plans.clear()


os.register_at_fork(
    before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release
)
