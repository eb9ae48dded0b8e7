"""802.11a/g and 802.11n frames, sent and received on the CPU."""

from . import _core
from ._arrays import Array
from ._choices import choose_device
from ._core import WifiFrame as Frame
from ._files import Recording
from ._receivers import iq_of, push_in_pieces

__all__ = ["Frame", "Receiver", "receive", "transmit"]


def transmit(
    data: bytes,
    mbps: int = 6,
    *,
    seed: int = 93,
    has_fcs: bool = False,
    mcs: int | None = None,
    short_guard: bool = False,
) -> Array:
    """A frame's samples at 20 MS/s. It adds the check sequence, unless the data `has_fcs`.

    An `mcs` from 0 to 7 makes an 802.11n frame, which may have the `short_guard` interval.
    """
    return _core.make_wifi_frame(bytes(memoryview(data)), mbps, seed, has_fcs, mcs, short_guard)


class Receiver:
    """Finds the frames in a stream, however it is cut into pieces.

    It listens to every standard channel that lies within the samples' band. If there is none, or
    the rate is 20 MS/s, it listens at the centre.

    Args:
        rate: In hertz: 20e6 or more, or 10e6 or 5e6 for a narrow channel.
        center: The frequency that the samples' zero stands for.
        band: The lower and upper edge of the one channel to listen to.
    """

    def __init__(
        self, rate: float = 20e6, *, center: float = 0, band: tuple[float, float] | None = None
    ) -> None:
        self._core = _core.WifiReceiver(rate, choose_device("cpu").info.processors, center, band)

    @property
    def channels(self) -> list[float]:
        """The centres of the channels that it listens to, in hertz."""
        return self._core.channels()

    def push(self, samples: Array) -> list[Frame]:
        """Takes complex samples, and returns the frames that are now complete."""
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
    """All the frames in complex samples, or in what `twiddle.read` gives.

    The rate and the centre are by default the recording's own, or else 20 MS/s and zero. `band` is
    as for a `Receiver`.
    """
    if isinstance(samples, Recording):
        rate = samples.rate if rate is None else rate
        center = samples.center if center is None else center
        samples = iq_of(samples)
    receiver = Receiver(20e6 if rate is None else rate, center=center or 0, band=band)
    return receiver.push(samples) + receiver.finish()
