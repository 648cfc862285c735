"""The one scoring step: from a clip's member scores to its score and its explanation.

Two drivers feed it. A run reads member scores from the cache, batch by batch (``scoring``); a model
computes them as the sound comes (``asd_host.model.scorer``).
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from asd_host.contract import Array, Explanation
from asd_host.errors import Cause, Refusal
from asd_host.pipeline.alarm import Reading
from asd_host.pipeline.baseline import Baseline
from asd_host.pipeline.events import KIND_OF_CAUSE, Kind
from asd_host.pipeline.members import MemberScore

Fuse: TypeAlias = Callable[[Array, str], float]
"""Maps raw scores ``(members,)``, and the clip's name for messages, to one score."""

_DIGITAL_SILENCE = Refusal(Cause.SILENT, "digital silence")


@dataclass(frozen=True, eq=False, slots=True)
class MeasuredClip:
    """A clip that each member has scored."""

    start: float
    end: float
    """Seconds from the beginning of the recording."""
    statistics: Array
    members: Sequence[MemberScore]
    explain: Callable[[int], Explanation | None]
    """What the member in this column has to say of the clip."""

    def raw_scores(self) -> Array:
        return np.array([member.whole for member in self.members])


@dataclass(frozen=True, eq=False, slots=True)
class ScoredClip:
    start: float
    end: float
    statistics: Array
    members: Array
    """Raw scores, ``(members,)``."""
    reading: Reading
    score: float = math.nan
    refusal: Refusal | None = None
    """Why there is no score."""
    explanation: Explanation | None = None
    """The top member's, where the score is over the threshold."""


def score_clip(clip: MeasuredClip, baseline: Baseline, fuse: Fuse, where: str) -> ScoredClip:
    members = clip.raw_scores()
    measured = clip.start, clip.end, clip.statistics, members
    if refusal := baseline.alarm.refusal(clip.statistics):
        return ScoredClip(*measured, Reading(KIND_OF_CAUSE[refusal.cause]), refusal=refusal)
    if math.isnan(score := fuse(members, where)):
        return ScoredClip(*measured, Reading(Kind.SILENT), refusal=_DIGITAL_SILENCE)
    if clip.members[0].halves:
        halves = [fuse(half, where) for half in np.transpose([m.halves for m in clip.members])]
        share = (clip.end - clip.start) / baseline.clip_seconds
        score = length_corrected(score, halves, share, baseline.median_score)
    reading = baseline.alarm.read(score, clip.statistics)
    explanation = clip.explain(baseline.top_member(members)) if reading.by_score else None
    return ScoredClip(*measured, reading, score, explanation=explanation)


def length_corrected(score: float, halves: Sequence[float], share: float, median: float) -> float:
    """The score that a recording of ``share`` of a clip would have had at full length.

    Less sound gives noisier features, which lie further from normal ones and scatter more, both
    by the root of the length. The scores of its ``halves`` show how much halving adds, as in the
    jackknife. ``median`` is that of the normal clips' scores.
    """
    halving = np.fmax(np.fmin.reduce(halves) + np.fmax.reduce(halves) - 2 * score, 0) / 2
    unbiased = score - halving * (1 - share**0.5) / (2**0.5 - 1)
    return float(median + (unbiased - median) * share**0.5)
