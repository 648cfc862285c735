"""Training clips as a sequence that a detector can read without holding all of it."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

from asd_host.contract import Array, Clip, Extractor
from asd_host.manifest import Spec
from asd_host.pipeline.batches import Batch
from asd_host.pipeline.extraction import read_data
from asd_host.pipeline.training import NormalClip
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
        for data in read_data(batch, self._features, self._cache):
            self._room -= data.nbytes
            if self._room >= 0:
                held.append(data)
            yield data
        if self._room >= 0:
            self._kept[batch.key] = held

    def fetch(self, normal: NormalClip) -> Clip:
        if self._last[0] != normal.batch.key:
            self._last = normal.batch.key, list(self.stream(normal.batch))
        return self.clip(normal, self._last[1][normal.row])

    def clip(self, normal: NormalClip, data: Array) -> Clip:
        batch, recording = normal.batch, normal.recording
        known = recording.domain, recording.attributes
        return Clip(batch.machine, batch.cutting.rate, data, self._hertz, *known)


class Clips(Sequence[Clip]):
    def __init__(self, normals: Sequence[NormalClip], feeder: Feeder) -> None:
        self._normals, self._feeder = normals, feeder

    def __len__(self) -> int:
        return len(self._normals)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return Clips(self._normals[index], self._feeder)
        return self._feeder.fetch(self._normals[index])

    def __iter__(self) -> Iterator[Clip]:
        for batch, run in groupby(self._normals, lambda normal: normal.batch):
            normals = list(run)
            if normals[0].row > normals[-1].row:  # a reversed slice
                yield from map(self._feeder.fetch, normals)
                continue
            wanted = {normal.row: normal for normal in normals}
            for row, data in enumerate(self._feeder.stream(batch)):
                if row in wanted:
                    yield self._feeder.clip(wanted[row], data)
