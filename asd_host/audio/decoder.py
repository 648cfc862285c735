"""What every decoder offers, and the limits that all of them keep."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from asd_host.contract import Array
from asd_host.errors import UnreadableRecording

MAX_CHANNELS = 256
MIN_RATE = 100
MAX_RATE = 1_536_000
MAX_CHUNKS = 10_000
"""Chunks of metadata before a WAV file's samples."""


@dataclass(frozen=True)
class Header:
    """What a recording says of itself, before it is decoded."""

    rate: int
    channels: int
    seconds: float
    """Exact for WAV and FLAC. A compressed file's may be an estimate."""
    closed: bool = True
    """False for a WAV file whose writer has not entered its length, and may still be writing."""


@dataclass(frozen=True)
class Decoder:
    """An open recording."""

    header: Header
    blocks: Callable[[int, int], Iterator[Array]]
    """Call once, with the first frame and the frames wanted in a block; it runs to the end.

    A block is ``(frames, channels)``, never empty: floats with full scale 1, or integers that
    fill their type. It stays as decoded so that only the chosen channel is converted.
    """


def check_limits(rate: int, channels: int) -> None:
    """Refuse a rate or a channel count that no recorder makes, before it sizes any array."""
    if not 1 <= channels <= MAX_CHANNELS:
        raise UnreadableRecording(
            f"out of limits: {channels:,} channels, where 1 to {MAX_CHANNELS} can be read"
        )
    if not MIN_RATE <= rate <= MAX_RATE:
        raise UnreadableRecording(
            f"out of limits: a sample rate of {rate:,} Hz, "
            f"where {MIN_RATE:,} to {MAX_RATE:,} Hz can be read"
        )


def cut_off(detail: str) -> UnreadableRecording:
    """The refusal of a file that ends before it says it does."""
    return UnreadableRecording(f"cut off: {detail}; copy it again")


def joined(pieces: Iterable[Array], length: int) -> Iterator[Array]:
    """Join consecutive pieces into blocks of at least ``length``, and a shorter last one."""
    held: list[Array] = []
    count = 0
    for piece in pieces:
        held.append(piece)
        count += len(piece)
        if count >= length:
            yield np.concatenate(held)
            held, count = [], 0
    if held:
        yield held[0] if len(held) == 1 else np.concatenate(held)
