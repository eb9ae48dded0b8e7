"""The manual page, and completion in each shell."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest
from support import run


def output(*command):
    if not shutil.which(command[0]):
        pytest.skip(f"{command[0]} is not installed")
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert done.stderr == ""
    return done.stdout


def complete(shell, line):
    """What the shell offers for the last word of a line, besides files."""
    Path("script").write_bytes(run("completion", shell).stdout)
    words = " ".join(f"'{word}'" for word in line.split(" "))
    last = line.split(" ")[-1]
    scripts = {
        "bash": f"source ./script; COMP_WORDS=({words}); COMP_CWORD={line.count(' ')};"
        f" _twiddle twiddle '{last}'; printf '%s\\n' \"${{COMPREPLY[@]}}\"",
        "zsh": "_files() {}; _describe() { print -l -- ${choices%%:*} };"
        f" words=({words}); CURRENT=$#words; PREFIX='{last}'; source ./script",
        "fish": f"source script; complete -C '{line}' | cut -f1",
    }
    offered = output(shell, "-c", scripts[shell]).split()
    return {word for word in offered if word.startswith(last) and not Path(word).exists()}


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_commands_and_their_own_options_are_completed(shell):
    assert complete(shell, "twiddle po") == {"power"}
    assert complete(shell, "twiddle wifi ") - {"-h", "--help"} == {"rx", "tx"}
    assert complete(shell, "twiddle power a.hdf5 --gr") == {"--grid"}
    assert complete(shell, "twiddle render --gr") == set()
    assert complete(shell, "twiddle render ") == set()
    assert "--layout" in complete(shell, "twiddle ofdm tx --la")


def test_the_manual_page_has_every_option_of_the_help():
    Path("twiddle.1").write_bytes(run("manual").stdout)
    page = output("groff", "-man", "-ww", "-Tascii", "-P-cbou", "-rHY=0", "twiddle.1")
    for command in ["spectrum", "render", "ofdm ber"]:
        section = page.split(f"\n   twiddle {command}\n")[1]
        section = re.split(r"\n   twiddle ", section)[0]
        flags = re.findall(r"--[a-z-]+", run(*command.split(), "--help").stdout.decode())
        assert set(flags) <= set(re.findall(r"--[a-z-]+", section))
