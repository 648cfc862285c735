"""Where the sound ends in a file that states no size, and is only a sequence of frames or pages."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import BinaryIO

from asd_host.builtin.formats.framing import FRAMINGS, TS_PACKET, find_frames, id3_bytes
from asd_host.builtin.formats.signatures import container_of
from asd_host.builtin.formats.trailers import appended, check_trailer, fetch, file_size
from asd_host.errors import UnreadableRecording

_READ_BYTES = 1 << 18
_HEAD_BYTES = 27 + 255
"""Of the longest frame header, which is Ogg's."""
_LARGEST_OGG_PAGE = _HEAD_BYTES + 255 * 255
_PROBE_BYTES = 1 << 13
_AMR_FRAMES = {  # Bytes by frame type (RFC 4867, sections 3.6 and 5.3).
    b"#!AMR\n": dict(enumerate((13, 14, 16, 18, 20, 21, 27, 32, 6))) | {15: 1},
    b"#!AMR-WB\n": dict(enumerate((18, 24, 33, 37, 41, 47, 51, 59, 61, 6))) | {14: 1, 15: 1},
}


@dataclass(frozen=True)
class _Sequence:
    start: int
    length: Callable[[bytes], int]
    """Of the frame that starts with these bytes, or 0."""
    sync: bytes | None = None
    """A pattern for the start of a frame, where it has a mark."""
    telling: int = 3
    """So many frames in a row are no chance."""


def sound_end(file: BinaryIO, head: bytes) -> int:
    """Where the metadata behind the frames begins, or the file ends. Anything else is refused."""
    size, sequence = file_size(file), _sequence(file, head)
    if sequence is None or _ends_with_frames(file, sequence, size):
        return size
    if (end := _walk(file, sequence, sequence.start, size)[0]) >= size:
        return size
    try:
        check_trailer(file, end)
    except UnreadableRecording:
        # Frames of the same kind go on behind a hole, of which the decoder has more to say.
        rest = fetch(file, end, _READ_BYTES)
        if id3_bytes(rest):
            raise appended(end) from None
        if container_of(rest) or not _resumes(file, sequence, end, rest):
            raise
        return size
    return end


def _sequence(file: BinaryIO, head: bytes) -> _Sequence | None:
    if head.startswith(b"OggS"):
        return _Sequence(0, _ogg_page, b"OggS\0", 1)
    for magic, sizes in _AMR_FRAMES.items():
        if head.startswith(magic):
            return _Sequence(len(magic), partial(_amr_frame, sizes))
    tag = id3_bytes(head)
    if container_of(head):
        return None
    data = fetch(file, tag, _PROBE_BYTES)
    for framing in FRAMINGS:
        if 0 < framing.chains(data, 0) <= len(data):
            return _Sequence(tag, framing.length, framing.sync)
    if not (frames := find_frames(data)):
        return None
    if frames.container == "mpegts":
        packet = TS_PACKET if frames.end - frames.start == 6 * TS_PACKET else TS_PACKET + 4
        mark = packet - TS_PACKET
        start = tag + (frames.start - mark) % packet
        return _Sequence(
            start, lambda h: packet * (h[mark : mark + 1] == b"G"), b"(?=.{%d}G)" % mark, 6
        )
    framings = (f for f in FRAMINGS if f.length(data[frames.start :]))
    return next((_Sequence(tag + frames.start, f.length, f.sync) for f in framings), None)


def _ogg_page(head: bytes) -> int:
    if not head.startswith(b"OggS\0"):
        return 0
    return 27 + head[26] + sum(head[27 : 27 + head[26]]) if len(head) > 26 else 27


def _amr_frame(sizes: dict[int, int], head: bytes) -> int:
    return sizes.get(head[0] >> 3, 0) if head[0] and not head[0] & 0x83 else 0


def _walk(file: BinaryIO, sequence: _Sequence, position: int, end: int) -> tuple[int, int]:
    """Where the frames from ``position`` stop, maybe past ``end``, and how many there are."""
    data, origin, count = b"", position, 0
    while position < end:
        if position + _HEAD_BYTES > origin + len(data) < end:
            data, origin = fetch(file, position, _READ_BYTES if count else _HEAD_BYTES), position
        head = data[position - origin : position - origin + _HEAD_BYTES]
        if not head or not (length := sequence.length(head)):
            break
        position, count = position + length, count + 1
    return position, count


def _ends_with_frames(file: BinaryIO, sequence: _Sequence, size: int) -> bool:
    """The usual case, which spares a walk through the whole file."""
    reach = _LARGEST_OGG_PAGE if sequence.telling == 1 else _PROBE_BYTES
    start = max(sequence.start, size - reach)
    for match in re.finditer(sequence.sync or b"(?!)", fetch(file, start, reach), re.DOTALL):
        end, count = _walk(file, sequence, start + match.start(), size)
        if count >= sequence.telling:
            return end >= size
    return False


def _resumes(file: BinaryIO, sequence: _Sequence, position: int, data: bytes) -> bool:
    for match in re.finditer(sequence.sync or b"(?!)", data, re.DOTALL):
        start = position + match.start()
        if _walk(file, sequence, start, position + len(data))[1] >= 2 * sequence.telling:
            return True
    return False


def check_same_tracks(file: BinaryIO, last: int) -> None:
    """Refuse a transport stream that goes on with other tracks behind the packet at ``last``."""

    def tracks(data: bytes) -> set[bytes]:
        # A packet that opens a unit of sound: its number, any adaptation field, a start code.
        opening = rb"G([\x40-\x5f].)(?:[\x10-\x1f]|[\x30-\x3f].{1,178}?)\0\0\x01[\xbd\xc0-\xdf\xfd]"
        return set(re.findall(opening, data, re.DOTALL))

    reach = 1 << 22
    behind = tracks(fetch(file, last + TS_PACKET, reach))
    if behind and behind - tracks(fetch(file, max(0, last - reach), min(last, reach) + TS_PACKET)):
        raise appended(None)
