"""Decoding each batch once into its clips, their vitals and the features that are not cached."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from asd_host.alarm import VITALS_SIZE, measure_vitals
from asd_host.clips import Span
from asd_host.contract import Array, Extractor
from asd_host.errors import AsdError, UnreadableRecording
from asd_host.guard import checked_features
from asd_host.manifest import Spec
from asd_host.pipeline.batches import Batch
from asd_host.pipeline.features import NO_FEATURES, FeatureWriter, read_features
from asd_host.pipeline.survey import Source, stamp_of
from asd_host.store import Cache, create
from asd_host.workers import Pulse, Task


@dataclass(frozen=True, eq=False)
class ClipTable:
    """A batch's clips, a row each, in order."""

    source: Array
    """Index into the batch's sources."""
    start: Array
    end: Array
    vitals: Array
    problems: list[str | None]
    """For each source, why it could not be read to its end. Its clips then count for nothing."""

    def rows_by_source(self) -> list[slice]:
        edges = np.searchsorted(self.source, np.arange(len(self.problems) + 1)).tolist()
        return [slice(*edge) for edge in pairwise(edges)]


class Extracting:
    """One extractor at work."""

    def __init__(self, spec: Spec[Extractor], rate: int) -> None:
        self._spec, self._rate = spec, rate
        self._extractor = spec.make()
        self._dims: int | None = None

    def __call__(self, span: Span, where: str, pulse: Pulse) -> Array:
        if span.flat:
            return NO_FEATURES
        with pulse.calling(self._spec, f"extracting from {where}"):
            found = checked_features(self._extractor.extract(span.samples, self._rate), self._dims)
        self._dims = found.shape[1]
        return found


def hertz_of(spec: Spec[Extractor] | None, rate: int, pulse: Pulse) -> Array | None:
    if spec is None:
        return None
    with pulse.calling(spec, "giving its frequencies"):
        hertz = spec.make().hertz(rate)
        return None if hertz is None else np.asarray(hertz, float)


def place(name: str, start: float) -> str:
    """A clip, as messages name it."""
    return f"{name} at {start:.0f} s" if start else name


def extraction_tasks(
    batches: Sequence[Batch], extractors: Sequence[Spec[Extractor]], cache: Cache
) -> list[Task[None]]:
    tasks = []
    for batch in {batch.key: batch for batch in batches}.values():
        missing = [s for s in extractors if not cache.has("features", batch.features_key(s))]
        if missing or not cache.has("clips", batch.key):
            builtin = all(spec.origin.builtin for spec in missing)
            tasks.append(Task(partial(_extract, batch, missing, cache), batch.seconds, builtin))
    return tasks


def read_table(batch: Batch, cache: Cache) -> ClipTable:
    return ClipTable(**cache.get("clips", batch.key))


def read_data(batch: Batch, features: Spec[Extractor] | None, cache: Cache) -> Iterator[Array]:
    """What a detector reads of each row of the batch's table. Empty for digital silence."""
    if features:
        yield from read_features(cache.path("features", batch.features_key(features)))
        return
    for source in batch.sources:
        with suppress(UnreadableRecording):  # the table has the reason
            for span in _spans(batch, source):
                yield NO_FEATURES if span.flat else span.samples


def _spans(batch: Batch, source: Source) -> Iterator[Span]:
    """Never lets a file that has changed since the survey be cached under its old digest."""
    try:
        yield from batch.cutting.read(source.recording.path)
    except UnreadableRecording as error:
        _require_unchanged(source)
        if isinstance(error.__cause__, OSError):  # no property of the sound, so not to be cached
            raise AsdError(f"{source.recording.path} {error}. Run again.") from error
        raise
    _require_unchanged(source)


def _require_unchanged(source: Source) -> None:
    if stamp_of(source.recording)[:2] != source.stamp[:2]:
        raise AsdError(
            f"{source.recording.path} changed during the run. Run again when it is whole."
        )


def _extract(batch: Batch, specs: Sequence[Spec[Extractor]], cache: Cache, pulse: Pulse) -> None:
    rate = batch.cutting.rate
    extractors = [Extracting(spec, rate) for spec in specs]
    rows, vitals, heard = [], [], 0.0
    problems: list[str | None] = [None] * len(batch.sources)
    with ExitStack() as files:
        writers = [
            FeatureWriter(files.enter_context(create(cache.path("features", key))))
            for key in map(batch.features_key, specs)
        ]
        for index, source in enumerate(batch.sources):
            try:
                for span in _spans(batch, source):
                    rows.append((index, span.start, span.end))
                    vitals.append(measure_vitals(span.samples, rate))
                    for extract, writer in zip(extractors, writers, strict=True):
                        writer.add(extract(span, place(source.recording.name, span.start), pulse))
                    heard += span.end - span.start
                    pulse.advance(heard / max(batch.seconds, heard))
            except UnreadableRecording as error:
                problems[index] = str(error)
        for writer in writers:
            writer.flush()
    source_of, start, end = np.reshape(rows, (-1, 3)).T
    stacked = np.array(vitals, np.float32).reshape(-1, VITALS_SIZE)
    table = ClipTable(source_of.astype(int), start, end, stacked, problems)
    cache.put("clips", batch.key, vars(table))
