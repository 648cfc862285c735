"""Whether a container is all there. Decoders take an early end for the end, or for bad data."""

import os
import struct
from typing import BinaryIO

from asd_host.errors import Cause, UnreadableRecording

HEAD_BYTES = 4096
MAX_CHUNKS = 10_000
"""Chunks of metadata in one file."""

_LARGEST_OGG_PAGE = 27 + 255 + 255 * 255
_MATROSKA_SEGMENT = b"\x18\x53\x80\x67"
_ASF_PROPERTIES = b"\xa1\xdc\xab\x8c\x47\xa9\xcf\x11"
_MP4_BOXES = (b"moov", b"moof", b"mdat")


def cut_off(detail: str) -> UnreadableRecording:
    """The refusal of a file that ends before it says it does."""
    return UnreadableRecording(f"{detail}; copy it again", Cause.CUT_OFF)


def check_ending(file: BinaryIO, head: bytes) -> None:
    """Refuse a file, starting with ``head``, whose own structure needs more bytes than it has."""
    size = file.seek(0, os.SEEK_END)
    if head[4:8] == b"ftyp":
        _check_mp4(file, size)
    elif head.startswith(b"OggS"):
        _check_ogg(file, size)
    elif head.startswith(b"caff"):
        _check_caf(file, size)
    else:
        _check_size(size, _stated_size(head))


def _stated_size(head: bytes) -> int:
    """The file's size by its first bytes, or 0 where they do not say."""
    if head.startswith(b"\x1a\x45\xdf\xa3"):
        return _matroska_size(head)
    if head.startswith(b"riff") and head[24:28] == b"wave":  # Wave64
        return _unless_unknown(int.from_bytes(head[16:24], "little"), 63)
    if head.startswith(b"RIFF") and head[8:12] == b"AVI ":
        return _unless_unknown(int.from_bytes(head[4:8], "little"), 32)
    if head.startswith((b"FORM", b"RIFX")) and head[8:12] in (b"AIFF", b"AIFC", b"WAVE"):
        return _unless_unknown(int.from_bytes(head[4:8], "big"), 32)
    if head.startswith(b".snd"):
        return _unless_unknown(int.from_bytes(head[8:12], "big"), 32)
    if head.startswith(b"\x30\x26\xb2\x75"):  # WMA
        return int.from_bytes(head.partition(_ASF_PROPERTIES)[2][32:40], "little")
    return 0


def _check_size(size: int, stated: int) -> None:
    if size < stated:
        raise cut_off(f"it holds {size:,} of the {stated:,} bytes that it states")


def _unless_unknown(stated: int, bits: int) -> int:
    """A live recorder, which cannot know the size, sets all its bits."""
    return stated if stated < (1 << bits) - 1 else 0


def _check_mp4(file: BinaryIO, size: int) -> None:
    position, indexed = 0, False
    for _ in range(MAX_CHUNKS):
        file.seek(position)
        length, name, long_length = struct.unpack(">I4sQ", file.read(16).ljust(16, b"\0"))
        length = long_length if length == 1 else length
        indexed |= name == b"moov"
        if name in _MP4_BOXES:  # Phones append other things that only look like boxes.
            _check_size(size, position + length)
        position += length
        if length < 8 or position >= size:
            break
    if not indexed:
        raise UnreadableRecording(
            "the MP4 index is missing, so the recorder or the copy was stopped before the end",
            Cause.UNFINISHED_HEADER,
        )


def _check_caf(file: BinaryIO, size: int) -> None:
    position = 8
    for _ in range(MAX_CHUNKS):
        file.seek(position)
        length = int.from_bytes(file.read(12)[4:], "big", signed=True)
        if length < 0 or position >= size:  # An unknown length is -1.
            break
        position += 12 + length
        _check_size(size, position)


def _check_ogg(file: BinaryIO, size: int) -> None:
    # Messengers leave out the end-of-stream flag, so a whole last page has to do.
    file.seek(max(0, size - _LARGEST_OGG_PAGE))
    _, found, page = file.read().rpartition(b"OggS\0")
    if found and (len(page) < 22 or len(page) < 22 + page[21] + sum(page[22 : 22 + page[21]])):
        raise cut_off("it ends inside an Ogg page")


def _matroska_size(head: bytes) -> int:
    before, _, after = head.partition(_MATROSKA_SEGMENT)
    if len(after) < 8 or not after[0]:
        return 0
    width = 9 - after[0].bit_length()
    stated = int.from_bytes(after[:width], "big") - (1 << 7 * width)
    return len(before) + len(_MATROSKA_SEGMENT) + width + _unless_unknown(stated, 7 * width)
