"""Recognising compressed sound that has no header, or whose header went by, from its frames."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache

_CHAIN = 4
"""Frames in a row, each where the one before says. Samples often look like one, or two."""
_MPEG_KILOBITS = {
    "1, layer 3": (0, 32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320),
    "1, layer 2": (0, 32, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320, 384),
    "2": (0, 8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160),
}
_AC3_KILOBITS = (*_MPEG_KILOBITS["1, layer 3"][1:], 384, 448, 512, 576, 640)
TS_PACKET = 188

ID3 = re.compile(rb"ID3[\x02-\x04]\0[\0\x10\x40\x80\xc0][\0-\x7f]{4}")
_LOST_HEADER = re.compile(
    rb"OggS\0[\0\x01\x04\x05]|moof\0\0\0\x10mfhd|NK\xe4\xad\xee\xca\x45\x69"
    rb"|\x1f\x43\xb6\x75(?:\x01.{7}|[\x10-\x1f]...|[\x20-\x3f]..|[\x40-\x7f].|\xff)"
    rb"(?:\xe7[\x81-\x88]|\xbf\x84)",
    re.DOTALL,
)
"""A later page of Ogg, fragment of MP4, sync point of NUT or cluster of Matroska."""
_FLAC_SYNC = re.compile(rb"\xff[\xf8\xf9][\x10-\xff][\0-\xaf]")


def id3_bytes(head: bytes) -> int:
    """The size of the ID3v2 tag that starts with these ten bytes, or 0."""
    if not ID3.match(head):
        return 0
    body = sum(byte << 7 * place for place, byte in enumerate(reversed(head[6:10])))
    return body + (20 if head[5] & 0x10 else 10)


# Each takes a frame's first eight bytes to its length (0 if invalid) and what stays constant.
def _mpeg(head: bytes) -> tuple[int, object]:
    version, layer, kind, clock = head[1] >> 3 & 3, 4 - (head[1] >> 1 & 3), head[2] >> 4, head[2]
    if clock >> 2 & 3 == 3:
        return 0, None
    rate = (44100, 48000, 32000)[clock >> 2 & 3] >> {3: 0, 2: 1, 0: 2}[version]
    kilobits = _MPEG_KILOBITS[f"1, layer {layer}" if version == 3 else "2"][kind]
    samples = 576 if layer == 3 and version != 3 else 1152
    return samples * kilobits * 125 // rate + (clock >> 1 & 1), (rate, layer)


def _adts(head: bytes) -> tuple[int, object]:
    return int.from_bytes(head[3:6]) >> 5 & 0x1FFF, (head[1], head[2], head[3] >> 6)


def _loas(head: bytes) -> tuple[int, object]:
    return 3 + (int.from_bytes(head[1:3]) & 0x1FFF), None


def _ac3(head: bytes) -> tuple[int, object]:
    clock, code = divmod(head[4], 64)
    if head[5] >> 3 > 10:  # E-AC-3
        return 2 * (int.from_bytes(head[2:4]) & 0x7FF) + 2, clock
    if clock == 3 or code >= 2 * len(_AC3_KILOBITS):
        return 0, None
    words = _AC3_KILOBITS[code // 2] * 96_000 // (48000, 44100, 32000)[clock]
    return 2 * (words + (clock == 1 and code % 2)), clock


def _dts(head: bytes) -> tuple[int, object]:
    return (int.from_bytes(head[5:8]) >> 4 & 0x3FFF) + 1, None


def _flv(head: bytes) -> tuple[int, object]:
    return 15 + int.from_bytes(head[1:4]), None


@dataclass(frozen=True)
class Framing:
    """How the frames of one codec are marked."""

    container: str | None
    sync: bytes
    parse: Callable[[bytes], tuple[int, object]]

    def length(self, head: bytes) -> int:
        """Of the frame that starts with ``head``, or 0."""
        valid = len(head) >= 8 and re.match(self.sync, head, re.DOTALL)
        return self.parse(head)[0] if valid else 0

    def chains(self, data: bytes, start: int) -> int:
        """The end of the chain at ``start``: 0 if there is none, past ``data`` if it may be one."""
        first, position = None, start
        for index in range(_CHAIN):
            if len(head := data[position : position + 12]) < 12:
                return len(data) + 1
            if not re.match(self.sync, head, re.DOTALL):
                return 0
            length, constant = self.parse(head)
            # A steady tone repeats any bytes, but sooner than a frame does.
            repeats = head[:6] in data[position + 1 : position + length]
            if length < 8 or (index and constant != first) or repeats:
                return 0
            first, position = constant, position + length
        return min(position, len(data))


MPEG = Framing("mp3", rb"\xff[\xe2\xe3\xf2-\xf5\xfa-\xfd][\x10-\xef]", _mpeg)
FRAMINGS = (
    MPEG,
    Framing("aac", rb"\xff[\xf0\xf1\xf8\xf9][\x01-\x33\x40-\x73\x80-\xb3]", _adts),
    Framing("loas", rb"\x56[\xe0-\xe7]", _loas),
    Framing("ac3", rb"\x0b\x77", _ac3),
    Framing("dts", rb"\x7f\xfe\x80\x01", _dts),
    Framing(None, rb"\x08\0(?:\0[^\0]|[\x01-\x20].)....\0\0\0[\x10-\xff]", _flv),
)
_TRANSPORT = {
    size: re.compile(rb"G(?=[\0-\x7f].{%d}(?:G[\0-\x7f].{%d}){5})" % (size - 2, size - 2), re.S)
    for size in (TS_PACKET, TS_PACKET + 4)  # A camcorder's packets carry a time as well.
}


@dataclass(frozen=True)
class Frames:
    """A stretch of bytes that is framed as compressed sound."""

    start: int
    end: int
    container: str | None
    """FFmpeg's name. None where the sound cannot be decoded without the header."""


def find_frames(data: bytes) -> Frames | None:
    """The first compressed sound in ``data``."""
    found = [*_transport_stream(data), *_flac(data)]
    if match := _LOST_HEADER.search(data):
        found.append(Frames(*match.span(), None))
    for framing in FRAMINGS:
        for match in re.finditer(framing.sync, data, re.DOTALL):
            if 0 < (end := framing.chains(data, match.start())) <= len(data):
                found.append(Frames(match.start(), end, framing.container))
                break
    # A transport stream carries frames of the other kinds, maybe before its first whole packet.
    return min(found, key=lambda f: f.start - TS_PACKET * (f.container == "mpegts"), default=None)


def may_begin_frames(data: bytes) -> bool:
    """Whether ``data`` starts like frames, and is too short to tell."""
    if re.match(rb"(?:....)?G[\x40-\x5f].[\x10-\x3f]", data, re.DOTALL):
        return len(data) < 7 * TS_PACKET
    begun = (f for f in FRAMINGS if re.match(f.sync, data, re.DOTALL))
    return any(framing.chains(data, 0) > len(data) for framing in begun)


def _transport_stream(data: bytes) -> Iterator[Frames]:
    for size, pattern in _TRANSPORT.items():
        for match in pattern.finditer(data):
            start = match.start()
            heads = [int.from_bytes(data[at : at + 4]) for at in range(start, len(data), size)[:6]]
            counts = [(head >> 8 & 0x1FFF, head & 15) for head in heads]
            # Packets of one track count up, which the bytes of a tone do not.
            if sum((track, count + 1 & 15) in counts for track, count in counts) >= 2:
                yield Frames(start, start + 6 * size, "mpegts")
                break


def crc(data: bytes, polynomial: int, bits: int) -> Iterator[int]:
    """Yield the checksum after each byte, as FLAC computes it."""
    value, table = 0, _crc_table(polynomial, bits)
    for byte in data:
        value = (value << 8) % (1 << bits) ^ table[value >> bits - 8 ^ byte]
        yield value


@cache
def _crc_table(polynomial: int, bits: int) -> list[int]:
    table = [byte << bits - 8 for byte in range(256)]
    for _ in range(8):
        table = [v << 1 ^ (polynomial | 1 << bits if v >> bits - 1 else 0) for v in table]
    return table


@dataclass(frozen=True)
class FlacFrame:
    offset: int
    number: int
    """Of the frame, or of its first sample if ``variable``."""
    variable: bool
    samples: int
    layout: tuple[int, int]
    """The codes for rate and sample size, which stay the same throughout a stream."""


def flac_frames(data: bytes) -> Iterator[FlacFrame]:
    """Yield whatever has the form and the checksum of a frame header (RFC 9639, section 9.1)."""
    for match in _FLAC_SYNC.finditer(data, 0, len(data) - 4):
        head = data[match.start() : match.start() + 16]
        size, rate = divmod(head[2], 16)
        ones = 8 - (head[4] ^ 0xFF).bit_length()  # The number is coded like UTF-8.
        number, end = head[4] & 0x7F >> ones, 4 + max(ones, 1)
        for byte in head[5:end]:
            number = number << 6 | byte & 0x3F
        extra = {6: 1, 7: 2}.get(size, 0)
        samples = 192 if size == 1 else 144 << size if size < 6 else 1 << size
        samples = int.from_bytes(head[end : end + extra]) + 1 if extra else samples
        *_, checksum = crc(head[: end + extra + {12: 1, 13: 2, 14: 2}.get(rate, 0) + 1], 7, 8)
        if not checksum and ones not in (1, 8):
            yield FlacFrame(match.start(), number, head[1] == 0xF9, samples, (rate, head[3] & 15))


def _flac(data: bytes) -> Iterator[Frames]:
    due: dict[object, tuple[int, int]] = {}
    for frame in flac_frames(data):
        start, count = due.get((frame.number, frame.layout), (frame.offset, 0))
        if count == 2:
            yield Frames(start, frame.offset, "flac")
            return
        following = frame.number + (frame.samples if frame.variable else 1)
        due[following, frame.layout] = start, count + 1
