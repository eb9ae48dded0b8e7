"""OFDM packets that a receiver can find and decode after a real channel.

Unlike a plain `twiddle.Modem`, these packets have a preamble, a header, an error-correcting code
and a checksum. `transmit` makes the samples of a payload, `receive` lists the packets in an array
or a recording, and a `Receiver` takes a stream in pieces.

```python
samples = twiddle.packets.transmit(b"hello", modulation="16qam")
(packet,) = twiddle.packets.receive(samples)
assert (packet.status, packet.data) == ("ok", b"hello")
```
"""

import numpy as np

from . import _core
from ._arrays import Array
from ._choices import choose_device
from ._core import OfdmLayout, Packet
from ._files import Recording
from ._receivers import iq_of, push_in_pieces

__docformat__ = "google"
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
    """Returns a payload's packets as complex samples in a NumPy array, at an RMS of 0.2.

    Args:
        data: The payload, of any length.
        layout: The carriers and the prefixes. By default it uses all of 128 carriers. If the layout
            has no pilots, about one in 16 of its data carriers becomes a pilot.
        modulation: "bpsk", "qpsk", "16qam", "64qam" or "256qam".
        code_rate: "1/2", "2/3", "3/4" or "5/6".
        packet_bytes: The number of the payload's bytes in each packet, up to 65535. By default a
            packet fills about 128 symbols.
        labels: Which bits go with which point of the constellation: "wifi" or "nr".
        device: Where the transforms run: "cpu", "gpu", "gpu:N" or "auto".

    Raises:
        ArgumentError: If a name is unknown, or `packet_bytes` is out of range.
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
    """Finds and decodes the packets in a stream, however the stream is cut into pieces.

    Only one thread may use the object at a time.

    Args:
        layout: The layout that the transmitter was given.
        rate: The sample rate in hertz, which only sets the unit of each packet's `offset`.
        device: Where the transforms run. All other work is done on the CPU.
    """

    def __init__(
        self, layout: OfdmLayout | None = None, rate: float = 1, *, device: str = "cpu"
    ) -> None:
        self._core = _core.PacketReceiver(choose_device(device), layout or OfdmLayout.plain(), rate)

    def push(self, samples: Array) -> list[Packet]:
        """Takes the next piece of the stream, and returns the packets that are now complete.

        Raises:
            ArgumentError: Unless the samples are complex, and of shape `[samples]`.
        """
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
    """Returns all the packets in an array or a recording. Check the `status` of each.

    To put the packets of a file in order and check the whole payload, use `twiddle.receive_ofdm`.

    Args:
        samples: Complex samples of shape `[samples]`, or a `twiddle.Recording`.
        layout: The layout that the transmitter was given.
        rate: The sample rate in hertz. By default it is the recording's own, or else 1.
        device: Where the transforms run. All other work is done on the CPU.

    Raises:
        ArgumentError: If the samples are real, or have more than one axis.
    """
    if isinstance(samples, Recording):
        samples, rate = iq_of(samples), samples.rate if rate is None else rate
    receiver = Receiver(layout, 1 if rate is None else rate, device=device)
    return receiver.push(samples) + receiver.finish()
