"""Streams, copies, the GIL, Ctrl-C and the documentation."""

import ast
import importlib.util
import inspect
import os
import pickle
import re
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

import numpy as np
import pytest
import twiddle
from support import TONE

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("kind", ["cupy_gpu", "torch_gpu"], indirect=True)
def test_an_array_that_another_stream_is_still_writing(kind):
    cuda = kind.module.cuda
    array, busy = kind.put(np.zeros(4096, "c8")), kind.put(np.zeros(2**27, "f4"))

    def write_late(value):
        for _ in range(300):
            busy[...] += 1
        array[...] += value

    # Once first, so that no kernel's loading makes the host wait later.
    write_late(0)
    twiddle.fft.fft(array)
    twiddle.spectrum(array)
    stream = cuda.Stream(non_blocking=True) if kind.name == "cupy_gpu" else cuda.Stream()
    is_idle = (lambda: stream.done) if kind.name == "cupy_gpu" else stream.query
    with stream if kind.name == "cupy_gpu" else cuda.stream(stream):
        write_late(1)
        assert not is_idle()
        assert kind.get(twiddle.fft.fft(array))[0] == 4096
        write_late(1)
        assert kind.get(twiddle.spectrum(array).min)[512] == pytest.approx(4)
    with pytest.raises(ValueError, match="is on gpu:0"):
        twiddle.fft.fft(array, device="cpu")


def test_a_cupy_gpu_array_is_not_copied():
    cupy = pytest.importorskip("cupy")
    array = cupy.ones(2**24, "c8")
    with cupy.cuda.using_allocator((pool := cupy.cuda.MemoryPool()).malloc):
        twiddle.spectrum(array)
        assert pool.total_bytes() < 2**20
        twiddle.fft.fft(array)
        assert pool.total_bytes() < array.nbytes + 2**20


LONG_WORK = {
    "array": lambda: twiddle.spectrum(np.broadcast_to(np.float32(1), 2**40)),
    "stream": lambda: twiddle.spectrum("/dev/zero", format="ci8"),
    "pipeline": lambda: (
        twiddle.Pipeline(4096).fft().reduce("sum")(np.broadcast_to(np.float32(1), 2**40))
    ),
    "link": lambda: twiddle.simulate_ber(30, bits=1e15),
    "render": lambda: twiddle.Renderer(twiddle.make_halo(10**6), method="direct").image(width=9),
}


@pytest.mark.parametrize("name", LONG_WORK)
def test_ctrl_c_from_another_thread_ends_long_work(name):
    """That thread runs at all only if the GIL is released."""
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    start = time.monotonic()
    threading.Timer(1, os.kill, [os.getpid(), signal.SIGINT]).start()
    with pytest.raises(KeyboardInterrupt):
        LONG_WORK[name]()
    signal.signal(signal.SIGINT, previous)
    assert time.monotonic() - start < 10
    assert twiddle.spectrum(TONE).frames == 15


def test_everything_public_has_a_docstring():
    public = [
        getattr(module, name)
        for module in (twiddle, twiddle.fft, twiddle.packets, twiddle.signal, twiddle.wifi)
        for name in module.__all__
    ]
    classes = [each for each in public if inspect.isclass(each) and not issubclass(each, Exception)]
    methods = [
        value
        for each in classes
        for name, value in vars(each).items()
        if name[0] != "_" and callable(value)
    ]
    assert [each for each in public + methods if not inspect.getdoc(each)] == []


def test_every_public_field_has_a_docstring():
    """The API reference reads it from the string that follows the field."""
    bare = []
    for path in (ROOT / "python/twiddle").glob("*.py"):
        for node in ast.parse(path.read_text()).body:
            if isinstance(node, ast.ClassDef) and node.name in twiddle.__all__:
                bare += [
                    f"{node.name}.{field.target.id}"
                    for field, after in zip(node.body, [*node.body[1:], None], strict=True)
                    if isinstance(field, ast.AnnAssign) and not isinstance(after, ast.Expr)
                ]
    assert bare == []


def test_the_stub_matches_the_module():
    stub = (ROOT / "python/twiddle/_core.pyi").read_text()
    for name, value in vars(twiddle._core).items():
        members = (
            [member for member in vars(value) if member[0] != "_"] if inspect.isclass(value) else []
        )
        for word in [name, *members] if name[0] != "_" else []:
            assert re.search(rf"\b{word}\b", stub), f"{name}.{word}"


def test_the_examples_in_the_manual_run():
    page = (ROOT / "docs/python.md").read_text()
    examples = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    if len(twiddle.devices()) == 1 or not importlib.util.find_spec("cupy"):
        examples = [example for example in examples if "cupy" not in example]
    assert len(examples) >= 6
    subprocess.run([sys.executable, "-c", "\n".join(examples)], check=True)


def test_the_readmes_pipeline_is_a_max_hold():
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)
    names = {"np": np, "twiddle": twiddle, "samples": np.exp(2j * np.pi * np.arange(4096) / 8)}
    exec(example, names)
    assert names["trace"].argmax() == 128
    assert names["trace"].max() == pytest.approx(np.hanning(1024).sum() ** 2, rel=1e-5)


def test_the_examples_of_extracting_and_searching_run():
    (example,) = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/signals.md").read_text(), re.DOTALL
    )
    subprocess.run([sys.executable, "-c", example], check=True)


def test_the_recipes_for_pipelines_run():
    page = (ROOT / "docs/pipelines.md").read_text()
    recipes = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    assert sum("assert close(" in recipe for recipe in recipes) == 5
    subprocess.run([sys.executable, "-c", "\n".join(recipes)], check=True)


def test_the_cuda_libraries_that_pip_installed_are_looked_for(monkeypatch):
    for folder in ["one/nvidia/cu13/lib", "two/nvidia/cufft/lib", "two/nvidia/cublas/lib"]:
        Path(folder).mkdir(parents=True)
    Path("three.zip").touch()
    added = []
    with monkeypatch.context() as patch:
        patch.setattr(sys, "path", ["one", "absent", None, "three.zip", str(Path.cwd() / "two")])
        patch.setattr(twiddle._core, "add_cuda_library_folder", added.append)
        twiddle._cuda_libraries.add_folders()
    assert added == [Path.cwd() / "one/nvidia/cu13/lib", Path.cwd() / "two/nvidia/cufft/lib"]


def test_mistakes_are_told_in_pythons_words():
    np.savetxt("two.csv", np.random.default_rng(1).normal(size=(9, 2)), delimiter=",")
    with pytest.raises(twiddle.FileError, match=r"iq=True.*iq=False"):
        twiddle.read("two.csv")
    with pytest.raises(TypeError, match="no option 'fft_size'; there are fft, "):
        twiddle.spectrum("two.csv", fft_size=256)
    with pytest.raises(TypeError, match="no option 'pixels'; there are size, "):
        twiddle.Renderer(twiddle.make_halo(10)).image(pixels=8)


def test_a_turned_box_is_framed_whole():
    particles = twiddle.Particles(np.array([[5.0, 5, 5]]), radii=1, box=10)
    image = twiddle.Renderer(particles).image(size=32, periodic=True, rotate=(0, 0, 45))
    assert image.mean() * 200 == pytest.approx(1, rel=1e-4)  # The diagonal squared is 200.


def test_traces_survive_a_pickle(kind):
    samples = kind.put(np.r_[np.zeros(40000, "c8"), TONE])
    traces = twiddle.spectrum(samples, rows=32, persistence=True, window="kaiser:7", rate=1e3)
    copy = pickle.loads(pickle.dumps(traces))
    assert copy.peaks()[0].frequency == pytest.approx(125, abs=0.05)
    assert copy.bursts() == traces.bursts() != []
    for part in [lambda t: t.min, lambda t: t.waterfall.mean, lambda t: t.persistence.counts]:
        np.testing.assert_array_equal(kind.get(part(copy)), kind.get(part(traces)))


def test_other_results_survive_a_pickle():
    results = [
        twiddle.spectrum(TONE).peaks()[0],
        twiddle.wifi.receive(twiddle.wifi.transmit(b"hello"))[0],
        twiddle.packets.receive(twiddle.packets.transmit(b"hello"))[0],
        twiddle.devices()[0],
        twiddle.Channel(8).stats(),
        twiddle.OfdmLayout.wifi(),
        twiddle.simulate_ber(0),
    ]
    for original, copy in zip(results, pickle.loads(pickle.dumps(results)), strict=True):
        fields = [name for name in dir(original) if not callable(getattr(original, name))]
        assert fields
        assert [getattr(copy, name) for name in fields] == [
            getattr(original, name) for name in fields
        ]
    with pytest.raises(twiddle.FileError, match="absent") as caught:
        twiddle.read("absent.cf32")
    assert type(pickle.loads(pickle.dumps(caught.value))) is twiddle.FileError
