"""The headers of containers that hold plain samples: WAV, Wave64, AIFF, CAF, AU and SoX's own.

They are read here because libsndfile cannot say what is wrong with one. It shortens a file that
was cut off, finds no samples in one that was never finished, and ignores sound behind the stated
end, all without an error.
"""

import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Literal

from asd_host.audio.decoding import check_limits
from asd_host.builtin.formats.pcm import SAMPLE_BYTES, Pcm
from asd_host.errors import Cause, UnreadableRecording

MAX_CHUNKS = 10_000
"""Chunks of metadata in one file."""

Fetch = Callable[[int, int], bytes]
"""From a position and a count to those bytes, or fewer at the end."""

_INTEGER, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE
_AU_FORMATS = {2: "s8", 3: "s16be", 4: "s24be", 5: "s32be", 6: "f32be", 7: "f64be"}
_AIFF_FORMATS = {
    **dict.fromkeys((b"", b"none", b"twos", b"in24", b"in32"), "s{}be"),
    **dict.fromkeys((b"sowt", b"42ni", b"23ni"), "s{}le"),
    **{b"fl32": "f32be", b"fl64": "f64be", b"raw ": "u{}"},
}


@dataclass(frozen=True)
class Chunking:
    """How a container frames its chunks: a name, a size, a body, and padding."""

    order: Literal["little", "big"]
    name_bytes: int = 4
    size_bytes: int = 4
    alignment: int = 2
    counts_head: bool = False

    @property
    def head_bytes(self) -> int:
        return self.name_bytes + self.size_bytes

    def size(self, head: bytes) -> int:
        """Bytes in the body of the chunk that starts with ``head``."""
        stated = int.from_bytes(head[self.name_bytes : self.head_bytes], self.order)
        return max(0, stated - self.counts_head * self.head_bytes)


RIFF, IFF = Chunking("little"), Chunking("big")
_WAVE64, _CAF = Chunking("little", 16, 8, 8, True), Chunking("big", 4, 8, 1)


@dataclass(frozen=True)
class SampleHeader:
    """Where a container's samples are, and how they are laid out."""

    pcm: Pcm | None
    """None where the samples are compressed."""
    start: int
    """Bytes before the first sample."""
    size: int
    """Bytes of samples, as stated."""
    chunking: Chunking = RIFF

    @property
    def is_placeholder(self) -> bool:
        """A writer that cannot go back states 0, about 2 GiB (arecord, SoX) or the most it can."""
        near = self.size <= 1 << 32 and -self.size % (1 << 31) <= 1 << 16
        return near or 0 <= 0x7F000000 - self.size < 1 << 10 or self.size >= 1 << 62


def cut_off(detail: str) -> UnreadableRecording:
    """The refusal of a file that ends before it says it does."""
    return UnreadableRecording(f"{detail}; copy it again", Cause.CUT_OFF)


def read_sample_header(container: str | None, fetch: Fetch) -> SampleHeader | None:
    """None for a container of another kind."""

    def take(position: int, count: int) -> bytes:
        if len(data := fetch(position, count)) < count:
            raise cut_off("it ends inside its header")
        return data

    return _READERS[container](take) if container in _READERS else None


def _chunks(take: Fetch, position: int, chunking: Chunking) -> Iterator[tuple[bytes, int, int]]:
    """Yield each chunk's name, and the position and size of its body."""
    for _ in range(MAX_CHUNKS):
        head = take(position, chunking.head_bytes)
        if not head[:4].isascii() or not head[:4].strip(b"\0"):
            raise UnreadableRecording("its header does not lead to any samples")
        position, size = position + len(head), chunking.size(head)
        yield head[:4], position, size
        position += size + -size % chunking.alignment
    raise UnreadableRecording(f"over {MAX_CHUNKS:,} chunks before its samples", Cause.OUT_OF_LIMITS)


def _pcm(rate: float, channels: int, format: str) -> Pcm | None:
    whole = round(rate) if abs(rate) < 1e18 else 0
    check_limits(whole, channels)
    format = {"s8le": "s8", "s8be": "s8"}.get(format, format)
    return Pcm(whole, channels, format) if format in SAMPLE_BYTES else None


def _wav(take: Fetch) -> SampleHeader:
    position, chunking = {b"RIFX": (12, IFF), b"riff": (40, _WAVE64)}.get(take(0, 4), (12, RIFF))
    layout, long_size = b"", None
    for name, start, size in _chunks(take, position, chunking):
        if name == b"fmt " and size >= 16:
            layout = take(start, min(size, 40))
        elif name == b"ds64":
            long_size = int.from_bytes(take(start, min(size, 16))[8:], "little")
        elif name == b"data":
            break
    if not layout:
        raise UnreadableRecording("its header does not lead to any samples")
    if long_size is not None and size in (0, 0xFFFFFFFF):
        size = long_size
    return SampleHeader(_wav_layout(layout, chunking), start, size, chunking)


def _wav_layout(layout: bytes, chunking: Chunking) -> Pcm | None:
    sign, order = ("<", "le") if chunking.order == "little" else (">", "be")
    encoding, channels, rate, _, frame_bytes, bits = struct.unpack_from(f"{sign}HHIIHH", layout)
    check_limits(rate, channels)
    if encoding == _EXTENSIBLE:
        encoding = max(int.from_bytes(layout[at : at + 2], chunking.order) for at in (24, 26))
    if encoding not in (_INTEGER, _FLOAT):
        return None
    if (encoding, bits, frame_bytes, order) == (_INTEGER, 24, 4 * channels, "le"):
        return Pcm(rate, channels, "s24in32le")  # arecord -f S24_LE
    width = (bits + 7) // 8
    format = f"{'s' if encoding == _INTEGER else 'f'}{8 * width}{order}"
    pcm = _pcm(rate, channels, "u8" if (encoding, width) == (_INTEGER, 1) else format)
    if pcm is None or frame_bytes > pcm.frame_bytes:
        raise UnreadableRecording(
            f"its WAV header states {bits}-bit samples in frames of {frame_bytes} bytes"
        )
    return pcm


def _aiff(take: Fetch) -> SampleHeader:
    layout, sound = b"", None
    for name, start, size in _chunks(take, 12, IFF):
        if name == b"COMM" and size >= 18:
            layout = take(start, 22 if size >= 22 and take(8, 4) == b"AIFC" else 18)
        elif name == b"SSND":
            skipped = 8 + int.from_bytes(take(start, 4), "big")
            sound = start + skipped, max(0, size - skipped)
        if layout and sound:
            channels, _, bits, exponent, mantissa = struct.unpack_from(">HIHHQ", layout)
            rate = mantissa * 2.0 ** min(exponent - 16383 - 63, 0)  # An 80-bit float.
            format = _AIFF_FORMATS.get(layout[18:].lower(), "").format(bits + -bits % 8)
            return SampleHeader(_pcm(rate, channels, format), *sound, IFF)
    raise AssertionError("The chunks end with a refusal.")


def _caf(take: Fetch) -> SampleHeader:
    rate, codec, flags, frame_bytes, _, channels, bits = struct.unpack(">d4s5I", take(20, 32))
    format = f"{'f' if flags & 1 else 's'}{bits}{'le' if flags & 2 else 'be'}"
    packed = codec == b"lpcm" and 8 * frame_bytes == bits * channels
    _, start, size = next(chunk for chunk in _chunks(take, 8, _CAF) if chunk[0] == b"data")
    # The body opens with a count of edits.
    return SampleHeader(_pcm(rate, channels, format * packed), start + 4, max(0, size - 4), _CAF)


def _au(take: Fetch) -> SampleHeader:
    start, size, encoding, rate, channels = struct.unpack(">5I", take(4, 20))
    return SampleHeader(_pcm(rate, channels, _AU_FORMATS.get(encoding, "")), max(start, 24), size)


def _sox(take: Fetch) -> SampleHeader:
    start, samples, rate, channels = struct.unpack("<IQdI", take(4, 24))
    # The header's size leaves out the four bytes of its name.
    return SampleHeader(_pcm(rate, channels, "s32le"), max(start + 4, 32), 4 * samples)


_READERS = {"wav": _wav, "w64": _wav, "aiff": _aiff, "caf": _caf, "au": _au, "sox": _sox}
