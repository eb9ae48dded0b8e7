"""Fixtures for the tests of the Python package."""

import importlib
import os
from typing import NamedTuple

import numpy as np
import pytest
from hypothesis import HealthCheck, settings
from support import lacks_gpu

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=150,
    suppress_health_check=[HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


class Executor(NamedTuple):
    name: str
    device: str

    def must_fuse(self, verdict):
        """Only a card with less shared memory than a Hopper may find that a frame does not fit."""
        is_hopper = "TWIDDLE_GPU_BASELINE" not in os.environ and any(
            each.architecture == "sm_90" for each in importlib.import_module("twiddle").devices()
        )
        return self.name == "fused" and (is_hopper or "shared memory" not in verdict)


class Kind:
    """One kind of array: `put` makes one of a NumPy array, and `get` checks it and goes back."""

    def __init__(self, name):
        self.name = name
        self.device = "gpu" if "gpu" in name else None
        self.module = importlib.import_module(name.split("_")[0])

    def put(self, array):
        if self.name.startswith("torch"):
            return self.module.tensor(np.array(array), device="cuda" if self.device else "cpu")
        return self.module.asarray(array)

    def get(self, array):
        assert type(array) is type(self.put([0.0]))
        if self.name.startswith("torch"):
            assert array.is_cuda == bool(self.device)
            return array.numpy(force=True)
        return array.get() if self.name == "cupy_gpu" else array


@pytest.fixture(params=["cpu", "gpu-fused", "gpu-staged"])
def executor(request, monkeypatch):
    """The device on which pipelines that are made in the test run in one of the three ways."""
    if request.param == "cpu":
        return Executor("cpu", "cpu")
    if len(importlib.import_module("twiddle").devices()) == 1:
        lacks_gpu("there is no GPU")
    if request.param == "gpu-staged":
        monkeypatch.setenv("TWIDDLE_NVRTC", "off")
    return Executor(request.param.removeprefix("gpu-"), "gpu")


@pytest.fixture(params=["numpy", "numpy_gpu", "cupy_gpu", "torch", "torch_gpu"])
def kind(request):
    if "gpu" in request.param and len(importlib.import_module("twiddle").devices()) == 1:
        lacks_gpu("there is no GPU")
    pytest.importorskip(request.param.split("_")[0])
    return Kind(request.param)
