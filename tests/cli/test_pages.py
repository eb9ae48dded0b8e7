"""The pages in Chromium, with a real mouse. Each test leaves a screenshot in its folder."""

import io
import re
import shlex
import shutil
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import parse_qsl

import numpy as np
import pytest
from PIL import Image
from serving import run_in_shell, serve
from support import TONE, noise, run, spectrum

sync_api = pytest.importorskip("playwright.sync_api")
expect = sync_api.expect
pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("chromium"), reason="there is no Chromium"),
]
expect.set_options(timeout=30000)

MARKUP = "<img src=x onerror=alert(1)> it's"


@pytest.fixture(scope="module")
def browser():
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@contextmanager
def visit(browser, served):
    """The page must raise no error, open no dialog and fetch nothing from elsewhere."""
    page = browser.new_page(viewport={"width": 1200, "height": 720})
    faults = []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("dialog", lambda dialog: faults.append(dialog.message))
    page.on("console", lambda message: message.type == "error" and faults.append(message.text))
    try:
        # The page's own policy turns any fetch from elsewhere into an error on the console.
        assert "default-src 'self'" in page.goto(served.url).headers["content-security-policy"]
        yield page
        page.screenshot(path="page.png")
        assert faults == []
    finally:
        page.close()


def drag(page, start, end):
    page.mouse.move(*start)
    page.mouse.down()
    page.mouse.move(*end, steps=5)
    page.mouse.up()


def number(page, name):
    return float(re.search(r"-?[\d.]+", page.inner_text(name))[0])


def pixels(page, name):
    return np.asarray(Image.open(io.BytesIO(page.locator(name).screenshot())).convert("RGB"), int)


def test_the_spectrum_page(browser):
    flags = ["--format", "cf32", "--rate", "61440", "--center", "100M"]
    with serve("spectrum", "-", *flags) as served, visit(browser, served) as page:

        def send(samples, frames):
            for half in np.split(np.tile(samples, 8) + noise(65536) / 100, 2):
                served.process.stdin.write(half.tobytes())
                page.wait_for_timeout(150)
            expect(page.locator("#held")).to_have_text(f"{frames} frames held")

        expect(page.locator("#status")).to_have_text("waiting for samples")
        expect(page.locator("#browse")).to_be_hidden()
        send(TONE, 126)
        expect(page.locator("#peaks span").first).to_have_text("1: 100.00768 MHz, -6.0 dBFS")

        # The tone is in bin 640 of 1024. The plot has margins of 70 and 12 pixels.
        box = page.locator("#plot").bounding_box()
        tone = 70 + (box["width"] - 82) * 640.5 / 1024
        page.mouse.move(box["x"] + tone, box["y"] + 100)
        expect(page.locator("#cursor")).to_contain_text("100.00768 MHz: now -6.0, max -6.0")
        page.mouse.move(box["x"] + tone, 0)
        expect(page.locator("#cursor")).to_be_empty()
        picture = pixels(page, "#plot")
        waterfall = picture[round(0.55 * box["height"]) + 30 :][:50, 70:].sum(axis=(0, 2))
        assert abs(70 + waterfall.argmax() - tone) <= 1
        page.click("#show-glow")
        page.wait_for_timeout(200)
        # A busy machine may have read it only once, when it held two frames.
        assert (pixels(page, "#plot") != picture).any(axis=2).sum() > 2 * 1024

        page.mouse.move(box["x"] + tone, box["y"] + 100)
        page.mouse.wheel(0, -400)
        expect(page.locator("#span")).to_have_text("span 22.60 kHz")  # 61.44 / e
        expect(page.locator("#cursor")).to_contain_text("100.00768 MHz")
        drag(page, (box["x"] + tone, 300), (box["x"] + tone - 200, 300))
        expect(page.locator("#cursor")).to_contain_text("100.00768 MHz")
        page.click("#whole")
        expect(page.locator("#span")).to_have_text("span 61.44 kHz")

        page.click("#pause")
        expect(page.locator("#status")).to_have_text("paused")
        send(TONE.conj() / 10, 126)
        served.frame(lambda frame: frame["frames"] == 254)
        page.wait_for_timeout(300)
        assert number(page, "#held") == 126
        page.click("#pause")
        expect(page.locator("#held")).to_have_text("254 frames held")
        expect(page.locator("#peaks")).to_contain_text("-6.0 dBFS")

        with page.expect_response("**/reset*"):
            page.click("#reset")
        send(TONE.conj() / 10, 128)
        expect(page.locator("#peaks span").first).to_have_text("1: 99.99232 MHz, -26.0 dBFS")
        served.process.stdin.close()
        expect(page.locator("#status")).to_have_text("the input has ended")


def test_names_stay_text_and_each_input_can_be_chosen(browser):
    TONE.tofile(f"{MARKUP}.cf32")
    (TONE / 10).tofile("second.cf32")
    job = ["spectrum", f"{MARKUP}.cf32", "second.cf32", "--rate", "80k"]
    with serve(*job) as served, visit(browser, served) as page:
        expect(page.locator("#name")).to_have_text(f"{MARKUP}.cf32")
        assert page.locator("img").count() == 0
        page.select_option("#source", index=1)
        expect(page.locator("#peaks span").first).to_have_text("1: 10.00 kHz, -26.0 dBFS")
        page.click("#browse")
        expect(page.locator("#status")).to_have_text("all samples read")
        expect(page.locator("#name")).to_have_text("second.cf32")
        page.select_option("#source", index=0)
        expect(page.locator("#name")).to_have_text(f"{MARKUP}.cf32")
        assert page.locator("img").count() == 0
        page.click("#play")
        expect(page.locator("#peaks span").first).to_have_text("1: 10.00 kHz, -6.0 dBFS")


class Browsing:
    """The page that browses a file at 1 MS/s, with places given in seconds and hertz."""

    def __init__(self, page):
        self.page = page
        page.click("#browse")

    def view(self):
        """The start, the duration and the band, once the page has read all that it will."""
        expect(self.page.locator("#plot")).to_have_attribute("aria-busy", "false")
        saved = dict(parse_qsl(self.page.evaluate("location.hash.slice(1)")))
        first, samples, low, high = (
            float(saved[key]) for key in ["first", "samples", "low", "high"]
        )
        return first / 1e6, samples / 1e6, low, high

    def point(self, time, frequency):
        """The waterfall has margins of 100 and 76 pixels, and lies under the traces."""
        start, duration, low, high = self.view()
        box = self.page.locator("#plot").bounding_box()
        top = round(0.24 * box["height"]) + 34
        return (
            box["x"] + 100 + (box["width"] - 176) * (frequency - low) / (high - low),
            box["y"] + top + (box["height"] - top) * (time - start) / duration,
        )

    def numbers(self, name):
        expect(self.page.locator(name)).not_to_be_empty()
        return [float(each) for each in re.findall(r"-?\d[\d.]*", self.page.inner_text(name))]


@pytest.fixture
def browsing(browser):
    """One second of noise at 100 MHz, with two tones of 50 ms that start 0.4 s apart."""
    samples = noise(10**6) / 100
    samples[200000:250000] += np.tile(TONE, 7)[:50000]
    samples[600000:650000] += np.tile(TONE, 7)[:50000].conj() ** 2 / 5
    samples.tofile(f"{MARKUP}.cf32")
    job = ["spectrum", f"{MARKUP}.cf32", "--rate", "1M", "--center", "100M"]
    with serve(*job) as served, visit(browser, served) as page:
        yield Browsing(page)


def test_browsing_zooms_seeks_measures_and_selects(browsing):
    page = browsing.page
    assert browsing.view() == (0, 1, 99.5e6, 100.5e6)
    expect(page.locator("#status")).to_have_text("all samples read")
    first, second = browsing.point(0.225, 100.125e6), browsing.point(0.625, 99.75e6)

    expect(page.locator("#bursts")).to_have_text("(2)")
    page.mouse.click(*second)
    expect(page.locator("#cursor")).to_contain_text("Burst")
    duration, start, _, center, power, _ = browsing.numbers("#cursor")
    assert [duration, start, power] == pytest.approx([50, 600, -26], abs=1.5)
    assert center == pytest.approx(99.75, abs=0.002)
    expect(page.locator("#extract")).to_contain_text("--band=99.7")
    page.keyboard.press("Escape")
    expect(page.locator("#extract")).to_be_empty()
    page.uncheck("#show-bursts")

    screen = np.asarray(Image.open(io.BytesIO(page.screenshot())).convert("RGB"), int).sum(axis=2)
    for x, y in [first, second]:
        assert abs(screen[round(y), 120:1100].argmax() + 120 - x) <= 2

    page.mouse.click(*first)
    page.mouse.click(*second)
    assert browsing.numbers("#marker-0") == pytest.approx([225, 100.125, -6], rel=0.02)
    assert browsing.numbers("#difference") == pytest.approx([400, 1, 2.5, -375, -20], rel=0.01)

    page.keyboard.down("Shift")
    drag(page, browsing.point(0.21, 100.1e6), browsing.point(0.24, 100.14e6))
    page.keyboard.up("Shift")
    expect(page.locator("#extract")).to_contain_text("twiddle extract")
    run_in_shell(page.inner_text("#extract"))
    (cut,) = Path().glob("*.sigmf-meta")
    assert spectrum(cut)["spectra"][0]["peaks"][0]["frequency"] == pytest.approx(100.125e6, abs=50)
    samples = np.fromfile(cut.with_suffix(".sigmf-data"), np.complex64)
    np.testing.assert_allclose(abs(samples[50:-50]), 0.5, atol=0.01)

    # Zooming keeps the place under the mouse, and a narrower band gets a longer FFT.
    page.mouse.move(*first)
    page.keyboard.down("Shift")
    page.mouse.wheel(0, -400)
    page.keyboard.up("Shift")
    expect(page.locator("#span")).to_have_text("1.000 s by 367.9 kHz")
    expect(page.locator("#frames")).to_contain_text("FFT 2048")
    page.mouse.wheel(0, -400)
    expect(page.locator("#span")).to_have_text("367.9 ms by 367.9 kHz")
    assert browsing.point(0.225, 100.125e6) == pytest.approx(first, abs=2)
    drag(page, (500, 400), (450, 450))
    assert browsing.point(0.225, 100.125e6) == pytest.approx(np.add(first, (-50, 50)), abs=2)

    page.keyboard.press("End")
    assert sum(browsing.view()[:2]) == pytest.approx(1)
    page.fill("#seek", "0.3")
    page.press("#seek", "Enter")
    assert browsing.view()[0] == pytest.approx(0.3 - 0.5 / np.e, abs=1e-5)
    middle = browsing.point(browsing.view()[0] + 0.5 / np.e, 0)[1]
    page.mouse.click(1160, middle)
    view = browsing.view()
    assert view[0] == pytest.approx(0.5 - 0.5 / np.e, abs=0.005)
    page.reload()
    assert browsing.view() == view


def test_a_page_follows_a_new_server_on_its_port(browser):
    page = browser.new_page()
    port = 0
    for name in ["first.cf32", "second.cf32"]:
        TONE.tofile(name)
        with serve("spectrum", name, "--rate", "80k", port=port) as served:
            if port == 0:
                page.goto(served.url)
            port = served.address[1]
            expect(page.locator("#name")).to_have_text(name)
        expect(page.locator("#status")).to_have_text("Twiddle does not answer")
    page.close()


def test_the_render_page(browser):
    # A heavy ball in front of a light one, so that an orbit parts them.
    np.save(f"{MARKUP}.npy", [[0, 0, 1, 10, 0.3], [0, 0, -1, 1, 0.3]])
    job = ["render", f"{MARKUP}.npy", "--size", 128, "--width", 4, "--kernel", "quintic"]
    with serve(*job) as served, visit(browser, served) as page:
        command = page.locator("#command")

        def settled(part):
            expect(command).to_contain_text(part)
            expect(page.locator("#image")).to_have_attribute("aria-busy", "false")
            script = "c => [...c.getContext('2d').getImageData(0, 0, 128, 128).data]"
            return np.reshape(page.locator("#image").evaluate(script), (128, 128, 4)).sum(axis=2)

        def brightest(image):
            return np.argwhere(image >= image.max() - 1e-9).mean(axis=0)

        expect(page.locator("#name")).to_have_text(f"{MARKUP}.npy")
        assert brightest(settled("--rotate=0,0,0")) == pytest.approx([63.5, 63.5], abs=1)
        expect(page.locator("#frame")).to_have_text(re.compile(r"128 . 128 in [\d.]+ ms"))

        # The near side follows the mouse, at 0.4 degrees a pixel: 32 pixels to a unit of length.
        drag(page, (500, 400), (575, 400))
        assert brightest(settled("--rotate=0,30,0")) == pytest.approx([63.5, 79.5], abs=1)
        drag(page, (500, 400), (500, 625))
        assert brightest(settled("--rotate=90,0,30")) == pytest.approx([91.2, 79.5], abs=1)
        page.mouse.wheel(0, -100)
        settled("--width=3.1152")
        page.keyboard.down("Shift")
        drag(page, (500, 400), (460, 360))
        page.keyboard.up("Shift")
        expect(command).not_to_contain_text("--center=0,0,0")
        for name, value in [("#high", "400"), ("#low", "0.5")]:
            page.fill(name, value)
            page.press(name, "Enter")
        shown = settled("--range=0.5:400")

        words = shlex.split(command.inner_text())
        assert words[:3] == ["twiddle", "render", f"{MARKUP}.npy"]
        run(*words[1:], "-o", "view.npy")
        density = np.load("view.npy")[::-1]
        assert brightest(shown) == pytest.approx(brightest(density), abs=1)
        assert (density[shown > shown.min()] > 0.5).all()
        assert (shown[density > 0.6] > shown.min()).all()

        page.click("#home")
        settled("--width=4 --rotate=0,0,0")
