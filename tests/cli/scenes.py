"""Seeded scenes of bursts whose truth is known, and the score of a detector on them.

Run it to print the table of scores in docs/bursts.md.
"""

import tempfile
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.fft
from support import spectrum

RATE = 1e6
NOISE_DB = -60
SCENE_SAMPLES = 2**20


class Box(NamedTuple):
    """Samples and hertz. `power` is in dBFS, and `snr` is that over the noise in the band."""

    start: float
    stop: float
    low: float
    high: float
    snr: float = 0
    power: float = 0
    kind: str = "flat"


def white(count, rng, db=0):
    return rng.standard_normal(2 * count, np.float32).view(np.complex64) * 10 ** (db / 20) / 2**0.5


def symbols(count, rate, values, rng):
    """Random symbols, each held for its length."""
    places = (np.arange(count) * rate).astype(int)
    return rng.choice(values, places[-1] + 1)[places]


def sweep(frequency):
    return np.exp(2j * np.pi * np.cumsum(frequency))


def flat(count, width, rng):
    size = scipy.fft.next_fast_len(count)
    return scipy.fft.ifft(white(size, rng) * (abs(np.fft.fftfreq(size)) < width / 2))[:count]


def ofdm(count, width, rng):
    """52 carriers of QPSK around an empty one, with a prefix of a quarter and no shaping."""
    size = round(53 / width)
    grid = np.zeros((count // size + 1, size), np.complex64)
    grid[:, np.r_[-26:0, 1:27]] = 1j ** rng.integers(4, size=(len(grid), 52))
    useful = scipy.fft.ifft(grid)
    return np.hstack([useful[:, -size // 4 :], useful]).ravel()[:count]


def psk(count, width, rng):
    """Unshaped BPSK, whose band is its main lobe."""
    return symbols(count, width / 2, [-1.0, 1.0], rng)


def fsk(count, width, rng):
    """Two tones, with a modulation index from 0.5 to 8, in the band of Carson's rule."""
    index = 2 ** rng.uniform(-1, 3)
    rate = width / (index + 1)
    return sweep(symbols(count, rate, [-0.5, 0.5], rng) * index * rate)


def ook(count, width, rng):
    """Manchester code, whose band is its main lobe."""
    bits = np.repeat(rng.integers(2, size=int(count * width / 4) + 1), 2)
    bits[1::2] ^= 1
    return bits[(np.arange(count) * width / 2).astype(int)].astype(float)


def chirp(count, width, rng):
    """From one to four sweeps, up or down."""
    return sweep(
        (np.arange(count) * rng.integers(1, 5) / count % 1 - 0.5) * rng.choice([-1, 1]) * width
    )


def tone(count, _width, _rng):
    return np.ones(count)


# Each kind's waveform, and the ranges of its bandwidth in hertz and of its length in samples.
KINDS = {
    "flat": (flat, (8e3, 300e3), (4e3, 150e3)),
    "ofdm": (ofdm, (40e3, 300e3), (4e3, 100e3)),
    "psk": (psk, (10e3, 100e3), (4e3, 100e3)),
    "fsk": (fsk, (10e3, 100e3), (8e3, 100e3)),
    "ook": (ook, (6e3, 40e3), (8e3, 100e3)),
    "chirp": (chirp, (20e3, 200e3), (8e3, 100e3)),
    "tone": (tone, (3e3, 3e3), (4e3, 200e3)),
    "pulse": (flat, (100e3, 400e3), (1e3, 2e3)),
}


def with_power(box):
    return box._replace(power=NOISE_DB + box.snr + 10 * np.log10((box.high - box.low) / RATE))


def render(boxes, count, seed=1):
    """White noise and these bursts, which are switched on and off with no ramp."""
    rng = np.random.default_rng(seed)
    samples = white(count, rng, NOISE_DB)
    for box in map(with_power, boxes):
        length = box.stop - box.start
        signal = KINDS[box.kind][0](length, (box.high - box.low) / RATE, rng)
        signal = signal * 10 ** (box.power / 20) / np.sqrt(np.mean(abs(signal) ** 2))
        turns = np.arange(length) * (box.low + box.high) / 2 / RATE
        samples[box.start : box.stop] += signal * np.exp(2j * np.pi * turns)
    return samples


def place(seed, snr):
    """Three bursts of each kind, at least 10 ms or 20 kHz from each other."""
    rng = np.random.default_rng(seed)
    boxes = []
    for kind in 3 * list(KINDS):
        width, length = (np.exp(rng.uniform(*np.log(limits))) for limits in KINDS[kind][1:])
        while True:
            start = int(rng.uniform(0, SCENE_SAMPLES - length))
            low = rng.uniform(-0.48 * RATE, 0.48 * RATE - width)
            box = Box(start, start + int(length), low, low + width, snr, kind=kind)
            guard = Box(start - 10_000, box.stop + 10_000, low - 20e3, box.high + 20e3)
            if all(overlap(guard, other) == 0 for other in boxes):
                break
        boxes.append(with_power(box))
    return boxes


def overlap(a, b):
    """The area that two boxes share, over the area that they cover."""
    shared = max(min(a.stop, b.stop) - max(a.start, b.start), 0)
    shared *= max(min(a.high, b.high) - max(a.low, b.low), 0)
    return shared / (sum((x.stop - x.start) * (x.high - x.low) for x in (a, b)) - shared)


def detect(samples, *flags):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / ("scene.cf32" if np.iscomplexobj(samples) else "scene.f32")
        samples.astype("c8" if np.iscomplexobj(samples) else "f4").tofile(path)
        return bursts_of(path, "--rate", RATE, *flags)


def bursts_of(*arguments):
    return [
        Box(
            each["first_sample"],
            each["first_sample"] + each["samples"],
            *(each[name] for name in ["low", "high", "snr", "power"]),
        )
        for each in spectrum(*arguments, "--bursts", "--device", "cpu")["spectra"][0]["bursts"]
    ]


def score(seeds, snr):
    """Counts the bursts that were sent and found of each kind, and all else that was listed.

    Also returns the errors in the power of those that were found.
    """
    sent, found, extra, errors = Counter(), Counter(), 0, []
    for seed in seeds:
        truth = place(seed, snr)
        listed = detect(render(truth, SCENE_SAMPLES, seed))
        for box in truth:
            sent[box.kind] += 1
            best = max(listed, key=lambda other, box=box: overlap(box, other), default=None)
            if best and overlap(box, best) >= 0.5:
                listed.remove(best)
                found[box.kind] += 1
                errors.append(best.power - box.power)
        extra += len(listed)
    return sent, found, extra, errors


if __name__ == "__main__":
    print("| SNR, dB | Found | False or split | Power within 1 dB |", " | ".join(KINDS), "|")
    for level in [0, 3, 6, 10, 20, 30]:
        sent, found, extra, errors = score(range(1000, 1040), level)
        shares = [found.total() / sent.total(), extra / sent.total(), np.mean(np.abs(errors) < 1)]
        cells = [f"{share:.1%}" for share in shares] + [f"{found[k] / sent[k]:.0%}" for k in KINDS]
        print(f"| {level} |", " | ".join(cells), "|")
