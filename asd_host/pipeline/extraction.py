"""Decoding each batch once into its clips, their signal statistics and any missing features."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import asdict, dataclass
from functools import partial
from itertools import pairwise

import numpy as np

from asd_host.audio.segments import ClipData, Segment
from asd_host.audio.statistics import STATISTICS_SIZE
from asd_host.contract import Array, Extractor
from asd_host.errors import AsdError, Cause, Refusal, UnreadableRecording
from asd_host.manifest.ensemble import Spec
from asd_host.pipeline.batches import Batch
from asd_host.pipeline.features import FeatureWriter, read_features
from asd_host.pipeline.members import FeatureExtractor, place
from asd_host.pipeline.survey import Source
from asd_host.registry.digests import host_code
from asd_host.store import Cache, create, key_of
from asd_host.store.stamps import stamp_of
from asd_host.workers.task import Reporter, Task


@dataclass(frozen=True, eq=False)
class ClipTable:
    """A batch's clips, a row each, in order."""

    source: Array
    """Index into the batch's sources."""
    start: Array
    end: Array
    statistics: Array
    refusals: list[Refusal | None]
    """For each source, why it could not be read to its end. Its clips then count for nothing."""

    def rows_by_source(self) -> list[slice]:
        edges = np.searchsorted(self.source, np.arange(len(self.refusals) + 1)).tolist()
        return [slice(*edge) for edge in pairwise(edges)]


def table_key(batch: Batch) -> str:
    return key_of(batch.key, host_code(__name__))


def features_key(batch: Batch, extractor: Spec[Extractor]) -> str:
    return key_of(table_key(batch), extractor.identity())


def extraction_tasks(
    batches: Sequence[Batch], extractors: Sequence[Spec[Extractor]], cache: Cache
) -> list[Task[None]]:
    tasks = []
    for batch in {batch.key: batch for batch in batches}.values():
        missing = [s for s in extractors if not cache.has("features", features_key(batch, s))]
        if missing or not cache.has("clips", table_key(batch)):
            thread_safe = all(spec.cls.thread_safe for spec in missing)
            tasks.append(Task(partial(_extract, batch, missing, cache), batch.seconds, thread_safe))
    return tasks


def write_table(batch: Batch, table: ClipTable, cache: Cache) -> None:
    refusals = [refusal and asdict(refusal) for refusal in table.refusals]
    cache.put("clips", table_key(batch), vars(table) | {"refusals": refusals})


def read_table(batch: Batch, cache: Cache) -> ClipTable:
    state = cache.get("clips", table_key(batch))
    refusals = [r and Refusal(Cause(r["cause"]), r["detail"]) for r in state["refusals"]]
    return ClipTable(**{**state, "refusals": refusals})


def read_data(batch: Batch, features: Spec[Extractor] | None, cache: Cache) -> Iterator[ClipData]:
    """What a detector reads of each row of the batch's table."""
    if features:
        yield from read_features(cache.path("features", features_key(batch, features)))
        return
    for source in batch.sources:
        with suppress(UnreadableRecording):  # the table has the reason
            for segment in _segments(batch, source):
                yield segment.waveform()


def _segments(batch: Batch, source: Source) -> Iterator[Segment]:
    """Never lets a file that has changed since the survey be cached under its old digest."""
    try:
        yield from batch.segmenter.read(source.recording.path, batch.decoders)
    except UnreadableRecording as error:
        _require_unchanged(source)
        if error.refusal.cause is Cause.CANNOT_OPEN:  # no property of the sound: not to be cached
            raise AsdError(f"{source.recording.path} {error}. Run again.") from error
        raise
    _require_unchanged(source)


def _require_unchanged(source: Source) -> None:
    now, then = stamp_of(source.recording.path), source.stamp
    if not (now and then and now.size == then.size and now.mtime_ns == then.mtime_ns):
        raise AsdError(
            f"{source.recording.path} changed during the run. Run again when it is whole."
        )


def _extract(
    batch: Batch, specs: Sequence[Spec[Extractor]], cache: Cache, reporter: Reporter
) -> None:
    rate = batch.segmenter.rate
    extractors = [FeatureExtractor(spec, rate, reporter) for spec in specs]
    sources, starts, ends, statistics, seconds = [], [], [], [], 0.0
    refusals: list[Refusal | None] = [None] * len(batch.sources)
    with ExitStack() as files:
        paths = (cache.path("features", features_key(batch, spec)) for spec in specs)
        writers = [FeatureWriter(files.enter_context(create(path))) for path in paths]
        for index, source in enumerate(batch.sources):
            try:
                for segment in _segments(batch, source):
                    sources.append(index)
                    starts.append(segment.start)
                    ends.append(segment.end)
                    statistics.append(segment.statistics(rate))
                    waveform, where = segment.waveform(), place(source.recording.name, starts[-1])
                    for extract, writer in zip(extractors, writers, strict=True):
                        writer.add(extract(waveform, where))
                    seconds += segment.end - segment.start
                    reporter.advance(seconds / max(batch.seconds, seconds))
            except UnreadableRecording as error:
                refusals[index] = error.refusal
        for writer in writers:
            writer.flush()
    stacked = np.array(statistics, np.float32).reshape(-1, STATISTICS_SIZE)
    table = ClipTable(np.array(sources, int), np.array(starts), np.array(ends), stacked, refusals)
    write_table(batch, table, cache)
