"""--mask and --capture, against SciPy's frames and the input's own bytes."""

import json
import resource
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
from support import TONE, command, encode, noise, refusal, run, scipy_frames, spectrum, write_sigmf

VIOLATED = 3
FLAT = "frequency,level\n99.5e6,-30\n100.5e6,-30\n"
CAPTURE = [{"sample_start": 0, "frequency": 100e6, "datetime": "2024-05-01T12:00:00Z"}]


def scene(count=400_000, starts=(102_400, 307_200)):
    samples = noise(count) / 4
    for start in starts:
        samples[start : start + 4096] += TONE[:4096]
    return samples


@pytest.fixture
def path():
    Path("mask.csv").write_text(FLAT)
    return write_sigmf("a", encode(scene(), "ci16_le"), CAPTURE, datatype="ci16_le")


def violations(*arguments, **options):
    return spectrum(*arguments, status=VIOLATED, **options)["violations"]


@pytest.mark.parametrize(("size", "channels"), [(256, 1), (1000, 3)])
def test_every_frame_is_tested(device, size, channels):
    samples = noise(300_000 * channels).reshape(-1, channels)
    samples[5000, 0] = np.nan
    top = 10 * np.log10(0.02 * 1.5 / size) + 9.3
    points = np.array([[-4e5, top + 2], [0, top], [1e3, top], [1e3, top + 1], [3e5, top + 1]])
    np.savetxt("mask.txt", points)
    path = write_sigmf("a", samples.tobytes(), num_channels=channels)
    found = violations(path, "--mask", "mask.txt", "--fft", size, "--device", device)
    assert [each["start"] for each in found] == sorted(each["start"] for each in found)
    for channel in range(channels):
        frequency, power = scipy_frames(samples[:, channel], size, rate=1e6)
        mask = np.interp(frequency - 1e-3, *points.T, left=np.inf, right=np.inf)
        mask[np.isclose(frequency, 1e3)] = top + 1
        mask[np.isclose(frequency, -4e5)] = top + 2
        excess = np.nan_to_num(10 * np.log10(power) - mask[:, None], nan=-1, neginf=-1).max(0)
        over = np.flatnonzero(excess > 1e-3)
        runs = np.split(over, np.flatnonzero(np.diff(over) > 2) + 1)
        own = [each for each in found if each["channel"] == channel]
        assert len(runs) > 3
        assert [(each["first_sample"], each["frames"]) for each in own] == [
            (frames[0] * size // 2, len(frames)) for frames in runs
        ]
        expected = [excess[frames].max() for frames in runs]
        np.testing.assert_allclose([each["excess"] for each in own], expected, atol=2e-3)


def test_a_violation_is_described(path):
    first, second = violations(path, "--mask", "mask.csv", "-o", "a.png")
    assert (first["first_sample"], first["samples"], first["frames"]) == (101_888, 5120, 9)
    assert first["datetime"] == "2024-05-01T12:00:00.101888Z"
    assert first["frequency"] == 100.125e6
    assert (first["level"], first["excess"]) == pytest.approx((-6.02, 23.98), abs=0.1)
    assert second["start"] == pytest.approx(0.306688)
    assert len(violations(path, "--mask", "mask.csv", "--min-gap", 0.3)) == 1
    assert b"at 0.101888 s" in run("spectrum", path, "--mask", "mask.csv", status=VIOLATED).stdout
    assert spectrum(path, "--mask", "mask.csv", "--margin", 25)["violations"] == []
    zoomed = violations(path, "--mask", "mask.csv", "--span", "100.1M:100.15M", "--fft", 64)
    assert [each["start"] for each in zoomed] == pytest.approx([0.102, 0.3068], abs=1e-3)


@pytest.mark.parametrize("kind", ["csv", "json", "npy"])
def test_a_saved_trace_is_a_mask(path, kind):
    run("spectrum", path, "--duration", 0.1, "-o", f"quiet.{kind}")
    assert spectrum(path, "--duration", 0.1, "--mask", f"quiet.{kind}")["violations"] == []
    assert len(violations(path, "--mask", f"quiet.{kind}", "--margin", 10)) == 2


@pytest.mark.parametrize(
    "text",
    [
        "100100000 -30\n100150000 -10\n",
        "\ufeffFrequency (MHz);Limit (dBFS)\r\n100,1;-30\r\n100,15;-10\r\n",
        "# Upper limit\nlevel\tfreq\ndB\tkHz\n-10\t100150\n-30\t100100\n",
        'Frequency [MHz],Level\n"100.1 MHz",-30 dBm\n100150kHz,-10dB\n',
        "Frequency,Margin (dB),Limit (dBm)\n100.1e6,6,-30\n100.15e6,6,-10\n",
        "Stop Frequency,101000000,Hz\nRBW,1000\nDATA\n1.001e+08 Hz,-30\n1.0015E2 MHz,-10\nEND\n",
        "100100000,Hz,-30,dBm\n100150000,Hz,-10,dBm\n",
        "100.1M,-30\n0.10015G,-10",
        "FREQ UNIT,MHz\nDATA\n100.1,-30\n100.15,-10\n",
        "x-Unit;kHz;\ny-Unit;dBm;\nTrace 1;;\nValues;2;\n100100;-30;\n100150;-10;\n",
        "Frequency (MHz) Limit (dBFS)\n100.1 -30\n100.15 -10\n",
        "100,1\u00a0MHz;\u201330\u00a0dB\n100,15\u202fMHz;\u201310\u202fdB\n",
        "point,frequency,limit,note\n1,100.1e6,-30,edge\n2,100.15e6,-10,top\n",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_mask_as_people_write_it(path, text, encoding):
    Path("own.csv").write_bytes(
        text.removeprefix("\ufeff" * (encoding != "utf-8")).encode(encoding)
    )
    found = violations(path, "--mask", "own.csv", "--duration", 0.11)
    assert [each["excess"] for each in found] == pytest.approx([13.98], abs=0.1)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("100.1,-30\n100.2,-30\n", "check the mask's unit"),
        ("100e6,-30\n", "from 2 to"),
        ("100e6,-30\n101e6,low\n102e6,-30\n", "line 2"),
        ("100e6,-30\n101e6,nan\n", "line 2"),
        ("RBW,1000\nDATA\n99e6,-30\n100e6,low\n101e6,-30\n", "line 4"),
        ("x-Unit;Hz\ny-Unit;dBuV\nTrace 1\nValues;2\n99e6;57\n101e6;57\n", "'dBuV'"),
        ("# Y Axis Units: W\n99e6,1\n101e6,1\n", "'W'"),
        ("Values;2;\n99e6;-50\n101e6;-50\nTrace 2;;\nValues;2;\n99e6;0\n101e6;0\n", "2 traces"),
        ("Frequency,Limit (dBc)\n99e6,-50\n101e6,-50\n", "dBc"),
        ("Frequency Limit [dBr]\n99e6 -50\n101e6 -50\n", "dBr"),
        ("Frequency,Limit (dBm/MHz)\n99e6,-50\n101e6,-50\n", "dBm/MHz"),
        ("Frequency,Limit (dBm/100kHz)\n99e6,-50\n101e6,-50\n", "dBm/100kHz"),
        ("99 MHz,-50 dBc\n101 MHz,-50 dBc\n", "'99 MHz,-50 dBc'"),
        ("1,2,3\n4,5,6\n", "3 column(s)"),
        ("100000100,-30\n100000200,-30\n", "between two bins"),
        ("", "no rows"),
        ("Start Freq,Stop Freq,Limit\n99e6,100e6,-30\n100e6,101e6,-20\n", "each corner"),
        ("Frequency,Limit (dBuV)\n99e6,60\n101e6,60\n", "dBuV"),
        ("-30,99e6\n-20,101e6\n", "frequencies first"),
    ],
)
def test_a_wrong_mask(path, text, cause):
    Path("own.csv").write_text(text)
    assert cause in refusal("spectrum", path, "--mask", "own.csv", "--capture", "saved")


@pytest.mark.parametrize(
    ("heading", "cell", "flags", "advice"),
    [
        ("Limit (dBm)", "", [], "give a calibration"),
        ("Limit", " dBm", [], "give a calibration"),
        ("Limit (dBFS)", "", ["--calibration", -10], "leave out the calibration"),
        ("Limit (dBm/Hz)", "", ["--calibration", -10], "use the density scale"),
        ("Limit (dBFS)", "", ["--scale", "density"], "use the power scale"),
        ("Limit (dBm/Hz)", "", ["--calibration", -10, "--scale", "density"], None),
        ("Level/dBFS", "", [], None),
        ("Limit (dB)", "", ["--calibration", -10, "--scale", "density"], None),
    ],
)
def test_a_mask_in_another_unit_gets_a_warning(path, heading, cell, flags, advice):
    Path("own.csv").write_text(f"Frequency,{heading}\n99e6,0{cell}\n101e6,0{cell}\n")
    warnings = spectrum(path, "--mask", "own.csv", *flags)["warnings"]
    assert [advice in each for each in warnings] == ([True] if advice else [])


def test_a_saved_spectrum_is_compared_with_the_settings(path):
    run("spectrum", path, "-o", "saved.json")
    flags = [path, "--mask", "saved.json", "--margin", 80]
    assert spectrum(*flags)["warnings"] == []
    assert (
        "1464.84375, but this spectrum has 23437.5 Hz"
        in spectrum(*flags, "--fft", 64)["warnings"][0]
    )
    assert "power scale" in spectrum(*flags, "--scale", "density")["warnings"][0]


def test_wrong_usage(path):
    assert "is a recording" in refusal("spectrum", path, "--mask", "a.sigmf-meta")
    for flags in [["--capture", "x"], ["--mask", "mask.csv", "--before", 1], ["--min-gap", 1]]:
        assert "need" in refusal("spectrum", path, *flags, status=2)
    assert "replace" in refusal("spectrum", path, "--mask", "mask.csv", "-o", "mask.csv", status=2)
    assert "mask.csv" in refusal("spectrum", path, "--mask", "mask.csv", "--capture", "mask.csv")


def capturing(path, is_stream):
    flags = ["--mask", "mask.csv", "--capture", "saved"]
    if not is_stream:
        return [path, *flags], {}
    raw = ["-", "--format", "ci16", "--rate", "1M", "--center", "100M"]
    return [*raw, *flags], {"stdin": Path("a.sigmf-data").read_bytes()}


@pytest.mark.parametrize("is_stream", [False, True])
@pytest.mark.parametrize(
    ("before", "after", "ranges"),
    [
        (0.01, 0.02, [(91_888, 127_008), (296_688, 331_808)]),
        (0, 0, [(101_888, 107_008), (306_688, 311_808)]),
        (0.15, 0.1, [(0, 400_000)] * 2),
    ],
)
def test_captures_hold_the_inputs_own_samples(path, is_stream, before, after, ranges):
    flags, options = capturing(path, is_stream)
    found = violations(*flags, "--before", before, "--after", after, **options)
    assert len(list(Path("saved").iterdir())) == 2 * len(set(ranges))
    whole = Path("a.sigmf-data").read_bytes()
    for each, (first, end) in zip(found, ranges, strict=True):
        saved = Path(each["capture"])
        assert saved.with_suffix(".sigmf-data").read_bytes() == whole[4 * first : 4 * end]
        (capture,) = json.loads(saved.read_text())["captures"]
        assert capture["core:frequency"] == 100e6
        assert is_stream or capture["core:datetime"] == f"2024-05-01T12:00:00.{first:06}Z"


def test_the_limit_holds_over_several_runs_and_nothing_is_replaced(path):
    flags = [*capturing(path, False)[0], "--before", 0.01, "--after", 0.01]
    violations(*flags, "--capture-limit", "300k")
    kept = {file: file.read_bytes() for file in Path("saved").iterdir()}
    found = spectrum(*flags, "--capture-limit", "300k", status=VIOLATED)
    assert [each["capture"] for each in found["violations"]] == [
        "saved/violation-0002.sigmf-meta",
        None,
    ]
    assert "--capture-limit" in found["warnings"][0]
    assert 290_000 < sum(file.stat().st_size for file in Path("saved").iterdir()) <= 300_000
    assert all(file.read_bytes() == contents for file, contents in kept.items())


def test_a_full_disk_loses_no_violation(path):
    def limit():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))

    found = spectrum(*capturing(path, False)[0], status=VIOLATED, preexec_fn=limit)
    assert [each["capture"] for each in found["violations"]] == [None, None]
    assert "no more is captured from 0.001888 s on" in found["warnings"][0]
    assert not Path("saved").exists()


def test_a_live_stream_warns_as_soon_as_captures_stop(path):
    flags, options = capturing(path, True)
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(
        command("spectrum", *flags, "--capture-limit", "10k"), **pipes
    ) as process:
        process.stdin.write(options["stdin"][:1_000_000])
        process.stdin.flush()
        assert b"over the mask" in process.stderr.readline()
        assert b"no more is captured" in process.stderr.readline()
        process.stdin.close()
        assert process.wait(30) == VIOLATED


@pytest.mark.parametrize("span", [[], ["--span", "100.1M:100.15M", "--fft", 64]])
def test_a_live_stream_is_announced_and_captured_as_it_goes(path, span):
    flags, options = capturing(path, True)
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(
        command("spectrum", *flags, *span, "--before", 1, "--after", 60), **pipes
    ) as process:
        process.stdin.write(options["stdin"][:1_000_000])
        process.stdin.flush()
        assert b"over the mask at 0.101" in process.stderr.readline()
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == VIOLATED
    saved = Path("saved/violation-0000.sigmf-data").read_bytes()
    assert len(saved) > 428_000
    assert options["stdin"].startswith(saved)
