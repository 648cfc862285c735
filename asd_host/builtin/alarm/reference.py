"""The limits of score, level and spectrum in each operating condition."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from asd_host.audio.statistics import LEVEL, MEAN
from asd_host.builtin.alarm.limits import Spread, plausible_exceedances, student_quantile
from asd_host.builtin.alarm.operating import SAME_SOUND_DB, shape_distances, standing_still
from asd_host.builtin.alarm.screening import FEWEST_CLIPS
from asd_host.contract import Array
from asd_host.pipeline.alarm import NormalClips

_SCORE_TAIL = 10
"""Degrees of freedom: new backgrounds give scores a heavy tail. Tuned on `compressor`."""
_PRIOR_LEVEL_DB = 0.05
"""The scatter of level between takes of the steadiest real machines (`mimii`, `speeds/bearing`)."""
_FEWEST_BLOCKS = 4
_UNIT_RATE = 0.01
_EVIDENCE_CHANCE, _EVIDENCE_DEVIATIONS = 0.05, 1.645


@dataclass(frozen=True, eq=False)
class Limits:
    """Of one operating condition, for the mean of a given number of clips."""

    centre: Array
    """The mean signal statistics."""
    standing: bool
    score: float
    """The median."""
    threshold: float
    unit: float
    """From the median to the threshold at the default false-alarm rate."""
    deviation: float
    """A standard deviation of the scores, widened by the doubt about it."""
    level: float
    lowest: float
    highest: float
    shape_db: float
    """How far the spectrum's shape lies from the centre's, at most, in the same sound."""
    independent: float

    def level_excess(self, level: float) -> float:
        """0 at the usual level, and 1 at either limit."""
        return (level - self.level) / (
            (self.highest if level > self.level else self.lowest) - self.level
        )


def all_limits(normal: NormalClips, false_alarm_rate: float, pooled: int) -> list[Limits]:
    """The earliest and commonest condition comes first."""
    return list(_each(normal, false_alarm_rate, pooled))


def _each(normal: NormalClips, rate: float, pooled: int) -> Iterator[Limits]:
    standing = standing_still(normal.statistics, normal.conditions)
    scored = ~np.isnan(normal.scores) & ~normal.outliers
    main = normal.conditions == np.bincount(normal.conditions, scored & ~standing).argmax()
    main = _founders(normal, main)
    prior = _prior_scatter(normal, main & scored)
    usual = _limits(normal, main, rate, pooled, prior)
    for condition in np.unique(normal.conditions):
        own = normal.conditions == condition
        founders = _founders(normal, own)
        if (founders == main).all():
            limits = usual
        elif np.count_nonzero(founders & ~np.isnan(normal.scores)) >= FEWEST_CLIPS:
            limits = _limits(normal, founders, rate, pooled, usual.deviation)
        elif normal.additions[own].min() > normal.additions.min() or not normal.outliers[own].all():
            limits = _borrowed(usual, normal.statistics[own])
        else:
            continue
        if (founders != own).any():  # added sound may sharpen a condition, and never dulls it
            together = _limits(normal, own, rate, pooled, prior)
            if together.threshold < limits.threshold:
                limits = replace(
                    together,
                    lowest=max(together.lowest, limits.lowest),
                    highest=min(together.highest, limits.highest),
                    level=limits.level,
                )
        yield replace(limits, standing=bool(standing[own].all()))


def _founders(normal: NormalClips, own: Array) -> Array:
    return own & (normal.additions == normal.additions[own].min())


def _limits(normal: NormalClips, own: Array, rate: float, pooled: int, prior: float) -> Limits:
    inliers = own & ~normal.outliers
    inliers = inliers if (inliers & ~np.isnan(normal.scores)).any() else own
    rows, scores = normal.statistics[inliers].astype(np.float64), normal.scores[inliers]
    score = Spread.of(_means(scores[~np.isnan(scores)], pooled), prior, _SCORE_TAIL)
    level = Spread.of(_means(rows[:, LEVEL], pooled), _PRIOR_LEVEL_DB)
    centre = rows.mean(axis=0)
    shapes = np.sort(shape_distances(rows[:, MEAN], centre[MEAN]))
    # Half the rate goes to the score, and a quarter to either limit of the level.
    strays = own | (
        normal.outliers & (np.bincount(normal.conditions)[normal.conditions] < FEWEST_CLIPS)
    )
    seen = _recurring(np.where(strays, normal.scores, np.nan), rate) if pooled == 1 else -math.inf
    return Limits(
        centre=centre,
        standing=False,
        score=score.centre,
        threshold=max(score.upper(rate / 2), seen),
        unit=score.upper(_UNIT_RATE / 2) - score.centre,
        deviation=score.above
        * student_quantile(_EVIDENCE_CHANCE, score.freedom)
        / _EVIDENCE_DEVIATIONS,
        level=level.centre,
        lowest=level.lower(rate / 4),
        highest=level.upper(rate / 4),
        shape_db=max(SAME_SOUND_DB, 1.5 * float(shapes[int(0.9 * len(shapes))])),
        independent=score.independent,
    )


def _borrowed(usual: Limits, statistics: Array) -> Limits:
    """A condition of a clip or two has its own level and spectrum, and the usual scatter."""
    centre = statistics.mean(axis=0, dtype=np.float64)
    low, high = float(statistics[:, LEVEL].min()), float(statistics[:, LEVEL].max())
    return replace(
        usual,
        centre=centre,
        level=float(centre[LEVEL]),
        lowest=low - (usual.level - usual.lowest),
        highest=high + (usual.highest - usual.level),
        shape_db=usual.shape_db * math.sqrt(2),
        independent=0,
    )


def _prior_scatter(normal: NormalClips, rows: Array) -> float:
    """The scatter that the fused scores would have if the members all moved together.

    It needs no knowledge of the fuser's scale, and a few clips show it far better than their own.
    """
    scores, members = normal.scores[rows], normal.members[rows]
    size = float(np.abs(scores).max(initial=0))
    if len(scores) < 2 or scores.std() <= 1e-9 * size or not size:
        return max(size, 1.0) / 8  # scores that do not vary show no unit other than their own size
    members = members[:, members.std(axis=0) > 0]
    together = (
        ((members - members.mean(axis=0)) / members.std(axis=0)).mean(axis=1).std()
        if members.size
        else 1
    )
    return float(
        scores.std(ddof=1) / max(together, members.shape[1] ** -0.5 if members.size else 1)
    )


def _recurring(scores: Array, rate: float) -> float:
    """The score that normal sound reaches on more occasions than the rate allows."""
    allowed = plausible_exceedances(int((~np.isnan(scores)).sum()), rate)
    padded = np.pad(np.nan_to_num(scores, nan=-np.inf), 1, constant_values=-np.inf)
    peaks = np.sort(scores[(scores > padded[:-2]) & (scores >= padded[2:])])
    return float(peaks[-1 - allowed]) if len(peaks) > allowed else -math.inf


def _means(values: Array, count: int) -> Array:
    """Of runs of ``count`` values, or of shorter ones where too few such runs would be left."""
    count = max(1, min(count, len(values) // _FEWEST_BLOCKS))
    return values[: len(values) // count * count].reshape(-1, count).mean(axis=1)
