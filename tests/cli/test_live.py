"""The spectrum command on pipes that are still being written."""

import csv
import json
import os
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import TONE, assert_is_the_tone, command, noise, refusal, run, scipy_frames, spectrum

# An interval is 4096 samples, so TONE completes the first and starts the second.
LIVE = ["--format", "cf32", "--rate", "4096", "--interval", "1", "--json"]


@pytest.fixture
def start():
    started = []

    def launch(*arguments):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        started.append(subprocess.Popen(command("spectrum", *arguments), bufsize=0, **pipes))
        return started[-1]

    yield launch
    for process in started:
        process.kill()
        process.wait()


def test_several_inputs_at_once(device):
    TONE.tofile("a_1M_100k.cf32")
    TONE.conj().tofile("b_2M_200k.cf32")
    found = spectrum("a_1M_100k.cf32", "b_2M_200k.cf32", "--device", device, "-o", "both.png")
    assert [each["sample_rate"] for each in found["inputs"]] == [100e3, 200e3]
    peaks = [(entry["input"], entry["peaks"][0]["frequency"]) for entry in found["spectra"]]
    assert peaks == [(0, 1012.5e3), (1, 1975e3)]


def test_each_interval_holds_the_frames_that_start_in_it(device):
    samples = noise(30000)
    samples.tofile("n.cf32")
    flags = ["--rate", "10k", "--interval", "700ms", "--trace", "mean", "--device", device]
    header, *rows = csv.reader(run("spectrum", "n.cf32", *flags).stdout.decode().splitlines())
    assert header[:7] == ["time", "input", "channel", "frames", "low", "step", "bin0"]
    power = scipy_frames(samples)[1]
    interval = np.arange(power.shape[1]) * 512 // 7000
    assert [float(row[0]) for row in rows] == [0, 0.7, 1.4, 2.1, 2.8]
    for index, row in enumerate(rows):
        expected = 10 * np.log10(power[:, interval == index].mean(axis=1))
        np.testing.assert_allclose(np.array(row[6:], float), expected, atol=0.006)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_lines_come_as_they_happen_and_a_signal_finishes_the_outputs(start, device, number):
    process = start("-", *LIVE, "--device", device, "-o", "all.json", "-o", "all.png")
    payload = TONE.tobytes()[: 8 * (4096 + 512)]
    for first in range(0, len(payload), 1001):  # writes that split samples
        process.stdin.write(payload[first : first + 1001])
    line = json.loads(process.stdout.readline())
    assert (line["time"], line["frames"]) == (0, 8)
    assert_is_the_tone(line)

    process.send_signal(number)
    assert process.wait(timeout=30) == 0
    whole = json.loads(Path("all.json").read_text())
    assert whole["interrupted"]
    assert whole["spectra"][0]["frames"] == 8
    assert Path("all.png").stat().st_size > 0


def test_a_stalled_input_holds_up_no_other(start):
    for name in ["silent", "busy"]:
        os.mkfifo(name)
    process = start("silent", "busy", *LIVE, "-o", "all.json")
    with Path("busy").open("wb", buffering=0) as busy:
        busy.write(TONE.tobytes())
        assert json.loads(process.stdout.readline())["input"] == 1
        process.terminate()
        _, errors = process.communicate(timeout=30)
    assert process.returncode == 0
    assert b"warning: 'silent' is empty" in errors
    assert_is_the_tone(json.loads(Path("all.json").read_text())["spectra"][0])


def test_one_failed_input_does_not_cost_the_others_their_results():
    TONE.tofile("good.cf32")
    TONE[:100].tofile("short.cf32")
    assert [each["input"] for each in spectrum("short.cf32", "good.cf32", status=1)["spectra"]] == [
        1
    ]


def test_a_closed_output_pipe_ends_quietly(start):
    process = start("/dev/zero", *LIVE)
    process.stdout.readline()
    process.stdout.close()
    assert process.wait(timeout=30) == 0
    assert process.stderr.read() == b""


def test_an_interval_needs_a_rate():
    TONE.tofile("t.cf32")
    assert "--rate" in refusal("spectrum", "t.cf32", "--interval", 1, status=2)
