"""Phone, video and compressed formats, through PyAV (FFmpeg)."""

import io
import itertools
import math
from collections.abc import Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from typing import BinaryIO

import av
from av.audio.frame import AudioFrame
from av.audio.stream import AudioStream
from av.container import InputContainer

from asd_host.audio.mono import joined
from asd_host.builtin.formats.endings import check_ending, mp4_boxes
from asd_host.builtin.formats.framing import id3_bytes
from asd_host.builtin.formats.headers import cut_off
from asd_host.builtin.formats.sequences import check_same_tracks
from asd_host.builtin.formats.trailers import check_nothing_appended, check_trailer
from asd_host.contract import Array, Header, Sound
from asd_host.errors import Cause, UnreadableRecording

OPTIONS = {
    # No playlist or script is among these, and with no protocol FFmpeg can open nothing itself.
    "format_whitelist": "aac,ac3,aiff,amr,asf,au,avi,caf,dts,eac3,flac,flv,loas,matroska,mov,mp3,"
    "mpegts,nut,ogg,voc,w64,wav,wv",
    "protocol_whitelist": "none",
}
_UNDECODABLE = "part of its sound does not decode; copy it again, or split it if it was joined"
_STATE_THEIR_LENGTH = {"flac", "ogg"}
_BAD_PACKETS_AT_AN_END = 2
"""A captured stream may begin or end in mid-frame, and a tag may follow it."""
_GAP_SECONDS = 0.5
"""A jump in timestamps that clocks and small dropouts do not explain."""
_LEAD_IN_SECONDS = 2
"""Decoded and dropped after a seek, since a lossy frame builds on those before it."""


@dataclass
class _Progress:
    position: int = 0
    """In the file, of the last packet that was decoded."""


class _Nameless(io.FileIO):
    """The open file, without its name, which FFmpeg would take as a hint of format or protocol."""

    def __init__(self, file: BinaryIO, end: int) -> None:
        super().__init__(file.fileno(), closefd=False)
        self._end = end  # FFmpeg would try to decode the metadata behind it.

    def read(self, size: int | None = -1, /) -> bytes:
        left = max(0, self._end - self.tell())
        return super().read(left if size is None or size < 0 else min(size, left))

    def seek(self, offset: int, whence: int = io.SEEK_SET, /) -> int:
        if whence == io.SEEK_END:
            offset, whence = self._end + offset, io.SEEK_SET
        # A damaged index can point anywhere. FFmpeg expects -1 then; PyAV prints an exception.
        try:
            return super().seek(offset, whence)
        except OSError:
            return -1


def open_container(file: BinaryIO, head: bytes, stack: ExitStack) -> Sound | None:
    """Open the first audio stream that has a decoder. ``head`` is the file's first bytes."""
    end, states_end = check_ending(file, head)
    source = stack.enter_context(_Nameless(file, end))
    source.seek(0)
    if head.startswith(b"ID3"):  # Cover art can push the first frame past where FFmpeg probes.
        source.name = "tagged.mp3"
    try:
        container = av.open(source, "r", container_options=OPTIONS)
    except av.FFmpegError as error:
        if _starts_like_a_recording(head):
            raise UnreadableRecording(
                "it starts like a recording, but its header is broken"
            ) from error
        return None
    stack.enter_context(container)
    stream = audio_stream(container)
    progress = _Progress()
    frames = _decode(container, stream, progress)
    if (opening := next(frames, None)) is None:
        raise UnreadableRecording("its audio stream is empty", Cause.NO_SAMPLES)
    # From a decoded frame: an HE-AAC header states half the rate, and maybe half the channels.
    rate, channels = opening.sample_rate, opening.layout.nb_channels
    header = Header(rate, channels, _seconds(container, stream, source))

    def blocks(first: int, length: int) -> Iterator[Array]:
        position, rest = 0, itertools.chain([opening], frames)
        timed = container.format.name != "asf"  # WMA's timestamps are a frame or more out.
        if first > 2 * _LEAD_IN_SECONDS * rate and timed and opening.time is not None:
            target = opening.time + first / rate - _LEAD_IN_SECONDS
            landed = _seek(container, stream, target)
            if (frame := next(landed, None)) is None:
                return
            position = round(((frame.time or 0) - opening.time) * rate)
            rest = itertools.chain([frame], landed)
        for frame in rest:
            if (frame.sample_rate, frame.layout.nb_channels) != (rate, channels):
                raise UnreadableRecording(
                    f"from {channels} x {rate:,} Hz to {frame.layout.nb_channels} "
                    f"x {frame.sample_rate:,} Hz at {position / rate:.2f} s; split the file there",
                    Cause.FORMAT_CHANGES,
                )
            if position + frame.samples > first:
                yield samples_of(frame)[max(0, first - position) :]
            position += frame.samples
        if not first:
            _check_length(container, stream, position, rate)

    def check_rest() -> None:
        name = container.format.name.partition(",")[0]
        if name == "mov":
            _check_index(file, container, source)
        elif not states_end:
            check_nothing_appended(file, id3_bytes(head) + 1, name)
        if name == "mpegts":
            check_same_tracks(file, progress.position)

    def whole(first: int, length: int) -> Iterator[Array]:
        try:
            yield from joined(blocks(first, length), length)
        except UnreadableRecording:
            if not states_end:  # An appended recording looks like damage to the decoder.
                check_rest()
            raise
        if not first:
            check_rest()

    return Sound(header, whole)


def _check_index(file: BinaryIO, container: InputContainer, source: _Nameless) -> None:
    """Refuse an MP4 whose media boxes go on behind the last packet that its index lists."""

    def check(indexed: InputContainer) -> None:
        entries = [s.index_entries[-1] for s in indexed.streams if len(s.index_entries)]
        listed = max((entry.pos + entry.size for entry in entries), default=0)
        for name, start, end in mp4_boxes(file):
            if name == b"mdat":
                check_trailer(file, max(start, listed), end=end)

    try:
        check(container)
    except UnreadableRecording:
        # An edit list that trims the recording also shortens FFmpeg's index.
        source.seek(0)
        with av.open(source, "r", container_options=OPTIONS | {"ignore_editlist": "1"}) as again:
            check(again)


def _starts_like_a_recording(head: bytes) -> bool:
    magics = (b"fLaC", b"OggS", b"ID3", b"caff", b"#!AMR", b"\x1a\x45\xdf\xa3")
    return (
        head.startswith(magics) or head[4:8] == b"ftyp" or head[8:12] in (b"WAVE", b"AIFF", b"AVI ")
    )


def audio_stream(container: InputContainer) -> AudioStream:
    """The first sound track that has a decoder."""
    if not container.streams.audio:
        raise UnreadableRecording("the file has no sound track", Cause.NO_AUDIO_STREAM)
    for stream in container.streams.audio:
        if stream.codec_context is not None:
            if stream.codec_context.name == "flac":  # FFmpeg skips checksums unless asked.
                stream.codec_context.options = {"err_detect": "crccheck+explode"}
            return stream
    raise UnreadableRecording(
        "its sound has no decoder; export it as WAV or FLAC", Cause.UNKNOWN_CODEC
    )


def _decode(
    container: InputContainer, stream: AudioStream, progress: _Progress
) -> Iterator[AudioFrame]:
    """Yield frames to the end. A hole is refused: closing it up would sound like an impact."""
    bad, begun, due = 0, False, math.inf
    try:
        for packet in container.demux(stream):
            try:
                frames = stream.decode(packet)
            except av.FFmpegError:
                bad += 1
                if bad > _BAD_PACKETS_AT_AN_END:
                    raise
                continue
            if frames and packet.size:
                if bad and begun:
                    raise UnreadableRecording(_UNDECODABLE)
                bad, begun = 0, True
                progress.position = packet.pos or progress.position
            for frame in frames:
                if frame.time is not None and frame.sample_rate:
                    if frame.time > due + _GAP_SECONDS:
                        raise UnreadableRecording(
                            f"its sound from {due:.2f} to {frame.time:.2f} s is missing"
                        )
                    due = frame.time + frame.samples / frame.sample_rate
                if frame.samples:
                    yield frame
    except av.FFmpegError as error:
        raise UnreadableRecording(_UNDECODABLE) from error


def _seek(container: InputContainer, stream: AudioStream, seconds: float) -> Iterator[AudioFrame]:
    try:
        container.seek(int(seconds / (stream.time_base or 1)), stream=stream)
    except av.FFmpegError as error:
        raise UnreadableRecording(f"it cannot be read at {seconds:.2f} s") from error
    return _decode(container, stream, _Progress())


def samples_of(frame: AudioFrame) -> Array:
    """``(frames, channels)``."""
    planes = frame.to_ndarray()
    return planes.T if frame.format.is_planar else planes.reshape(frame.samples, -1)


def _stated_seconds(stream: AudioStream) -> float:
    return float((stream.duration or 0) * (stream.time_base or 0))


def _seconds(container: InputContainer, stream: AudioStream, source: _Nameless) -> float:
    if seconds := _stated_seconds(stream) or (container.duration or 0) / av.time_base:
        return max(seconds, 0.0)
    # A browser's recorder states no length, so go through the packets without decoding them.
    resume, times = source.tell(), (0.0, 0.0)
    source.seek(0)
    try:
        with av.open(source, "r", container_options=OPTIONS) as again:
            for index, packet in enumerate(again.demux(again.streams[stream.index])):
                if packet.pts is not None and packet.time_base:
                    start = float(packet.pts * packet.time_base)
                    end = start + float((packet.duration or 0) * packet.time_base)
                    times = (times[0] if index else start, end)
    except av.FFmpegError as error:
        raise UnreadableRecording(_UNDECODABLE) from error
    source.seek(resume)
    return max(times[1] - times[0], 0.0)


def _check_length(container: InputContainer, stream: AudioStream, frames: int, rate: int) -> None:
    name, seconds = container.format.name, frames / rate
    # An MP3's length is a guess, unless it has the encoder's tag, which also delays its start.
    exact = name in _STATE_THEIR_LENGTH or (name == "mp3" and stream.start_time)
    stated = _stated_seconds(stream)
    # Stated lengths count the encoder's padding, which decoding drops.
    if exact and seconds < stated - max(0.1, 2400 / rate):
        detail = f"it holds {seconds:.2f} of the {stated:.2f} s that it states"
        # An Ogg file states its length on its last page, so what is missing is in the middle.
        raise UnreadableRecording(detail) if name == "ogg" else cut_off(detail)
