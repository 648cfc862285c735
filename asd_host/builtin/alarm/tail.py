"""How rare a score is on normal sound, from the held-out normal scores.

Where scores are plenty the answer is counted. Beyond them it is the Bayesian prediction of a
generalised Pareto tail, which averages over every scale and shape that the highest scores allow:
the fewer the scores, the further out it puts a given chance.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from asd_host.contract import Array

COUNTED = 5
"""A chance is counted, and not extrapolated, when this many normal scores lie beyond it."""

_NEG_LOG_P = np.concatenate([[0.01, 0.1, 0.3], np.arange(0.5, 7, 0.25), np.arange(7, 17)])
_SHAPES = np.linspace(-0.885, 0.885, 30)  # 0, the exponential limit, is stepped over
_SHAPE_SPREAD = 0.11
_LONGEST_LAG = 100
_SMALL_SAMPLE = 6
"""The same n clips scale the members and give these scores, which makes the scores too even.
Every chance is therefore taken to be 1 + 6 / n times as high."""


@dataclass(frozen=True)
class Tail:
    """A rising curve from score to negative log p-value."""

    scores: tuple[float, ...]
    neg_log_p: tuple[float, ...]
    clips: int
    """How many scores it was made from."""
    autocorrelation_time: float
    """How many consecutive clips say as much as one independent clip."""

    @classmethod
    def fit(cls, scores: Array) -> Self:
        """From finite float64 ``(clips,)`` in time order. One score is enough."""
        autocorrelation_time = _autocorrelation_time(scores)
        ordered = np.sort(scores)
        n = len(ordered)
        unit = float(np.ptp(ordered))
        size = float(np.abs(ordered).max())
        if unit <= 1e-6 * size or unit < 1e-9:
            # Scores that do not vary show no unit other than their own size.
            unit = max(size, 1.0)
            curve = ordered[-1] + unit / 8 * _NEG_LOG_P
        else:
            # The i-th highest of n scores is exceeded by a new one with chance i / (n + 1).
            seen = -np.log(np.arange(n, 0, -1) / (n + 1))
            curve = np.interp(_NEG_LOG_P, seen, ordered)
            beyond, predicted = _pareto_curve(ordered, autocorrelation_time, unit)
            anchor = math.log((n + 1) / COUNTED)
            far = max(anchor, beyond[0]) < _NEG_LOG_P
            curve[far] = np.interp(_NEG_LOG_P[far], beyond, predicted)
        # Ties would leave a score with two p-values.
        curve = np.maximum.accumulate(curve) + 1e-8 * max(unit, size) * _NEG_LOG_P
        neg_log_p = _NEG_LOG_P - math.log1p(_SMALL_SAMPLE / n)
        return cls(
            scores=tuple(curve.tolist()),
            neg_log_p=tuple(neg_log_p.tolist()),
            clips=n,
            autocorrelation_time=autocorrelation_time,
        )

    def neg_log_p_of(self, score: float) -> float:
        """0 for the most ordinary score, 4.6 for one in a hundred, 9.2 for one in 10,000."""
        return max(_interpolate(score, self.scores, self.neg_log_p), 0.0)

    def score(self, chance: float) -> float:
        """The score that a new normal clip exceeds with this chance."""
        return _interpolate(-math.log(chance), self.neg_log_p, self.scores)


def _pareto_curve(ordered: Array, autocorrelation_time: float, unit: float) -> tuple[Array, Array]:
    """Rising negative log p-values and their scores, from the top of sorted scores."""
    n = len(ordered)
    top = min(n - 1, round(2.5 * math.sqrt(n)))
    base = ordered[-top - 1]
    excess = ordered[-top:] - base
    mean = excess.mean() or 1e-6 * unit
    # High scores cluster less than scores at large do.
    weight = 1 / math.sqrt(autocorrelation_time)

    limit = min(8 / math.sqrt(top * weight), 6)
    shape, scale = np.meshgrid(_SHAPES, np.exp(np.linspace(-limit, limit, 41) + 0.1))
    possible = shape * excess[-1] / mean > -scale
    shape, scale = shape[possible], scale[possible]
    logs = np.log1p(np.outer(shape / scale, excess / mean)).sum(axis=1)
    likelihood = -(1 + 1 / shape) * logs - top * np.log(scale)
    # Far out, the tail is taken to be about exponential. The more of the scores it takes in, the
    # more it shows the shoulder of a bell, which is a negative shape.
    prior = -0.5 * ((shape + 0.02 + 0.42 * top / n) / _SHAPE_SPREAD) ** 2
    posterior = weight * likelihood + prior
    posterior = np.exp(posterior - posterior.max())

    steps = np.append(0, np.geomspace(0.05, 1e5, 80))
    survival = np.maximum(1 + np.outer(steps, shape / scale), 0) ** (-1 / shape)
    chance = survival @ posterior / posterior.sum() * (top * weight + 1) / (n * weight + 1)
    return -np.log(np.maximum(chance, 1e-300)), base + mean * steps


def _autocorrelation_time(scores: Array) -> float:
    """Integrated autocorrelation time of the ranks, over the lags at which it is plain to see."""
    ranks = np.searchsorted(np.sort(scores), scores).astype(np.float64)
    ranks -= ranks.mean()
    autocorrelation_time, power = 1.0, float(ranks @ ranks)
    for lag in range(1, min(len(ranks) // 4, _LONGEST_LAG) + 1):
        product = float(ranks[lag:] @ ranks[:-lag])
        if product <= 1.5 * power / math.sqrt(len(ranks)):
            break
        autocorrelation_time += 2 * product / power
    return autocorrelation_time


def _interpolate(x: float, xs: Sequence[float], ys: Sequence[float]) -> float:
    """Like ``np.interp``, but ten times as fast on one value, and it extends the end pieces."""
    i = bisect_left(xs, x, 1, len(xs) - 1)
    return ys[i - 1] + (ys[i] - ys[i - 1]) * (x - xs[i - 1]) / (xs[i] - xs[i - 1])
