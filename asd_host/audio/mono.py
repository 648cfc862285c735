"""From decoded frames to one channel of checked float32 samples."""

from collections.abc import Iterable, Iterator

import numpy as np

from asd_host.contract import Array
from asd_host.errors import Cause, UnreadableRecording, UsageError

PASSBAND = 0.9
"""Resampling leaves sound as it was up to this fraction of half the lower rate, then rolls off."""

MAX_MAGNITUDE = 1e7
"""Floats may be pascals or unscaled 24-bit integers. Much more overflows a float32 spectrum."""

_CHOOSE = "audio.channel in the manifest, or --channel"


def channel_index(channel: int, channels: int) -> int:
    """The channel rule: the numbered one, counting from 1, never a mix. Mono serves any number."""
    if channel < 1:
        raise UsageError(f"There is no channel {channel}: channels count from 1.")
    if channel > channels > 1:
        raise UnreadableRecording(
            f"it has {channels} channels, so no channel {channel}; choose one with {_CHOOSE}",
            Cause.NO_SUCH_CHANNEL,
        )
    return min(channel, channels) - 1


def refuse_silent_channel(blocks: Iterable[Array], index: int) -> Iterator[Array]:
    """Pass blocks on, and refuse at the end if only other channels than ``index`` had sound."""
    blocks = iter(blocks)
    rest, live = None, np.False_
    for block in blocks:
        yield block
        # Silence is any constant: an unconnected input often rests a step or two off zero.
        rest = block[0].copy() if rest is None else rest
        if (block[:256, index] != rest[index]).any() or (block[:, index] != rest[index]).any():
            yield from blocks
            return
        if not live.any() and ((block[0] != rest).any() or (block[1:] != block[:-1]).any()):
            live = (block != rest).any(axis=0)
    if rest is None:
        raise UnreadableRecording("it ends before the first one", Cause.NO_SAMPLES)
    if live.any():
        raise UnreadableRecording(
            f"channel {index + 1} is digital silence but channel "
            f"{live.argmax() + 1} has sound; choose it with {_CHOOSE}",
            Cause.SILENT_CHANNEL,
        )


def to_float(samples: Array) -> Array:
    """Map one decoded channel to contiguous float32, full scale 1."""
    if samples.dtype.kind == "f":
        peak = max(float(samples.max()), -float(samples.min()))
        if not np.isfinite(peak):
            raise UnreadableRecording("some of its samples are NaN or infinite", Cause.NOT_FINITE)
        if peak > MAX_MAGNITUDE:
            raise UnreadableRecording(
                f"a sample of magnitude {peak:.3g}, where full scale is 1", Cause.OUT_OF_LIMITS
            )
        return samples.astype(np.float32)
    floats = samples.astype(np.float32)
    if samples.dtype.kind == "u":
        floats -= 2.0 ** (8 * samples.itemsize - 1)
    floats *= 2.0 ** (1 - 8 * samples.itemsize)
    return floats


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
