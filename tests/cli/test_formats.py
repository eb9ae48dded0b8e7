"""Sound files, SDRangel, MATLAB and HDF5, and the containers that are refused by name."""

import gzip
import io
import struct
import tarfile
import zipfile
import zlib
from pathlib import Path

import h5py
import numpy as np
import pytest
import scipy.io
import scipy.io.wavfile
import soundfile
from support import (
    TONE,
    assert_is_the_tone,
    encode,
    noise,
    peak,
    refusal,
    run,
    spectrum,
    write_sigmf,
)


def integers(bits, dtype):
    """The tone, as rows of I and Q."""
    return np.round(TONE.view("f4").reshape(-1, 2) * 2.0 ** (bits - 1)).astype(dtype)


def the_tone(name, *flags, **options):
    found = spectrum(name, *flags, **options)
    assert found["input"]["samples"] == len(TONE)
    (entry,) = found["spectra"]
    assert_is_the_tone(entry)
    return found


def facts(found):
    return found["input"]["sample_rate"], found["input"]["center"]


def test_a_given_centre_does_not_part_i_from_q():
    scipy.io.wavfile.write("HDSDR_20230101_000000Z_3700kHz_RF.wav", 8000, integers(16, "i2"))
    found = the_tone("HDSDR_20230101_000000Z_3700kHz_RF.wav", "--center", "3.8M")
    assert facts(found) == (8000, 3.8e6)


@pytest.mark.parametrize(
    "name",
    [
        "audio_137100000Hz_09-00-00_02-02-2023.wav",
        "HDSDR_20230101_000000Z_3700kHz_AF.wav",
        "unmarked_137100000Hz.wav",
    ],
)
def test_demodulated_sound_has_no_centre_and_is_not_iq(name):
    scipy.io.wavfile.write(name, 8000, integers(16, "i2")[:, [0, 0]])
    found = spectrum(name)
    assert [entry["peaks"][0]["frequency"] for entry in found["spectra"]] == [1000, 1000]


def test_samples_after_a_wavs_stated_size_are_read():
    scipy.io.wavfile.write("iq.wav", 8000, integers(16, "i2"))
    with Path("iq.wav").open("r+b") as file:
        file.seek(40)
        file.write(struct.pack("<I", 4000))
    assert "unfinished" in the_tone("iq.wav")["warnings"][0]


def remainder(data, polynomial, bits):
    value = 0
    for bit in np.unpackbits(np.frombuffer(data, "u1")).tolist():
        value = (value << 1 & (1 << bits) - 1) ^ (polynomial if value >> bits - 1 != bit else 0)
    return value.to_bytes(bits // 8, "big")


def flac(name, bits, stated=TONE.size):
    """RFC 9639, at 8000 Hz, with verbatim subframes of 4096 samples."""
    fields = 8000 << 44 | 1 << 41 | bits - 1 << 36 | stated
    content = b"fLaC" + struct.pack(">IHH6xQ16x", 1 << 31 | 34, 4096, 4096, fields)
    for number, block in enumerate(np.split(integers(bits, ">i4"), 2)):
        header = bytes([0xFF, 0xF8, 0xC0, 0x10 | {16: 8, 24: 12}[bits], number])
        frame = header + remainder(header, 0x07, 8)
        for channel in block.T:
            words = np.ascontiguousarray(channel).view("u1").reshape(-1, 4)
            frame += b"\2" + words[:, 4 - bits // 8 :].tobytes()
        content += frame + remainder(frame, 0x8005, 16)
    Path(name).write_bytes(content)
    return name


@pytest.mark.parametrize(("bits", "stated"), [(16, len(TONE)), (24, len(TONE)), (16, 0)])
def test_flac(bits, stated):
    assert facts(the_tone(flac("baseband_3700000Hz.flac", bits, stated))) == (8000, 3.7e6)
    assert len(spectrum(flac("music.flac", bits, stated))["spectra"]) == 2


def test_a_damaged_flac_is_refused():
    content = bytearray(Path(flac("iq.flac", 16)).read_bytes())
    content[-5000] ^= 1
    Path("iq.flac").write_bytes(content)
    assert "damaged" in refusal("spectrum", "iq.flac")


def sound(name, subtype=None, seconds=20):
    """A tone in noise at 8000 Hz, written by libsndfile."""
    samples = np.resize(TONE.real, 8000 * seconds) + noise(8000 * seconds).real
    soundfile.write(name, samples, 8000, subtype)
    return Path(name)


def test_an_ogg_file_with_a_hole_is_refused_whole():
    content = bytearray(sound("a.ogg").read_bytes())
    content[len(content) // 2 : len(content) // 2 + 50] = bytes(50)
    Path("a.ogg").write_bytes(content)
    message = refusal("spectrum", "a.ogg")
    assert "would come early" in message
    assert "--duration" not in message


def test_a_chained_ogg_file_says_that_only_its_first_stream_is_read():
    first, second = (sound(name, seconds=2).read_bytes() for name in ["a.ogg", "b.ogg"])
    assert spectrum("a.ogg")["warnings"] == []
    Path("both.ogg").write_bytes(first + second)
    assert "only the first is read" in spectrum("both.ogg")["warnings"][0]


@pytest.mark.parametrize(("name", "subtype"), [("a.aiff", "GSM610"), ("a.au", "G721_32")])
def test_a_codec_that_cannot_seek_is_read_from_any_start(name, subtype):
    run("extract", sound(name, subtype, 200), "--start", 190, "--duration", 1, "-o", "cut.npy")
    whole, _ = soundfile.read(name, 191 * 8000, dtype="float32")
    np.testing.assert_array_equal(np.load("cut.npy"), whole[190 * 8000 :])


@pytest.mark.parametrize("subtype", ["ALAC_16", "ALAC_20", "ALAC_24"])
def test_apple_lossless_is_read_as_integers_that_can_clip(subtype):
    soundfile.write("a.caf", np.clip(4 * TONE.real, -1, 1), 8000, subtype)
    assert "full scale" in spectrum("a.caf")["warnings"][0]
    run("extract", "a.caf", "-o", "a.npy")
    np.testing.assert_array_equal(np.load("a.npy"), soundfile.read("a.caf", dtype="float32")[0])


@pytest.mark.parametrize("extension", ["w64", "aiff", "caf", "opus", "fits", "flac", "xlsx", "xz"])
def test_raw_samples_are_not_written_under_the_name_of_another_format(extension):
    TONE.tofile("a.cf32")
    assert "cannot be written as" in refusal("extract", "a.cf32", "-o", f"b.{extension}", status=2)


def test_wave64():
    def chunk(name, body, guid="f3acd3118cd100c04f8edb8a"):
        return name + bytes.fromhex(guid) + struct.pack("<Q", len(body) + 24) + body

    body = chunk(b"wave", b"")[:16] + chunk(
        b"fmt ", struct.pack("<2H2I2H", 3, 2, 8000, 64000, 8, 32)
    )
    body += chunk(b"data", TONE.tobytes())
    Path("iq.w64").write_bytes(chunk(b"riff", body, "2e91cf11a5d628db04c10000"))
    assert facts(the_tone("iq.w64")) == (8000, 0)


def sdriq(bits):
    header = struct.pack("<I2Q2I", 8000, 144_000_000, 1_700_000_000_250, bits, 0)
    samples = integers(bits, "<i2" if bits == 16 else "<i4")
    return header + struct.pack("<I", zlib.crc32(header)) + samples.tobytes()


@pytest.mark.parametrize("bits", [16, 24])
def test_sdriq(bits):
    Path("a.sdriq").write_bytes(sdriq(bits))
    found = the_tone("a.sdriq")
    assert (*facts(found), found["warnings"]) == (8000, 144e6, [])
    assert found["spectra"][0]["peaks"][0]["datetime"].startswith("2023-11-14T22:13:2")
    Path("a.sdriq").write_bytes(b"\1" + sdriq(bits)[1:])
    assert "header" in refusal("spectrum", "a.sdriq")


def test_sigmf_from_sdrangel_has_24_bits():
    name = write_sigmf("a", integers(24, "<i4").tobytes(), datatype="ci32_le")
    assert "--full-scale 8388608" in spectrum(name)["warnings"][0]
    assert the_tone(name, "--full-scale", 8388608)["warnings"] == []
    text = Path(name).read_text()
    Path(name).write_text(
        text.replace('"core:datatype"', '"sdrangel:rx_bits": 24, "core:datatype"')
    )
    assert the_tone(name)["warnings"] == []


def test_a_change_of_sdrangels_rate_is_not_analysed_at_the_old_one():
    captures = [{"sample_start": 0}, {"sample_start": len(TONE), "RATE": 2e6}]
    name = write_sigmf("a", TONE.tobytes() + (TONE**2).tobytes(), captures)
    Path(name).write_text(Path(name).read_text().replace("core:RATE", "sdrangel:sample_rate"))
    assert "rate" in the_tone(name)["warnings"][0]


@pytest.mark.parametrize(
    ("size", "dtype"), [(1e-21, "c8"), (1e-30, "c8"), (1e-60, ">c16"), (1e25, "c8")]
)
def test_values_whose_power_no_float_holds(size, dtype):
    np.save("a.npy", (size * TONE.astype("c16")).astype(dtype))
    (warning,) = spectrum("a.npy")["warnings"]
    assert "--full-scale" in warning
    assert the_tone("a.npy", "--full-scale", size)["warnings"] == []


def test_silence_and_a_late_signal_get_no_advice():
    np.r_[np.zeros(500_000, "c8"), TONE].tofile("late.cf32")
    np.zeros(5000, "c8").tofile("silent.cf32")
    assert spectrum("late.cf32", "silent.cf32")["warnings"] == []


@pytest.mark.parametrize("options", [{"format": "4"}, {}, {"do_compression": True}])
def test_matlab(options):
    scipy.io.savemat("a.mat", {"rx": TONE.astype(complex), "fs": 8e3, "fc": 1e9}, **options)
    assert facts(the_tone("a.mat")) == (8e3, 1e9)


def test_matlab_structures_pairs_and_times():
    pairs = integers(16, "i2")
    capture = {"I": pairs[:, 0], "Q": pairs[:, 1], "t": np.arange(len(TONE)) / 8e3, "who": "me"}
    scipy.io.savemat("a.mat", {"capture": capture})
    assert facts(the_tone("a.mat")) == (pytest.approx(8e3), 0)
    Path("a.mat").write_bytes(Path("a.mat").read_bytes()[:20000])
    assert "a.mat" in refusal("spectrum", "a.mat")


def test_a_choice_of_arrays_is_left_to_the_user():
    scipy.io.savemat("a.mat", {"sent": noise(8192), "heard": TONE})
    with h5py.File("a.h5", "w") as file:
        file.update({"sent": noise(8192), "heard": TONE})
    for name in ["a.mat", "a.h5"]:
        assert "--dataset" in refusal("spectrum", name)
        the_tone(name, "--dataset", "heard")
        assert "'heard'" in refusal("spectrum", name, "--dataset", "seen")
    TONE.tofile("a.cf32")
    assert "--dataset" in refusal("spectrum", "a.cf32", "--dataset", "heard")


@pytest.mark.parametrize(
    "samples",
    [
        TONE,
        TONE.astype(">c16"),
        TONE.view([("real", "f4"), ("imag", "f4")])[None],
        integers(16, "i2").view([("r", "i2"), ("i", "i2")]),
    ],
    ids=["h5py", "big-endian", "matlab", "integers"],
)
def test_hdf5(samples):
    with h5py.File("a.h5", "w", userblock_size=512) as file:
        file["quality"] = np.zeros(16, "u1")
        file.create_dataset("run/iq", data=samples, compression="gzip").attrs["Xspacing"] = 1 / 8e3
        file["run"].attrs["center_frequency"] = 1.42e9
    assert facts(the_tone("a.h5")) == (8e3, 1.42e9)


def test_hdf5_with_a_column_for_each_channel():
    with h5py.File("a.h5", "w") as file:
        file["volts"] = np.c_[TONE.real, TONE.real**2, TONE.imag]
    assert [peak(each["max"][2:])[0] + 2 for each in spectrum("a.h5")["spectra"]] == [128, 256, 128]


def tar(mode, *names):
    content = io.BytesIO()
    with tarfile.open(fileobj=content, mode=mode) as archive:
        for name in names:
            archive.add(name)
    return content.getvalue()


@pytest.mark.parametrize(
    ("name", "start", "word"),
    [
        ("a.dada", b"HEADER DADA\nHDR_SIZE 4096\n", "DADA"),
        ("a.cs8", b"HDR_VERSION 1.0\nHDR_SIZE 4096\n", "DADA"),
        ("a.vdif", b"", "VDIF"),
        ("a.fil", b"\x0c\0\0\0HEADER_START", "filterbank"),
        ("a.cfile", b"\x09\x07\x02\0\x07rx_rate\x04", "GNU Radio"),
        ("a.coco", b"BZh91AY&SY", "bzip2"),
        ("a.tdms", b"TDSm", "TDMS"),
        ("a.sigmf-collection", b'{"collection": {}}', "collection"),
    ],
)
def test_a_container_that_is_not_read_is_named(name, start, word):
    Path(name).write_bytes(start + encode(TONE, "ci8"))
    for flags in [[], ["--format", "ci8"]]:
        message = refusal("spectrum", name, *flags).replace(name, "")
        assert word in message
        assert "--format" not in message


@pytest.mark.parametrize("ending", ["gz", "xz", "zip"])
@pytest.mark.parametrize("flags", [[], ["--duration", "2ms"]])
def test_an_archive_that_fails_its_checksum_is_refused(ending, flags):
    names = [write_sigmf("a", noise(30000).tobytes()), "a.sigmf-data"]
    if ending == "zip":
        with zipfile.ZipFile("a.sigmf.zip", "w") as archive:
            for name in names:
                archive.write(name)
        content = Path("a.sigmf.zip").read_bytes()
    else:
        content = gzip.compress(tar("w", *names), 0) if ending == "gz" else tar("w:xz", *names)
    damaged = bytearray(content)
    damaged[len(damaged) // 2] ^= 4
    Path(f"b.sigmf.{ending}").write_bytes(damaged)
    assert f"b.sigmf.{ending}" in refusal("spectrum", f"b.sigmf.{ending}", *flags)
