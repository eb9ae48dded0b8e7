"""Times the Python calls beside their peers, after checking that their answers agree.

Usage: peers.py [FILTER] [--json FILE]. A case whose peer is not installed is left out.
"""

import argparse
import importlib.util
import json
import os
import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

# The one peer that uses BLAS is timed on one thread. It reads these as NumPy is imported.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ["MKL_NUM_THREADS"] = "1"

import numpy as np
import signal_cases
import twiddle
from harness import Work, cupy_noise, noise, print_row, race, require_agreement

SIZE = 1024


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


def lowest(cells: dict[str, Callable[[], tuple[float, float]]]) -> tuple[float, float]:
    """Prints a grid, and returns the times of its cell with the lowest ratio."""
    times = []
    for name, cell in cells.items():
        ours, peer = cell()
        free_cached_memory()
        print_row(f"  {name}", ours, peer)
        times.append((ours, peer))
    return min(times, key=lambda pair: pair[1] / pair[0])


def welch_grid() -> tuple[float, float]:
    import cupy
    import cupyx.scipy.signal

    def cell(shape: tuple[int, ...], is_real: bool = False, **options: Any) -> tuple[float, float]:
        samples = cupy_noise(shape, is_real)
        options = {"nperseg": SIZE, "return_onesided": is_real} | options
        ours, peer = (
            partial(call, samples, **options) for call in (twiddle.welch, cupyx.scipy.signal.welch)
        )
        require_agreement(ours()[1], peer()[1], 1e-4)
        return race(ours, peer, cupy.cuda.Device().synchronize, 5)

    return lowest(
        {
            "one row": partial(cell, (2**26,)),
            "real": partial(cell, (2**26,), True),
            "8 rows": partial(cell, (8, 2**23)),
            "64 real rows": partial(cell, (64, 2**20), True),
            "4096 rows": partial(cell, (4096, 2**14)),
            "padded to 4096": partial(cell, (2**26,), nfft=4096),
            "1000 padded to 1024": partial(cell, (2**26,), True, nperseg=1000, nfft=1024),
            "4 columns": partial(cell, (2**24, 4), axis=0),
            "64 real columns": partial(cell, (2**20, 64), True, axis=0),
            "middle axis": partial(cell, (8, 2**20, 8), axis=1),
            "256 points": partial(cell, (2**26,), True, nperseg=256),
            "65536 points": partial(cell, (2**26,), nperseg=65536),
        }
    )


def fft_grid() -> tuple[float, float]:
    """Each cell is beside the faster of CuPy and PyTorch, and on that library's arrays."""
    import cupy
    import torch

    def cell(name: str, shape: tuple[int, ...], *axis: int) -> tuple[float, float]:
        samples, times = cupy_noise(shape, "rfft" in name), []
        samples = cupy.fft.rfft(samples) if name == "irfft" else samples
        arguments = (None, *axis) if axis else ()
        for module, array in ((cupy, samples), (torch, torch.from_dlpack(samples))):
            ours, peer = (
                partial(getattr(each.fft, name), array, *arguments) for each in (twiddle, module)
            )
            require_agreement(ours(), peer())
            times.append(race(ours, peer, cupy.cuda.runtime.deviceSynchronize, 101))
        return min(times, key=lambda pair: pair[1])

    cells: list[tuple[Any, ...]] = [
        *(("fft", shape) for shape in [(1024,), (65536,), (2**22,), (100, 32768), (2**14, 1000)]),
        *(("fft", shape, 0) for shape in [(1024, 1024), (4096, 4096), (65536, 256)]),
        ("fft", (64, 1024, 256), 1),
        *(("fft2", shape) for shape in [(256, 256), (4096, 4096), (1024, 128, 128)]),
        *(("rfft", shape) for shape in [(1024,), (2**14, 1024), (256, 65536)]),
        ("rfft", (4096, 4096), 0),
        ("irfft", (2**14, 1024)),
        ("rfft2", (2048, 2048)),
    ]
    return lowest({" ".join(map(str, each)): partial(cell, *each) for each in cells})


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


def mel_bands(bands: int = 80, size: int = 400, rate: float = 16000) -> Any:
    """Triangles that are evenly spaced in mels, from 0 to half the rate."""
    edges = 700 * np.expm1(np.linspace(0, np.log1p(rate / 2 / 700), bands + 2))
    hertz = np.fft.rfftfreq(size, 1 / rate)
    rows = [np.interp(hertz, edges[band : band + 3], [0, 1, 0]) for band in range(bands)]
    return np.array(rows, np.float32)


def log_mel() -> tuple[twiddle.Pipeline, Any, Any]:
    """The pipeline, its window and its bands."""
    window, mel = np.hanning(401)[:-1].astype("f4"), mel_bands()
    power = twiddle.Pipeline(400, hop=160).multiply(window).rfft().power()
    return power.bands(mel).map(lambda p: np.log(p + 1e-6)), window, mel


def mel_torch() -> tuple[float, float]:
    """Beside the fastest of several plain ways to write it."""
    import torch

    features, *tables = log_mel()
    window, mel = (torch.tensor(table, device="cuda") for table in tables)
    by_bin, by_part = mel.T.contiguous(), mel.T.repeat_interleave(2, 0)
    audio = torch.randn(2**26, device="cuda")

    def bins() -> Any:
        return torch.fft.rfft(audio.unfold(0, 400, 160) * window)

    def with_stft() -> Any:
        stft = torch.stft(audio, 400, 160, window=window, center=False, return_complex=True)
        return stft.T.abs().square_() @ by_bin

    ways: list[Work] = [
        with_stft,
        lambda: bins().abs().square_() @ by_bin,
        lambda: torch.view_as_real(bins()).square_().flatten(1) @ by_part,
    ]

    def with_log(way: Work) -> Any:
        return way().add_(1e-6).log_()

    ours, times = partial(features, audio), []
    for peer in (partial(with_log, way) for way in ways):
        require_agreement(ours(), peer())
        times.append(race(ours, peer, torch.cuda.synchronize))
    return min(times, key=lambda pair: pair[1])


def mel_scipy() -> tuple[float, float]:
    """The peer stays in single precision, and works in blocks that fit in the cache."""
    import scipy.fft

    twiddle.set_threads(1)
    features, window, mel = log_mel()
    audio, by_bin = np.random.default_rng(1).standard_normal(2**22, np.float32), mel.T.copy()

    def peer() -> Any:
        frames = np.lib.stride_tricks.sliding_window_view(audio, 400)[::160]
        levels = np.empty((len(frames), len(mel)), np.float32)
        for first in range(0, len(frames), 256):
            parts = scipy.fft.rfft(frames[first : first + 256] * window).view(np.float32)
            parts *= parts
            block = levels[first : first + 256]
            np.matmul(parts[:, ::2] + parts[:, 1::2], by_bin, out=block)
            block += 1e-6
            np.log(block, out=block)
        return levels

    require_agreement(features(audio), peer())
    return race(partial(features, audio), peer, rounds=21)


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


def power_pylians() -> tuple[float, float]:
    """Both on one thread, from 10^7 positions to the shells of a 256^3 grid."""
    import MAS_library
    import Pk_library

    # A hundred halos hold half of the particles.
    random = np.random.default_rng(1)
    count = 5 * 10**6
    halos = random.random((100, 3))[random.integers(100, size=count)]
    halos += 0.002 * twiddle.make_halo(count).positions
    positions = (np.r_[halos, random.random((count, 3))] % 1).astype("float32")

    def peer() -> Any:
        density = np.zeros((256, 256, 256), "float32")
        MAS_library.MA(positions, density, 1.0, "CIC")
        density /= density.mean()
        return Pk_library.Pk(density - 1, 1.0, 0, "CIC", 1, False).Pk[:, 0]

    def ours() -> Any:
        return twiddle.power_spectrum(twiddle.Particles(positions, box=1)).power

    twiddle.set_threads(1)
    # Its shells lie half a fundamental further out, and it has aliases near its Nyquist frequency.
    midway = np.sqrt(ours()[8:64] * ours()[9:65])
    require_agreement(peer()[8:64] / midway, np.ones(56), 5e-2)
    return race(ours, peer, rounds=5)


# Each has its name after `python/`, and the modules that its peer needs.
CASES: list[tuple[str, str, Callable[[], tuple[float, float]]]] = [
    *((f"gpu/max-hold/torch/2^{n}", "torch", partial(max_hold_torch, 2**n)) for n in (28, 30)),
    *((f"gpu/max-hold/cupy/2^{n}", "cupy", partial(max_hold_cupy, 2**n)) for n in (28, 30)),
    *((f"gpu/welch/cupy/2^{n}", "cupy", partial(welch_cupy, 2**n)) for n in (26, 28)),
    ("gpu/welch/worst", "cupy", welch_grid),
    ("gpu/fft/worst", "cupy torch", fft_grid),
    ("gpu/resample", "cupy", signal_cases.resample_cupy),
    ("gpu/csd", "cupy", signal_cases.csd_cupy),
    ("gpu/oaconvolve", "cupy", signal_cases.oaconvolve_cupy),
    ("gpu/mel/400", "torch", mel_torch),
    ("cpu/mel/400", "scipy", mel_scipy),
    ("cpu/welch/scipy", "scipy", welch_scipy),
    ("cpu/signal", "scipy", partial(signal_cases.signal_scipy, "complex64")),
    ("cpu/doubles/signal", "scipy", partial(signal_cases.signal_scipy, "complex128")),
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
    ("cpu/render/power/pylians", "MAS_library", power_pylians),
]


def free_cached_memory() -> None:
    if torch := sys.modules.get("torch"):
        torch.cuda.empty_cache()
    if cupy := sys.modules.get("cupy"):
        cupy.get_default_memory_pool().free_all_blocks()


def main() -> None:
    parser = argparse.ArgumentParser(description="Times the Python calls beside their peers.")
    parser.add_argument(
        "filter", nargs="?", default="", help="Run the cases whose names hold this text"
    )
    parser.add_argument("--json", type=Path, metavar="FILE", help="Also write the results here")
    arguments = parser.parse_args()
    devices = twiddle.devices()
    machine = "; ".join(f"{device.name} ({device.architecture})" for device in devices)
    print(machine)
    print(f"{'case':<32} {'ours ms':>9} {'peer ms':>9} {'ratio':>7}")
    results = []
    for short_name, modules, case in CASES:
        name = f"python/{short_name}"
        has_device = len(devices) > 1 or short_name.startswith("cpu")
        has_peer = all(map(importlib.util.find_spec, modules.split()))
        if has_device and has_peer and arguments.filter in name:
            twiddle.set_threads(None)
            ours, peer = case()
            free_cached_memory()
            print_row(name, ours, peer)
            times = {"ours": ours, "peer": peer, "unit": "ms", "ratio": peer / ours}
            results.append({"case": name, **times, "note": ""})
    if arguments.json:
        commit = os.environ.get("TWIDDLE_COMMIT", "unknown")
        report = {"commit": commit, "machine": machine, "cases": results}
        arguments.json.write_text(json.dumps(report) + "\n")


if __name__ == "__main__":
    main()
