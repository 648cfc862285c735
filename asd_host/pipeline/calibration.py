"""From held-out normal scores to each machine's norms: its odd clips and its threshold."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from operator import itemgetter

import numpy as np

from asd_host.alarm import Alarm, odd_clips, odd_passages
from asd_host.audio import read_span
from asd_host.contract import Array, Machine
from asd_host.errors import UnreadableRecording
from asd_host.manifest import Ensemble
from asd_host.pipeline.fitting import Fit, Outcome
from asd_host.pipeline.fusion import Fusing
from asd_host.pipeline.training import NormalClip, Selection
from asd_host.spectrogram import spectrogram
from asd_host.verdicts import Norms
from asd_host.wording import clock

_ALLOWED = 1.5  # times its excess: the scores of a seldom-heard duty point also scatter more


@dataclass(frozen=True, eq=False)
class HeldOut:
    """One machine's training clips, as the fits that did not see them scored them."""

    selection: Selection
    scores: Array
    """``(clips, members)``, NaN where a member did not hold the clip out."""
    odd: Array
    """The clips that are unlike the rest, and set neither the scales nor the threshold."""
    outliers: Array
    """Those of them whose level and spectrum do not count as normal either."""

    @property
    def usual(self) -> Array:
        return self.scores[~self.odd]


def held_out(
    ensemble: Ensemble,
    selections: Mapping[Machine, Selection],
    outcomes: Sequence[tuple[Fit, Outcome]],
) -> dict[Machine, HeldOut]:
    names = ensemble.names
    totals = {m: np.zeros((len(s.training.clips), len(names))) for m, s in selections.items()}
    for fit, outcome in outcomes:
        for machine, part in outcome.by_machine(fit):
            totals[machine][:, names.index(fit.member.name)] += part
    found = {}
    for machine, total in totals.items():
        scores = total / [member.repeats for member in ensemble.members]
        own = selections[machine]
        outliers = odd_clips(scores, own.vitals)
        odd = outliers | odd_passages(own.duties)
        if np.isnan(scores[~odd]).any(axis=1).all():  # nothing would be left to set a threshold
            odd = odd & np.isnan(scores).any(axis=1)
        found[machine] = HeldOut(own, scores, odd, outliers & odd)
    return found


def calibrate(ensemble: Ensemble, held: HeldOut, fused: Array) -> Norms:
    """``fused`` has a score, or NaN, for each training clip."""
    training = held.selection.training
    cutting = training.clips[0].batch.cutting
    doubted = held.odd & ~np.array([clip.batch.confirmed for clip in training.clips])
    excess = _excess(fused, held.selection.duties)
    normal = ~(held.outliers & doubted)
    alarm = Alarm.fit(
        (fused - excess)[~held.odd & ~np.isnan(fused)],
        held.selection.vitals[normal],
        allowances=_ALLOWED * excess[normal],
        rate=cutting.rate,
        false_alarm_rate=ensemble.manifest.alarm.false_alarm_rate,
        clip_seconds=cutting.clip_seconds,
    )
    means, spreads = np.nanmean(held.usual, axis=0), np.nanstd(held.usual, axis=0)
    return Norms(
        machine=training.machine,
        clip_seconds=cutting.clip_seconds,
        alarm=alarm,
        usual=float(np.nanmedian(fused[~held.odd])),
        members=dict(zip(ensemble.names, zip(means, spreads, strict=True), strict=True)),
        recordings=len({id(clip.recording) for clip in training.clips}),
        clips=len(training.clips),
        seconds=training.seconds,
        odd=tuple(_names(training.clips, doubted)),
    )


def _excess(fused: Array, duties: Array) -> Array:
    """For each clip, how much higher its duty point scores than the most usual one does."""
    excess, scored = np.zeros(len(fused)), ~np.isnan(fused)
    usual = fused[scored & (duties == 0)]
    for duty in np.unique(duties[duties > 0]):
        # A lone clip was scored by a model that had heard nothing like it.
        if len(own := fused[scored & (duties == duty)]) > 1 and len(usual):
            excess[duties == duty] = max(0, np.quantile(own, 0.75) - np.quantile(usual, 0.75))
    return excess


def _names(clips: Sequence[NormalClip], marked: Array) -> Iterator[str]:
    """A recording's name if all of it is marked, and otherwise each marked stretch of it."""
    for _, pairs in groupby(zip(clips, marked, strict=True), lambda pair: id(pair[0].recording)):
        runs = [(mark, [clip for clip, _ in run]) for mark, run in groupby(pairs, itemgetter(1))]
        for run in (run for mark, run in runs if mark):
            span = f" {clock(run[0].start)}-{clock(run[-1].end)}" if len(runs) > 1 else ""
            yield run[0].recording.name + span


def fuse_held_out(held: HeldOut, fuser: Fusing) -> Array:
    return fuser(completed(held.scores), f"the normal clips of {held.selection.training.machine}")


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
    cutting = clip.batch.cutting
    with suppress(UnreadableRecording):
        span = {"start": clip.start, "end": clip.end}
        return spectrogram(
            read_span(clip.recording.path, rate=cutting.rate, channel=cutting.channel, **span)
        )
    return np.empty((0, 0), np.float16)
