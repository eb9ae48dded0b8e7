"""The frame rates of the spectrum's pages in headless Chromium: live on a stream of 20 MS/s, and
browsing a file of 100 GB that plays at that rate meanwhile."""

import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from typing import IO

import numpy as np
from playwright.sync_api import Page, sync_playwright

RATE = 20e6
SECONDS = 20
MOTION_SECONDS = 5

# Turns the wheel or drags to and fro, once in each of the browser's frames, and gives their times.
MOTION = """async ([motion, seconds]) => {
  const canvas = document.getElementById("plot");
  const times = [await new Promise(requestAnimationFrame)];
  while (times.at(-1) - times[0] < 1000 * seconds) {
    const phase = times.length / 20;
    const at = { clientX: 600, clientY: 450 + 150 * Math.sin(phase), pointerId: 1 };
    const wheel = { ...at, deltaY: -20 * Math.sin(phase), ctrlKey: true };
    canvas.dispatchEvent(
      motion === "pan" ? new PointerEvent("pointermove", at) : new WheelEvent("wheel", wheel),
    );
    times.push(await new Promise(requestAnimationFrame));
  }
  return times;
}"""


def noise(count: int) -> bytes:
    """As int16 IQ."""
    return np.random.default_rng(1).normal(scale=2000, size=2 * count).astype("<i2").tobytes()


def url_of(process: subprocess.Popen[bytes]) -> str:
    assert process.stderr is not None
    return str(re.findall(r"http://\S+", process.stderr.readline().decode())[0])


def send(pipe: IO[bytes], stop: threading.Event) -> None:
    """Noise, by the clock."""
    piece = noise(2**17)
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


def live() -> None:
    job = [sys.argv[1], "spectrum", "-", "--format", "ci16", "--rate", str(RATE), "--serve"]
    pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
    with subprocess.Popen(job, stdin=pipe, stdout=nowhere, stderr=pipe) as process:
        stop = threading.Event()
        radio = threading.Thread(target=send, args=(process.stdin, stop))
        radio.start()
        try:
            readings = watch(url_of(process))
        finally:
            stop.set()
            radio.join()
            process.terminate()
    clock, frames, stream, dropped = zip(*readings, strict=True)
    rate = RATE * (stream[-1] - stream[0]) / (clock[-1] - clock[0])
    print(f"live: {statistics.median(frames):g} frames a second, and {min(frames):g} at the least")
    print(f"live: {rate / 1e6:.1f} MS/s, with {dropped[-1]:g} samples dropped")


def move(page: Page, motion: str) -> None:
    """The page's times are those of its thread on a core, so other work does not add to them."""
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable", {"timeDomain": "threadTicks"})

    def spent() -> list[float]:
        metrics = session.send("Performance.getMetrics")["metrics"]
        seconds = {each["name"]: each["value"] for each in metrics}
        return [seconds["ScriptDuration"], seconds["TaskDuration"]]

    before, view = spent(), page.url
    times = np.array(page.evaluate(MOTION, [motion, MOTION_SECONDS])) / 1000
    script, whole = 1000 * np.subtract(spent(), before) / len(times)
    page.wait_for_selector("#plot[aria-busy=false]")
    assert page.url != view, "the view did not move"
    rates = np.bincount((times - times[0]).astype(int))[:MOTION_SECONDS]
    print(
        f"{motion}: {np.median(rates):g} frames a second, and {rates.min()} at the least; "
        f"{script:.1f} ms of script and {whole:.1f} ms of the page's thread in each"
    )


def browse(path: Path) -> None:
    """The file is sparse: it has noise for the part in view, and then zeros."""
    with path.open("wb") as file:
        file.write(noise(2**22) * 8)
        file.truncate(10**11)
    job = [sys.argv[1], "spectrum", str(path), "--rate", str(RATE), "--serve"]
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        start = time.monotonic()
        with subprocess.Popen(job, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
            try:
                url = url_of(process) + "browse.html"
                page.goto(url)
                page.wait_for_selector("#frames:not(:empty)")
                print(f"browse: the first picture {time.monotonic() - start:.2f} s after the start")
                page.goto(f"{url}#first={2**23}&samples={2**23}&low={-RATE / 4}&high={RATE / 4}")
                page.wait_for_selector("#status:text('all samples read')")
                page.wait_for_selector("#plot[aria-busy=false]")
                page.mouse.move(600, 450)
                page.mouse.down()
                move(page, "pan")
                page.mouse.up()
                move(page, "zoom")
            finally:
                process.terminate()


if __name__ == "__main__":
    live()
    with tempfile.TemporaryDirectory() as folder:
        browse(Path(folder) / "huge.ci16")
