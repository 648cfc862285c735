"""The bytes with which a container starts, and a quick search for them amid sound."""

import re
from dataclasses import dataclass

import numpy as np

# FFmpeg's name for the container, and its first bytes; "?" is any byte. Each has at least six
# fixed bytes, so that a 16 kHz stream of noise holds one by chance less than once a century.
_TEMPLATES = (
    *(("wav", magic + b"????WAVE") for magic in (b"RIFF", b"RIFX", b"RF64", b"BW64")),
    ("avi", b"RIFF????AVI "),
    ("w64", b"riff\x2e\x91\xcf\x11"),
    ("aiff", b"FORM????AIF"),
    ("au", b".snd\0\0??????\0\0\0"),
    ("caf", b"caff\0\1\0\0"),
    ("sox", b".SoX??\0\0????????\0\0"),
    ("flac", b"fLaC?\0\0\x22"),
    ("ogg", b"OggS\0\2\0\0\0\0"),
    ("matroska", b"\x1a\x45\xdf\xa3?\x42\x86"),
    ("matroska", b"\x1a\x45\xdf\xa3\1\0\0\0"),
    ("mov", b"\0\0\0?ftyp"),
    ("asf", b"\x30\x26\xb2\x75\x8e\x66\xcf\x11"),
    ("flv", b"FLV\1?\0\0\0\x09"),
    ("nut", b"nut/multimedia"),
    ("amr", b"#!AMR\n"),
    ("amr", b"#!AMR-WB\n"),
    ("voc", b"Creative Voice"),
    ("wv", b"wvpk????\x10\4??????\0\0\0\0"),
)
LONGEST = max(len(template) for _, template in _TEMPLATES)

_HEADER_BYTES = {"ogg": 512, "flac": 1 << 13}
"""So far into a container, these are part of its header: Ogg opens each track with a first page,
and Ogg and Matroska keep a FLAC track's own header."""


def _atoms(template: bytes) -> list[bytes]:
    return [b"." if byte == ord("?") else re.escape(bytes([byte])) for byte in template]


def _beginnings(template: bytes) -> bytes:
    """A pattern for the template's first byte or more, short of all."""
    first, *middle, _ = _atoms(template)
    return first + b"".join(b"(?:" + atom for atom in middle) + b")?" * len(middle)


def _pair_table() -> "np.typing.NDArray[np.bool_]":
    """Wherever a signature lies, one of two pairs of its name falls on an even offset."""
    table = np.zeros(1 << 16, bool)
    for _, template in _TEMPLATES:
        name = template.lstrip(b"\0?")
        table[[int.from_bytes(name[at : at + 2], "little") for at in (0, 1)]] = True
    return table


_ANY = re.compile(b"|".join(b"".join(_atoms(t)) + b"()" for _, t in _TEMPLATES), re.DOTALL)
_BEGUN = re.compile(b"(?:%b){1,2}\\Z" % b"|".join(_beginnings(t) for _, t in _TEMPLATES), re.DOTALL)
_PAIRS = _pair_table()
_NAMES = {template[:4] for _, template in _TEMPLATES if b"?" not in template[:4]}


@dataclass(frozen=True)
class Signature:
    container: str
    offset: int
    template: bytes

    def false_start(self, data: bytes) -> int:
        """How many of the last bytes of ``data`` are this signature, broken off."""
        pattern = b"(?:%b){1,2}\\Z" % _beginnings(self.template)
        match = re.search(pattern, data[-2 * LONGEST :], re.DOTALL)
        return len(match[0]) if match else 0

    def is_inside(self, container: str | None, distance: int) -> bool:
        """Whether it belongs to the header of a ``container`` that began so many bytes before."""
        outer = container == "ogg" or (container in ("matroska", "nut") and self.container != "ogg")
        return outer and distance < _HEADER_BYTES.get(self.container, 0)


def _signature(match: re.Match[bytes] | None) -> Signature | None:
    if match is None or match.lastindex is None:
        return None
    container, template = _TEMPLATES[match.lastindex - 1]
    return Signature(container, match.start(), template)


def container_of(head: bytes) -> str | None:
    """The container that starts with ``head``."""
    return found.container if (found := _signature(_ANY.match(head))) else None


def find_signature(data: bytes, start: int = 0) -> Signature | None:
    """The first signature at or after ``start``."""
    # The table is ten times quicker than the pattern, which then sees only a few places.
    pairs = np.frombuffer(data, "<u2", len(data) // 2)[start // 2 :]
    places = 2 * (np.flatnonzero(_PAIRS.take(pairs)) + start // 2)
    if len(places) * 64 > len(pairs):
        return _signature(_ANY.search(data, start))
    for place in places.tolist():
        if match := _ANY.search(data, max(start, place - 5), place + LONGEST):
            return _signature(match)
    return None


def broken_off(data: bytes) -> int:
    """How many of the last bytes of ``data`` are a signature's name, without all that follows."""
    tail = data[-LONGEST:]
    begun = (tail[at:] for at in range(len(tail) - 3) if _BEGUN.match(tail, at))
    return next((len(rest) for rest in begun if rest[:4] in _NAMES), 0)


def undecided(data: bytes) -> int:
    """How many of the last bytes of ``data`` may yet turn out to begin a signature."""
    match = _BEGUN.search(data[-2 * LONGEST :])
    return len(match[0]) if match else 0
