"""Which of a machine's normal clips are trained on, and which are held out from which fit."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, groupby

import numpy as np
import xxhash

from asd_host.contract import Array, Machine, Scope
from asd_host.pipeline.alarm import BACKGROUND_SECONDS, AlarmMethod, Grouping
from asd_host.pipeline.batches import Batch
from asd_host.pipeline.extraction import ClipTable
from asd_host.pipeline.generations import generations
from asd_host.pipeline.members import place
from asd_host.recordings.inventory import Recording
from asd_host.registry.digests import host_code
from asd_host.store import Cache, key_of
from asd_host.wording import listed

FEWEST_CLIPS = 2
NEVER = -1
"""The fold of a clip that is not held out."""


@dataclass(frozen=True, eq=False)
class TrainingClip:
    batch: Batch
    row: int
    """In the batch's table."""
    recording: Recording
    start: float
    end: float

    def __str__(self) -> str:
        return place(self.recording.name, self.start)

    def samples(self) -> Array:
        batch = self.batch
        return batch.segmenter.read_span(self.recording.path, self.start, self.end, batch.decoders)


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """One machine's usable normal clips, in recording order."""

    machine: Machine
    clips: tuple[TrainingClip, ...]
    order: Array
    """Folds are cut from the clips in this order."""
    generations: Array

    def up_to(self, generation: int) -> "TrainingSet":
        chosen = self.generations <= generation
        clips = tuple(compress(self.clips, chosen))
        return TrainingSet(self.machine, clips, self.order[chosen], self.generations[chosen])

    @cached_property
    def key(self) -> str:
        shown = [
            (clip.batch.key, clip.row, clip.recording.domain, dict(clip.recording.attributes))
            for clip in self.clips
        ]
        return key_of(
            self.machine.type, self.machine.id, shown, self.order.argsort(kind="stable").tolist()
        )

    @cached_property
    def seconds(self) -> float:
        return sum(clip.end - clip.start for clip in self.clips)

    def folds(self, holdout: str) -> Array:
        """For each clip, the fit that leaves it out. Each DCASE domain gives its share.

        They follow the sound, and not the files in which it came.
        """
        domains = np.array([clip.recording.domain or "" for clip in self.clips])
        folds = np.full(len(domains), NEVER)
        wanted = (
            min(max(round(self.seconds / BACKGROUND_SECONDS), 5), 10) if len(domains) <= 200 else 5
        )
        for domain in np.unique(domains):
            if (count := int((domains == domain).sum())) > 1:
                ranks = self.order[domains == domain].argsort(kind="stable").argsort()
                folds[domains == domain] = (
                    _contiguous_folds(count, wanted)
                    if holdout == "cross-fit"
                    else _one_split(count)
                )[ranks]
        if (folds == NEVER).all():  # one clip of each domain
            folds[-1] = 0
        return folds


@dataclass(frozen=True, eq=False)
class Selection:
    training: TrainingSet
    statistics: Array
    conditions: Array
    """Each clip's operating condition."""
    additions: Array
    left_out: dict[str, str]
    """The reason, by name, for each recording that gave no usable clip."""
    notes: list[str]


def select(
    machine: Machine,
    batches: Sequence[Batch],
    tables: Mapping[str, ClipTable],
    alarms: AlarmMethod,
    cache: Cache,
) -> Selection:
    """Leave out what is unreadable, silent or of low bandwidth, and what is there twice."""
    clips, rows, left_out = [], [], {}
    for batch in batches:
        table = tables[batch.key]
        starts, ends = table.start.tolist(), table.end.tolist()
        for source, refusal, own in zip(
            batch.sources, table.refusals, table.rows_by_source(), strict=True
        ):
            if refusal:
                left_out[source.recording.name] = str(refusal)
                continue
            reached = 0.0
            for row in range(own.start, own.stop):
                # A clip that overlaps would put the same sound on both sides of a fold.
                if starts[row] >= reached:
                    reached = ends[row]
                    clips.append(TrainingClip(batch, row, source.recording, starts[row], ends[row]))
                    rows.append(table.statistics[row])
    statistics = np.array(rows, np.float32)
    reasons = alarms.screen(statistics) if rows else []
    keep = [index for index, reason in enumerate(reasons) if not reason]
    usable = {clips[index].recording.name for index in keep}
    notes, partly = [], {}
    for clip, reason in zip(clips, reasons, strict=True):
        if reason and clip.recording.name not in usable:
            left_out[clip.recording.name] = str(reason)
        elif reason:
            partly[str(clip)] = str(reason)
    if partly:
        notes.append(f"{machine}: left out {listed(partly)}: {next(iter(partly.values()))}")

    # A copy of a training clip would be held out in name only, and pull the threshold down.
    first = {statistics[index].tobytes(): index for index in reversed(keep)}
    if FEWEST_CLIPS <= len(first) < len(keep):
        copies = sorted(set(keep) - set(first.values()))
        notes.append(f"{machine}: left out as repeats: {listed(clips[index] for index in copies)}")
        keep = sorted(first.values())
    statistics = statistics[keep]
    used = tuple(clips[index] for index in keep)
    additions = np.array([clip.batch.addition for clip in used], int)
    grouping = (
        _grouped(statistics, additions, batches[0].segmenter.clip_seconds, alarms, cache)
        if keep
        else Grouping(additions, additions)
    )
    training = TrainingSet(
        machine, used, grouping.order, generations(grouping.conditions, additions)
    )
    return Selection(training, statistics, grouping.conditions, additions, left_out, notes)


def scope_groups(machines: Iterable[Machine], scope: Scope) -> Iterator[tuple[str, list[Machine]]]:
    """The machines that share a model, and a name for them."""

    def name(machine: Machine) -> str:
        return {"machine": str(machine), "type": machine.type, "all": "all machines"}[scope]

    for _, group in groupby(sorted(machines), None if scope == "machine" else name):
        members = list(group)
        yield name(members[0]), members


def _grouped(
    statistics: Array, additions: Array, clip_seconds: float, alarms: AlarmMethod, cache: Cache
) -> Grouping:
    """Cached, since grouping compares clips pair by pair."""
    key = key_of(
        xxhash.xxh3_128_hexdigest(statistics.data),
        additions.tolist(),
        clip_seconds,
        host_code(alarms.group.__module__),
    )
    if cache.has("clips", key):
        return Grouping(**cache.get("clips", key))
    grouping = alarms.group(statistics, additions, clip_seconds)
    cache.put("clips", key, vars(grouping))
    return grouping


def _contiguous_folds(count: int, folds: int) -> Array:
    """Neighbours in time sound alike, so they leave together."""
    return np.arange(count) * min(count, folds) // count


def _one_split(count: int) -> Array:
    """About a tenth, in stretches spread over the whole, so that no operating condition is lost."""
    stretches = _contiguous_folds(count, 50)
    total = stretches[-1] + 1
    held = max(2, round(total / 10)) if count >= 4 else 1
    chosen = ((np.arange(held) + 0.5) * total / held).astype(int)
    return np.where(np.isin(stretches, chosen), 0, NEVER)
