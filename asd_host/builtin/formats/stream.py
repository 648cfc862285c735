"""Reading sound from a pipe, as it arrives."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator
from typing import BinaryIO

from asd_host.audio import mono
from asd_host.audio.decoding import check_limits
from asd_host.audio.resampling import Block
from asd_host.builtin.formats.alignment import realigned
from asd_host.builtin.formats.framing import id3_bytes
from asd_host.builtin.formats.headers import SampleHeader, read_sample_header
from asd_host.builtin.formats.mending import mended
from asd_host.builtin.formats.pcm import PCM_FORMATS, Pcm
from asd_host.builtin.formats.pipe import Pipe
from asd_host.builtin.formats.screening import Compressed, screened
from asd_host.builtin.formats.trailers import ID3V1_BYTES, is_metadata_name
from asd_host.contract import Array
from asd_host.errors import Cause, UnreadableRecording, UsageError

_LARGEST_HEADER = 1 << 24
_LARGEST_TRAILER = 1 << 20

_Frames = tuple[int, Array]
"""A rate, and ``(frames, channels)`` at that rate."""


def read_pcm(
    stream: BinaryIO, *, source_rate: int, channels: int, format: str, channel: Callable[[], int]
) -> Iterator[Block]:
    """Yield the channel that ``channel`` gives at that moment, as soon as its bytes arrive.

    ``source_rate``, ``channels`` and ``format`` hold until a header, at any byte, says otherwise.
    """
    if format not in PCM_FORMATS:
        raise UsageError(f'There is no PCM format "{format}". Use {", ".join(PCM_FORMATS)}.')
    pipe = Pipe(stream)
    blocks = _blocks(pipe, Pcm(source_rate, channels, format))
    sound, refusal = False, UnreadableRecording("it ends before the first one", Cause.NO_SAMPLES)
    runs = itertools.groupby(
        blocks, lambda b: (b[0], mono.channel_index(channel(), b[1].shape[1]), b[1].shape[1])
    )
    for (rate, index, _), run in runs:
        frames = mono.refuse_silent_channel((block for _, block in run), index)
        columns = (block[:, index] for block in frames)
        floats = (c.copy() if c.dtype.kind == "f" else mono.to_float(c) for c in columns)
        try:
            yield from (Block(rate, samples) for samples in mended(floats))
            sound = True
        except UnreadableRecording as error:
            if error.refusal.cause is not Cause.SILENT_CHANNEL:
                raise
            refusal = error  # The recorder may be started again, with the channel connected.
    if pipe.failure or not sound:
        raise pipe.failure or refusal


def _blocks(pipe: Pipe, given: Pcm) -> Iterator[_Frames]:
    """Yield the sound of each part. One that breaks off in its header has none."""
    sound = False
    while True:
        try:
            for block in _part(pipe, given):
                sound = True
                yield block
        except UnreadableRecording as error:
            if error.refusal.cause is not Cause.CUT_OFF:
                raise
            if pipe.next_part():
                continue
            if not sound and not pipe.failure:
                raise
        if not pipe.next_part():
            return


def _part(pipe: Pipe, given: Pcm) -> Iterator[_Frames]:
    def fetch(position: int, count: int) -> bytes:
        if position > _LARGEST_HEADER:
            raise UnreadableRecording("its header does not lead to any samples")
        return pipe.peek(count, position)

    try:
        if pipe.container is None:
            if pipe.peek(1) == b"I":
                pipe.skip(id3_bytes(pipe.peek(10)))
            if pipe.peek(1):
                check_limits(given.rate, given.channels)
                pieces = screened(iter(pipe.read, b""), given, announced=False)
                yield from _frames(pieces, given)
        elif (header := read_sample_header(pipe.container, fetch)) and header.pcm:
            pipe.skip(header.start)
            pieces = screened(_without_trailer(pipe, header), header.pcm, announced=True)
            yield from _frames(pieces, header.pcm)
        else:
            yield from _decoded(pipe, pipe.container)
    except Compressed as found:
        pipe.unread(found.data)
        yield from _decoded(pipe, found.container)


def _decoded(pipe: Pipe, container: str | None) -> Iterator[_Frames]:
    from asd_host.builtin.formats.live_decoding import decode_part

    return decode_part(pipe, container)


def _frames(pieces: Iterable[bytes], pcm: Pcm) -> Iterator[_Frames]:
    # Only these formats can be sent without a header, and so start again without a sign.
    whole = realigned(pieces, pcm) if pcm.format in PCM_FORMATS else _whole_frames(pieces, pcm)
    return ((pcm.rate, pcm.frames(data)) for data in whole)


def _whole_frames(pieces: Iterable[bytes], pcm: Pcm) -> Iterator[bytes]:
    data = b""
    for piece in pieces:
        data += piece
        if end := len(data) - len(data) % pcm.frame_bytes:
            yield data[:end]
            data = data[end:]


def _without_trailer(pipe: Pipe, header: SampleHeader) -> Iterator[bytes]:
    """Yield a part's samples. The stated size ends nothing: it says where metadata may be."""
    left = header.size
    while left and (data := pipe.read(min(left, 1 << 16))):
        left -= len(data)
        yield data
    padding = -header.size % header.chunking.alignment
    while header.size and (size := _metadata_bytes(pipe, header, padding)):
        pipe.skip(size)
        padding = -(size - padding) % header.chunking.alignment
    yield from iter(pipe.read, b"")


def _metadata_bytes(pipe: Pipe, header: SampleHeader, padding: int) -> int:
    """The size of the chunk or tag that comes next, with the padding before it, or 0."""
    chunking = header.chunking
    if pipe.peek(padding).strip(b"\0"):
        padding = 0
    head = pipe.peek(max(chunking.head_bytes, 10), padding)
    if len(head) < chunking.head_bytes:  # The part ends here, maybe in a chunk's first bytes.
        return padding + len(head) if re.match(rb"[A-Za-z]{2}|L?\Z", head) else 0
    if head.startswith(b"TAG") and not pipe.peek(1, padding + ID3V1_BYTES):
        return padding + ID3V1_BYTES
    if is_metadata_name(head[:4]) and chunking.size(head) < _LARGEST_TRAILER:
        return padding + chunking.head_bytes + chunking.size(head)
    return padding + size if (size := id3_bytes(head)) else 0
