"""OFDM packets that a receiver can find and decode after a real channel."""

import numpy as np

from . import _core
from ._arrays import Array
from ._choices import choose_device
from ._core import OfdmLayout, Packet
from ._files import Recording
from ._receivers import iq_of, push_in_pieces

__all__ = ["Packet", "Receiver", "receive", "transmit"]


def transmit(
    data: bytes,
    layout: OfdmLayout | None = None,
    modulation: str = "qpsk",
    *,
    code_rate: str = "1/2",
    packet_bytes: int | None = None,
    labels: str = "wifi",
    device: str = "cpu",
) -> Array:
    """The samples of a payload's packets, as a NumPy array at an RMS of 0.2.

    Args:
        data: The payload, of any length.
        layout: The carriers and prefixes. By default, all of 128. If it has no pilots, about one
            in 16 of its data carriers becomes one.
        modulation: bpsk, qpsk, 16qam, 64qam or 256qam.
        code_rate: "1/2", "2/3", "3/4" or "5/6".
        packet_bytes: The payload's bytes in each packet, up to 65535. By default they fill about
            128 symbols.
        labels: "wifi" or "nr", for which bits go with which point.
        device: Where the transforms run.
    """
    if packet_bytes is not None and packet_bytes < 1:
        raise _core.ArgumentError(f"packet_bytes must be at least 1, not {packet_bytes}")
    core = _core.PacketTransmitter(
        choose_device(device),
        layout or OfdmLayout.plain(),
        modulation,
        labels,
        code_rate,
        packet_bytes or 0,
    )
    payload, step = bytes(memoryview(data)), core.packet_bytes
    pieces = [core.push(payload[first : first + step]) for first in range(0, len(payload), step)]
    return np.concatenate([*pieces, core.finish()])


class Receiver:
    """Finds the packets in a stream, however it is cut into pieces.

    Args:
        layout: The one that the transmitter was given.
        rate: The sample rate in hertz, which only sets the unit of each packet's `offset`.
        device: Where the transforms run. The rest runs on the CPU.
    """

    def __init__(
        self, layout: OfdmLayout | None = None, rate: float = 1, *, device: str = "cpu"
    ) -> None:
        self._core = _core.PacketReceiver(choose_device(device), layout or OfdmLayout.plain(), rate)

    def push(self, samples: Array) -> list[Packet]:
        """Takes complex samples, and returns the packets that are now complete."""
        return push_in_pieces(self._core.push, samples)

    def finish(self) -> list[Packet]:
        """Ends the stream, and returns its last packets."""
        return self._core.finish()


def receive(
    samples: Array | Recording,
    layout: OfdmLayout | None = None,
    rate: float | None = None,
    *,
    device: str = "cpu",
) -> list[Packet]:
    """All the packets in complex samples, or in what `twiddle.read` gives, good or not.

    The rate is by default the recording's own, or else 1. `twiddle.receive_ofdm` also puts the
    packets of a file in order, and checks that the payload is whole.
    """
    if isinstance(samples, Recording):
        samples, rate = iq_of(samples), samples.rate if rate is None else rate
    receiver = Receiver(layout, 1 if rate is None else rate, device=device)
    return receiver.push(samples) + receiver.finish()
