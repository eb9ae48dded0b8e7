"""The commands that give samples back: extract and channelize."""

import json
import signal
import subprocess
from pathlib import Path

import numpy as np
import pytest
import scipy.io.wavfile
import scipy.signal
from support import command, encode, noise, refusal, result, run, spectrum, write_sigmf

DATE = "2024-05-01T12:00:00Z"
BAND = ["--band", "100.28M:100.32M"]


def tone(frequency, rate, count, first=0):
    return np.exp(2j * np.pi * (frequency * (first + np.arange(count)) % rate / rate))


def meta_of(name):
    return json.loads(Path(name).with_suffix(".sigmf-meta").read_text())


def wide(count=100_000):
    x = 0.1 * tone(317_000, 10**6, count) + 0.8 * tone(390_000, 10**6, count)
    captures = [{"sample_start": 0, "frequency": 1e8, "datetime": DATE}]
    return write_sigmf("wide", x.astype("c8").tobytes(), captures)


def test_a_part_of_a_band_has_its_true_rate_centre_time_and_phase(device):
    found = result(
        "extract", wide(), *BAND, "--start", 0.0123, "-o", "out.sigmf-data", "--device", device
    )
    meta = meta_of("out")
    assert meta["global"]["core:sample_rate"] == found["outputs"][0]["sample_rate"] == 50e3
    assert meta["captures"][0]["core:frequency"] == found["outputs"][0]["center"] == 100.3e6
    assert meta["captures"][0]["core:datetime"] == "2024-05-01T12:00:00.012300Z"
    y = np.fromfile("out.sigmf-data", "c8")
    assert len(y) == found["outputs"][0]["samples"] == 4385
    assert abs(y - 0.1 * tone(17_000, 50_000, 4385, 615))[50:-50].max() < 1e-4


def test_the_phase_is_right_a_trillion_samples_into_a_file():
    first, rate = 10**12, 3_000_001
    with Path("sparse.ci8").open("wb") as file:
        file.seek(2 * first)
        file.write(encode(0.9 * tone(700_001, rate, 90_000, first), "ci8"))
    options = ["--rate", rate, "--start", repr(first / rate), "--band", "690k:710k"]
    run("extract", "sparse.ci8", *options, "--output-rate", "30k", "-o", "out.npy")
    want = 0.9 * tone(1, rate, 1, first) * tone(1, 30_000, 900)
    # The mean takes off the noise of the 8-bit samples.
    assert (np.load("out.npy") / want)[50:-50].mean() == pytest.approx(1, abs=2e-4)


def test_every_kind_of_output_holds_the_same_samples():
    run("extract", wide(), *BAND, "-o", "out.cf32")
    want = np.fromfile("out.cf32", "c8")
    run("extract", "wide.sigmf-meta", *BAND, "-o", "out.npy")
    np.testing.assert_array_equal(np.load("out.npy"), want)
    done = run("extract", "wide.sigmf-meta", *BAND, "-o", "-")
    assert done.stdout == want.tobytes()
    assert "50 kS/s" in done.stderr
    for own_format, dtype, scale in [("cf32", "f4", 1), ("ci16", "i2", 32768)]:
        run("extract", "wide.sigmf-meta", *BAND, "--output-format", own_format, "-o", "out.wav")
        with pytest.warns(scipy.io.wavfile.WavFileWarning, match="not understood"):
            rate, pairs = scipy.io.wavfile.read("out.wav")
        assert (rate, pairs.dtype) == (50_000, dtype)
        assert abs(pairs @ [1, 1j] / scale - want).max() < 3e-5
        assert spectrum("out.wav")["spectra"][0]["peaks"][0]["frequency"] == pytest.approx(
            100_317_000, abs=5
        )


def test_a_pipe_in_ragged_pieces_gives_what_its_file_gives():
    payload = encode(noise(300_001), "ci16_le")
    Path("in.ci16").write_bytes(payload)
    options = ["--rate", "1M", "--start", 0.01, "--band", "-90k:-10k", "--output-rate", "99.9k"]
    run("extract", "in.ci16", *options, "-o", "file.npy")
    line = command("extract", "-", "--format", "ci16", *options, "-o", "pipe.npy")
    with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as child:
        for first in range(0, len(payload), 99_999):
            child.stdin.write(payload[first : first + 99_999])
            child.stdin.flush()
    assert child.returncode == 0
    np.testing.assert_allclose(np.load("pipe.npy"), np.load("file.npy"), atol=1e-7)


def test_ctrl_c_ends_a_stream_and_keeps_what_came():
    line = command("extract", "-", "--format", "cu8", "--rate", "1M", "-o", "out.sigmf-data")
    with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as child:
        child.stdin.write(bytes(9_000_000))
        child.stdin.flush()
        child.send_signal(signal.SIGINT)
        assert child.wait(10) == 0
    assert 7_000_000 <= Path("out.sigmf-data").stat().st_size <= 9_000_000


def test_ctrl_c_before_any_sample_says_that_nothing_was_written():
    line = command("extract", "-", "--format", "cu8", "--rate", "1M", "--annotations", "a.json")
    meta = {"global": {}, "annotations": [{"core:sample_start": 10**9, "core:sample_count": 9}]}
    Path("a.json").write_text(json.dumps(meta))
    pipes = {"stdin": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*line, "-o", "out.cu8"], **pipes) as child:
        child.stdin.write(bytes(9_000_000))
        child.stdin.flush()
        child.send_signal(signal.SIGINT)
        assert child.wait(10) == 0
        assert b"nothing was written" in child.stderr.read()


def test_recordings_from_standard_input_are_named_stdin():
    run("channelize", "-", "--format", "cu8", "--into", 2, "-o", "parts", stdin=bytes(200))
    assert Path("parts/stdin-0001.sigmf-data").exists()


def test_a_cut_is_exact_and_a_conversion_warns_if_it_clips():
    payload = encode(noise(5000), "cu8")
    Path("in.cu8").write_bytes(payload)
    run("extract", "in.cu8", "--rate", "1k", "--start", 1, "--duration", 2, "-o", "cut.sigmf-data")
    assert Path("cut.sigmf-data").read_bytes() == payload[2000:6000]
    assert meta_of("cut")["global"]["core:datatype"] == "cu8"
    x = np.array([0.5, -1.5 + 2j, 0.25j], "c8")
    x.tofile("loud.cf32")
    assert "2 values were clipped" in run("extract", "loud.cf32", "-o", "loud.ci16_be").stderr
    assert list(np.fromfile("loud.ci16_be", ">i2")) == [16384, 0, -32768, 32767, 0, 8192]


def test_each_channel_is_resampled_and_corrections_apply():
    stereo = np.stack([tone(hertz, 48_000, 48_000).real for hertz in [440, 3000]], 1)
    scipy.io.wavfile.write("song.wav", 48_000, np.round(stereo * 16384).astype("i2"))
    options = ["song.wav", "--real", "--output-rate", "44.1k", "--full-scale", 16384]
    run("extract", *options, "-o", "both.wav")
    rate, got = scipy.io.wavfile.read("both.wav")
    want = np.stack([tone(hertz, 44_100, 44_100).real for hertz in [440, 3000]], 1)
    assert rate == 44_100
    assert abs(got - want)[100:-100].max() < 2e-4
    run("extract", *options, "--channel", 1, "-o", "right.npy")
    np.testing.assert_array_equal(np.load("right.npy"), got[:, 1])


@pytest.mark.parametrize(
    "kind",
    [
        "npy",
        "column",
        "row",
        "printed",
        "wrapped",
        "tuple",
        "gnuradio",
        "dat",
        "windows",
        "pairs",
        "f32",
    ],
)
def test_own_taps_come_from_files_as_people_save_them(kind):
    x, taps = noise(4000), scipy.signal.firwin(301, 0.1).astype("f4")
    x.tofile("in.cf32")
    name = {"npy": "taps.npy", "f32": "taps.f32", "column": "taps.txt", "dat": "taps.dat"}.get(
        kind, "taps.csv"
    )
    words = [repr(float(tap)) for tap in taps]
    texts = {
        "column": "# A low-pass filter\n" + "\n".join(words),
        "row": ",".join(words) + "\n",
        "printed": np.array2string(taps, precision=9),
        "wrapped": ",\n".join(", ".join(words[at : at + 4]) for at in range(0, 301, 4)),
        "tuple": f"({', '.join(words)})",
        "gnuradio": f"restype,fir\nfs,1000000\nntaps,301\ntaps,{','.join(words)}\n",
        "dat": "\n".join(words),
        "windows": "\ufefftap\r\n" + "\r\n".join(words) + "\r\n",
        "pairs": "".join(f"{word},0\n" for word in words),
    }
    if kind == "npy":
        np.save(name, taps)
    else:
        Path(name).write_bytes(texts[kind].encode() if kind in texts else taps.tobytes())
    run("extract", "in.cf32", "--rate", 4, "--output-rate", 1, "--filter", name, "-o", "out.npy")
    assert abs(np.load("out.npy") - np.convolve(x, taps, "same")[::4]).max() < 1e-6


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("taps.csv", "0,25\n0,5\n-0,125\n", "decimal commas"),
        (
            "taps.csv",
            ",0\n" + "".join(f"{k},0.{k % 3}\n" for k in range(20)),
            "rises by 1 in each row",
        ),
        ("taps.bin", "\0\1\2\3", "end its name in its type"),
    ],
)
def test_taps_that_could_be_misread_are_refused(name, text, words):
    Path(name).write_text(text)
    assert words in refusal("extract", wide(100), "--filter", name, "-o", "a.cf32")


@pytest.mark.parametrize("options", [[], ["--output-rate", "7777.7"], ["--output-rate", "3906.25"]])
@pytest.mark.parametrize("first", [7, 50_001])
def test_a_short_annotation_has_no_transient(options, first):
    meta = meta_of(wide())
    edges = {"core:freq_lower_edge": 100.3155e6, "core:freq_upper_edge": 100.3175e6}
    meta["annotations"] = [{"core:sample_start": first, "core:sample_count": 20_000, **edges}]
    Path("found.sigmf-meta").write_text(json.dumps(meta))
    options = [*options, "--annotations", "found.sigmf-meta", "-o", "part.npy"]
    (entry,) = result("extract", "wide.sigmf-meta", *options)["outputs"]
    y, rate = np.load("part-0000.npy"), entry["sample_rate"]
    assert (len(y), entry["time"]) == (np.ceil(rate / 50), first / 1e6)
    want = 0.1 * np.exp(2j * np.pi * 500 * (first / 1e6 + np.arange(len(y)) / rate))
    # The file itself starts within the filter's reach of the earlier one.
    assert abs(y - want)[len(y) * 2 // 3 if first == 7 else 0 :].max() < 2e-5


def test_each_capture_is_tuned_by_itself():
    visits = [(1e8, 317_000), (2e8, 317_000), (100.2e6, 117_000)]
    x = np.concatenate([tone(offset, 10**6, 20_000) for _, offset in visits])
    captures = [{"sample_start": 20_000 * k, "frequency": f} for k, (f, _) in enumerate(visits)]
    path = write_sigmf("sweep", x.astype("c8").tobytes(), captures)
    assert "1 capture(s) do not" in run("extract", path, *BAND, "-o", "out.sigmf-data").stderr
    assert [list(each.values()) for each in meta_of("out")["captures"]] == [
        [0, 100.3e6, 0],
        [1000, 100.3e6, 2000],
    ]
    y = np.fromfile("out.sigmf-data", "c8").reshape(2, 1000)
    assert abs(y - tone(17_000, 50_000, 1000))[:, 50:-50].max() < 2e-4


@pytest.mark.parametrize("piped", [False, True])
def test_the_bursts_that_spectrum_found_are_cut_out(piped):
    x = noise(400_000) / 30
    bursts = [(50_000, 200_000), (60_000, -300_000), (300_000, 100_000)]
    for first, hertz in bursts:
        x[first : first + 20_000] += 0.3 * tone(hertz, 10**6, 20_000) * np.hanning(20_000)
    x.tofile("air.cf32")
    run("spectrum", "air.cf32", "--rate", "1M", "--center", "433M", "-o", "found.sigmf-meta")
    source = ["-", "--format", "cf32"] if piped else ["air.cf32"]
    options = ["--annotations", "found.sigmf-meta", "-o", "bursts"]
    outputs = result("extract", *source, *options, stdin=x.tobytes() if piped else b"")["outputs"]
    assert len(outputs) == len(list(Path("bursts").glob("*.sigmf-meta"))) == 3
    for entry, (first, hertz) in zip(outputs, bursts, strict=True):
        y, rate = np.fromfile(entry["files"][0], "c8"), entry["sample_rate"]
        assert abs(y).max() == pytest.approx(0.3, rel=0.02)
        assert entry["time"] + abs(y).argmax() / rate == pytest.approx(first / 1e6 + 0.01, abs=1e-3)
        offset = np.angle(np.vdot(y[:-1], y[1:])) / (2 * np.pi) * rate
        assert entry["center"] + offset == pytest.approx(433e6 + hertz, abs=5)


def test_annotations_may_lack_a_band_or_a_length_or_lie_outside():
    x = noise(1000)
    write_sigmf("air", x.tobytes())
    meta = meta_of("air")
    meta["annotations"] = [
        {"core:sample_start": 900},
        {"core:sample_start": 5000, "core:sample_count": 5},
        {"core:sample_start": 50, "core:sample_count": 100, "core:label": "../../up"},
        {"core:sample_start": 500, "core:freq_lower_edge": 5e5, "core:freq_upper_edge": 6e5},
    ]
    Path("air.sigmf-meta").write_text(json.dumps(meta))
    options = ["--annotations", "air.sigmf-meta", "--start", "100us", "-o", "part.npy"]
    assert "2 annotation(s) are empty, or lie" in run("extract", "air.sigmf-meta", *options).stderr
    np.testing.assert_array_equal(np.load("part-0000.npy"), x[900:])
    np.testing.assert_array_equal(np.load("part-0002.npy"), x[100:150])


def test_channelize_writes_a_recording_for_each_picked_channel(device):
    options = ["--into", 10, "--oversample", 2, "--pick", "3,-6", "--device", device]
    outputs = result("channelize", wide(), *options, "-o", "ch.sigmf-data")["outputs"]
    assert [(each["channel"], each["center"]) for each in outputs] == [(3, 100.3e6), (4, 100.4e6)]
    assert meta_of("ch-0004")["global"]["core:sample_rate"] == 200e3
    y = np.fromfile("ch-0004.sigmf-data", "c8")
    # The other tone is 83 kHz away, on the filter's slope.
    assert abs(np.vdot(tone(-10_000, 200_000, 20_000), y)) / 20_000 == pytest.approx(0.8, rel=1e-3)
    both = result("channelize", "wide.sigmf-meta", *options, "-o", "both.npy")["outputs"][0]
    assert both["centers"] == [100.3e6, 100.4e6]
    np.testing.assert_array_equal(np.load("both.npy")[:, 1], y)
    # A part has the phase of the whole.
    run("channelize", "wide.sigmf-meta", *options, "--start", "15us", "-o", "part.npy")
    assert abs(np.load("part.npy")[99:-99] - np.load("both.npy")[3:][99:-99]).max() < 1e-6


def test_spectrum_with_taps_is_the_same_for_a_file_and_a_pipe(device):
    x = noise(300_000)
    x.tofile("in.cf32")
    weights = scipy.signal.get_window("hann", 1024) * np.sinc(np.arange(1024) / 256 - 2)
    frames = np.lib.stride_tricks.sliding_window_view(x, 1024)[::128] * weights / weights.sum()
    power = abs(np.fft.fftshift(np.fft.fft(frames.reshape(-1, 4, 256).sum(1)), 1)) ** 2
    for source in [["in.cf32"], ["-", "--format", "cf32"]]:
        options = [*source, "--fft", 256, "--taps", 4, "--device", device]
        found = spectrum(*options, stdin=x.tobytes() if "-" in source else b"")
        assert (found["settings"]["taps"], found["spectra"][0]["frames"]) == (4, len(frames))
        np.testing.assert_allclose(
            found["spectra"][0]["max"], 10 * np.log10(power.max(0)), atol=1e-3
        )


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("extract --band 1M:2M -o a.cf32", "outside the input, which holds 99.5 to 100.5 MHz"),
        ("extract --band 99.5M:100.5M -o a.cf32", "leave it out"),
        (
            "extract --band 100M:100.1M --output-rate 105k -o a.cf32",
            "--output-rate must be at least",
        ),
        ("extract --output-rate 0.001 -o a.cf32", "--output-rate must be from"),
        ("extract --output-rate 1e15 -o a.cf32", "--output-rate must be from"),
        ("extract -o a.f32", "are complex"),
        ("extract -o a.cu8 --output-format ci16", "read back as cu8"),
        ("extract -o a.wav --output-format cu8", "a WAV file holds"),
        ("extract -o a.csv", "cannot be written as"),
        ("extract -o wide.sigmf-data", "would replace an input"),
        ("extract -o - --json", "share standard output"),
        ("extract --channel 1 -o a.cf32", "choose one with --channel"),
        ("channelize --into 1000 -o folder", "--pick"),
        ("channelize --into 9 --oversample 2 -o a.npy", "--oversample"),
        ("channelize --into 8 --pick 8 -o a.npy", "no channel 8"),
    ],
)
def test_a_mistake_is_named_and_leaves_no_output(arguments, words):
    name, *options = arguments.split()
    assert words in refusal(name, wide(1000), *options, status=2)


def test_inputs_that_give_nothing_are_errors():
    wide(1000)
    options = ["-o", "a.cf32"]
    assert "no annotations" in refusal(
        "extract", "wide.sigmf-meta", "--annotations", "wide.sigmf-meta", *options
    )
    assert "ended after 0 samples" in refusal(
        "extract", "-", "--format", "cu8", *options, stdin=b"1"
    )
    assert "--rate" in refusal(
        "extract", "-", "--format", "cu8", *BAND, *options, stdin=b"12", status=2
    )
