"""Channels, the modem, Wi-Fi and the renderer."""

import zlib
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import scipy.special
import twiddle
from snapshots import gadget_binary, gadget_hdf5, scene
from support import TONE, noise, run


def test_a_channel_for_each_thread(device):
    def listen(seed):
        channel = twiddle.Channel(8192, 8, device=device)
        blocks = noise(4 * 8 * 8192, seed).real.reshape(4, 8, 8192)
        assert all(channel.submit(block) for block in blocks)
        for number, block in enumerate(blocks):
            index, bins = channel.receive()
            assert index == number
            np.testing.assert_allclose(bins, np.fft.rfft(block.astype(float)), atol=2e-5)
        assert channel.receive() is None
        return channel.stats().received

    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(listen, range(3))) == [4, 4, 4]


def test_a_full_ring_drops_or_raises():
    dropping = twiddle.Channel(4, dtype=complex, inverse=True, when_full="drop", slots=1)
    assert [dropping.submit([4, 0, 0, 0]) for _ in range(2)] == [True, False]
    np.testing.assert_array_equal(dropping.receive()[1], [[1, 1, 1, 1]])
    raising = twiddle.SpectrumChannel(8192, slots=1)
    raising.submit(TONE)
    with pytest.raises(twiddle.StateError):
        raising.submit(TONE)
    assert raising.receive()[1].max[640] == pytest.approx(0.25)


def test_the_modem_makes_ofdm_and_takes_it_back(kind):
    modem = twiddle.Modem(twiddle.OfdmLayout.plain(64, 8), channels=2, device=kind.device)
    data = np.random.default_rng(1).integers(256, size=(2, 48), dtype="u1")
    bits = np.unpackbits(data, bitorder="little").reshape(2, 3, 64, 2) * 2.0 - 1
    points = bits @ [1, 1j] / np.sqrt(2)
    bodies = np.fft.ifft(points, norm="ortho")
    samples = modem.modulate(kind.put(data))
    np.testing.assert_allclose(
        kind.get(samples), np.dstack([bodies[..., -8:], bodies]).reshape(2, -1), atol=2e-6
    )
    modem.set_response(np.full(64, 2j))
    np.testing.assert_array_equal(kind.get(modem.demodulate(samples * 2j)), data)
    np.testing.assert_allclose(
        kind.get(modem.equalize(samples * 2j)), points.reshape(2, -1), atol=2e-6
    )
    np.testing.assert_allclose(
        kind.get(modem.demodulate_soft(samples * 2j, 0.5)), 16 * bits.reshape(2, -1), rtol=1e-5
    )


def test_pilots_give_the_response():
    modem = twiddle.Modem(twiddle.OfdmLayout.wifi(), "64qam")
    samples = modem.modulate(b"Every bit comes back.") * (0.3 - 0.4j)
    modem.set_response(modem.estimate_response(samples))
    assert bytes(modem.demodulate(samples)).rstrip(b"\0") == b"Every bit comes back."


def test_error_rates(device):
    point = twiddle.simulate_ber(4, errors=1e4, device=device)
    assert point.theory == pytest.approx(scipy.special.erfc(np.sqrt(10**0.4)) / 2)
    assert point.ber == pytest.approx(point.theory, rel=0.04)


def test_a_gaussian_particle_has_its_image_and_its_spectrum(kind):
    particles = twiddle.Particles(kind.put([[1.0, 2, 0]]), 5, 9, [7], "gaussian")
    renderer = twiddle.Renderer(particles, device=kind.device)
    view = {"size": (40, 30), "center": (0, 0, 0), "width": 40}
    x, y = (
        np.diff(scipy.special.erf((np.arange(-n, n + 1) - at) / 3)) / 2
        for n, at in [(20, 1), (15, 2)]
    )
    np.testing.assert_allclose(kind.get(renderer.image(**view)), 5 * np.outer(y, x), atol=3e-5)
    fx, fy = np.meshgrid(np.fft.rfftfreq(40), np.fft.fftfreq(30))
    bins = 5 * np.exp(-9 * np.pi**2 * (fx**2 + fy**2) - 2j * np.pi * (fx + 2 * fy))
    np.testing.assert_allclose(kind.get(renderer.spectrum(**view)), bins, atol=5e-4)
    assert kind.get(renderer.weighted_mean(**view))[17, 21] == 7


def test_snapshots_and_bare_positions():
    rows = scene()
    for name in [gadget_hdf5("a.hdf5", {0: rows}), gadget_binary("snap_007", {0: rows})]:
        particles = twiddle.read(name, types="gas")
        np.testing.assert_array_equal(
            np.c_[particles.positions, particles.masses, particles.radii], rows
        )
    image = twiddle.Renderer(particles).image(size=16, periodic=True)
    assert image.mean() == pytest.approx(rows[:, 3].sum(), rel=1e-5)
    image = twiddle.Renderer(twiddle.Particles(rows[:, :3])).image(size=16, width=4)
    assert image.mean() * 16 == pytest.approx(200, rel=1e-5)
    with pytest.raises(ValueError, match="particle 1 has a radius of -1"):
        twiddle.Renderer(twiddle.Particles(rows[:2, :3], radii=[1, -1]))


def test_packets_come_back_through_an_offset(device):
    payload, layout = bytes(range(250)) * 10, twiddle.OfdmLayout.wifi()
    sent = twiddle.packets.transmit(
        payload, layout, "16qam", code_rate="3/4", packet_bytes=1000, device=device
    )
    heard = np.pad(sent, 321) * np.exp(2j * np.pi * 0.02 * np.arange(len(sent) + 642))
    packets = twiddle.packets.receive(heard, layout, 1e6, device=device)
    assert b"".join(each.data for each in packets) == payload
    assert [(each.number, each.is_last) for each in packets] == [(0, False), (1, False), (2, True)]
    assert (packets[0].start, packets[0].code_rate, round(packets[0].offset)) == (321, "3/4", 20000)
    heard.astype(np.complex64).tofile("heard.cf32")
    assert twiddle.receive_ofdm("heard.cf32", layout=layout, device=device)[:2] == (payload, True)
    assert not twiddle.receive_ofdm("heard.cf32", packets=True).intact


def test_an_802_11n_frame_off_the_centre():
    frame = np.pad(twiddle.wifi.transmit(b"hello", mcs=7, short_guard=True), 200)
    heard = frame * np.exp(2j * np.pi * 0.05 * np.arange(len(frame)))
    assert twiddle.wifi.Receiver(40e6, center=5190e6).channels == [5180e6, 5200e6]
    for options in ({"center": 2436e6}, {"band": (-9e6, 11e6)}):
        (found,) = twiddle.wifi.receive(heard, **options)
        assert (found.psdu[:5], found.status, found.mcs) == (b"hello", "ok", 7)
        assert found.center == options.get("center", 0) + 1e6


def test_wifi_frames_follow_the_retunes_of_a_recording():
    frame = np.pad(twiddle.wifi.transmit(b"hello"), 200)
    captures = [(0, 2412e6), (len(frame), 2437e6)]
    found = twiddle.wifi.receive(twiddle.Recording(np.tile(frame, 2), 20e6, captures, "cf32"))
    assert [(each.start - 200, each.center) for each in found] == captures


def test_packets_are_received_from_raw_samples_whose_format_is_given():
    Path("message").write_bytes(bytes(range(200)))
    run("ofdm", "tx", "message", "--packets", "--output-format", "ci16", "-o", "air.bin")
    assert twiddle.receive_ofdm("air.bin", packets=True, format="ci16").payload == bytes(range(200))


def test_messages_name_the_keywords_of_python():
    np.ones(100, "c8").tofile("a.cf32")
    with pytest.raises(twiddle.Error, match="`rate`"):
        twiddle.extract("a.cf32", band=(0, 0.1))
    with pytest.raises(twiddle.Error, match="`fft`"):
        twiddle.spectrum("a.cf32")


def test_a_mask_file_in_another_unit_gets_a_warning():
    Path("mask.csv").write_text("Frequency (Hz),Limit (dBm)\n-1000,0\n1000,0\n")
    with pytest.warns(UserWarning, match="dBm"):
        twiddle.spectrum(np.zeros(4096, "c8"), rate=1000, mask="mask.csv")


def test_wifi_frames_come_back_from_a_stream():
    payload = bytes(range(200))
    frame = twiddle.wifi.transmit(payload, mbps=36)
    receiver = twiddle.wifi.Receiver(10e6)
    found = [
        each for piece in np.array_split(np.tile(frame, 3), 7) for each in receiver.push(piece)
    ]
    found += receiver.finish()
    assert [(each.start, each.mbps) for each in found] == [(n * len(frame), 18) for n in range(3)]
    assert found[2].psdu == payload + zlib.crc32(payload).to_bytes(4, "little")
    with pytest.raises(ValueError, match="20, 10 or 5"):
        twiddle.wifi.receive(frame, 8e6)
