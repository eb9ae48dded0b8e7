"""Windows, as SciPy names them."""

from typing import Any, TypeAlias

import numpy as np

from . import _core
from ._arrays import Array, to_host, type_of

# SciPy's names for the windows that the core has.
CORE_NAMES = {
    "hann": "hann",
    "hamming": "hamming",
    "blackman": "blackman",
    "blackmanharris": "blackman-harris",
    "flattop": "flattop",
    "boxcar": "rect",
}
MAX_CORE_BETA = 100

Window: TypeAlias = str | tuple[Any, ...] | bytes
"""A name, a name with its parameters, or the bytes of doubles. It can be part of a plan's key."""


def is_named(window: Any) -> bool:
    return isinstance(window, str | tuple)


def hashable(window: Any, length: int, is_symmetric: bool = False) -> Window:
    """A name or an array, which must have this length."""
    if isinstance(window, str) or (isinstance(window, tuple) and all(map(np.isscalar, window))):
        return window
    if isinstance(window, tuple):
        window = coefficients(window, length, is_symmetric)
    if type_of(window).kind == "c":
        raise _core.ArgumentError("window must be real")
    window = to_host(window, "float64")
    if window.shape != (length,):
        raise _core.ArgumentError(
            f"window must have one axis of nperseg={length} values, not the shape {window.shape}"
        )
    return bytes(window.tobytes())


def _tukey(length: int, taper: float = 0.5) -> Array:
    if taper <= 0:
        return np.ones(length)
    from_end = np.minimum(np.arange(length), np.arange(length, 0, -1)) / length
    return np.sin(np.pi * np.minimum(from_end / min(taper, 1), 0.5)) ** 2


def _periodic(name: str, parameters: list[Any], length: int) -> Array | None:
    """None for a window that only SciPy has."""
    if name in CORE_NAMES and not parameters:
        return _core.window(CORE_NAMES[name], length)
    if name == "kaiser" and len(parameters) == 1 and 0 <= parameters[0] <= MAX_CORE_BETA:
        return _core.window(f"kaiser:{float(parameters[0])}", length)
    return _tukey(length, *parameters) if name == "tukey" and len(parameters) <= 1 else None


def _from_scipy(name: str, parameters: list[Any], length: int, is_symmetric: bool) -> Array:
    window = (name, *parameters) if parameters else name
    try:
        from scipy.signal import get_window

        return get_window(window, length, not is_symmetric)
    except ImportError:
        raise _core.ArgumentError(
            f"window={window!r} needs SciPy; install it, or pass the window's values"
        ) from None
    except ValueError as error:
        raise _core.ArgumentError(f"window={window!r} cannot be made: {error}") from None


def coefficients(window: Window, length: int, is_symmetric: bool = False) -> Array:
    """In doubles on the host. A name that ends in _periodic or _symmetric overrides the flag."""
    if isinstance(window, bytes):
        return np.frombuffer(window)
    name, *parameters = window if isinstance(window, tuple) and window else [window]
    if not isinstance(name, str):
        raise _core.ArgumentError(f"window={window!r} must begin with a name")
    if name.endswith(("_periodic", "_symmetric")):
        name, ending = name.rsplit("_", 1)
        is_symmetric = ending == "symmetric"
    # A symmetric window is a period that is one shorter, and then its first value again.
    period = length - is_symmetric
    values = _periodic(name, parameters, max(period, 2))
    if values is None:
        return _from_scipy(name, parameters, length, is_symmetric)
    if length == 1:
        return np.ones(1)
    return np.append(values[:period], values[0]) if is_symmetric else values
