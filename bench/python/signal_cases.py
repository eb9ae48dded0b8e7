"""twiddle.signal beside the functions of the same names in CuPy and SciPy."""

import statistics
from functools import partial
from typing import Any

import twiddle
from harness import Work, cupy_noise, noise, print_row, race, require_agreement

GPU_SAMPLES = 2**26
CPU_SAMPLES = 2**22
TAPS = 257
FRAMES = {"nperseg": 1024, "return_onesided": False}


def same_call(
    module: Any, wait: Work, name: str, *arguments: Any, **options: Any
) -> tuple[float, float]:
    ours, peer = (
        partial(getattr(each, name), *arguments, **options) for each in (twiddle.signal, module)
    )
    got, expected = ours(), peer()
    if isinstance(got, tuple):
        got, expected = got[-1], expected[-1]
    require_agreement(got, expected)
    del got, expected
    return race(ours, peer, wait, 7)


def beside_cupy(name: str, *arguments: Any, **options: Any) -> tuple[float, float]:
    import cupy
    import cupyx.scipy.signal

    return same_call(
        cupyx.scipy.signal, cupy.cuda.Device().synchronize, name, *arguments, **options
    )


def resample_cupy() -> tuple[float, float]:
    """CuPy's own filter makes it work in doubles, so this also prints the call with single taps."""
    import cupyx.scipy.signal

    samples = cupy_noise((GPU_SAMPLES,), False)
    taps = cupyx.scipy.signal.firwin(161, 1 / 8, window=("kaiser", 5.0)).astype("f4")
    print_row("  given float32 taps", *beside_cupy("resample_poly", samples, 1, 8, window=taps))
    return beside_cupy("resample_poly", samples, 1, 8)


def csd_cupy() -> tuple[float, float]:
    x = cupy_noise((GPU_SAMPLES,), False)
    return beside_cupy("csd", x, x + cupy_noise((GPU_SAMPLES,), False), **FRAMES)


def oaconvolve_cupy() -> tuple[float, float]:
    return beside_cupy("oaconvolve", cupy_noise((GPU_SAMPLES,), False), cupy_noise((TAPS,), False))


def signal_scipy(dtype: str) -> tuple[float, float]:
    """Prints four calls on one thread, and returns the geometric means of their times."""
    import scipy.signal

    twiddle.set_threads(1)
    x, other = noise(2, CPU_SAMPLES).astype(dtype)
    calls: list[tuple[str, tuple[Any, ...], dict[str, Any]]] = [
        ("oaconvolve", (x, other[:TAPS]), {}),
        ("resample_poly", (x, 1, 8), {}),
        ("stft", (x,), FRAMES),
        ("csd", (x, x + other), FRAMES),
    ]
    times = []
    for name, arguments, options in calls:
        times.append(same_call(scipy.signal, lambda: None, name, *arguments, **options))
        print_row(f"  {name}", *times[-1])
    ours, peer = map(statistics.geometric_mean, zip(*times, strict=True))
    return ours, peer
