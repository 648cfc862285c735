"""Files of plain samples: WAV, RF64, Wave64, AIFF, CAF and AU."""

from collections.abc import Iterator
from typing import BinaryIO

from asd_host.builtin.formats.headers import SampleHeader, cut_off, read_sample_header
from asd_host.builtin.formats.signatures import LONGEST, container_of
from asd_host.builtin.formats.trailers import (
    check_nothing_appended,
    check_trailer,
    fetch,
    file_size,
    metadata_bytes,
)
from asd_host.contract import Array, Header, Sound
from asd_host.errors import Cause, UnreadableRecording

_HEAD_BYTES = 1024


def open_uncompressed(file: BinaryIO) -> Sound | None:
    """None for another container, and for one that is whole but compressed."""
    head = file.read(_HEAD_BYTES)

    def take(at: int, count: int) -> bytes:
        return head[at : at + count] if at + count <= len(head) else fetch(file, at, count)

    container = container_of(head[:LONGEST])
    if (stated := read_sample_header(container, take)) is None:
        return None
    size = _sample_bytes(file, stated)
    if (pcm := stated.pcm) is None:
        if size > stated.size:
            raise UnreadableRecording(
                "the recorder did not close this compressed file", Cause.UNFINISHED_HEADER
            )
        return None
    total, closed = size // pcm.frame_bytes, size == stated.size
    if not total:
        raise UnreadableRecording("the file holds only a header", Cause.NO_SAMPLES)

    def blocks(first: int, length: int) -> Iterator[Array]:
        file.seek(stated.start + min(first, total) * pcm.frame_bytes)
        for frame in range(first, total, length):
            count = min(length, total - frame) * pcm.frame_bytes
            if len(data := file.read(count)) < count:
                raise cut_off("the file shrank while it was read")
            yield pcm.frames(data)
        if not closed and not first:
            check_nothing_appended(file, stated.start, container)

    return Sound(Header(pcm.rate, pcm.channels, total / pcm.rate, closed), blocks)


def _sample_bytes(file: BinaryIO, stated: SampleHeader) -> int:
    """How many of the bytes after the header are samples."""
    size = file_size(file)
    present, end = max(0, size - stated.start), stated.start + stated.size
    if stated.size >= present:
        if stated.size == present or stated.is_placeholder:
            return present
        raise cut_off(f"it holds {present:,} of the {stated.size:,} bytes of sound that it states")
    wrapped = present >= 1 << 32 > stated.size
    if stated.is_placeholder or wrapped:
        # Here zeros are silence, not padding.
        chunk = end + stated.size % 2
        if not (
            fetch(file, chunk, 1).isalpha() and metadata_bytes(file, chunk, size, stated.chunking)
        ):
            return present
    # The byte that pads an odd size should be zero, and some writers leave it out.
    padded = stated.size % 2 and not metadata_bytes(file, end, size, stated.chunking)
    check_trailer(file, end + padded, stated.chunking)
    return stated.size
