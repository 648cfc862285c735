"""Reading one channel of a file at a given rate, block by block."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from asd_host.audio import mono
from asd_host.audio.decoding import Decoders
from asd_host.audio.mono import joined
from asd_host.audio.resampling import Block, resample
from asd_host.contract import Array, Header
from asd_host.errors import Cause, UnreadableRecording

_DECODED_SAMPLES = 1 << 18
"""Samples decoded at a time, over all channels. This bounds the memory that reading takes."""
_BLOCK_SECONDS = 30
_SETTLING_SAMPLES = 512
"""At the lower of two rates, more than the resampler's filter reaches to either side."""


def read_header(path: Path, *, decoders: Decoders | None = None) -> Header:
    """Read a recording's rate, channels and length without decoding it."""
    with (decoders or Decoders.of()).open(path) as sound:
        return sound.header


def read_blocks(
    path: Path, *, rate: int, channel: int = 1, decoders: Decoders | None = None
) -> Iterator[Array]:
    """Yield one channel as contiguous float32 ``(samples,)`` at ``rate``, full scale 1.

    A recording of up to 30 s is one block. A longer one may be refused after some of its blocks.
    """
    with (decoders or Decoders.of()).open(path) as sound:
        header = sound.header
        index = mono.channel_index(channel, header.channels)
        frames = sound.blocks(0, _block_frames(header, _BLOCK_SECONDS))
        if header.channels > 1:
            frames = mono.refuse_silent_channel(frames, index)
        samples = (Block(header.rate, mono.to_float(block[:, index])) for block in frames)
        blocks = joined(resample(samples, rate), _BLOCK_SECONDS * rate + 1)
        if (opening := next(blocks, None)) is None:
            raise UnreadableRecording("it ends before the first one", Cause.NO_SAMPLES)
        yield opening
        yield from blocks


def read_span(
    path: Path,
    *,
    rate: int,
    channel: int = 1,
    start: float,
    end: float,
    decoders: Decoders | None = None,
) -> Array:
    """Return what ``read_blocks`` gives from ``start`` to ``end`` seconds, as far as it exists."""
    with (decoders or Decoders.of()).open(path) as sound:
        header = sound.header
        index = mono.channel_index(channel, header.channels)
        # Begin early enough for the resampler to settle, on an instant that both rates sample.
        margin = _SETTLING_SAMPLES / min(rate, header.rate)
        common = math.gcd(rate, header.rate)
        instant = max(0, math.floor((start - margin) * common))
        origin = instant * rate // common
        first, last = (max(0, round(seconds * rate)) - origin for seconds in (start, end))
        length = _block_frames(header, min(max(end - start, 0) + 2 * margin, _BLOCK_SECONDS))
        frames = sound.blocks(instant * header.rate // common, length)
        samples = (Block(header.rate, mono.to_float(block[:, index])) for block in frames)
        blocks = joined(resample(samples, rate), last)
        return next(blocks, np.empty(0, np.float32))[first : max(first, last)]


def _block_frames(header: Header, seconds: float) -> int:
    return min(_DECODED_SAMPLES // header.channels, math.ceil(seconds * header.rate))
