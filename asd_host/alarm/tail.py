"""How rare a score is on normal sound, from the held-out normal scores."""

from bisect import bisect_left
from collections.abc import Sequence
from typing import Self

import numpy as np
import pydantic

from asd_host.contract import Array

_SURPRISES = np.concatenate([np.geomspace(0.02, 1, 8), np.arange(1.25, 7, 0.25), np.arange(7, 21)])


class Tail(pydantic.BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """A rising curve from score to surprise: minus the log of the chance of a higher score."""

    scores: tuple[float, ...] = pydantic.Field(min_length=2)
    surprises: tuple[float, ...]
    memory: float = pydantic.Field(ge=1)
    """How many consecutive clips say as much as one independent clip."""

    @classmethod
    def fit(cls, scores: Array) -> Self:
        """From finite ``(clips,)`` in time order."""
        from scipy.special import stdtrit

        n = len(scores)
        spread = max(float(np.std(scores, ddof=1)) if n > 1 else 1.0, 1e-6)
        curve = np.mean(scores) - spread * np.sqrt(1 + 1 / n) * stdtrit(
            max(n - 1, 1), np.exp(-_SURPRISES)
        )
        return cls(scores=curve.tolist(), surprises=_SURPRISES.tolist(), memory=1)

    def surprise(self, score: float) -> float:
        """0 for the most ordinary score, 4.6 for one in a hundred, 9.2 for one in 10,000."""
        return max(_interpolate(score, self.scores, self.surprises), 0.0)

    def score(self, surprise: float) -> float:
        """The inverse of ``surprise``."""
        return _interpolate(surprise, self.surprises, self.scores)


def _interpolate(x: float, xs: Sequence[float], ys: Sequence[float]) -> float:
    i = bisect_left(xs, x, 1, len(xs) - 1)
    return ys[i - 1] + (ys[i] - ys[i - 1]) * (x - xs[i - 1]) / (xs[i] - xs[i - 1])
