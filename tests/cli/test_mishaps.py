"""No work is lost to a closed pipe, a stalled reader, a hangup or an output that cannot be made."""

import fcntl
import json
import os
import pty
import select
import signal
import subprocess
import tarfile
import termios
import time
from pathlib import Path

import numpy as np
import pytest
from support import TONE, command, noise, refusal, run, write_sigmf

ROWS = ["--rate", "1M", "--interval", "4ms"]
SECONDS = 30  # only a hang takes so long


@pytest.fixture
def start():
    started = []

    def launch(*arguments, **options):
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        started.append(subprocess.Popen(command(*arguments), **(pipes | options)))
        return started[-1]

    yield launch
    for process in started:
        process.kill()
        process.wait()


def feed(process):
    """More than the pipe holds, so that the command is at work when this returns."""
    process.stdin.write(np.tile(TONE, 64).tobytes())
    process.stdin.flush()


def wait_until_full(pipe):
    held, before = 0, 0
    while held == 0 or held != before:
        time.sleep(0.2)
        answer = fcntl.ioctl(pipe, termios.FIONREAD, bytes(4))
        before, held = held, int.from_bytes(answer, "little")


def written():
    return json.loads(Path("all.json").read_text())


def test_a_closed_pipe_leaves_the_payloads_file_whole(start):
    payload = np.random.default_rng(2).bytes(2_500_000)
    run("ofdm", "tx", "-", "-o", "a.sigmf-meta", "--modulation", "256qam", stdin=payload)
    process = start("ofdm", "rx", "a.sigmf-meta", "--payload", "-", "-o", "payload")
    process.stdout.close()
    assert process.wait(SECONDS) == 0
    assert Path("payload").read_bytes() == payload


def test_ofdm_rx_reads_a_compressed_archive():
    payload = np.random.default_rng(2).bytes(50_000)
    run("ofdm", "tx", "-", "-o", "a.sigmf-meta", stdin=payload)
    with tarfile.open("b.sigmf.gz", "w:gz") as archive:
        archive.add("a.sigmf-data")
        archive.add("a.sigmf-meta")
    assert run("ofdm", "rx", "b.sigmf.gz", "--payload", "-").stdout == payload


def test_a_file_is_read_to_its_end_after_the_pipe_has_closed(start):
    noise(500_000).tofile("a.cf32")
    process = start("spectrum", "a.cf32", *ROWS, "-o", "all.json")
    process.stdout.close()
    assert process.wait(SECONDS) == 0
    assert (written()["input"]["samples"], written()["interrupted"]) == (500_000, False)


def test_a_stream_that_a_closed_pipe_ends_says_so(start):
    process = start("spectrum", "/dev/zero", "--format", "ci8", *ROWS, "-o", "all.json")
    process.stdout.read(50_000)
    process.stdout.close()
    assert process.wait(SECONDS) == 0
    assert "standard output was closed" in written()["warnings"][0]


def test_a_full_standard_output_is_an_error_that_costs_no_file(start):
    noise(50_000).tofile("a.cf32")
    with Path("/dev/full").open("w") as full:
        process = start("spectrum", "a.cf32", *ROWS, "-o", "all.json", stdout=full)
    assert process.wait(SECONDS) == 1
    assert b"no space" in process.stderr.read()
    assert written()["input"]["samples"] == 50_000


@pytest.mark.parametrize("errors", [subprocess.PIPE, subprocess.STDOUT], ids=["apart", "joined"])
def test_a_stalled_reader_does_not_block_a_signal(start, errors):
    noise(2_000_000).tofile("a.cf32")
    process = start("spectrum", "a.cf32", *ROWS, "-o", "all.json", stderr=errors)
    wait_until_full(process.stdout)
    process.terminate()
    assert process.wait(SECONDS) == 0
    assert "stopped after" in written()["warnings"][0]


@pytest.mark.parametrize("reader", ["absent", "stalled", "gone"])
def test_an_output_that_is_a_pipe_costs_no_other(start, reader):
    os.mkfifo("pipe.csv")
    pipe = None if reader == "absent" else os.open("pipe.csv", os.O_RDONLY | os.O_NONBLOCK)
    flags = ["--format", "cf32", "--fft", 65536, "-o", "pipe.csv", "-o", "all.json"]
    process = start("spectrum", "-", *flags)
    feed(process)
    if reader == "gone":
        os.close(pipe)
    process.terminate()
    assert process.wait(SECONDS) == 1
    assert b"pipe.csv" in process.stderr.read()
    assert written()["spectra"][0]["frames"] > 0
    if reader == "stalled":
        os.close(pipe)


def test_the_reader_of_a_named_pipe_may_come_late(start):
    os.mkfifo("late.json")
    process = start("spectrum", "-", "--format", "cf32", "-o", "late.json")
    feed(process)
    process.stdin.close()
    assert json.loads(Path("late.json").read_text())["input"]["samples"] == 64 * len(TONE)
    assert process.wait(SECONDS) == 0


@pytest.mark.parametrize(
    "job",
    [
        ["spectrum", "-", *ROWS[:2], "--interval", "100ms", "-o", "all.json"],
        ["wifi", "rx", "-", "-o", "all.json"],
        ["fft", "-", "--length", 512, "-o", "all.npy"],
    ],
    ids=lambda job: job[0],
)
def test_a_terminal_that_goes_away_finishes_the_outputs(start, job):
    ours, theirs = pty.openpty()

    def attach():
        fcntl.ioctl(theirs, termios.TIOCSCTTY, 0)
        signal.signal(signal.SIGHUP, signal.SIG_DFL)  # The tests themselves may run under nohup.

    terminal = {"stdout": theirs, "stderr": theirs, "start_new_session": True}
    process = start(*job, "--format", "cf32", preexec_fn=attach, **terminal)
    os.close(theirs)
    for _ in range(64):
        process.stdin.write(TONE.tobytes())
        while select.select([ours], [], [], 0.005)[0]:
            os.read(ours, 65536)
    os.close(ours)
    assert process.wait(SECONDS) == 0
    if job[0] == "fft":
        np.testing.assert_allclose(np.load("all.npy")[:, 64], 256, rtol=1e-5)
    else:
        assert written()["interrupted"]


def test_nohup_still_holds(start):
    arguments = ["spectrum", "-", "--format", "cf32", "-o", "all.json"]
    process = start(*arguments, preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_IGN))
    feed(process)
    process.send_signal(signal.SIGHUP)
    feed(process)
    process.communicate(timeout=SECONDS)
    assert written()["input"]["samples"] == 128 * len(TONE)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["spectrum", "idle.cf32", "real.f32", "-o", "a.png", "-o", "a.npy"], "real and complex"),
        (["spectrum", "idle.cf32", "real.f32", "--persistence", "a.npy"], "real and complex"),
        (["spectrum", "idle.wav", "absent.cf32"], "absent.cf32"),
        (["spectrum", "idle.wav", "-o", "absent/a.png"], "absent/a.png"),
        (["spectrum", "absent.cf32", "-o", "idle.npy"], "absent.cf32"),
        (["wifi", "rx", "idle.wav", "-o", "absent/a.pcap"], "absent/a.pcap"),
        (["fft", "idle.cf32", "--length", 8, "-o", "idle.npy"], "must be a file"),
    ],
)
def test_an_idle_pipe_does_not_hold_back_an_error(start, arguments, cause):
    TONE.real.tofile("real.f32")
    for name in ["idle.cf32", "idle.wav", "idle.npy"]:
        os.mkfifo(name)
    process = start(*arguments)
    assert process.wait(SECONDS) in (1, 2)
    assert cause in process.stderr.read().decode()


def test_an_output_may_not_replace_the_other_half_of_a_pair():
    write_sigmf("a", TONE.tobytes())
    assert "replace an input" in refusal("spectrum", "a.sigmf-data", "-o", "a.sigmf-meta", status=2)


def test_thousands_of_bursts_are_all_annotated():
    bins = np.zeros((1200, 256), "c8")
    bins[::6, 2::4] = 1
    (np.fft.ifft(bins).ravel() + 1e-4 * noise(bins.size)).astype("c8").tofile("a.cf32")
    flags = ["--fft", 256, "--window", "rect", "--overlap", 0, "-o", "a.sigmf-meta"]
    assert "left out" not in run("spectrum", "a.cf32", *flags).stderr
    assert len(json.loads(Path("a.sigmf-meta").read_text())["annotations"]) == 12800
