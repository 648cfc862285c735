"""Reading sound from a pipe, as it arrives."""

from collections.abc import Iterator
from typing import BinaryIO

from asd_host.audio import mono
from asd_host.audio.decoding import check_limits
from asd_host.builtin.formats import wav
from asd_host.builtin.formats.pcm import PCM_FORMATS, Pcm
from asd_host.contract import Array
from asd_host.errors import Cause, UnreadableRecording, UsageError

_READ_BYTES = 1 << 16
_COMPRESSED = (b"fLaC", b"OggS", b"#!AMR", b"ID3\3\0", b"ID3\4\0", b"\x1a\x45\xdf\xa3")
_NOT_PCM = "the stream is compressed; pipe it through `ffmpeg -i - -f wav -`"


def read_pcm(
    stream: BinaryIO, *, source_rate: int, channels: int, format: str, rate: int, channel: int = 1
) -> Iterator[Array]:
    """Yield one channel as float32 ``(samples,)`` at ``rate``, as soon as its bytes arrive.

    A WAV header at the start overrides ``source_rate``, ``channels`` and ``format``.
    """
    if format not in PCM_FORMATS:
        raise UsageError(f'There is no PCM format "{format}". Use {", ".join(PCM_FORMATS)}.')
    pipe = _Pipe(stream)
    if header := _wav_header(pipe):
        pcm, size = header
    else:
        head = pipe.peek(wav.MAGIC_BYTES)
        if head.startswith(_COMPRESSED) or head[4:8] == b"ftyp":
            raise UnreadableRecording(_NOT_PCM, Cause.NOT_PCM)
        check_limits(source_rate, channels)
        pcm, size = Pcm(source_rate, channels, format), 0
    index = mono.channel_index(channel, pcm.channels)
    frames = mono.refuse_silent_channel(_frames(pipe, pcm, size), index)
    yield from mono.resample((mono.to_float(block[:, index]) for block in frames), pcm.rate, rate)


class _Pipe:
    """A stream that may give fewer bytes than asked for, and cannot go back."""

    def __init__(self, stream: BinaryIO) -> None:
        # A buffered stream's read waits for all that is asked; read1 returns what has come.
        self._read = getattr(stream, "read1", stream.read)
        self._held = b""

    def peek(self, count: int) -> bytes:
        """Wait for ``count`` bytes or the end, and return all that has come."""
        try:
            while len(self._held) < count and (data := self._read(_READ_BYTES)):
                self._held += data
        except OSError as error:
            raise UnreadableRecording(f"{error.strerror or error}", Cause.CUT_OFF) from error
        return self._held

    def read(self, count: int) -> bytes:
        held = self.peek(count)
        self._held = held[count:]
        return held[:count]

    def skip(self, count: int) -> None:
        while count and (data := self.read(min(count, _READ_BYTES))):
            count -= len(data)


def _wav_header(pipe: _Pipe) -> tuple[Pcm, int] | None:
    """If a WAV header comes next, read it, and return its layout and its stated bytes of sound."""
    if not wav.MAGIC.match(pipe.peek(wav.MAGIC_BYTES)):
        return None
    pipe.skip(wav.MAGIC_BYTES)
    header = wav.read_wav_header(pipe.read, pipe.skip)
    if header.pcm is None:
        raise UnreadableRecording(_NOT_PCM, Cause.NOT_PCM)
    return header.pcm, header.size


def _frames(pipe: _Pipe, pcm: Pcm, size: int) -> Iterator[Array]:
    """Yield frames until the stream ends.

    The stated ``size`` ends nothing. It only says where to look for bytes that are not sound:
    a recorder that is run in a loop, or that reaches 2 GiB, writes another header there.
    """
    step = pcm.frame_bytes
    while count := len(pipe.peek(step)) // step * step:
        if 0 < size < step:  # A stated size need not be whole frames.
            if wav.MAGIC.match(pipe.peek(size + wav.MAGIC_BYTES), size):
                pipe.skip(size)
            size = _between_files(pipe, pcm, padded=False)
        elif size:
            count = min(count, size // step * step)
            yield pcm.frames(pipe.read(count))
            if not (size := size - count):
                size = _between_files(pipe, pcm, padded=step % 2 == 1)
        else:
            yield pcm.frames(pipe.read(count))


def _between_files(pipe: _Pipe, pcm: Pcm, *, padded: bool) -> int:
    """Pass over metadata and a further header. Return its stated size, or 0 where there is none."""
    while True:
        coming = pipe.peek(wav.MAGIC_BYTES + 1)
        pad = int(padded and coming.startswith(b"\0"))
        length = int.from_bytes(coming[pad + 4 : pad + 8], "little")
        if wav.MAGIC.match(coming, pad):
            pipe.skip(pad)
            break
        if not (wav.CHUNK_NAME.match(coming, pad) and length < 1 << 16):
            return 0
        pipe.skip(pad + 8 + length)
        padded = length % 2 == 1
    following, size = _wav_header(pipe) or (pcm, 0)
    if following != pcm:
        raise UnreadableRecording("a later WAV header differs from the first", Cause.FORMAT_CHANGES)
    return size
