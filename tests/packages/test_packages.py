"""Each way to install Twiddle, used from another folder."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import PROGRAM, TONE

ROOT = Path(__file__).parents[2]
BUILD = PROGRAM.parents[1]
# Built as the checkout was, so that ccache has the objects already.
SETTINGS = [
    "-DTWIDDLE_CUDA=OFF",
    f"-DTWIDDLE_WERROR={os.environ.get('TWIDDLE_WERROR', 'OFF')}",
    "-DCMAKE_CXX_COMPILER_LAUNCHER=ccache",
]


@pytest.fixture(autouse=True)
def _tone(_in_own_folder, monkeypatch):
    monkeypatch.delenv("PYTHONPATH", raising=False)
    TONE.tofile("tone.cf32")


def call(*command):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def run_customer(*settings):
    call(
        "cmake",
        "-GNinja",
        "-DCMAKE_BUILD_TYPE=Release",
        "-S",
        ROOT / "tests/packages/customer",
        "-B",
        "out",
        *settings,
    )
    call("cmake", "--build", "out")
    assert call("out/customer") == "0.125\n"


def test_an_installed_copy_that_has_been_moved():
    call("cmake", "--install", BUILD, "--prefix", "first")
    prefix = Path("first").rename("second").resolve()
    assert "0.125 cycles/sample" in call(prefix / "bin/twiddle", "spectrum", "tone.cf32")
    assert ".SS twiddle spectrum" in (prefix / "share/man/man1/twiddle.1").read_text()
    assert "--fft" in (prefix / "share/bash-completion/completions/twiddle").read_text()
    run_customer(f"-DCMAKE_PREFIX_PATH={prefix}")


def test_a_subdirectory():
    run_customer(f"-DTWIDDLE_SOURCE={ROOT}", *SETTINGS)


def test_the_debian_package_names_its_dependencies():
    call("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", "dist")
    (package,) = Path("dist").glob("twiddle_*.deb")
    needs = call("dpkg-deb", "--field", package, "Depends")
    assert all(name in needs for name in ["libcairo2", "libhdf5", "libhwy"])
    assert "cuda" not in needs
    assert "libopenmpi" not in needs
    call("dpkg-deb", "--extract", package, "root")
    assert "0.125 cycles/sample" in call("root/usr/bin/twiddle", "spectrum", "tone.cf32")


def test_a_build_made_without_a_card_is_for_every_card(monkeypatch):
    if "gpu:0" in call(PROGRAM, "devices") or not shutil.which("nvcc"):
        pytest.skip("it needs nvcc and no card")
    monkeypatch.delenv("CUDAARCHS", raising=False)
    call("cmake", "-GNinja", "-S", ROOT, "-B", "out", "-DTWIDDLE_CLI=OFF", "-DTWIDDLE_IO=OFF")
    rules = Path("out/build.ninja").read_text()
    assert all(code in rules for code in ["sm_75", "sm_80", "sm_90", "[compute_90,"])
    # No other test compiles for the oldest card.
    call("ninja", "-C", "out", "src/CMakeFiles/twiddle_gpu.dir/spectrum/gpu/rf32.cu.o")


def test_the_command_starts_without_a_driver_cufft_or_mpi():
    assert not re.search("libcu|libmpi", call("readelf", "--dynamic", PROGRAM))


def test_the_command_takes_no_library_from_the_current_folder():
    for name in re.findall(r"Shared library: \[(.*)\]", call("readelf", "--dynamic", PROGRAM)):
        Path(name).write_text("not a library")
    assert "0.125 cycles/sample" in call(PROGRAM, "spectrum", "tone.cf32")


def test_a_wheel_in_a_clean_environment(monkeypatch):
    monkeypatch.setenv("CMAKE_ARGS", shlex.join(SETTINGS))
    # Left alone, the wheel takes Python's name for the compiler, which ccache has not seen.
    monkeypatch.setenv("CXX", os.environ.get("CXX", "c++"))
    call(ROOT / "dev", "wheel", "dist")
    (wheel,) = Path("dist").glob("*.whl")
    call(sys.executable, "-m", "venv", "--without-pip", "clean")
    call(sys.executable, "-m", "pip", "--python", "clean/bin/python", "install", wheel)
    job = "import twiddle; print(twiddle.spectrum('tone.cf32').peaks()[0].frequency)"
    assert call("clean/bin/python", "-c", job) == "0.125\n"
    (module,) = Path("clean").rglob("twiddle/_core*.so")
    assert (module.parent / "py.typed").exists()
    for line in call("ldd", module).splitlines():
        assert "twiddle.libs" in line or not any(
            name in line for name in ["hdf5", "hwy", "archive"]
        )
