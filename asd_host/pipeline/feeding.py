"""Training clips as a sequence that a detector can read without holding all of it."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from asd_host.contract import Array, Clip, Extractor
from asd_host.manifest.ensemble import Spec
from asd_host.pipeline.batches import Batch
from asd_host.pipeline.extraction import read_data
from asd_host.pipeline.selection import TrainingClip
from asd_host.store import Cache

_KEPT_BYTES = 256 << 20


class Feeder:
    """Reads batches, and keeps the first of them in memory for the next pass or fold."""

    def __init__(self, features: Spec[Extractor] | None, hertz: Array | None, cache: Cache) -> None:
        self._features, self._hertz, self._cache = features, hertz, cache
        self._kept: dict[str, list[Array]] = {}
        self._room = _KEPT_BYTES
        self._last: tuple[str, list[Array]] = ("", [])

    def stream(self, batch: Batch) -> Iterator[Array]:
        if batch.key in self._kept:
            yield from self._kept[batch.key]
            return
        held = []
        for data in (clip.whole for clip in read_data(batch, self._features, self._cache)):
            self._room -= data.nbytes
            if self._room >= 0:
                held.append(data)
            yield data
        if self._room >= 0:
            self._kept[batch.key] = held

    def fetch(self, clip: TrainingClip) -> Clip:
        if self._last[0] != clip.batch.key:
            self._last = clip.batch.key, list(self.stream(clip.batch))
        return self.clip(clip, self._last[1][clip.row])

    def clip(self, clip: TrainingClip, data: Array) -> Clip:
        batch, recording = clip.batch, clip.recording
        rate, domain, attributes = batch.segmenter.rate, recording.domain, recording.attributes
        return Clip(batch.machine, rate, data, self._hertz, domain, attributes)


class Clips(Sequence[Clip]):
    def __init__(self, clips: Sequence[TrainingClip], feeder: Feeder) -> None:
        self._clips, self._feeder = clips, feeder

    def __len__(self) -> int:
        return len(self._clips)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return Clips(self._clips[index], self._feeder)
        return self._feeder.fetch(self._clips[index])

    def __iter__(self) -> Iterator[Clip]:
        for batch, run in groupby(self._clips, lambda clip: clip.batch):
            clips = list(run)
            if clips[0].row > clips[-1].row:  # a reversed slice
                yield from map(self._feeder.fetch, clips)
                continue
            wanted = {clip.row: clip for clip in clips}
            for row, data in enumerate(self._feeder.stream(batch)):
                if row in wanted:
                    yield self._feeder.clip(wanted[row], data)
