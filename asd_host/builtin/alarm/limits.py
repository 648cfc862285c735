"""How far a new normal value may lie from those seen: Student's prediction interval.

Few values show their own scatter poorly, so it is shrunk towards a prior one, and their interval
widens with the doubt that is left.
"""

import math
from dataclasses import dataclass
from functools import cache
from typing import Self

import numpy as np

from asd_host.contract import Array

_DEVIATIONS_PER_MAD = 1.4826
_WINSOR_DEVIATIONS = 4.0
_FEWEST_INDEPENDENT = 6


@dataclass(frozen=True)
class Prior:
    deviation: float
    values: float = 2
    """It counts as this many."""


@dataclass(frozen=True)
class Spread:
    centre: float
    below: float
    above: float
    """Standard deviations of a new value, on either side."""
    freedom: float

    @classmethod
    def of(cls, values: Array, prior: Prior, tail_freedom: float = math.inf) -> Self:
        """From values in time order. ``tail_freedom`` allows for a heavy tail."""
        centre = float(np.median(values))
        deviations = values - centre
        bound = _WINSOR_DEVIATIONS * max(
            _DEVIATIONS_PER_MAD * float(np.median(np.abs(deviations))), prior.deviation
        )
        deviations = deviations.clip(-bound, bound)
        independent = _independent(deviations)
        own = independent - 1
        both = float(deviations @ deviations) / max(len(values) - 1, 1)

        def side(sign: int) -> float:
            half = np.maximum(sign * deviations, 0)
            variance = max(both, 2 * float(half @ half) / len(values))  # skew widens one side
            shrunk = (own * variance + prior.values * prior.deviation**2) / (own + prior.values)
            return math.sqrt(shrunk * (1 + 1 / independent))

        freedom = 1 / (1 / (own + prior.values) + 1 / tail_freedom)
        return cls(centre, side(-1), side(1), freedom)

    def upper(self, chance: float) -> float:
        """The value that a new one exceeds with this chance."""
        return self.centre + self.above * student_quantile(chance, self.freedom)

    def lower(self, chance: float) -> float:
        return self.centre - self.below * student_quantile(chance, self.freedom)


def student_quantile(chance: float, freedom: float) -> float:
    """The value that Student's t exceeds with this chance, of at most a half."""
    log_chances, values = _student_tail(round(min(freedom, 200), 1))
    return float(np.interp(math.log(chance), log_chances, values))


def plausible_exceedances(count: int, chance: float) -> int:
    """How many of ``count`` values may pass a right limit: the binomial's 90% quantile, or 1."""
    return max(1, int(np.searchsorted(_binomial_cdf(count, chance), 0.9)))


def highest_rate(hits: int, count: int) -> float:
    """The highest rate that ``hits`` in ``count`` allow, at 95% (Clopper and Pearson)."""
    low, high = 0.0, 1.0
    for _ in range(20):
        rate = (low + high) / 2
        low, high = (rate, high) if _binomial_cdf(count, rate)[hits] > 0.05 else (low, rate)
    return high


def _binomial_cdf(count: int, chance: float) -> Array:
    hits = np.arange(count)
    steps = np.log((count - hits) / (hits + 1) * chance / (1 - chance))
    return np.exp(count * math.log1p(-chance) + np.append(0, steps.cumsum())).cumsum()


@cache
def _student_tail(freedom: float) -> tuple[Array, Array]:
    """Rising log chances and their values, by integrating the density over asinh(t)."""
    edges = np.linspace(16, 0, 4001)
    middles = (edges[1:] + edges[:-1]) / 2
    density = np.cosh(middles) * (1 + np.sinh(middles) ** 2 / freedom) ** (-(freedom + 1) / 2)
    tail = density.cumsum()
    return np.log(np.maximum(tail / tail[-1] / 2, 1e-300)), np.sinh(edges[1:])


def _independent(deviations: Array) -> float:
    """How many independent values these are worth, as a first-order autoregression."""
    count, power = len(deviations), float(deviations @ deviations)
    rho = max(float(deviations[1:] @ deviations[:-1]) / power, 0) if power else 0
    return max(count * (1 - rho) / (1 + rho), min(count, _FEWEST_INDEPENDENT))
