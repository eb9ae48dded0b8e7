import json
import zlib
from pathlib import Path

import numpy as np
import pytest
import scipy.special
from PIL import Image
from support import encode, refusal, result, run, write_sigmf


def transmit(payload, *options):
    Path("sent.bin").write_bytes(payload)
    return result("ofdm", "tx", "sent.bin", "-o", "air.sigmf-meta", *options)


def receive(*options):
    report = result("ofdm", "rx", "air.sigmf-meta", "-o", "got.bin", *options)
    return report, Path("got.bin").read_bytes()


def edit_metadata(change):
    path = Path("air.sigmf-meta")
    metadata = json.loads(path.read_text())
    change(metadata["global"])
    path.write_text(json.dumps(metadata))


def random_bytes(count):
    return np.random.default_rng(count).bytes(count)


@pytest.mark.parametrize("count", [0, 1, 32, 33, 262144, 600001])
def test_any_length_comes_back(count, device):
    payload = random_bytes(count)
    transmit(payload, "--device", device)
    report, got = receive("--device", device)
    assert got == payload
    assert report["intact"]
    assert report["unused_samples"] == 0
    assert report["evm"] < 1e-6


@pytest.mark.parametrize(
    "options",
    [
        "--layout wifi --modulation 64qam",
        "--layout nr:30 --modulation 256qam",
        "--layout nr:15kHz:25 --modulation bpsk --pilots -150:12:149",
        "--fft 100 --prefix 7 --modulation 16-QAM --nulls 0,-50:-45 --pilots 5",
    ],
)
def test_layouts_need_no_flags_to_receive(options):
    payload = random_bytes(1_000_003)[: 200_003 if "bpsk" in options else None]
    transmit(payload, *options.split())
    assert receive()[1] == payload


def test_the_waveform_is_numpys():
    payload = random_bytes(96)
    assert transmit(payload)["symbols"] == 3
    bits = np.unpackbits(np.frombuffer(payload, np.uint8), bitorder="little") * 2.0 - 1
    body = np.fft.ifft((bits[::2] + 1j * bits[1::2]).reshape(3, 128) / np.sqrt(2), norm="ortho")
    expected = np.hstack([body[:, -16:], body]).ravel()
    np.testing.assert_allclose(np.fromfile("air.sigmf-data", np.complex64), expected, atol=1e-6)
    fields = json.loads(Path("air.sigmf-meta").read_text())["global"]
    assert fields["twiddle:ofdm"]["crc32"] == zlib.crc32(payload)
    assert fields["core:extensions"][0]["name"] == "twiddle"


def test_a_recording_of_version_1_opens():
    layout = {"version": 1, "payload_bytes": 1, "crc32": zlib.crc32(b"\x1b"), "fft": 4}
    layout |= {"modulation": "qpsk", "labels": "wifi", "prefixes": [0], "pilots": []}
    layout |= {"data": [[0, 1], [-2, -1]], "pilot_signs": [1]}
    samples = np.fft.ifft([1 + 1j, -1 + 1j, 1 - 1j, -1 - 1j]).astype(np.complex64)
    write_sigmf("air", samples.tobytes())
    edit_metadata(lambda fields: fields.update({"twiddle:ofdm": layout}))
    assert receive()[1] == b"\x1b"


def test_pilots_undo_echoes_in_a_16_bit_copy(device):
    payload = random_bytes(20000)
    transmit(payload, "--fft", 256, "--pilots", "-128:4:124,127", "--modulation", "16qam")
    samples = np.fromfile("air.sigmf-data", np.complex64)
    heard = np.convolve(samples, [0, 0, 0.1j, 0.03, -0.02j] + [0] * 400)
    heard += np.random.default_rng(1).normal(0, 0.003, (heard.size, 2)) @ [1, 1j]
    Path("air.sigmf-data").write_bytes(encode(heard, "ci16_le"))
    edit_metadata(lambda fields: fields.update({"core:datatype": "ci16_le"}))
    report, got = receive("-o", "points.png", "-o", "points.svg", "--device", device)
    assert got == payload
    assert report["unused_samples"] == 404
    assert 0.04 < report["evm"] < 0.055
    assert Image.open("points.png").width > 1000


def test_bit_errors_are_told():
    transmit(random_bytes(1000))
    (-np.fromfile("air.sigmf-data", np.complex64)).tofile("air.sigmf-data")
    done = run("ofdm", "rx", "air.sigmf-meta", "--json")
    assert "bit errors" in done.stderr
    assert not json.loads(done.stdout)["intact"]


def test_pipes_and_payloads_named_like_pictures():
    payload = random_bytes(5000)
    run("ofdm", "tx", "-", "-o", "air.sigmf-data", stdin=payload)
    assert run("ofdm", "rx", "air.sigmf-data", "-o", "-", "--payload", "a.png").stdout == payload
    assert Path("a.png").read_bytes() == payload


def test_a_recording_that_is_cut_short_or_has_no_layout_is_refused():
    transmit(random_bytes(1000))
    Path("air.sigmf-data").write_bytes(Path("air.sigmf-data").read_bytes()[:-8])
    assert "31 of the 32 symbols" in refusal("ofdm", "rx", "air.sigmf-meta", "-o", "got.bin")
    edit_metadata(lambda fields: fields.pop("twiddle:ofdm"))
    assert "no OFDM layout" in refusal("ofdm", "rx", "air.sigmf-meta", "-o", "got.bin")


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"fft": 2**40}, "carriers, not"),
        ({"fft": -1}, "whole numbers"),
        ({"data": [[0, 2**31 - 1]]}, "more data carriers"),
        ({"data": 3}, "broken"),
        ({"payload_bytes": 2**50}, "cut short"),
        ({"modulation": "8psk"}, "unknown modulation"),
        ({"version": 3}, "newer Twiddle"),
    ],
)
def test_a_broken_layout_is_named(change, words):
    transmit(b"x")
    edit_metadata(lambda fields: fields["twiddle:ofdm"].update(change))
    assert words in refusal("ofdm", "rx", "air.sigmf-meta", "-o", "got.bin")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--fft 8 --nulls -4:3", "no data carriers"),
        ("--nulls 3 --pilots 3", "listed twice"),
        ("--pilots 64", "no carrier 64"),
        ("--prefix 129", "longer than its symbol"),
        ("--layout lte", "unknown layout"),
        ("--layout wifi --fft 128", "64 carriers"),
        ("--layout nr:25", "not 25"),
    ],
)
def test_an_impossible_layout_is_named(options, words):
    Path("sent.bin").touch()
    arguments = ["ofdm", "tx", "sent.bin", "-o", "air.sigmf-meta", *options.split()]
    assert words in refusal(*arguments, status=2)


def test_an_unreadable_payload_is_named():
    assert "No such file" in refusal("ofdm", "tx", "absent", "-o", "air.sigmf-meta")
    assert "directory" in refusal("ofdm", "tx", ".", "-o", "air.sigmf-meta")


@pytest.mark.parametrize("options", [[], ["--2d"]])
def test_the_reference_loopback_has_no_errors(options, device):
    report = result("ofdm", "loopback", "--symbols", 300, "--device", device, *options)
    assert (report["bits"], report["errors"]) == (128 * 128 * 2 * 300, 0)


def test_ber_is_beside_theory_in_every_output(device):
    options = ["--modulation", "qpsk,16qam", "--ebn0", "-2:4:6,30", "--bits", "2M"]
    outputs = ["-o", "ber.png", "-o", "ber.csv", "--device", device]
    points = result("ofdm", "ber", *options, *outputs)["points"]
    assert [point["ebn0_db"] for point in points] == [-2, 2, 6, 30] * 2
    assert points[2]["theory"] == pytest.approx(2.388291e-3)
    for point in points:
        expected = point["theory"] * point["bits"]
        assert abs(point["errors"] - expected) <= 4 * np.sqrt(expected)
        assert point["low"] <= point["ber"] < point["high"]
    table = np.genfromtxt("ber.csv", delimiter=",", names=True)
    assert list(table["errors"]) == [point["errors"] for point in points]
    assert Image.open("ber.png").width > 1000


def test_ber_takes_complex_taps():
    options = ["--channel", "taps:1,-5e-1j,0.25+1e-1j", "--ebn0", 3]
    taps = np.array([1, -0.5j, 0.25 + 0.1j])
    gains = np.abs(np.fft.fft(taps / np.linalg.norm(taps), 128)) ** 2
    expected = np.mean(scipy.special.erfc(np.sqrt(gains * 10**0.3)) / 2)
    assert result("ofdm", "ber", *options)["points"][0]["theory"] == pytest.approx(expected)
    assert "outlast" in refusal("ofdm", "ber", *options, "--prefix", 1, status=2)
    assert "not a range" in refusal("ofdm", "ber", "--ebn0", "0:0:5", status=2)
