"""The manual's commands run, its C++ is that of the examples, and its links lead somewhere."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from snapshots import gadget_binary, scene, tipsy, toy_snapshot
from support import OPEN_MPI, PROGRAM, TONE, encode, write_sigmf

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(), re.DOTALL)


def make_the_files_that_a_reader_would_have():
    Path("g001_433.92M_250k.cu8").write_bytes(encode(TONE, "cu8"))
    write_sigmf("capture", TONE.tobytes(), [{"sample_start": 0, "frequency": 2.41e9}])
    np.tile(TONE, 8).tofile("capture.cf32")
    Path("capture.ci16").write_bytes(encode(TONE, "ci16_le"))
    np.save("rows.npy", TONE.reshape(8, -1))
    np.save("image.npy", TONE.real.reshape(64, -1))
    for name in ["photo.jpg", "frame.bin"]:
        Path(name).write_bytes(bytes(range(200)))
    toy_snapshot("snap_042.hdf5")
    gadget_binary("snap_010", {0: scene()}, hubble=0.7)
    tipsy("galaxy.tipsy", scene(), scene(), scene())


@pytest.mark.slow
@each_page
def test_the_commands_run(page):
    """Radios are stood in for by zeros. The live pages have tests of their own."""
    lines = "".join(blocks(page, "sh")).splitlines()
    lines = [re.sub(r"^\./dev run (?=\w)", "twiddle ", line) for line in lines]
    has_mpi = shutil.which("mpirun") and PROGRAM.with_name("twiddle-mpi").exists()
    starts = ("twiddle ", "rtl_sdr ", "hackrf_transfer ", *(["mpirun "] if has_mpi else []))
    lines = [line for line in lines if line.startswith(starts) and "--serve" not in line]
    make_the_files_that_a_reader_would_have()
    radios = [
        f"{name}() {{ head -c 6000000 /dev/zero; }}" for name in ["rtl_sdr", "hackrf_transfer"]
    ]
    done = subprocess.run(
        ["bash", "-exo", "pipefail", "-c", "\n".join(radios + lines)],
        env=os.environ | OPEN_MPI | {"PATH": f"{PROGRAM.parent}:{os.environ['PATH']}"},
        capture_output=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr.decode()


@each_page
def test_the_cpp_is_taken_from_the_examples(page):
    def code(text):
        return [line.split("//")[0].strip() for line in text.splitlines()]

    sources = [*ROOT.glob("examples/*.c*"), ROOT / "tests/compile/mistakes.cpp"]
    tested = {line for source in sources for line in code(source.read_text())}
    assert [line for line in code("".join(blocks(page, "cpp"))) if line not in tested] == []


@each_page
def test_the_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
            assert anchor in [
                re.sub("[,']", "", each).lower().replace(" ", "-") for each in headings
            ]
