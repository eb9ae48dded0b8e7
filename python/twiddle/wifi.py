"""802.11a/g and 802.11n frames, sent and received on the CPU.

`transmit` makes the samples of one frame, `receive` lists the frames in an array or a recording,
and a `Receiver` takes a stream in pieces.

```python
samples = twiddle.wifi.transmit(b"hello", mbps=54)
(frame,) = twiddle.wifi.receive(samples)
assert (frame.status, frame.psdu[:-4]) == ("ok", b"hello")  # The check sequence ends it.
```
"""

import dataclasses
from typing import TypeAlias

from . import _core
from ._arrays import Array
from ._choices import choose_device
from ._files import Recording
from ._receivers import iq_of, push_in_pieces
from ._sources import in_memory

__docformat__ = "google"
__all__ = ["Frame", "Receiver", "receive", "transmit"]

Frame: TypeAlias = _core.WifiFrame
"""One Wi-Fi frame, as it was received. It has these attributes:

- `status`: "ok", "bad-check", "bad-header", "cut-short", or "high-throughput" for a kind of
  802.11n or 802.11ac frame that is not decoded.
- `psdu`, `length`: The frame's bytes and their number, with the check sequence.
- `start`: The index of the first sample of the preamble.
- `header_seconds`: The time from that sample to the first symbol of data.
- `mbps`: The data rate, in Mbit/s.
- `center`: The centre frequency of the frame's channel, in hertz.
- `offset`: The carrier frequency offset, in hertz.
- `snr`: The signal-to-noise ratio over the whole sampled band, in decibels.
- `evm`: The RMS distance of the carriers from the nearest points of the constellation.
- `mcs`: The MCS of an 802.11n frame, and otherwise None.
- `short_guard`: Whether the frame has the short guard interval.
- `subframe`: The frame's index in an A-MPDU, from 0, or None.
- `unsupported`: Why a high-throughput frame is not decoded, such as "LDPC".
- `swapped_iq`: Whether the frame was decoded with I and Q exchanged.
"""


def transmit(
    data: bytes,
    mbps: int = 6,
    *,
    seed: int = 93,
    has_fcs: bool = False,
    mcs: int | None = None,
    short_guard: bool = False,
) -> Array:
    """Returns one frame as complex64 samples at 20 MS/s, in a NumPy array.

    Args:
        data: The frame's bytes. With the check sequence there may be up to 4095.
        mbps: The 802.11a/g data rate: 6, 9, 12, 18, 24, 36, 48 or 54.
        seed: The scrambler's first state, from 1 to 127.
        has_fcs: Says that `data` already ends in a check sequence, so that none is added.
        mcs: Makes an 802.11n frame with this MCS, from 0 to 7. `mbps` is then not used.
        short_guard: Gives an 802.11n frame the short guard interval.

    Raises:
        ArgumentError: If the frame is too long, or a number is out of range.
    """
    return _core.make_wifi_frame(bytes(memoryview(data)), mbps, seed, has_fcs, mcs, short_guard)


class Receiver:
    """Finds and decodes the frames in a stream, however the stream is cut into pieces.

    It listens to every standard channel that lies within the samples' band. If there is no such
    channel, or the rate is 20 MS/s, it listens at the centre. Only one thread may use the object at
    a time.

    Args:
        rate: The sample rate in hertz: 20e6 or more, or 10e6 or 5e6 for a narrow channel.
        center: The centre frequency of the samples, in hertz.
        band: `(low, high)` in hertz, to listen to that one channel only.

    Raises:
        ArgumentError: If no channel can be received with these arguments.
    """

    def __init__(
        self, rate: float = 20e6, *, center: float = 0, band: tuple[float, float] | None = None
    ) -> None:
        self._core = _core.WifiReceiver(rate, choose_device("cpu").info.processors, center, band)

    @property
    def channels(self) -> list[float]:
        """The centre frequencies of the channels that it listens to, in hertz, from the lowest."""
        return self._core.channels()

    def push(self, samples: Array) -> list[Frame]:
        """Takes the next piece of the stream, and returns the frames that are now complete.

        Raises:
            ArgumentError: Unless the samples are complex, and of shape `[samples]`.
        """
        return push_in_pieces(self._core.push, samples)

    def finish(self) -> list[Frame]:
        """Ends the stream, and returns its last frames."""
        return self._core.finish()


def receive(
    samples: Array | Recording,
    rate: float | None = None,
    *,
    center: float | None = None,
    band: tuple[float, float] | None = None,
) -> list[Frame]:
    """Returns all the frames in an array or a recording. Check the `status` of each.

    If a recording has retunes, each frame has the centre frequency of its own capture.

    Args:
        samples: Complex samples of shape `[samples]`, or a `twiddle.Recording`.
        rate: The sample rate in hertz. By default it is the recording's own, or else 20e6.
        center: The centre frequency in hertz. By default it is the recording's own, or else zero.
        band: `(low, high)` in hertz, to listen to that one channel only.

    Raises:
        ArgumentError: If the samples are real or have more than one axis, or no channel can be
            received with these arguments.
    """
    if not isinstance(samples, Recording):
        receiver = Receiver(20e6 if rate is None else rate, center=center or 0, band=band)
        return receiver.push(samples) + receiver.finish()
    recording = dataclasses.replace(samples, samples=iq_of(samples))
    follower = _core.WifiRecordingReceiver(
        in_memory(recording, center=center),
        (recording.rate or 20e6) if rate is None else rate,
        choose_device("cpu").info.processors,
        band,
    )
    return push_in_pieces(follower.push, recording.samples) + follower.finish()
