"""The limits of score, level and spectrum in each operating condition."""

import math
from dataclasses import dataclass, replace

import numpy as np

from asd_host.audio.statistics import LEVEL, MEAN
from asd_host.builtin.alarm.limits import Prior, Spread, plausible_exceedances, student_quantile
from asd_host.builtin.alarm.operating import (
    PRIOR_LEVEL,
    SAME_SOUND_DB,
    shape_distances,
    standing_still,
)
from asd_host.builtin.alarm.screening import FEWEST_CLIPS
from asd_host.contract import Array
from asd_host.pipeline.alarm import NormalClips
from asd_host.pipeline.generations import generations

_SCORE_TAIL = 10
"""Degrees of freedom: new backgrounds give scores a heavy tail. Tuned on `compressor`."""
_MOST_BORROWED = 6
"""What the other conditions show of the scatter counts as at most this many values."""
_LEAST_FREEDOM = 3
"""With fewer degrees of freedom, Student's limit is so wide that nothing passes it."""
_FEWEST_BLOCKS = 4
_UNIT_RATE = 0.01
_EVIDENCE_CHANCE, _EVIDENCE_DEVIATIONS = 0.05, 1.645


@dataclass(frozen=True, eq=False)
class Limits:
    """Of one operating condition, for the mean of a given number of clips."""

    centre: Array
    """The mean signal statistics."""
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
    standing: bool = False
    generation: int = 0

    def level_excess(self, level: float) -> float:
        """0 at the usual level, and 1 at either limit."""
        return (level - self.level) / (
            (self.highest if level > self.level else self.lowest) - self.level
        )


def all_limits(normal: NormalClips, rate: float, pooled: int) -> list[Limits]:
    """The earliest and commonest condition comes first. A stray outlier has none."""
    standing = standing_still(normal.statistics, normal.conditions)
    generation = generations(normal.conditions, normal.additions)
    scored = ~np.isnan(normal.scores)
    running = scored & ~normal.outliers & ~standing
    first = _founders(normal, running if running.any() else scored)
    main = _founders(normal, normal.conditions == np.bincount(normal.conditions, first).argmax())
    prior = _prior_scatter(normal, first, main)
    usual, found = _limits(normal, main, rate, pooled, prior), []
    for condition in np.flatnonzero(np.bincount(normal.conditions)):
        own = normal.conditions == condition
        founders = _founders(normal, own)
        if (founders == main).all():
            limits = usual
        elif own.sum() < FEWEST_CLIPS and normal.outliers[own].all():
            continue
        elif np.count_nonzero(founders & scored) > 1:
            limits = _limits(normal, founders, rate, pooled, prior)
        else:
            limits = _borrowed(usual, normal.statistics[founders], normal.scores[founders])
        if (founders != own).any():
            limits = _sharpened(limits, _limits(normal, own, rate, pooled, prior))
        if math.isfinite(normal.least_threshold):  # only a score over it is then evidence
            threshold = max(limits.threshold, normal.least_threshold)
            height = threshold - limits.score
            limits = replace(limits, threshold=threshold, deviation=height, unit=height)
        stands, born = bool(standing[own][0]), int(generation[own][0])
        found.append(replace(limits, standing=stands, generation=born))
    return found


def _sharpened(before: Limits, together: Limits) -> Limits:
    """Added sound may narrow a condition's limits, and never widens them."""
    if together.threshold >= before.threshold:
        return before
    lowest, highest = max(together.lowest, before.lowest), min(together.highest, before.highest)
    return replace(together, lowest=lowest, highest=highest)


def _founders(normal: NormalClips, own: Array) -> Array:
    return own & (normal.additions == normal.additions[own].min())


def _limits(normal: NormalClips, own: Array, rate: float, pooled: int, prior: Prior) -> Limits:
    inliers = own & ~normal.outliers
    inliers = inliers if (inliers & ~np.isnan(normal.scores)).any() else own
    rows, scores = normal.statistics[inliers].astype(np.float64), normal.scores[inliers]
    score = Spread.of(_means(scores[~np.isnan(scores)], pooled), prior, _SCORE_TAIL)
    level = Spread.of(_means(rows[:, LEVEL], pooled), PRIOR_LEVEL)
    least = 3 * PRIOR_LEVEL.deviation  # one long take can be steadier than any two are alike
    centre = rows.mean(axis=0)
    shapes = np.sort(shape_distances(rows[:, MEAN], centre[MEAN]))
    # Half the rate goes to the score, and a quarter to either limit of the level.
    strays = own | (
        normal.outliers & (np.bincount(normal.conditions)[normal.conditions] < FEWEST_CLIPS)
    )
    seen = _recurring(np.where(strays, normal.scores, np.nan), rate) if pooled == 1 else -math.inf
    return Limits(
        centre=centre,
        score=score.centre,
        threshold=max(score.upper(rate / 2), seen),
        unit=score.upper(_UNIT_RATE / 2) - score.centre,
        deviation=score.above
        * student_quantile(_EVIDENCE_CHANCE, score.freedom)
        / _EVIDENCE_DEVIATIONS,
        level=level.centre,
        lowest=min(level.lower(rate / 4), level.centre - least),
        highest=max(level.upper(rate / 4), level.centre + least),
        shape_db=max(SAME_SOUND_DB, 1.5 * float(shapes[int(0.9 * len(shapes))])),
    )


def _borrowed(usual: Limits, statistics: Array, scores: Array) -> Limits:
    """A condition of one clip has its own level and spectrum, and the usual scatter.

    Held out, it scored as unknown sound. Sound that is under half as far out is taken as like it.
    """
    centre = statistics.mean(axis=0, dtype=np.float64)
    rise = (float(np.fmax.reduce(scores, initial=usual.threshold)) - usual.threshold) / 2
    wider = 1 + rise / 2 / (usual.threshold - usual.score)
    apart = math.sqrt(2)  # two clips differ by so much more than one does from the mean
    return Limits(
        centre=centre,
        score=usual.score + rise / 2,
        threshold=usual.threshold + rise,
        unit=usual.unit * wider,
        deviation=usual.deviation * wider,
        level=centre.item(LEVEL),
        lowest=float(statistics[:, LEVEL].min()) - apart * (usual.level - usual.lowest),
        highest=float(statistics[:, LEVEL].max()) + apart * (usual.highest - usual.level),
        shape_db=apart * usual.shape_db,
    )


def _prior_scatter(normal: NormalClips, rows: Array, main: Array) -> Prior:
    """The scatter of the scores within all conditions, weighted by what the other ones add."""
    scores, conditions = normal.scores[rows], normal.conditions[rows]
    sizes = np.bincount(conditions)
    deviations = scores - (np.bincount(conditions, scores) / sizes.clip(1))[conditions]
    if deviations.std() <= 1e-9 * (size := float(np.abs(scores).max())):
        return Prior(max(size, 1.0) / 8)  # scores that do not vary show no unit but their own size
    freedom, own = len(scores) - int((sizes > 0).sum()), int((rows & main).sum()) - 1
    values = max(min(freedom - own, _MOST_BORROWED), _LEAST_FREEDOM - own)
    return Prior(math.sqrt(deviations @ deviations / freedom), values)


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
