"""Reading recordings from files. The content picks the decoder; the suffix plays no part."""

import math
import stat
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import BinaryIO

import numpy as np

from asd_host.audio import mono, wav
from asd_host.audio.decoder import Decoder, Header, joined
from asd_host.audio.endings import check_ending
from asd_host.contract import Array
from asd_host.errors import UnreadableRecording

SUFFIXES = frozenset(
    {".wav", ".wave", ".bwf", ".rf64", ".w64", ".flac", ".aif", ".aiff", ".aifc", ".caf", ".au"}
    | {".mp3", ".mp2", ".ogg", ".oga", ".opus", ".m4a", ".aac", ".wma", ".weba", ".mka"}
    | {".amr", ".awb", ".3ga", ".3gp", ".3gpp", ".3g2"}
    | {".mp4", ".m4v", ".mov", ".webm", ".mkv", ".avi", ".mts", ".m2ts"}
)
"""The suffixes, in lower case, that mark a file in a folder as a recording."""

_DECODED_SAMPLES = 1 << 18
"""Samples decoded at a time, over all channels. This bounds the memory that reading takes."""
_BLOCK_SECONDS = 30
_SETTLING_SAMPLES = 512
"""At the lower of two rates, more than the resampler's filter reaches to either side."""


def read_header(path: Path) -> Header:
    """Read a recording's rate, channels and length without decoding it."""
    with _opened(path) as decoder:
        return decoder.header


def read_blocks(path: Path, *, rate: int, channel: int = 1) -> Iterator[Array]:
    """Yield one channel as contiguous float32 ``(samples,)`` at ``rate``, full scale 1.

    A recording of up to 30 s is one block. A longer one may be refused after some of its blocks.
    """
    with _opened(path) as decoder:
        header = decoder.header
        index = mono.channel_index(channel, header.channels)
        frames = decoder.blocks(0, _block_frames(header, _BLOCK_SECONDS))
        if header.channels > 1:
            frames = mono.refuse_silent_channel(frames, index)
        samples = (mono.to_float(block[:, index]) for block in frames)
        blocks = joined(mono.resample(samples, header.rate, rate), _BLOCK_SECONDS * rate + 1)
        if (opening := next(blocks, None)) is None:
            raise UnreadableRecording("no samples: it ends before the first one")
        yield opening
        yield from blocks


def read_span(path: Path, *, rate: int, channel: int = 1, start: float, end: float) -> Array:
    """Return what ``read_blocks`` gives from ``start`` to ``end`` seconds, as far as it exists."""
    with _opened(path) as decoder:
        header = decoder.header
        index = mono.channel_index(channel, header.channels)
        # Begin early enough for the resampler to settle, on an instant that both rates sample.
        margin = _SETTLING_SAMPLES / min(rate, header.rate)
        common = math.gcd(rate, header.rate)
        instant = max(0, math.floor((start - margin) * common))
        origin = instant * rate // common
        first, last = (max(0, round(seconds * rate)) - origin for seconds in (start, end))
        length = _block_frames(header, min(max(end - start, 0) + 2 * margin, _BLOCK_SECONDS))
        frames = decoder.blocks(instant * header.rate // common, length)
        samples = (mono.to_float(block[:, index]) for block in frames)
        blocks = joined(mono.resample(samples, header.rate, rate), last)
        return next(blocks, np.empty(0, np.float32))[first : max(first, last)]


def _block_frames(header: Header, seconds: float) -> int:
    return min(_DECODED_SAMPLES // header.channels, math.ceil(seconds * header.rate))


@contextmanager
def _opened(path: Path) -> Iterator[Decoder]:
    try:
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):  # Opening a pipe would wait for its writer.
            raise UnreadableRecording("cannot be opened: it is a folder, a pipe or a device")
        if not status.st_size:
            raise UnreadableRecording("no samples: the file is empty")
        with path.open("rb") as file, ExitStack() as stack:
            yield _decoder(file, status.st_size, stack)
    except OSError as error:
        raise UnreadableRecording(f"cannot be opened: {error.strerror or error}") from error


def _decoder(file: BinaryIO, size: int, stack: ExitStack) -> Decoder:
    head = file.read(4096)
    if wav.MAGIC.match(head) and (decoder := wav.open_wav(file, size)):
        return decoder
    check_ending(file, head, size)
    # MP3 and Ogg go to FFmpeg: libsndfile's MP3 decoder prints, and it reads one link of a chain.
    if head.startswith((b"fLaC", b"FORM", b"caff", b"riff", b".snd", b"RIFX")):
        from asd_host.audio.lossless import open_lossless

        if decoder := open_lossless(file, stack):
            return decoder
    from asd_host.audio.containers import open_container

    return open_container(file, head, stack)
