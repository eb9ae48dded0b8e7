"""Transmitters in NumPy: 802.11n from the standard, and Twiddle's packets from the manual."""

import math
import struct
import zlib

import numpy as np

PUNCTURING = {"1/2": "11", "2/3": "1110", "3/4": "111001", "5/6": "1110011001"}


def bits_of(number, count):
    return [number >> place & 1 for place in range(count)]


def unpack(data):
    return np.unpackbits(np.frombuffer(data, np.uint8), bitorder="little")


def with_crc(data):
    return data + struct.pack("<I", zlib.crc32(data))


def code(bits, rate):
    taps = [[1, 0, 1, 1, 0, 1, 1], [1, 1, 1, 1, 0, 0, 1]]  # 133 and 171
    coded = np.stack([np.convolve(bits, each)[: len(bits)] % 2 for each in taps], 1).ravel()
    return coded[np.resize([each == "1" for each in PUNCTURING[rate]], len(coded))]


def points(bits, width):
    """802.11's Gray-coded points, from `width` bits each along the last axis."""
    groups = bits.reshape(*bits.shape[:-1], -1, min(width, 2), max(width // 2, 1))
    binary = np.cumsum(groups, -1) % 2 @ 2 ** np.arange(groups.shape[-1])[::-1]
    levels = 2 * binary - (2 ** groups.shape[-1] - 1)
    return levels[..., 0] if width == 1 else levels @ [1, 1j] / np.sqrt(2 / 3 * (2**width - 1))


def sequence(state, count):
    bits = bits_of(state, 7)[::-1]
    while len(bits) < count + 7:
        bits.append(bits[-7] ^ bits[-4])
    return np.array(bits[7:])


POLARITY = 1 - 2 * sequence(127, 127)


def symbol(carriers, values, size, length):
    """So many samples of the repeating symbol, which end as it does."""
    bins = np.zeros(size, complex)
    bins[carriers] = values
    return np.fft.ifft(bins, norm="ortho")[np.arange(-length, 0) % size]


# 802.11n

MCS = [
    (1, "1/2"),
    (2, "1/2"),
    (2, "3/4"),
    (4, "1/2"),
    (4, "3/4"),
    (6, "2/3"),
    (6, "3/4"),
    (6, "5/6"),
]
LONG = [1, 1, -1, -1, 1, 1, -1, 1, -1, 1, 1, 1, 1, 1, 1, -1, -1, 1, 1, -1, 1, -1, 1, 1, 1, 1, 0]
LONG += [1, -1, -1, 1, 1, -1, 1, -1, 1, -1, -1, -1, -1, -1, 1, 1, -1, -1, 1, -1, 1, -1, 1, 1, 1, 1]
SHORT = np.array([1, -1, 1, -1, -1, 1, 0, -1, -1, 1, 1, 1, 1]) * (1 + 1j) * np.sqrt(13 / 6)
PILOTS = [-21, -7, 7, 21]


def crc8(bits):
    register = [1] * 8
    for bit in bits:
        feedback = bit ^ register[7]
        register = [feedback, register[0] ^ feedback, register[1] ^ feedback, *register[2:7]]
    return [1 - each for each in reversed(register)]


def aggregate(frames):
    """An A-MPDU, in which an empty frame is a padding delimiter."""
    data = b""
    for frame in frames:
        word = bits_of(len(frame) << 4, 16)
        data += bytes(-len(data) % 4)
        data += np.packbits(word + crc8(word), bitorder="little").tobytes() + b"N" + frame
    return data


def wifi_symbols(bits, width, rate, first, *, edge=26, turns=(1,), guard=16):
    data = [each for each in range(-edge, edge + 1) if each not in (0, *PILOTS)]
    count, columns, axis = len(data) * width, 16 if edge == 26 else 13, max(width // 2, 1)
    spread = count // columns * (np.arange(count) % columns) + np.arange(count) // columns
    places = axis * (spread // axis) + (spread + count - columns * spread // count) % axis
    rows = points(code(bits, rate).reshape(-1, count)[:, np.argsort(places)], width)
    for number, row in enumerate(rows):
        pilots = np.roll([1, 1, 1, -1], 0 if edge == 26 else -number)
        values = [*row * turns[number % len(turns)], *pilots * POLARITY[(first + number) % 127]]
        yield symbol(data + PILOTS, values, 64, 64 + guard) * np.sqrt(26 / edge)


def ht_frame(
    psdu, mcs=0, *, short_guard=0, is_aggregate=0, wide=0, stbc=0, ldpc=0, extra=0, turns=(1j, 1j)
):
    """The flags only go into HT-SIG; the data is always one stream of 20 MHz under BCC."""
    width, rate = MCS[mcs % 8]
    data_bits = 52 * width * int(rate[0]) // int(rate[2])
    count = math.ceil((22 + 8 * len(psdu)) / data_bits)
    bits = np.zeros(count * data_bits, int)
    bits[16 : 16 + 8 * len(psdu)] = unpack(psdu)
    bits ^= sequence(0b0100111, len(bits))
    bits[16 + 8 * len(psdu) :][:6] = 0
    long_symbols = 1 + [0, 1, 2, 4][extra]
    duration = 3 + long_symbols + math.ceil(count * (0.9 if short_guard else 1))
    legacy = [1, 1, 0, 1, 0, *bits_of(3 * duration - 3, 12)]
    fields = [*bits_of(mcs, 7), wide, *bits_of(len(psdu), 16), 1, 1, 1, is_aggregate]
    fields += [*bits_of(stbc, 2), ldpc, short_guard, *bits_of(extra, 2)]
    ht_long = symbol(np.arange(-28, 29), [1, 1, *LONG, -1, -1], 64, 80) * np.sqrt(26 / 28)
    parts = [
        symbol(np.arange(-24, 25, 4), SHORT, 64, 160),
        symbol(np.arange(-26, 27), LONG, 64, 160),
        *wifi_symbols([*legacy, sum(legacy) % 2, *[0] * 6], 1, "1/2", 0),
        *wifi_symbols([*fields, *crc8(fields), *[0] * 6], 1, "1/2", 1, turns=turns),
        symbol(np.arange(-24, 25, 4), SHORT, 64, 80),
        ht_long,
        np.zeros(80 * (long_symbols - 1)),
        *wifi_symbols(bits, width, rate, 3, edge=28, guard=8 if short_guard else 16),
    ]
    return np.concatenate(parts) / 8


# Packets


def words(seed, count):
    return np.random.RandomState(seed).randint(2**32, size=count, dtype=np.uint32)


def packet_field(data, seed, carriers, width, rate):
    """The points of a header or of the data, with a row for each symbol."""
    used, count = 8 * len(data) + 38, carriers * width
    symbols = math.ceil(len(code(np.zeros(used, int), rate)) / count)
    bits = np.zeros(symbols * count, int)
    bits[: used - 6] = unpack(with_crc(data))
    bits ^= unpack(words(seed, len(bits)).tobytes())[: len(bits)]
    bits[used - 6 : used] = 0
    step = next(n for n in range(carriers * 382 // 1000, carriers) if math.gcd(n, carriers) == 1)
    turn, index = divmod(np.arange(count), carriers)
    places = index * step % carriers * width + (turn + index) % width
    rows = code(bits, rate)[: symbols * count].reshape(symbols, count)
    return points(rows[:, np.argsort(places)], width)


def plain_packets(payload, width, rate, packet_bytes):
    """On the default layout: 128 carriers, 8 of which become pilots, and a prefix of 16."""
    pilots = list(range(-56, 64, 16))
    data = [each for each in [*range(64), *range(-64, 0)] if each not in pilots]
    qpsk = points(np.array([[0, 0], [1, 0], [0, 1], [1, 1]]), 2).ravel()
    random = qpsk[words(1, 127 + 31) % 4]
    start = [
        np.tile(symbol(np.arange(4, 128, 4), random[127:], 128, 32), 10) * np.sqrt(128 / 31),
        symbol(np.arange(1, 128), random[:127], 128, 320) * np.sqrt(128 / 127),
    ]
    training = points(unpack(words(2, 64).astype(np.uint8).tobytes()).astype(int), 2)
    start += [symbol(data + pilots, row, 128, 144) for row in training.reshape(2, 128)]
    parts = []
    for number, first in enumerate(range(0, len(payload), packet_bytes)):
        end = min(first + packet_bytes, len(payload))
        flags = width // 2 | list(PUNCTURING).index(rate) << 5 | (end == len(payload)) << 7
        header = struct.pack(
            "<BHHII", flags, packet_bytes, end - first, number, zlib.crc32(payload[:end])
        )
        rows = [*packet_field(header, 2**32 - 1, 120, 1, "1/2")]
        rows += [*packet_field(payload[first:end], number, 120, width, rate)]
        parts += start
        for index, row in enumerate(rows):
            values = [*row, *POLARITY[:8] * POLARITY[index % 127]]
            parts.append(symbol(data + pilots, values, 128, 144))
    return 0.2 * np.concatenate(parts)
