"""WAV and RF64.

The header is read here because libsndfile cannot say what is wrong with one: it shortens a file
that was cut off and finds no samples in one that was never finished, both without an error.
"""

import os
import re
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import BinaryIO

from asd_host.audio.decoding import check_limits
from asd_host.builtin.formats.endings import MAX_CHUNKS, cut_off
from asd_host.builtin.formats.pcm import Pcm
from asd_host.contract import Array, Header, Sound
from asd_host.errors import Cause, UnreadableRecording

MAGIC = re.compile(rb"(RIFF|RF64|BW64)....WAVE", re.DOTALL)
MAGIC_BYTES = 12
CHUNK_NAME = re.compile(rb"[\w ]{4}")

_INTEGER, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE
_FORMATS = {
    (_INTEGER, 1): "u8",
    (_INTEGER, 2): "s16le",
    (_INTEGER, 3): "s24le",
    (_INTEGER, 4): "s32le",
    (_FLOAT, 4): "f32le",
    (_FLOAT, 8): "f64le",
}


@dataclass(frozen=True)
class WavHeader:
    """A WAV header."""

    pcm: Pcm | None
    """None where the samples are compressed."""
    bytes_per_second: int
    start: int
    """Bytes before the first sample."""
    size: int
    """Bytes of samples, as stated."""


def read_wav_header(read: Callable[[int], bytes], skip: Callable[[int], object]) -> WavHeader:
    """Read from just after the magic to the first sample, never going back."""

    def take(count: int) -> bytes:
        if len(data := read(count)) < count:
            raise cut_off("it ends inside its WAV header")
        return data

    position, layout, long_size = MAGIC_BYTES, b"", None
    for _ in range(MAX_CHUNKS):
        name, size = struct.unpack("<4sI", take(8))
        position += 8
        if name == b"data" and layout:
            if long_size is not None and size in (0, 0xFFFFFFFF):
                size = long_size
            return WavHeader(_pcm(layout), int.from_bytes(layout[8:12], "little"), position, size)
        if name == b"data" or not name.isascii() or not name.strip(b"\0"):
            raise UnreadableRecording("its WAV header does not lead to any samples")
        body = take(min(size, 40)) if name in (b"fmt ", b"ds64") else b""
        if name == b"fmt " and size >= 16:
            layout = body
        elif name == b"ds64":
            long_size = int.from_bytes(body[8:16], "little")
        size += size % 2
        skip(size - len(body))
        position += size
    raise UnreadableRecording(f"over {MAX_CHUNKS:,} chunks before its samples", Cause.OUT_OF_LIMITS)


def open_wav(file: BinaryIO) -> Sound | None:
    """Open a file that starts with the magic. None where it is whole but compressed."""
    file_size = file.seek(0, os.SEEK_END)
    file.seek(MAGIC_BYTES)
    wav = read_wav_header(file.read, lambda count: file.seek(count, os.SEEK_CUR))
    size = _sample_bytes(file, wav, file_size - wav.start)
    if (pcm := wav.pcm) is None:
        if size and not wav.size:
            raise UnreadableRecording(
                "the recorder did not close this compressed WAV file", Cause.UNFINISHED_HEADER
            )
        return None
    total = size // pcm.frame_bytes
    if not total:
        raise UnreadableRecording("the file holds only a header", Cause.NO_SAMPLES)

    def blocks(first: int, length: int) -> Iterator[Array]:
        file.seek(wav.start + min(first, total) * pcm.frame_bytes)
        for frame in range(first, total, length):
            count = min(length, total - frame) * pcm.frame_bytes
            if len(data := file.read(count)) < count:
                raise cut_off("the file shrank while it was read")
            yield pcm.frames(data)

    return Sound(Header(pcm.rate, pcm.channels, total / pcm.rate, size == wav.size), blocks)


def _pcm(layout: bytes) -> Pcm | None:
    encoding, channels, rate, _, frame_bytes, bits = struct.unpack_from("<HHIIHH", layout)
    check_limits(rate, channels)
    if encoding == _EXTENSIBLE:
        encoding = int.from_bytes(layout[24:26], "little")
    if encoding not in (_INTEGER, _FLOAT):
        return None
    if (encoding, bits, frame_bytes) == (_INTEGER, 24, 4 * channels):  # arecord -f S24_LE
        return Pcm(rate, channels, "s24in32le")
    width = (bits + 7) // 8
    if (encoding, width) not in _FORMATS or frame_bytes > width * channels:
        raise UnreadableRecording(
            f"its WAV header states {bits}-bit samples in frames of {frame_bytes} bytes"
        )
    return Pcm(rate, channels, _FORMATS[encoding, width])


def _sample_bytes(file: BinaryIO, wav: WavHeader, present: int) -> int:
    """How many of the ``present`` bytes after the header are samples."""
    if wav.size == present:
        return present
    # A writer that cannot go back states about 2 GiB (arecord, SoX) or 4 GiB (FFmpeg) instead.
    placeholder = wav.size <= 1 << 32 and -wav.size % (1 << 31) <= 1 << 16
    if wav.size > present:
        if placeholder:
            return present
        raise cut_off(f"it holds {present:,} of the {wav.size:,} bytes of sound that it states")
    file.seek(wav.start + wav.size)
    following, extra = file.read(4096), present - wav.size
    if _is_metadata(following, extra) or (wav.size % 2 and _is_metadata(following[1:], extra)):
        return wav.size
    if placeholder or present >= 1 << 32:  # Zero is a placeholder too, and past 4 GiB sizes wrap.
        return present
    if extra < wav.bytes_per_second or not following.strip(b"\0"):
        return wav.size
    # A header last updated in mid-recording, or old bytes in a preallocated file: one cannot tell.
    raise UnreadableRecording(
        f"it states {wav.size:,} bytes of sound, but {extra:,} more follow; "
        "if they are sound, save the file again with `ffmpeg -ignore_length 1 -i OLD NEW.wav`",
        Cause.UNFINISHED_HEADER,
    )


def _is_metadata(data: bytes, room: int) -> bool:
    if MAGIC.match(data):
        return False
    fits = len(data) >= 8 and int.from_bytes(data[4:8], "little") <= room - 8
    return data.startswith((b"ID3", b"APETAGEX")) or bool(fits and CHUNK_NAME.match(data))
