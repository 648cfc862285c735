"""Whether the bytes behind a file's sound are only metadata. Decoders never look at them."""

import os
import re
from typing import BinaryIO

from asd_host.builtin.formats.framing import find_frames, id3_bytes
from asd_host.builtin.formats.headers import IFF, MAX_CHUNKS, RIFF, Chunking
from asd_host.builtin.formats.signatures import LONGEST, container_of, find_signature
from asd_host.errors import Cause, UnreadableRecording

ID3V1_BYTES = 128

_STRAY_BYTES = 256
"""Unexplained bytes that are let pass: 8 ms of 16-bit sound at 16 kHz."""
_READ_BYTES = 1 << 18
_TAIL_BYTES = 1 << 13
_SOUND_CHUNKS = re.compile(rb"data|SSND|mdat|moof|RIFF|RIFX|RF64|BW64|FORM|riff|caff|OggS|\d\dwb")
_TEXT = re.compile(r"[^\0-\x08\x0e-\x1f\ufffd]*")
_VENDOR_ENDINGS = (b"SEFT", b"8db42d694ccc418790edff439fe026bf", b"LYRICS200", b"LYRICSEND")
"""The last bytes of trailers without a first mark: Samsung's, Insta360's and Lyrics3."""


def fetch(file: BinaryIO, position: int, count: int) -> bytes:
    """Read from a position, and leave the descriptor, which a decoder may share, where it was."""
    descriptor = file.fileno()
    resume = os.lseek(descriptor, 0, os.SEEK_CUR)
    try:
        if position >= file_size(file):
            return b""
        os.lseek(descriptor, position, os.SEEK_SET)
        return os.read(descriptor, count)
    finally:
        os.lseek(descriptor, resume, os.SEEK_SET)


def file_size(file: BinaryIO) -> int:
    return os.fstat(file.fileno()).st_size


def is_metadata_name(name: bytes) -> bool:
    return bool(re.fullmatch(rb"[\w ]{4}", name)) and not _SOUND_CHUNKS.match(name)


def stale_header(detail: str) -> UnreadableRecording:
    """The refusal of a file with more sound than it states."""
    return UnreadableRecording(
        f"{detail}; export it again from the recorder, or recover the sound in an audio editor "
        "(for WAV: `ffmpeg -ignore_length 1 -i OLD NEW.wav`)",
        Cause.UNFINISHED_HEADER,
    )


def appended(position: int | None) -> UnreadableRecording:
    """The refusal of recordings that were joined byte by byte."""
    where = "" if position is None else f" at byte {position:,}"
    return UnreadableRecording(
        f"another recording is appended{where}; keep the recordings as separate files",
        Cause.UNFINISHED_HEADER,
    )


def check_trailer(
    file: BinaryIO, start: int, chunking: Chunking = RIFF, end: int | None = None
) -> None:
    """Refuse a file that has more than metadata and padding from ``start`` to ``end``."""
    end = file_size(file) if end is None else end
    if start >= end:
        return
    position, end = start, _before_closing_tags(file, start, end)
    for _ in range(MAX_CHUNKS):
        if position >= end:
            return
        if not (size := metadata_bytes(file, position, end, chunking)):
            break
        position += size
    rest = fetch(file, position, min(end - position, _READ_BYTES))
    if found := find_signature(fetch(file, max(start, position - 3), 2 * LONGEST)):
        raise appended(max(start, position - 3) + found.offset)
    if end - position <= _STRAY_BYTES or _is_text(rest):
        return
    if fetch(file, end - 32, 32).endswith(_VENDOR_ENDINGS):
        check_nothing_appended(file, position, None)
        return
    # A header last updated in mid-recording, or old bytes in a preallocated file: one cannot tell.
    raise stale_header(f"{end - position:,} bytes that may be sound follow its stated end")


def metadata_bytes(file: BinaryIO, position: int, end: int, chunking: Chunking) -> int:
    """The size of the chunk, tag or padding at ``position``, or 0."""
    head, room = fetch(file, position, 32), end - position
    if container_of(head):
        return 0
    if size := id3_bytes(head):
        return size
    if head.startswith(b"TAG"):
        return 227 if head.startswith(b"TAG+") else ID3V1_BYTES
    if head.startswith(b"APETAGEX"):
        return 32 + int.from_bytes(head[12:16], "little") * bool(head[23:24] >= b"\x80")
    if is_metadata_name(head[:4]) and head[8:12] != b"movi":
        for framing in (chunking, RIFF, IFF):  # Taggers do not always follow the container.
            if (size := framing.head_bytes + framing.size(head)) <= room:
                return size
    if is_metadata_name(head[4:8]) and 8 <= (size := int.from_bytes(head[:4])) <= room:
        return size  # An MP4 box.
    return _padding_bytes(file, position, end) if head[:1] in (b"\0", b"\xff") else 0


def _padding_bytes(file: BinaryIO, start: int, end: int) -> int:
    """The length of the run of equal bytes at ``start``: zeros, or erased flash memory."""
    filler = fetch(file, start, 1)
    for position in range(start, end, _READ_BYTES):
        data = fetch(file, position, min(_READ_BYTES, end - position))
        if data != filler * len(data):
            return position - start + len(data) - len(data.lstrip(filler))
    return end - start


def _before_closing_tags(file: BinaryIO, start: int, end: int) -> int:
    """Where the ID3v1 and APE tags begin. APE's may have only a footer."""
    if end - start >= ID3V1_BYTES and fetch(file, end - ID3V1_BYTES, 3) == b"TAG":
        end -= ID3V1_BYTES
    if end - start >= 32 and (footer := fetch(file, end - 32, 32)).startswith(b"APETAGEX"):
        end -= int.from_bytes(footer[12:16], "little") + 32 * (footer[23] >> 7)
    return max(start, end)


def _is_text(data: bytes) -> bool:
    # Quiet 8-bit sound is no text: it crosses 128, and so is not UTF-8.
    text = data.rstrip(b"\0")[:-3].decode(errors="replace")[:-1]
    return len(data) < _READ_BYTES and bool(_TEXT.fullmatch(text))


def check_nothing_appended(file: BinaryIO, start: int, container: str | None) -> None:
    """Refuse a file that states no end, and in which another recording begins after ``start``."""
    size = file_size(file)
    link = 0
    for position in range(start, size, _READ_BYTES):
        data = fetch(file, position, _READ_BYTES + LONGEST)
        found = find_signature(data, int(position == 0))
        while found and found.offset < _READ_BYTES:
            if found.container == container == "ogg":  # FFmpeg reads a chain, or says why not.
                link = position + found.offset
            elif not found.is_inside(container, position + found.offset - link):
                raise appended(position + found.offset)
            found = find_signature(data, found.offset + 1)
    # A codec without a header has no signature. A file of frames has had its end looked at.
    if container not in ("aac", "amr", "mp3", "mpegts", "ogg", "ac3", "eac3", "dts", "loas"):
        frames = find_frames(fetch(file, max(start, size - _TAIL_BYTES), _TAIL_BYTES))
        if frames and frames.container not in (None, "flac"):  # Matroska carries FLAC's frames.
            raise appended(None)
