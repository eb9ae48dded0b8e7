"""Times the Python calls beside their peers, after checking that their answers agree.

Usage: peers.py [FILTER]. A case whose peer is not installed is left out.
"""

import importlib.util
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import twiddle

Work = Callable[[], Any]
SIZE = 1024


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


def hann_for_int16() -> Any:
    return ((1 - np.cos(2 * np.pi * np.arange(SIZE) / SIZE)) / (32768 * SIZE)).astype("f4")


def max_hold(samples: Any, peer: Work, wait: Work) -> tuple[float, float]:
    def ours() -> Any:
        return twiddle.spectrum(samples, iq=True, overlap=0, traces="max").max

    require_agreement(ours(), peer())
    return race(ours, peer, wait)


def max_hold_torch(count: int) -> tuple[float, float]:
    import torch

    samples = torch.randint(-32768, 32767, (count, 2), dtype=torch.int16, device="cuda")
    window = torch.tensor(hann_for_int16(), device="cuda")[:, None]

    def peer() -> Any:
        frames = torch.view_as_complex(samples.view(-1, SIZE, 2) * window)
        return torch.fft.fftshift(torch.fft.fft(frames).abs().amax(0) ** 2)

    return max_hold(samples, peer, torch.cuda.synchronize)


def max_hold_cupy(count: int) -> tuple[float, float]:
    import cupy

    samples = cupy.random.randint(-(2**30), 2**30 - 1, count, "i4").view("i2").reshape(-1, 2)
    window = cupy.asarray(hann_for_int16())[:, None]

    def peer() -> Any:
        frames = (samples.reshape(-1, SIZE, 2) * window).view("c8")[..., 0]
        return cupy.fft.fftshift(abs(cupy.fft.fft(frames)).max(0) ** 2)

    return max_hold(samples, peer, cupy.cuda.Device().synchronize)


def welch(samples: Any, theirs: Callable[..., Any], wait: Work) -> tuple[float, float]:
    ours, peer = (
        partial(call, samples, nperseg=SIZE, return_onesided=False)
        for call in (twiddle.welch, theirs)
    )
    require_agreement(ours()[1], peer()[1], 1e-4)
    return race(ours, peer, wait, 5)


def welch_cupy(count: int) -> tuple[float, float]:
    import cupy
    import cupyx.scipy.signal

    samples = cupy.random.standard_normal(2 * count, "f4").view("c8")
    return welch(samples, cupyx.scipy.signal.welch, cupy.cuda.Device().synchronize)


def welch_scipy() -> tuple[float, float]:
    import scipy.signal

    twiddle.set_threads(1)
    return welch(noise(2**22), scipy.signal.welch, lambda: None)


def fft_scipy(rows: int, length: int) -> tuple[float, float]:
    import scipy.fft

    twiddle.set_threads(1)
    ours, peer = (partial(call, noise(rows, length)) for call in (twiddle.fft.fft, scipy.fft.fft))
    require_agreement(ours(), peer())
    return race(ours, peer, rounds=41)


def render_sarracen() -> tuple[float, float]:
    """Both on every core. Sarracen's h is half the radius."""
    import sarracen

    halo = twiddle.make_halo(10**6)
    columns = dict(zip("xyz", halo.positions.T, strict=True))
    frame = sarracen.SarracenDataFrame(
        {**columns, "m": halo.masses, "h": halo.radii / 2, "rho": np.ones(10**6)}
    )
    ours = partial(twiddle.Renderer(halo).image, center=(0, 0, 0), width=24)
    view = {"x_pixels": 1024, "y_pixels": 1024, "xlim": (-12, 12), "ylim": (-12, 12)}
    peer = partial(
        sarracen.interpolate_3d_proj,
        frame,
        "rho",
        dens_weight=False,
        normalize=False,
        backend="cpu",
        **view,
    )
    # It samples each pixel at its middle, which is rough in the cusp.
    require_agreement(np.log(ours()), np.log(peer()), 1e-2)
    return race(ours, peer, rounds=3)


CASES: list[tuple[str, str, Callable[[], tuple[float, float]]]] = [
    *((f"gpu/max-hold/torch/2^{n}", "torch", partial(max_hold_torch, 2**n)) for n in (28, 30)),
    *((f"gpu/max-hold/cupy/2^{n}", "cupy", partial(max_hold_cupy, 2**n)) for n in (28, 30)),
    *((f"gpu/welch/cupy/2^{n}", "cupy", partial(welch_cupy, 2**n)) for n in (26, 28)),
    ("cpu/welch/scipy", "scipy", welch_scipy),
    *(
        (f"cpu/fft/{rows}x{length}", "scipy", partial(fft_scipy, rows, length))
        for rows, length in [
            (1024, 1024),
            (1000, 1000),
            (1000, 1009),
            (100, 32768),
            (1, 2**20),
            (1, 16384),
            (1, 1024),
        ]
    ),
    ("cpu/render/sarracen", "sarracen", render_sarracen),
]


def free_cached_memory() -> None:
    if torch := sys.modules.get("torch"):
        torch.cuda.empty_cache()
    if cupy := sys.modules.get("cupy"):
        cupy.get_default_memory_pool().free_all_blocks()


def main() -> None:
    devices = twiddle.devices()
    print("; ".join(device.name for device in devices))
    print(f"{'case':<24} {'ours ms':>9} {'peer ms':>9} {'ratio':>7}")
    for name, peer, case in CASES:
        can_run = importlib.util.find_spec(peer) and (len(devices) > 1 or name.startswith("cpu"))
        if can_run and "".join(sys.argv[1:]) in name:
            twiddle.set_threads(None)
            our_time, peer_time = case()
            free_cached_memory()
            print(
                f"{name:<24} {our_time:9.4g} {peer_time:9.4g} {peer_time / our_time:7.2f}",
                flush=True,
            )


if __name__ == "__main__":
    main()
