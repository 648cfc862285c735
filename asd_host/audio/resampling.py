"""Resampling a stream whose rate may change."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from asd_host.contract import Array

_NONE = np.empty(0, np.float32)


@dataclass(frozen=True, eq=False)
class Block:
    rate: int
    samples: Array
    """float32 ``(samples,)``."""


class Resampler:
    """The samples do not depend on how the stream is split into blocks."""

    def __init__(self, rate: int) -> None:
        self._rate = self._source_rate = rate
        self._stream: Any = None

    def push(self, block: Block) -> Array:
        rest = self.finish() if block.rate != self._source_rate else _NONE
        if block.rate != self._source_rate:
            import soxr

            self._stream = soxr.ResampleStream(block.rate, self._rate, 1, "float32", "HQ")
            self._source_rate = block.rate
        samples = self._stream.resample_chunk(block.samples) if self._stream else block.samples
        return np.concatenate([rest, samples]) if rest.size else samples

    def finish(self) -> Array:
        """What the filter still holds."""
        stream, self._stream, self._source_rate = self._stream, None, self._rate
        return stream.resample_chunk(_NONE, last=True) if stream else _NONE


def resample(blocks: Iterable[Block], rate: int) -> Iterator[Array]:
    """The whole of a stream at ``rate``, in pieces that are not empty."""
    resampler = Resampler(rate)
    for block in blocks:
        if (samples := resampler.push(block)).size:
            yield samples
    if (samples := resampler.finish()).size:
        yield samples
