"""From held-out normal scores to each machine's baseline."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby
from operator import itemgetter

import numpy as np

from asd_host.audio.spectrogram import spectrogram
from asd_host.contract import Array, Machine
from asd_host.errors import UnreadableRecording
from asd_host.manifest import Ensemble
from asd_host.pipeline.alarm import AlarmMethod, NormalClips, Outliers, Planted
from asd_host.pipeline.baseline import Baseline, MemberBaseline
from asd_host.pipeline.fitting import Fit, Outcome
from asd_host.pipeline.members import FittedFuser
from asd_host.pipeline.selection import Selection, TrainingClip
from asd_host.wording import clock


@dataclass(frozen=True, eq=False)
class HeldOut:
    """One machine's training clips, as the fits that did not see them scored them."""

    selection: Selection
    scores: Array
    """``(clips, members)``, NaN where a member did not hold the clip out."""
    outliers: Outliers

    @property
    def inliers(self) -> Array:
        return self.scores[self.outliers.scaling]


def held_out(
    ensemble: Ensemble,
    selections: Mapping[Machine, Selection],
    outcomes: Sequence[tuple[Fit, Outcome]],
    alarms: AlarmMethod,
) -> dict[Machine, HeldOut]:
    names = ensemble.names
    totals = {m: np.zeros((len(s.training.clips), len(names))) for m, s in selections.items()}
    for fit, outcome in outcomes:
        for machine, part in outcome.by_machine(fit):
            generations = selections[machine].training.generations
            own = generations[generations <= fit.generation] == fit.generation
            totals[machine][generations == fit.generation, names.index(fit.member.name)] += part[
                own
            ]
    found = {}
    for machine, each in selections.items():
        scores = totals[machine] / [member.repeats for member in ensemble.members]
        outliers = alarms.find_outliers(scores, each.statistics, each.conditions, each.additions)
        found[machine] = HeldOut(each, scores, outliers)
    return found


def calibrate(ensemble: Ensemble, held: HeldOut, fused: Array, alarms: AlarmMethod) -> Baseline:
    """``fused`` has a score, or NaN, for each training clip."""
    training = held.selection.training
    segmenter = training.clips[0].batch.segmenter
    normal = NormalClips(
        scores=fused,
        statistics=held.selection.statistics,
        conditions=held.selection.conditions,
        additions=held.selection.additions,
        outliers=held.outliers.mask,
        clip_seconds=segmenter.clip_seconds,
    )
    means, stds = (f(held.inliers, axis=0).tolist() for f in (np.nanmean, np.nanstd))
    return Baseline(
        machine=training.machine,
        clip_seconds=segmenter.clip_seconds,
        alarm=alarms.calibrate(normal, ensemble.manifest.alarm.false_alarm_rate),
        median_score=float(np.nanmedian(fused[held.outliers.scaling])),
        members=dict(zip(ensemble.names, map(MemberBaseline, means, stds), strict=True)),
        recordings=len({id(clip.recording) for clip in training.clips}),
        clips=len(training.clips),
        seconds=training.seconds,
        odd=tuple(_names(training.clips, held.outliers.mask & (normal.additions == 0))),
    )


def with_hearing(
    baseline: Baseline,
    planted: tuple[Sequence[Planted], Array],
    outcomes: Sequence[tuple[Fit, Outcome]],
    fuser: FittedFuser,
    alarms: AlarmMethod,
) -> Baseline:
    """``planted`` is the table of the machine's probes."""
    (table, statistics), names = planted, list(baseline.members)
    scores = np.zeros((len(table), len(names)))
    for fit, outcome in outcomes:
        if own := dict(zip(fit.probes, outcome.probes, strict=True)).get(baseline.machine):
            scores[:, names.index(fit.member.name)] += np.array(own) / fit.member.repeats
    fused = fuser.each(scores, "the clips with planted changes")
    readings = list(map(baseline.alarm.read, fused.tolist(), statistics))
    return replace(baseline, hearing=alarms.measure_hearing(table, readings))


def _names(clips: Sequence[TrainingClip], marked: Array) -> Iterator[str]:
    """A recording's name if all of it is marked, and otherwise each marked stretch of it."""
    for _, pairs in groupby(zip(clips, marked, strict=True), lambda pair: id(pair[0].recording)):
        runs = [(mark, [clip for clip, _ in run]) for mark, run in groupby(pairs, itemgetter(1))]
        for run in (run for mark, run in runs if mark):
            span = f" {clock(run[0].start)}-{clock(run[-1].end)}" if len(runs) > 1 else ""
            yield run[0].recording.name + span


def fuse_held_out(held: HeldOut, fuser: FittedFuser) -> Array:
    return fuser.each(
        completed(held.scores), f"the normal clips of {held.selection.training.machine}"
    )


def completed(scores: Array) -> Array:
    """Fill a network's gaps in ``(clips, members)``, where other members held out every clip.

    Otherwise the network's few held-out clips alone would set the threshold. A clip gets the
    network's score of the rank that the others give it, which errs towards a high threshold.
    """
    scores, gaps = scores.copy(), np.isnan(scores)
    whole = ~gaps.any(axis=0)
    if whole.any():
        ranks = scores[:, whole].argsort(axis=0).argsort(axis=0).sum(axis=1)
        shares = (ranks.argsort().argsort() + 0.5) / len(scores)
        for member in np.flatnonzero(~whole):
            gap = gaps[:, member]
            scores[gap, member] = np.quantile(scores[~gap, member], shares[gap])
    return scores


def typical_picture(held: HeldOut, fused: Array) -> Array:
    """The spectrogram of the training clip with the median score; empty if its file is gone."""
    ranked = np.argsort(fused)[: int((~np.isnan(fused)).sum())]
    clip = held.selection.training.clips[ranked[(len(ranked) - 1) // 2]]
    with suppress(UnreadableRecording):
        return spectrogram(clip.samples())
    return np.empty((0, 0), np.float16)
