"""The frame rate of the live spectrum page in headless Chromium, on a stream of 20 MS/s."""

import re
import shutil
import statistics
import subprocess
import sys
import threading
import time
from typing import IO

import numpy as np
from playwright.sync_api import sync_playwright

RATE = 20e6
SECONDS = 20


def send(pipe: IO[bytes], stop: threading.Event) -> None:
    """Noise as int16 IQ, by the clock."""
    piece = np.random.default_rng(1).normal(scale=2000, size=2**18).astype("<i2").tobytes()
    start, sent = time.monotonic(), 0
    while not stop.wait(max(start + sent / (4 * RATE) - time.monotonic(), 0)):
        sent += pipe.write(piece)
    pipe.close()


def watch(url: str) -> list[list[float]]:
    """The page's own frame rate, stream time and count of drops, once a second."""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(url)
        page.wait_for_timeout(1000)
        readings = []
        for _ in range(SECONDS + 1):
            page.wait_for_timeout(1000)
            texts = [page.inner_text(name) for name in ("#rate", "#time", "#dropped")]
            readings.append([time.monotonic(), *(float(text.split()[0]) for text in texts)])
        return readings


def main() -> None:
    job = [sys.argv[1], "spectrum", "-", "--format", "ci16", "--rate", str(RATE), "--serve"]
    pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
    with subprocess.Popen(job, stdin=pipe, stdout=nowhere, stderr=pipe) as process:
        assert process.stderr is not None
        stop = threading.Event()
        radio = threading.Thread(target=send, args=(process.stdin, stop))
        radio.start()
        try:
            readings = watch(re.findall(r"http://\S+", process.stderr.readline().decode())[0])
        finally:
            stop.set()
            radio.join()
            process.terminate()
    clock, frames, stream, dropped = zip(*readings, strict=True)
    rate = RATE * (stream[-1] - stream[0]) / (clock[-1] - clock[0])
    print(f"{statistics.median(frames):g} frames a second, and {min(frames):g} at the least")
    print(f"{rate / 1e6:.1f} MS/s, with {dropped[-1]:g} samples dropped")


if __name__ == "__main__":
    main()
