"""`twiddle wifi`, on its own frames and on those of real radios."""

import json
import shutil
import struct
import subprocess
import zlib
from pathlib import Path

import numpy as np
import pytest
import scipy.io.wavfile
import scipy.signal
from support import TONE, noise, refusal, result, run, write_sigmf
from transmitters import aggregate, ht_frame, with_crc

# A broadcast data frame with no body.
HEADER = bytes.fromhex("08000000" + "ff" * 6 + "020000000001" * 2 + "0000")


def send(*flags, payload=HEADER, name="a.cf32"):
    run("wifi", "tx", "-", "-o", name, "--gap", 100, *flags, stdin=payload)
    return name


def test_every_frame_in_the_public_captures(data):
    for name, wanted in json.loads((data / "wifi/expected.json").read_text()).items():
        frames = result("wifi", "rx", data / "wifi" / name)["frames"]
        for each in wanted:
            (frame,) = [frame for frame in frames if abs(frame["start"] - each["start"]) <= 3]
            assert (frame["status"], frame["rate"]) == ("ok", each["rate"])
            assert frame["length"] == each["length"]
            assert f"{zlib.crc32(bytes.fromhex(frame['psdu'])[:-4]):08x}" == each["crc32_body"]


@pytest.mark.parametrize(("mbps", "mcs", "count"), [(19.5, 2, 9), (65, 7, 10)])
def test_the_802_11n_frames_in_the_public_captures(data, mbps, mcs, count):
    frames = result("wifi", "rx", data / f"wifi/conducted_dot11n_{mbps}mbps.ci16")["frames"]
    frames = [frame for frame in frames if "mcs" in frame and frame["status"] != "cut-short"]
    assert [(frame["mcs"], frame["rate"]) for frame in frames] == [(mcs, mbps)] * count
    for psdu in map(bytes.fromhex, (frame["psdu"] for frame in frames)):
        assert (len(psdu), psdu) == (138, with_crc(psdu[:-4]))


def mpdu(length, seed=0):
    return with_crc(HEADER + np.random.default_rng(seed).bytes(length))


def on_air(frames, rate=20e6, offset=0.0):
    """One after another, at 40 dB SNR."""
    samples = np.concatenate([np.pad(frame, 400) for frame in frames])
    samples = scipy.signal.resample_poly(samples, round(rate / 1e4), 2000)
    samples *= np.exp(2j * np.pi * offset / rate * np.arange(len(samples)))
    return (samples + 0.008 * noise(len(samples))).astype(np.complex64)


def frames_in(samples, *flags, rate=20e6, center=None):
    path = write_sigmf(
        "air", samples.tobytes(), [{"sample_start": 0, "frequency": center}], sample_rate=rate
    )
    return result("wifi", "rx", path, *flags)["frames"]


@pytest.mark.parametrize("short_guard", [0, 1])
def test_each_mcs_from_another_transmitter(short_guard):
    sent = [mpdu(300 + mcs, mcs) for mcs in range(8)]
    frames = [ht_frame(sent[n], n, short_guard=short_guard, extra=n % 4) for n in range(8)]
    frames = frames_in(on_air(frames, offset=-200e3))
    assert [bytes.fromhex(frame["psdu"]) for frame in frames] == sent
    assert [(frame["mcs"], frame["short_guard"]) for frame in frames] == [
        (n, short_guard) for n in range(8)
    ]
    rates = np.array([6.5, 13, 19.5, 26, 39, 52, 58.5, 65]) / (0.9 if short_guard else 1)
    assert [frame["rate"] for frame in frames] == pytest.approx(rates)


def test_its_802_11n_samples_are_those_of_that_transmitter():
    flags = ["--mcs", 5, "--short-guard", "--seed", 0b0100111, "--has-fcs"]
    samples = np.fromfile(send(*flags, payload=mpdu(200)), np.complex64)[100:-101]
    errors = abs(samples - ht_frame(mpdu(200), 5, short_guard=1))
    edges = [*range(0, 720, 80), *range(720, len(samples), 72)]
    assert np.delete(errors, edges).max() < 1e-6


def test_an_aggregate_is_split_whatever_is_damaged():
    sent = [mpdu(length, length) for length in (1501, 2, 4000, 4063, 7)]
    psdu = bytearray(aggregate([sent[0], b"", b"", *sent[1:]]))
    psdu[psdu.index(sent[1]) - 2] ^= 1  # its delimiter
    psdu[psdu.index(sent[3]) + 50] ^= 1
    frames = frames_in(on_air([ht_frame(bytes(psdu), 7, is_aggregate=1)]))
    assert [(frame["subframe"], frame["length"]) for frame in frames] == list(
        enumerate(map(len, sent))
    )
    assert [frame["fcs_ok"] for frame in frames] == [True, True, True, False, True]
    assert [bytes.fromhex(frame["psdu"]) for frame in frames[:3]] == sent[:3]


def test_what_is_not_decoded_is_named():
    kinds = {
        "LDPC": {"ldpc": 1},
        "40 MHz": {"wide": 1},
        "STBC": {"stbc": 1},
        "2 streams": {"mcs": 15},
        "40 MHz, 3 streams, LDPC": {"mcs": 16, "wide": 1, "ldpc": 1},
        "802.11ac": {"turns": (1, 1j)},
        "damaged HT-SIG": {"turns": (1j, -1j)},
    }
    frames = frames_in(on_air(ht_frame(mpdu(100), **flags) for flags in kinds.values()))
    assert [(frame["status"], frame["unsupported"]) for frame in frames] == [
        ("high-throughput", name) for name in kinds
    ]
    assert b"(MCS 15, 2 streams)" in run("wifi", "rx", "air.sigmf-meta").stdout


@pytest.mark.parametrize(
    ("rate", "offset", "center"),
    [(25e6, 0, None), (30.72e6, -7e6, 2444e6), (20e6, 1.5e6, 5178.5e6), (61.44e6, 5e6, 2432e6)],
)
def test_any_rate_and_tuning(rate, offset, center):
    sent = [mpdu(500, seed) for seed in range(4)]
    clean = [ht_frame(each, 7) for each in sent]
    # A radio's own DC then falls among the carriers.
    frames = frames_in(on_air(clean, rate, offset + 60e3) + 0.05, rate=rate, center=center)
    assert [bytes.fromhex(frame["psdu"]) for frame in frames] == sent
    assert {frame["center"] for frame in frames} == {(center or 0) + offset}
    assert frames[1]["start"] == pytest.approx((1200 + len(clean[0])) * rate / 20e6, abs=3)
    assert frames[1]["offset"] == pytest.approx(60e3, abs=500)


def test_two_channels_at_once_and_the_one_that_is_named():
    low, high = mpdu(800, 1), mpdu(800, 2)
    samples = on_air([ht_frame(low, 3)], 50e6, -12e6) + on_air([ht_frame(high, 3)], 50e6, 13e6) / 2

    def found(*flags, center=2424e6):
        frames = frames_in(samples, *flags, rate=50e6, center=center)
        return sorted((frame["center"], bytes.fromhex(frame["psdu"])) for frame in frames)

    assert found() == [(2412e6, low), (2437e6, high)]
    assert found("--band", "2427M:2447M") == [(2437e6, high)]
    assert found("--band", "-22M:-2M", center=None) == [(-12e6, low)]
    assert "--band" in refusal("wifi", "rx", "air.sigmf-meta", "--band", "15M:35M")


def test_each_tuning_of_a_recording_has_its_own_channels():
    parts = [on_air([ht_frame(mpdu(99), 1)], 25e6, offset) for offset in (2e6, -3e6)]
    captures = [
        {"sample_start": 0, "frequency": 2410e6},
        {"sample_start": len(parts[0]), "frequency": 5183e6},
    ]
    path = write_sigmf("a", np.concatenate(parts).tobytes(), captures, sample_rate=25e6)
    frames = result("wifi", "rx", path)["frames"]
    assert [(frame["center"], frame["fcs_ok"]) for frame in frames] == [
        (2412e6, True),
        (5180e6, True),
    ]
    assert (
        result("wifi", "rx", path, "--band", "5170M:5190M")["frames"][0]["start"]
        == frames[1]["start"]
    )


def test_a_stereo_wav_and_exchanged_i_and_q():
    samples = on_air([ht_frame(mpdu(99), 6)], offset=100e3)
    scipy.io.wavfile.write("a.wav", 20_000_000, np.stack([samples.imag, samples.real], 1))
    done = run("wifi", "rx", "a.wav", "--json")
    (frame,) = json.loads(done.stdout)["frames"]
    assert (frame["fcs_ok"], frame["swapped_iq"], round(frame["offset"], -4)) == (True, True, 100e3)
    assert "--swap-iq" in done.stderr
    assert run("wifi", "rx", "a.wav", "--swap-iq").stderr == ""
    mirrored = frames_in(on_air([ht_frame(mpdu(99))], offset=1e6).conj(), center=2436e6)
    assert not any(frame["fcs_ok"] for frame in mirrored)
    assert "--swap-iq" in run("wifi", "rx", "air.sigmf-meta").stderr


@pytest.mark.parametrize("name", ["a.sigmf-meta", "a.ci16", "a.cu8"])
def test_a_payload_comes_back_with_its_check_sequence(name):
    payload = np.random.default_rng(1).bytes(4091)
    send("--mbps", 48, payload=payload, name=name)
    report = result("wifi", "rx", name, "-o", "a.json")
    (frame,) = report["frames"]
    assert (frame["start"], frame["rate"], frame["fcs_ok"]) == (100, 48, True)
    assert bytes.fromhex(frame["psdu"]) == payload + struct.pack("<I", zlib.crc32(payload))
    assert json.loads(Path("a.json").read_text()) == report


def test_a_narrow_channel_through_a_pipe():
    samples = Path(send("--mbps", 12)).read_bytes() * 3
    report = result("wifi", "rx", "-", "--format", "cf32", "--rate", "5M", stdin=samples + b"x")
    assert [(frame["status"], frame["rate"]) for frame in report["frames"]] == [("ok", 3)] * 3


def good_and_bad_pcap():
    good = Path(send("--mbps", 54)).read_bytes()
    bad = Path(send("--has-fcs", payload=HEADER + b"oops")).read_bytes()
    captures = [{"sample_start": 0, "frequency": 2437e6, "datetime": "2001-09-09T01:46:40Z"}]
    run("wifi", "rx", write_sigmf("b", good + bad, captures, sample_rate=20e6), "-o", "a.pcap")
    return "a.pcap"


def test_pcap_has_radiotap_headers():
    content = Path(good_and_bad_pcap()).read_bytes()
    assert struct.unpack_from("<IHH8xII", content) == (0xA1B2C3D4, 2, 4, 65535, 127)
    assert struct.unpack_from("<4I", content, 24) == (10**9, 5, 50, 50)
    assert struct.unpack_from("<HHIQBBHH", content, 40) == (0, 22, 15, 25, 0x10, 108, 2437, 0xC0)
    assert content[62:86] == HEADER
    assert len(content) == 24 + 2 * (16 + 50)


def test_a_pcap_of_a_long_recording_has_each_frame_once():
    frame = Path(send("--mbps", 54)).read_bytes()
    Path("long.cf32").write_bytes((3 * frame + bytes(2**23)) * 2 + frame)
    run("wifi", "rx", "long.cf32", "-o", "a.pcap")
    content = Path("a.pcap").read_bytes()
    assert (content.count(HEADER), len(content)) == (7, 24 + 7 * (16 + 46))
    TONE.tofile("none.cf32")
    run("wifi", "rx", "none.cf32", "-o", "none.pcap")
    assert Path("none.pcap").read_bytes() == content[:24]


def tshark(path, *fields):
    if not shutil.which("tshark"):
        pytest.skip("tshark is not installed")
    command = ["tshark", "-r", path, "-o", "wlan.check_checksum:TRUE", "-T", "fields"]
    done = subprocess.run(
        [*command, *(f"-e{each}" for each in fields)], check=True, capture_output=True
    )
    return [line.split() for line in done.stdout.decode().splitlines()]


def test_tshark_agrees_on_the_check_sequences():
    fields = ["wlan.fcs.status", "radiotap.datarate", "wlan_radio.channel"]
    assert tshark(good_and_bad_pcap(), *fields) == [["1", "54", "6"], ["0", "6", "6"]]


def test_tshark_reads_802_11n():
    pair = ht_frame(aggregate([mpdu(9), mpdu(30)]), 7, short_guard=1, is_aggregate=1)
    frames_in(on_air([ht_frame(mpdu(9), 3), pair]), "-o", "a.pcap", center=5180e6)
    fields = ["wlan.fcs.status", "wlan_radio.channel", "radiotap.mcs.index", "radiotap.mcs.gi"]
    rows = tshark("a.pcap", *fields, "wlan_radio.data_rate", "radiotap.ampdu.reference")
    assert [row[:4] for row in rows] == [["1", "36", "3", "0"]] + [["1", "36", "7", "1"]] * 2
    assert [float(row[4]) for row in rows] == pytest.approx([26, 72.2, 72.2], abs=0.05)
    assert (len(rows[0]), rows[1][5]) == (5, rows[2][5])


def test_mistakes_are_named():
    TONE.tofile("a.cf32")
    TONE.tofile("a.f32")
    assert "20, 10 or 5" in refusal("wifi", "rx", "a.cf32", "--rate", "8M", "-o", "a.pcap")
    assert "I and Q" in refusal("wifi", "rx", "a.f32")
    assert "4091" in refusal("wifi", "tx", "a.cf32", "-o", "b.cf32")
    assert "missing" in refusal("wifi", "tx", "missing", "-o", "b.cf32")
    assert "54" in refusal("wifi", "tx", "a.cf32", "-o", "b.cf32", "--mbps", 11, status=2)
    assert "0 to 7" in refusal("wifi", "tx", "a.cf32", "-o", "b.cf32", "--mcs", 8, status=2)
    assert "--mcs" in refusal("wifi", "tx", "a.cf32", "-o", "b.cf32", "--short-guard", status=2)
    assert result("wifi", "rx", "a.cf32")["frames"] == []


@pytest.mark.filterwarnings("ignore:Chunk")
def test_a_frame_is_the_same_in_every_kind_of_output():
    wanted = np.fromfile(send(), "c8")
    assert np.array_equal(np.load(send(name="a.npy")), wanted)
    rate, pairs = scipy.io.wavfile.read(send(name="a.wav"))
    assert rate == 20e6
    assert np.array_equal(pairs.view("c8")[:, 0], wanted)
    piped = run("wifi", "tx", "-", "-o", "-", "--gap", 100, stdin=HEADER)
    assert piped.stdout == wanted.tobytes()
    Path("payload").write_bytes(HEADER)
    for name, cause in [("a.f32", "complex"), ("a.csv", "csv"), ("-", "--json")]:
        assert cause in refusal("wifi", "tx", "payload", "-o", name, "--json", status=2)


def test_a_part_of_a_recording_keeps_its_times():
    Path("payload").write_bytes(bytes(50))
    run("wifi", "tx", "payload", "--gap", 4000, "-o", "frame.sigmf-meta")
    (frame,) = result("wifi", "rx", "frame.sigmf-meta", "--start", "100us")["frames"]
    assert frame["start"] == pytest.approx(4000, abs=3)
