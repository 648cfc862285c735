"""What every decoder offers, and the limits that all of them keep."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from asd_host.contract import Array
from asd_host.errors import UnreadableRecording

MAX_CHANNELS = 256
MIN_RATE = 1_000
MAX_RATE = 1_536_000
BLOCK_SAMPLES = 1 << 21
"""Samples decoded at a time, over all channels. This bounds the memory that reading takes."""


@dataclass(frozen=True)
class Header:
    """What a recording says of itself before it is decoded."""

    rate: int
    channels: int
    seconds: float
    """Exact for WAV and FLAC; a compressed file's may be an estimate."""


@dataclass(frozen=True, eq=False)
class Block:
    """Consecutive frames as they were decoded, so that only the chosen channel is converted."""

    frames: Array
    """``(frames, channels)``: float with full scale 1, or integers that fill their type."""
    rate: int


@dataclass(frozen=True)
class Decoder:
    """An open recording."""

    header: Header
    blocks: Callable[[int, int | None], Iterator[Block]]
    """Call once, with the first frame and how many are wanted. None is all that follow."""


def check_limits(rate: int, channels: int) -> None:
    """Refuse a rate or a channel count that no recorder makes, before it sizes any array."""
    if not 1 <= channels <= MAX_CHANNELS:
        raise UnreadableRecording(
            f"out of limits: {channels} channels, where 1 to {MAX_CHANNELS} can be read"
        )
    if not MIN_RATE <= rate <= MAX_RATE:
        raise UnreadableRecording(
            f"out of limits: a sample rate of {rate:,} Hz, "
            f"where {MIN_RATE:,} to {MAX_RATE:,} Hz can be read"
        )
