"""The library's messages name its options, and the command shows them as its flags."""

import re
from pathlib import Path

import numpy as np
from support import TONE, refusal, run, spectrum

ROOT = Path(__file__).parents[2]


def library_strings():
    sources = [path for path in (ROOT / "src").rglob("*") if path.is_file()]
    code = "\n".join(re.sub(r"(?m)^\s*//.*", "", path.read_text()) for path in sources)
    return re.findall(r'"((?:[^"\\\n]|\\.)*)"', code)


def test_the_library_names_no_flag():
    assert [text for text in library_strings() if re.search(r"--[a-z]", text)] == []


def test_every_option_that_the_library_names_has_a_flag():
    named = {name for text in library_strings() for name in re.findall(r"`(\w+)[`=]", text)}
    flags = dict(re.findall(r'\{"(\w+)", "(--[\w-]+)"\}', (ROOT / "cli/flags.cpp").read_text()))
    # A template's reader puts "template_" before the names in a recording's errors.
    assert named - {"template_"} == set(flags) - {"template_format"}
    commands = ["spectrum", "fft", "render", "extract", "channelize", "correlate"]
    commands += ["ofdm tx", "wifi tx", "power"]
    helps = b" ".join(run(*command.split(), "--help").stdout for command in commands)
    assert set(flags.values()) <= set(re.findall(r"--[\w-]+", helps.decode()))


def test_errors_show_flags_with_their_values():
    TONE.tofile("a.bin")
    assert "with --format, such as --format cu8" in refusal("spectrum", "a.bin")
    np.save("two.npy", np.c_[TONE.real, TONE.imag])
    assert "give --iq if they are I and Q, or --real if" in refusal("spectrum", "two.npy")


def test_warnings_show_flags_in_json_and_on_the_terminal():
    (TONE * np.float32(1e-21)).tofile("a.cf32")
    advice = "with --full-scale, such as --full-scale 1e-21"
    assert advice in spectrum("a.cf32")["warnings"][0]
    assert advice in run("spectrum", "a.cf32").stderr


def test_other_backquotes_in_a_message_are_kept():
    Path("a`b`c`.bin").write_bytes(bytes(64))
    message = refusal("spectrum", "a`b`c`.bin")
    assert "'a`b`c`.bin'" in message
    assert "with --format," in message
