"""Whether a container is all there. Decoders take an early end for the end, or for bad data."""

import struct
from collections.abc import Iterator
from typing import BinaryIO

from asd_host.builtin.formats.headers import cut_off, read_sample_header
from asd_host.builtin.formats.sequences import sound_end
from asd_host.builtin.formats.signatures import container_of
from asd_host.builtin.formats.trailers import check_trailer, fetch, file_size
from asd_host.errors import Cause, UnreadableRecording

HEAD_BYTES = 4096

_LARGEST_OGG_PAGE = 27 + 255 + 255 * 255
_MATROSKA_SEGMENT = b"\x18\x53\x80\x67"
_ASF_PROPERTIES = b"\xa1\xdc\xab\x8c\x47\xa9\xcf\x11"
_MP4_BOXES = (b"moov", b"moof", b"mdat")


def check_ending(file: BinaryIO, head: bytes) -> tuple[int, bool]:
    """Refuse a file, starting with ``head``, that ends too soon or has sound behind its end.

    Return the bytes that a decoder should see, and whether the file states its size.
    """
    size, container = file_size(file), container_of(head)
    if header := read_sample_header(container, lambda at, count: fetch(file, at, count)):
        # Its size has been checked with its header. FFmpeg ignores that of an AU file.
        stated = not header.is_placeholder
        return header.start + header.size if stated and container == "au" else size, stated
    if head[4:8] == b"ftyp":
        end = _mp4_size(file, size)
    elif container == "avi":
        end = _avi_size(file)
    elif container == "asf":
        end = _asf_size(head)
    elif container == "matroska":
        end = _matroska_size(head)
    else:
        if head.startswith(b"OggS"):
            _check_ogg(file, size)
        return sound_end(file, head), False
    if end:
        _check_size(size, end)
        check_trailer(file, end)
    return size, bool(end)


def mp4_boxes(file: BinaryIO) -> Iterator[tuple[bytes, int, int]]:
    """Yield the name, and the start and end of the body, of each box up to a further recording."""
    position, size = 0, file_size(file)
    while position < size:
        head = fetch(file, position, 16).ljust(16, b"\0")
        length, name, long_length = struct.unpack(">I4sQ", head)
        start = position + (16 if length == 1 else 8)
        end = position + {0: size - position, 1: long_length}.get(length, length)
        # Phones append other things that only look like boxes.
        fits = name in _MP4_BOXES or (length and end <= size and name.replace(b" ", b"").isalnum())
        if end < start or not fits or (position and name == b"ftyp"):
            return
        yield name, start, end
        position = end


def _mp4_size(file: BinaryIO, size: int) -> int:
    boxes = list(mp4_boxes(file))
    end = boxes[-1][2] if boxes else 0
    _check_size(size, end)
    if not any(name == b"moov" for name, _, _ in boxes):
        raise UnreadableRecording(
            "the MP4 index is missing, so the recorder or the copy was stopped before the end",
            Cause.UNFINISHED_HEADER,
        )
    return end


def _avi_size(file: BinaryIO) -> int:
    """Past 1 GiB, an AVI goes on in further RIFF chunks."""
    end = 0
    while (head := fetch(file, end, 12))[:4] + head[8:] == (b"RIFFAVIX" if end else b"RIFFAVI "):
        if not (stated := _unless_unknown(int.from_bytes(head[4:8], "little"), 32)):
            return 0
        end += 8 + stated + stated % 2
    return end - (end == file_size(file) + 1)  # The last padding may be left out.


def _asf_size(head: bytes) -> int:
    properties = head.partition(_ASF_PROPERTIES)[2]
    broadcast = int.from_bytes(properties[80:84], "little") & 1
    return 0 if broadcast else int.from_bytes(properties[32:40], "little")


def _check_size(size: int, stated: int) -> None:
    if size < stated:
        raise cut_off(f"it holds {size:,} of the {stated:,} bytes that it states")


def _unless_unknown(stated: int, bits: int) -> int:
    """A live recorder, which cannot know the size, sets all its bits."""
    return stated if stated < (1 << bits) - 1 else 0


def _check_ogg(file: BinaryIO, size: int) -> None:
    # Messengers leave out the end-of-stream flag, so a whole last page has to do.
    tail = fetch(file, max(0, size - _LARGEST_OGG_PAGE), _LARGEST_OGG_PAGE)
    _, found, page = tail.rpartition(b"OggS\0")
    if found and (len(page) < 22 or len(page) < 22 + page[21] + sum(page[22 : 22 + page[21]])):
        raise cut_off("it ends inside an Ogg page")


def _matroska_size(head: bytes) -> int:
    before, _, after = head.partition(_MATROSKA_SEGMENT)
    if len(after) < 8 or not after[0]:
        return 0
    width = 9 - after[0].bit_length()
    stated = _unless_unknown(int.from_bytes(after[:width], "big") - (1 << 7 * width), 7 * width)
    return stated and len(before) + len(_MATROSKA_SEGMENT) + width + stated
