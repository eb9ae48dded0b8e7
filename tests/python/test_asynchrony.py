"""Calls that queue on the array library's current stream, and managed memory."""

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import twiddle

on_the_card = pytest.mark.parametrize("kind", ["cupy_gpu", "torch_gpu"], indirect=True)
in_cupy = pytest.mark.parametrize("kind", ["cupy_gpu"], indirect=True)

ONES_TRANSFORMED = np.tile(16.0 * (np.arange(16) == 0), (256, 1))


class Lane:
    """A stream of the kind's library, which can be kept busy."""

    def __init__(self, kind, is_default=False):
        cuda, is_cupy = kind.module.cuda, kind.name == "cupy_gpu"
        if is_cupy:
            self.stream = cuda.Stream.null if is_default else cuda.Stream(non_blocking=True)
            self.current = self.stream
            self.is_idle = lambda: self.stream.done
        else:
            self.stream = cuda.default_stream() if is_default else cuda.Stream()
            self.current = cuda.stream(self.stream)
            self.is_idle = self.stream.query
        with self.current:
            self._ballast = kind.put(np.zeros(2**28, "f4"))

    def keep_busy(self):
        """For a tenth of a second or more, in too few launches to fill the driver's queue."""
        for _ in range(300):
            self._ballast += 1

    def run_behind_other_work(self, array, work):
        """Calls `work`, which must not wait, while the stream has yet to fill the array with 1."""
        # The first round makes the plans, loads the kernels and fills the library's memory pool.
        for is_warm in (False, True):
            result = None
            array[...] = 0
            self.keep_busy()
            array[...] = 1
            result = work()
            assert not is_warm or not self.is_idle()
            self.stream.synchronize()
        return result


@on_the_card
@pytest.mark.parametrize("executor", ["gpu-fused", "gpu-staged"], indirect=True)
@pytest.mark.parametrize("is_default", [False, True])
def test_a_pipeline_does_not_wait(kind, executor, is_default):
    pipeline, lane = twiddle.Pipeline(16).fft(), Lane(kind, is_default)
    with lane.current:
        array = kind.put(np.zeros(8192, "c8"))
        # The packed copy of the slice is freed while its work is pending.
        got = lane.run_behind_other_work(array, lambda: pipeline(array[::2]) * 2)
        np.testing.assert_allclose(kind.get(got), 2 * ONES_TRANSFORMED, atol=1e-5)


@on_the_card
@pytest.mark.parametrize("is_default", [False, True])
def test_a_transform_follows_its_stream_and_waits(kind, is_default):
    lane = Lane(kind, is_default)
    with lane.current:
        array = kind.put(np.zeros((256, 16), "c8"))
        twiddle.fft.fft(array)
        lane.keep_busy()
        array[...] = 1
        got = twiddle.fft.fft(array)
        assert lane.is_idle()
    np.testing.assert_allclose(kind.get(got), ONES_TRANSFORMED, atol=1e-5)


@on_the_card
def test_a_capture_is_refused_and_goes_on(kind):
    pipeline, lane = twiddle.Pipeline(16).fft(), Lane(kind)
    with lane.current:
        array = kind.put(np.zeros(16, "c8"))
        array += 1
        graph = lane.stream if kind.name == "cupy_gpu" else kind.module.cuda.CUDAGraph()
        (graph.begin_capture if kind.name == "cupy_gpu" else graph.capture_begin)()
        array += 1
        with pytest.raises(twiddle.StateError, match="CUDA graph"):
            pipeline(array)
        (graph.end_capture if kind.name == "cupy_gpu" else graph.capture_end)()
        np.testing.assert_allclose(kind.get(pipeline(array)), ONES_TRANSFORMED[:1], atol=1e-5)


@on_the_card
def test_a_pipelines_stream_does_not_wait(kind):
    stream, lane = twiddle.Pipeline(16).fft().stream(), Lane(kind)
    with lane.current:
        array = kind.put(np.zeros(4096, "c8"))

        def work():
            parts = [stream.push(array[:1000]), stream.push(array[1000:]), stream.finish()]
            array[...] = 7  # The pushes must have read it by then.
            return kind.module.vstack(parts)

        got = lane.run_behind_other_work(array, work)
        np.testing.assert_allclose(kind.get(got), ONES_TRANSFORMED, atol=1e-5)


@on_the_card
def test_other_calls_do_not_wait_once_the_user_opts_in(kind):
    lane, modem, spectrum = Lane(kind), twiddle.Modem(device="gpu"), twiddle.Spectrum()
    with lane.current:
        array, data = kind.put(np.zeros(4096, "c8")), kind.put(np.zeros(64, "u1"))
        with twiddle.asynchronous():
            bins = lane.run_behind_other_work(
                array, lambda: twiddle.fft.fft(array.reshape(256, 16)) * 2
            )
            back = lane.run_behind_other_work(data, lambda: modem.demodulate(modem.modulate(data)))
            lane.run_behind_other_work(array, lambda: spectrum.push(array))
        np.testing.assert_allclose(kind.get(bins), 2 * ONES_TRANSFORMED, atol=1e-5)
        assert kind.get(back).tolist() == [1] * 64
        assert kind.get(spectrum.traces().min)[512] == pytest.approx(1)

        lane.keep_busy()
        twiddle.fft.fft(array.reshape(256, 16))
        assert lane.is_idle()


@on_the_card
def test_the_opt_in_holds_for_its_own_thread_alone(kind):
    def waits():
        lane = Lane(kind)
        with lane.current:
            array = kind.put(np.ones(4096, "c8"))
            twiddle.fft.fft(array)
            lane.keep_busy()
            twiddle.fft.fft(array)
            return lane.is_idle()

    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(waits).result()
        with twiddle.asynchronous():
            assert pool.submit(waits).result()


def test_the_opt_in_changes_no_result(kind):
    with twiddle.asynchronous():
        bins = twiddle.fft.fft(kind.put(np.ones((256, 16), "c8")), device=kind.device)
    np.testing.assert_allclose(kind.get(bins), ONES_TRANSFORMED, atol=1e-5)


@in_cupy
def test_a_plan_keeps_its_stream_alive(kind):
    pipeline, stream = twiddle.Pipeline(16).fft(), kind.module.cuda.Stream(non_blocking=True)
    with stream:
        got = kind.get(pipeline(kind.put(np.ones(4096, "c8"))))
    np.testing.assert_allclose(got, ONES_TRANSFORMED, atol=1e-5)
    watched = weakref.ref(stream)
    del stream
    gc.collect()
    assert watched() is not None
    twiddle.clear_cache()
    gc.collect()
    assert watched() is None


@in_cupy
def test_the_default_stream_of_a_thread(kind):
    pipeline = twiddle.Pipeline(16).fft()
    with kind.module.cuda.Stream.ptds, twiddle.asynchronous():
        ones = kind.module.ones(4096, "c8")
        for got in [
            pipeline(ones),
            pipeline.stream().push(ones),
            twiddle.fft.fft(ones.reshape(256, 16)),
        ]:
            np.testing.assert_allclose(kind.get(got), ONES_TRANSFORMED, atol=1e-5)


@in_cupy
def test_managed_memory(kind):
    cuda, pipeline = kind.module.cuda, twiddle.Pipeline(16).fft()
    modem = twiddle.Modem(device="gpu")
    with cuda.using_allocator(cuda.malloc_managed):
        ones, data = kind.module.ones(4096, "c8"), kind.module.arange(64, dtype="u1")
        assert isinstance(ones.data.mem, cuda.memory.ManagedMemory)
        for got in [
            pipeline(ones),
            pipeline.stream().push(ones),
            twiddle.fft.fft(ones.reshape(256, 16)),
        ]:
            np.testing.assert_allclose(kind.get(got), ONES_TRANSFORMED, atol=1e-5)
        assert kind.get(twiddle.spectrum(ones).max)[512] == pytest.approx(1)
        assert kind.get(modem.demodulate(modem.modulate(data))).tolist() == list(range(64))


@on_the_card
def test_an_array_on_the_card_cannot_run_on_the_cpu(kind):
    pipeline, ones = twiddle.Pipeline(16).fft(), np.ones(16, "c8")
    with pytest.raises(twiddle.ArgumentError, match="is on gpu:0"):
        pipeline(kind.put(ones), device="cpu")
    stream = pipeline.stream()
    stream.push(ones)
    with pytest.raises(twiddle.ArgumentError, match="is on gpu:0"):
        stream.push(kind.put(ones))
