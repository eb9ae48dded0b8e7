"""A card that is there and cannot be used is said so. A stand-in plays the part of its driver."""

import os
import subprocess
from pathlib import Path

import pytest
from snapshots import gadget_hdf5, scene
from support import result, run

JOB = ("power", "snap.hdf5", "--grid", 400, "--threads", 1)


@pytest.fixture
def old_driver():
    if "has no CUDA" in result("devices").get("gpu_problem", ""):
        pytest.skip("this build has no CUDA")
    Path("driver.c").write_text("int cuDriverGetVersion(int* out) { *out = 11040; return 0; }")
    Path("lib").mkdir()
    subprocess.run(["cc", "-shared", "-fPIC", "driver.c", "-o", "lib/libcuda.so.1"], check=True)
    folders = [str(Path("lib").resolve()), *os.environ.get("LD_LIBRARY_PATH", "").split(":")]
    return os.environ | {"LD_LIBRARY_PATH": ":".join(filter(None, folders))}


@pytest.mark.slow
def test_a_driver_that_is_too_old_gets_one_warning(old_driver):
    gadget_hdf5("snap.hdf5", {1: scene()})
    (warning,) = run(*JOB, env=old_driver).stderr.splitlines()
    assert "running on the CPU" in warning
    assert "serves CUDA 11.4" in warning
    assert run(*JOB, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""}).stderr == ""
