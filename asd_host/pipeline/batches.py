"""Batches: the runs of one machine's recordings that are decoded, cached and scored together."""

from collections.abc import Iterable, Iterator
from dataclasses import astuple, dataclass
from functools import cached_property

from asd_host.audio.decoding import Decoders
from asd_host.audio.segments import Segmenter
from asd_host.contract import Machine
from asd_host.pipeline.survey import Source
from asd_host.store import key_of

_USUAL_RECORDINGS = 128
_MOST_SECONDS = 2400


@dataclass(frozen=True, eq=False)
class Batch:
    machine: Machine
    split: str
    segmenter: Segmenter
    sources: tuple[Source, ...]
    decoders: Decoders
    addition: int = 0
    """0 for a machine's first sound, and from 1 on for that of each `fit --add`."""

    @cached_property
    def key(self) -> str:
        """Of the sound alone: neither names nor labels are part of it."""
        digests = [(source.digest, source.decoder) for source in self.sources]
        return key_of(digests, astuple(self.segmenter))

    @cached_property
    def seconds(self) -> float:
        return sum(source.seconds for source in self.sources)


def make_batches(
    sources: Iterable[Source], segmenter: Segmenter, decoders: Decoders
) -> Iterator[Batch]:
    """Split one machine's recordings of one split.

    The recordings' own digests say where a batch ends, so adding, changing or removing one leaves
    the batches before and after it as they were, and cached.
    """
    held: list[Source] = []
    seconds = 0.0
    for source in sources:
        held.append(source)
        seconds += source.seconds
        chance = max(1 / _USUAL_RECORDINGS, 2 * source.seconds / _MOST_SECONDS)
        if int(source.digest[:8], 16) < chance * 16**8 or seconds >= _MOST_SECONDS:
            yield _batch(held, segmenter, decoders)
            held, seconds = [], 0.0
    if held:
        yield _batch(held, segmenter, decoders)


def _batch(sources: list[Source], segmenter: Segmenter, decoders: Decoders) -> Batch:
    first = sources[0].recording
    return Batch(first.machine, first.split, segmenter, tuple(sources), decoders)
