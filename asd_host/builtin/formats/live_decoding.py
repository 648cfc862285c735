"""Compressed sound on a pipe, through PyAV (FFmpeg)."""

import math
from collections.abc import Iterator
from contextlib import suppress

import av
from av.audio.frame import AudioFrame

from asd_host.audio.decoding import check_limits
from asd_host.builtin.formats.containers import OPTIONS, audio_stream, samples_of
from asd_host.builtin.formats.framing import MPEG, id3_bytes
from asd_host.builtin.formats.pipe import Pipe
from asd_host.contract import Array
from asd_host.errors import Cause, UnreadableRecording

_LIVE_OPTIONS = OPTIONS | {"analyzeduration": "200000"}
"""Microseconds of sound that FFmpeg reads before the first frame. Its default is 5 s."""
_WAV_OPTIONS = _LIVE_OPTIONS | {"ignore_length": "1", "max_size": "1024"}
"""The stated size is a placeholder, and small packets come sooner."""
_BAD_PACKETS = 20
"""More than good ones. A restart or a dropout spoils a few; so many are no longer this codec."""
_OPENING_BYTES, _MP4_OPENING_BYTES = 1 << 17, 1 << 13
"""A shorter part that gives no sound was broken off in its header or its first page. A longer MP4
is a whole one with its index at the end."""
_SOUNDLESS_BYTES = 1 << 18
"""So many bytes without a frame of sound, in a stream without pictures, are not this container."""


class _Source:
    """Only a ``read``, so that FFmpeg neither seeks nor takes a hint from a name."""

    def __init__(self, pipe: Pipe) -> None:
        self._pipe = pipe
        self.count, self.limit = 0, math.inf

    def read(self, count: int) -> bytes:
        data = self._pipe.read(count) if self.count < self.limit else b""
        self.count += len(data)
        return data


def decode_part(pipe: Pipe, container: str | None) -> Iterator[tuple[int, Array]]:
    """Yield the rate and ``(frames, channels)`` of each frame, to the end of the pipe's part."""
    if container is None:
        raise _not_pcm("is compressed, and was joined after its header")
    pipe.skip(id3_bytes(pipe.peek(10)))
    source, decoded = _Source(pipe), False
    refusal = _not_pcm(f"({container}) does not decode as it arrives")
    # What a failure means is told by the bytes that are left, as it is for a quiet stop.
    with suppress(av.FFmpegError, ValueError):
        for frame in _frames(source, container, refusal):
            check_limits(frame.sample_rate, frame.layout.nb_channels)
            decoded = True
            yield frame.sample_rate, samples_of(frame)
    opening = _MP4_OPENING_BYTES if container == "mov" else _OPENING_BYTES
    if not decoded and source.count < opening and not pipe.peek(1):
        raise UnreadableRecording("it ends before its first frame", Cause.CUT_OFF)
    # An index or a tag may follow. Dropping more would leave the machine unwatched.
    if not decoded or source.count >= source.limit or pipe.peek(1, _SOUNDLESS_BYTES):
        raise refusal


def _frames(source: _Source, container: str, refusal: UnreadableRecording) -> Iterator[AudioFrame]:
    options = _WAV_OPTIONS if container == "wav" else _LIVE_OPTIONS
    with av.open(source, "r", container, container_options=options) as opened:
        if not any(track.codec_context for track in opened.streams.audio):
            return
        stream, bad, layout = audio_stream(opened), 0, None
        mpeg = stream.codec_context.name.startswith(("mp2", "mp3"))
        for packet in opened.demux(stream):
            # Cut short by a restart, it would decode to a click. MPEG's decoder does not check.
            if packet.is_corrupt or (mpeg and MPEG.length(bytes(packet)) > packet.size):
                continue
            try:
                frames = stream.decode(packet)
            except av.FFmpegError as error:
                if (bad := bad + 1) > _BAD_PACKETS:
                    raise refusal from error
                continue
            for frame in frames:
                previous, layout = layout, (frame.sample_rate, frame.layout.nb_channels)
                # Other bytes decode now and then by chance, to noise of any layout.
                if previous not in (None, layout):
                    continue
                bad = max(0, bad - 1)
                if not opened.streams.video:
                    source.limit = source.count + _SOUNDLESS_BYTES
                if frame.samples:
                    yield frame


def _not_pcm(detail: str) -> UnreadableRecording:
    return UnreadableRecording(
        f"the stream {detail}; send it as WAV, with `ffmpeg -i SOURCE -f wav -`", Cause.NOT_PCM
    )
