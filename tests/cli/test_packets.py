"""`twiddle ofdm --packets`, through channels that NumPy makes."""

import json
import signal
import subprocess
import zlib
from pathlib import Path

import numpy as np
import pytest
import scipy.signal
from PIL import Image
from support import command, encode, noise, refusal, result, run, write_sigmf
from transmitters import plain_packets

PAYLOAD = np.random.default_rng(1).bytes(6000)


def send(*flags, payload=PAYLOAD):
    run("ofdm", "tx", "-", "--packets", "-o", "air.sigmf-meta", *flags, stdin=payload)
    return np.fromfile("air.sigmf-data", np.complex64)


def packets_of(payload=PAYLOAD):
    """Packets of 1000 bytes, a row for each."""
    return send("--packet-bytes", 1000, payload=payload).reshape(len(payload) // 1000, -1)


def receive(samples, *flags, status=0):
    """From a bare file, which says nothing of the waveform."""
    np.asarray(samples, np.complex64).tofile("heard.cf32")
    report = result("ofdm", "rx", "heard.cf32", "--packets", "-o", "back", *flags, status=status)
    assert report["intact"] == (status == 0)
    return report, Path("back").read_bytes()


def channel(samples, *, snr, cycles, ppm, phase_step):
    """Echoes, another clock, an offset in cycles per sample, phase noise, silence and noise."""
    random = np.random.default_rng(2)
    power = np.mean(abs(samples) ** 2)
    echoes = np.array([0.3, 0, 0.8j, 0.4, 0, 0, -0.2 + 0.2j, 0, 0.1])
    heard = np.convolve(np.pad(samples, (5003, 700)), echoes / np.linalg.norm(echoes))
    heard = scipy.signal.resample(heard, 16 * len(heard))
    times = np.arange(len(heard) // 16 - 100)
    heard = np.interp(16 * times * (1 + 1e-6 * ppm), np.arange(len(heard)), heard)
    heard *= np.exp(
        2j * np.pi * cycles * times + 1j * random.normal(0, phase_step, len(times)).cumsum()
    )
    return heard + random.normal(0, np.sqrt(power / 2 / 10 ** (snr / 10)), (len(heard), 2)) @ [
        1,
        1j,
    ]


@pytest.mark.parametrize(
    ("modulation", "width", "rate"),
    [("bpsk", 1, "5/6"), ("qpsk", 2, "1/2"), ("16qam", 4, "2/3"), ("256qam", 8, "3/4")],
)
def test_the_waveform_is_the_manuals(modulation, width, rate, device):
    flags = ["--modulation", modulation, "--code-rate", rate, "--packet-bytes", 400]
    samples = send(*flags, "--device", device, payload=PAYLOAD[:1000])
    np.testing.assert_allclose(samples, plain_packets(PAYLOAD[:1000], width, rate, 400), atol=1e-6)
    field = json.loads(Path("air.sigmf-meta").read_text())["global"]["twiddle:ofdm"]
    assert (field["version"], field["code_rate"], field["packet_bytes"]) == (2, rate, 400)
    assert field["crc32"] == zlib.crc32(PAYLOAD[:1000])


@pytest.mark.parametrize(
    ("layout", "size", "modulation", "spacings", "ppm", "gain"),
    [
        ("--layout plain", 128, "16qam", 2, -50, 1e-20),
        ("--layout wifi", 64, "qpsk", -2, 50, 1e20),
        ("--layout nr:15:25", 512, "16qam", 0.5, 50, 1),
        (
            "--fft 100 --prefix 12 --nulls 0,-50:-44,44:49 --pilots -30,30",
            100,
            "bpsk",
            -1.3,
            -20,
            1,
        ),
    ],
)
def test_a_file_survives_a_channel(layout, size, modulation, spacings, ppm, gain, device):
    sent = send(*layout.split(), "--modulation", modulation, payload=3 * PAYLOAD)
    heard = channel(sent, snr=20, cycles=spacings / size, ppm=ppm, phase_step=0.02 / np.sqrt(size))
    report, back = receive(gain * heard, *layout.split(), "--rate", "1M", "--device", device)
    assert back == 3 * PAYLOAD
    assert (report["modulation"], report["lost_packets"]) == (modulation, 0)
    assert report["offset"] == pytest.approx(1e6 * spacings / size, abs=1e4 / size)
    assert report["clock_offset"] == pytest.approx(ppm, abs=5)
    assert report["snr"] == pytest.approx(20, abs=1.5)


@pytest.mark.parametrize("name", ["air.ci8", "air.cu8", "air.ci16", "air.wav", "air.sigmf-meta"])
@pytest.mark.parametrize("payload", [b"", bytes(20_000)], ids=["empty", "zeros"])
def test_integer_formats_do_not_clip(name, payload):
    flags = ["--output-format", "ci16"] if name.endswith(("wav", "meta")) else []
    run("ofdm", "tx", "-", "--packets", "--modulation", "64qam", "-o", name, *flags, stdin=payload)
    assert run("ofdm", "rx", name, "--packets", "-o", "-").stdout == payload
    if name == "air.ci8":
        assert 50 < abs(np.fromfile(name, np.int8).astype(int)).max() <= 103


def test_metadata_needs_no_flag_and_counts_a_lost_end():
    rows = packets_of()
    report = result("ofdm", "rx", "air.sigmf-meta", "-o", "points.png")
    assert (report["intact"], report["packets"], report["code_rate"]) == (True, 6, "1/2")
    assert Image.open("points.png").width > 1000
    rows[:4].tofile("air.sigmf-data")
    report = result("ofdm", "rx", "air.sigmf-meta", "-o", "back", status=1)
    assert report["lost"] == [{"first_packet": 4, "packets": 2, "first_byte": 4000, "bytes": 2000}]
    assert Path("back").read_bytes() == PAYLOAD[:4000] + bytes(2000)


def test_lost_packets_are_zeros_in_their_places():
    rows = packets_of()
    rows[0] = 0
    rows[3, 3000:5000] = 2 * noise(2000)
    report, back = receive(rows, status=1)
    assert back == bytes(1000) + PAYLOAD[1000:3000] + bytes(1000) + PAYLOAD[4000:]
    assert (report["packets"], report["lost_packets"], report["damaged_packets"]) == (4, 2, 1)
    assert (
        "bytes 0 to 999, 3000 to 3999"
        in run("ofdm", "rx", "heard.cf32", "--packets", status=1).stderr
    )
    report, back = receive(packets_of()[:5], status=1)
    assert (back, report["length_is_known"]) == (PAYLOAD[:5000], False)
    done = run("ofdm", "rx", "heard.cf32", "--packets", status=1)
    assert b"5 packets received, 0 lost, and the end is missing" in done.stdout


def test_ctrl_c_keeps_the_packets_after_a_lost_one():
    samples = packets_of()[[0, 2, 3, 5]]
    line = command("ofdm", "rx", "-", "--format", "cf32", "--packets", "-o", "back")
    with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as child:
        # The silence is more than a pipe holds, so the packets have been read by its end.
        child.stdin.write(samples.tobytes() + bytes(2**24))
        child.stdin.flush()
        child.send_signal(signal.SIGINT)
        assert child.wait(60) == 1
    gap = bytes(1000)
    kept = PAYLOAD[:1000] + gap + PAYLOAD[2000:4000] + gap + PAYLOAD[5000:]
    assert Path("back").read_bytes() == kept


def test_a_picture_that_is_not_saved_has_a_warning():
    send(payload=b"\x89PNG" + PAYLOAD[:99])
    line = ["ofdm", "rx", "air.sigmf-meta", "-o", "copy.png"]
    assert "give --payload" in run(*line).stderr
    assert run(*line, "--payload", "back.png").stderr == ""


def test_a_repeated_transmission_fills_the_gaps():
    report, back = receive(packets_of()[[4, 5, 0, 2, 3, 4, 5, 0, 1, 2]].conj())
    assert (back, report["packets"], report["swapped_iq"]) == (PAYLOAD, 6, True)


def test_two_payloads_are_not_mixed_in_silence():
    one, other = packets_of(), packets_of(PAYLOAD[::-1])
    report, back = receive([*one, *other])
    assert (back, report["foreign_packets"]) == (PAYLOAD, 6)
    assert receive([*one[:3], *other[3:]], status=1)[0]["lost_packets"] == 0


def test_an_endless_stream_is_left_once_the_file_is_whole():
    samples = run(
        "ofdm", "tx", "-", "--packets", "--output-format", "ci16", "-o", "-", stdin=PAYLOAD
    )
    arguments = command("ofdm", "rx", "-", "--format", "ci16", "--packets", "-o", "back")
    with subprocess.Popen(arguments, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as process:
        process.stdin.write(samples.stdout + bytes(2**14))
        process.stdin.flush()
        assert process.wait(60) == 0
    assert Path("back").read_bytes() == PAYLOAD


def test_mistakes_are_named():
    send()
    Path("file").write_bytes(PAYLOAD)
    wrong = ["--packets", "--layout", "wifi", "-o", "back"]
    assert "check the layout" in refusal("ofdm", "rx", "air.sigmf-meta", *wrong)
    assert "--packets" in refusal("ofdm", "rx", "air.sigmf-meta", *wrong[1:], status=2)
    assert "--packets" in refusal("ofdm", "rx", write_sigmf("b", encode(noise(99), "cf32_le")))
    assert "--packets" in refusal("ofdm", "tx", "file", "-o", "a.ci16", status=2)
    assert "--packets" in refusal(
        "ofdm", "tx", "file", "-o", "a.sigmf-meta", "--code-rate", "1/2", status=2
    )
    assert "5/6" in refusal(
        "ofdm", "tx", "file", "--packets", "-o", "a.ci16", "--code-rate", "7/8", status=2
    )
    assert "complex" in refusal("ofdm", "tx", "file", "--packets", "-o", "a.f32", status=2)
    assert "replace an input" in refusal("ofdm", "tx", "file", "--packets", "-o", "file", status=2)
    run("ofdm", "tx", "file", "-o", "plain.sigmf-meta")
    assert "without packets" in refusal("ofdm", "rx", "plain.sigmf-meta", "--packets")
