"""twiddle correlate."""

from pathlib import Path

import numpy as np
import pytest
import scipy.io.wavfile
from PIL import Image
from support import encode, noise, refusal, result, run


def gps_codes(samples):
    """One millisecond of each satellite's C/A code, as IS-GPS-200 defines it, from PRN 1."""
    delays = [5, 6, 7, 8, 17, 18, 139, 140, 141, 251, 252, *range(254, 259), *range(469, 475), 509]
    delays += [*range(512, 517), *range(859, 863)]

    def sequence(*taps):
        chips = [1] * 10
        while len(chips) < 1023:
            chips.append(sum(chips[-tap] for tap in taps) % 2)
        return np.array(chips)

    first, second = sequence(3, 10), sequence(2, 3, 6, 8, 9, 10)
    chips = np.stack([first ^ np.roll(second, delay) for delay in delays], 1)
    return (1 - 2 * chips[np.arange(samples) * 1023 // samples]).astype("i1")


def test_five_satellites_are_acquired_in_a_real_recording(data, device):
    np.save("codes.npy", gps_codes(4000))
    options = ["--rate", "4M", "--duration", 0.01, "--doppler", "-5k:250:5k", "--integrate"]
    options += ["--threshold", 10, "--template", "codes.npy", "-o", "map.png", "--device", device]
    matches = result("correlate", data / "recordings/gps_l1_4MHz.ci8", *options)["matches"]
    assert [match["template"] + 1 for match in matches] == [16, 26, 29, 31, 32]
    truth = [(-2500, 3958), (-750, 3599), (2250, 1653), (250, 1159), (3250, 2766)]
    for match, (doppler, sample) in zip(matches, truth, strict=True):
        assert abs(match["doppler"] - doppler) <= 250
        assert abs(match["sample"] - sample) <= 1
    assert Image.open("map.png").size == (2480, 2280)


def test_every_occurrence_is_listed_from_a_file_or_a_pipe(device):
    x, preamble = noise(400_000), noise(300, 2)
    sent = [(20_000, 3000), (131_000, -1000), (399_700, 0)]
    for first, hertz in sent:
        x[first : first + 300] += preamble * np.exp(2j * np.pi * hertz * np.arange(300) / 2e5)
    Path("air.ci16").write_bytes(encode(x, "ci16_le"))
    preamble.tofile("preamble.cf32")
    options = ["--template", "preamble.cf32", "--rate", "200k", "--start", 0.05, "--device", device]
    options += ["--doppler=-4k:1k:4k", "--threshold", 16, "-o", "list.csv", "-o", "map.svg"]
    for source in [["air.ci16"], ["-", "--format", "ci16"]]:
        stdin = Path("air.ci16").read_bytes() if "-" in source else b""
        matches = result("correlate", *source, *options, stdin=stdin)["matches"]
        assert [(each["sample"], each["doppler"]) for each in matches] == sent
        assert [each["time"] for each in matches] == [first / 2e5 for first, _ in sent]
        assert all(abs(each["snr"] - 10 * np.log10(300)) < 1 for each in matches)
        assert list(np.loadtxt("list.csv", delimiter=",", skiprows=1)[:, 1]) == [*dict(sent)]


def test_a_strain_of_1e_23_in_text_and_doubles():
    chirp = np.sin(np.arange(500) ** 2 / 700)
    strain = np.random.default_rng(1).standard_normal(20_000)
    strain[7000:7500] += chirp
    (strain * 1e-23).astype(">f8").tofile("strain.bin")
    np.savetxt("chirps.txt", np.stack([chirp[::-1], chirp], 1) * 1e-23)
    options = ["strain.bin", "--format", "rf64_be", "--template", "chirps.txt"]
    assert "--template-real" in refusal("correlate", *options)
    match = result("correlate", *options, "--template-real", "-o", "curve.png")["matches"][1]
    power = np.correlate(strain, chirp) ** 2
    assert (match["sample"], match["time"]) == (7000, None)
    assert match["snr"] == pytest.approx(10 * np.log10(power.max() / power.mean()), abs=1e-4)
    assert b"7000" in run("correlate", *options, "--template-real").stdout


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        ("--template long.npy", 2, "longer than the input"),
        ("--template short.npy --doppler 1:2", 2, "LOW:STEP:HIGH"),
        ("--template short.npy --doppler 0:1e-6:1", 2, "at most 65536"),
        ("--template short.npy --doppler 0:1:2", 2, "give --rate"),
        ("--template other.wav --rate 1k", 1, "resample one"),
        ("--template missing.npy", 1, "missing.npy"),
        ("--template short.bin", 1, "--template-format"),
        ("--template hole.csv", 1, "a number in every row"),
    ],
)
def test_a_mistake_is_named_and_leaves_no_output(options, status, words):
    noise(100).tofile("air.cf32")
    np.save("long.npy", noise(101))
    np.save("short.npy", noise(10))
    noise(10).tofile("short.bin")
    Path("hole.csv").write_text("I,Q\n1,\n-1,1\n1,-1\n1,1\n")
    scipy.io.wavfile.write("other.wav", 8000, np.ones(10, "i2"))
    assert words in refusal("correlate", "air.cf32", *options.split(), "-o", "a.png", status=status)
