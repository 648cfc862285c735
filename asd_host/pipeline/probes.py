"""Probes: a few training clips with changes planted in them, on which a fit tests its hearing.

Each is scored by the fit that held its clip out. A model keeps their features, for `fit --add`.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import TypeAlias

import numpy as np

from asd_host.audio.segments import ClipData
from asd_host.audio.statistics import signal_statistics
from asd_host.contract import Array, Extractor
from asd_host.errors import AsdError, UnreadableRecording
from asd_host.manifest.ensemble import Spec
from asd_host.pipeline.alarm import AlarmMethod, Planted
from asd_host.pipeline.features import FeatureWriter, read_features
from asd_host.pipeline.members import FeatureExtractor
from asd_host.pipeline.selection import Selection, TrainingClip
from asd_host.registry.digests import host_code
from asd_host.store import Cache, create, key_of
from asd_host.workers.task import Reporter, Task

Plant: TypeAlias = Callable[[Array, int, int], Iterable[tuple[Planted, Array]]]
Input: TypeAlias = Spec[Extractor] | None
"""What a member reads: an extractor's features, or the waveform."""

_MOST_CLIPS, _ONE_IN = 3, 6
"""Each gives 18 probes, so a small fit takes fewer."""


@dataclass(frozen=True, eq=False)
class Probes:
    """One machine's, as they lie in the cache."""

    key: str
    parents: tuple[tuple[str, int], ...]
    """The clips that they were made of, each as its batch's key and its row."""

    def parent_indices(self, clips: Sequence[TrainingClip]) -> list[int]:
        """Among ``clips``; -1 for one that is no longer trained on."""
        index_of = {(clip.batch.key, clip.row): index for index, clip in enumerate(clips)}
        return [index_of.get(parent, -1) for parent in self.parents]

    def path(self, reads: Input, cache: Cache) -> Path:
        return cache.path("features", key_of(self.key, reads and reads.identity()))

    def data(self, reads: Input, cache: Cache) -> Iterator[ClipData]:
        return read_features(self.path(reads, cache))

    def table(self, cache: Cache) -> tuple[list[Planted], Array]:
        """What was planted in each probe, and its signal statistics."""
        state = cache.get("clips", self.key)
        return [Planted(**fields) for fields in state["planted"]], state["statistics"]

    def write_table(self, planted: Sequence[Planted], statistics: Array, cache: Cache) -> None:
        cache.put("clips", self.key, {"planted": [*map(asdict, planted)], "statistics": statistics})


def choose_probes(selection: Selection, alarms: AlarmMethod) -> Probes:
    """From evenly spaced clips of the commonest operating condition."""
    usual = np.flatnonzero(alarms.usual(selection.statistics, selection.conditions))
    count = min(max(len(usual) // _ONE_IN, 1), _MOST_CLIPS)
    places = (np.arange(count) + 0.5) / count * len(usual)
    clips = [selection.training.clips[index] for index in usual[places.astype(int)]]
    parents = tuple((clip.batch.key, clip.row) for clip in clips)
    return Probes(key_of(parents, host_code(__name__), host_code(alarms.plant.__module__)), parents)


def probe_tasks(
    probes: Probes, selection: Selection, inputs: Sequence[Input], plant: Plant, cache: Cache
) -> list[Task[None]]:
    if cache.has("clips", probes.key) and all(
        cache.has("features", probes.path(reads, cache).stem) for reads in inputs
    ):
        return []
    clips = [
        selection.training.clips[index] for index in probes.parent_indices(selection.training.clips)
    ]
    thread_safe = all(reads.cls.thread_safe for reads in inputs if reads)
    seconds = 18 * sum(clip.end - clip.start for clip in clips)
    return [Task(partial(_make, probes, clips, inputs, plant, cache), seconds, thread_safe)]


def _make(
    probes: Probes,
    clips: Sequence[TrainingClip],
    inputs: Sequence[Input],
    plant: Plant,
    cache: Cache,
    reporter: Reporter,
) -> None:
    rate = clips[0].batch.segmenter.rate
    extractors = [FeatureExtractor(reads, rate, reporter) if reads else None for reads in inputs]
    planted, statistics = [], []
    with ExitStack() as files:
        writers = [
            FeatureWriter(files.enter_context(create(probes.path(r, cache)))) for r in inputs
        ]
        for number, clip in enumerate(clips):
            try:
                sound = clip.samples()
            except UnreadableRecording as error:
                raise AsdError(f"{clip.recording.path} {error}. Run again.") from error
            for change, samples in plant(sound, rate, number):
                samples.flags.writeable = False
                planted.append(change)
                statistics.append(signal_statistics(samples, rate))
                where, waveform = f"{clip} with a planted {change.change}", ClipData(samples)
                for extract, writer in zip(extractors, writers, strict=True):
                    writer.add(extract(waveform, where) if extract else waveform)
            reporter.advance((number + 1) / len(clips))
        for writer in writers:
            writer.flush()
    probes.write_table(planted, np.array(statistics), cache)
