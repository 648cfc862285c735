"""Compressed sound on a pipe, through PyAV (FFmpeg)."""

from collections.abc import Iterator

import av

from asd_host.audio.decoding import check_limits
from asd_host.builtin.formats.containers import OPTIONS, audio_stream, samples_of
from asd_host.builtin.formats.framing import id3_bytes
from asd_host.builtin.formats.pipe import Pipe
from asd_host.contract import Array
from asd_host.errors import Cause, UnreadableRecording

_LIVE_OPTIONS = OPTIONS | {
    "analyzeduration": "200000",  # Microseconds of sound before the first frame; 5 s by default.
    "ignore_length": "1",  # A WAV header's size is a placeholder.
    "max_size": "1024",  # Bytes of WAV in a packet.
}
_BAD_PACKETS_IN_A_ROW = 50
"""A restart or a dropout spoils a few. So many mean that the stream is no longer this codec."""


class _Source:
    """Only a ``read``, so that FFmpeg neither seeks nor takes a hint from a name."""

    def __init__(self, pipe: Pipe) -> None:
        self.read = pipe.read


def decode_part(pipe: Pipe, container: str | None) -> Iterator[tuple[int, Array]]:
    """Yield the rate and ``(frames, channels)`` of each frame, to the end of the pipe's part."""
    if container is None:
        raise _not_pcm("is compressed, and was joined after its header")
    pipe.skip(id3_bytes(pipe.peek(10)))
    decoded, bad = False, 0
    try:
        with av.open(_Source(pipe), "r", container, container_options=_LIVE_OPTIONS) as opened:
            stream = audio_stream(opened)
            for packet in opened.demux(stream):
                try:
                    frames = stream.decode(packet)
                except av.FFmpegError:
                    if (bad := bad + 1) > _BAD_PACKETS_IN_A_ROW:
                        raise
                    continue
                for frame in frames:
                    if frame.samples:
                        check_limits(frame.sample_rate, frame.layout.nb_channels)
                        decoded, bad = True, 0
                        yield frame.sample_rate, samples_of(frame)
    except (av.FFmpegError, ValueError) as error:
        raise _not_pcm(f"({container}) does not decode as it arrives") from error
    # FFmpeg may stop before the part does. Dropping the rest would leave the machine unwatched.
    if not decoded or pipe.peek(1, 1 << 20):
        raise _not_pcm(f"({container}) does not decode as it arrives")


def _not_pcm(detail: str) -> UnreadableRecording:
    return UnreadableRecording(
        f"the stream {detail}; send it as WAV, with `ffmpeg -i SOURCE -f wav -`", Cause.NOT_PCM
    )
