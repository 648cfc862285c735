"""Equation 7, ``sum(-lambda * exp(-score / t))``, in a form whose order float64 can hold.

Terms are kept as logarithms, so none overflows. That leaves one loss: a large term that hardly
moves rounds away the small ones that decide the order. Such a flat term enters as its change from
the usual score, which takes the same constant from every clip.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from asd_host import Array

LARGEST = 1e300

_LOG_FLAT = np.log(1e-8)
# Stands in for log(0) where most of a member's scores are equal.
_LOG_TIED = -1e6


@dataclass(frozen=True, eq=False)
class Usual:
    """Each member's median score, and the median distance from it, both ``(members,)``."""

    score: Array
    distance: Array

    @classmethod
    def of(cls, scores: Array) -> Self:
        median = np.quantile(scores, 0.5, axis=0, method="lower")
        return cls(median, np.median(abs(scores - median), axis=0))


def fused(scores: Array, lambdas: Array, temperatures: Array, usual: Usual) -> Array:
    """A rising function of equation 7, ``(settings, clips)``, for ``scores (clips, members)``.

    ``lambdas`` and ``temperatures`` are ``(settings, members)``, with a lambda above 0 in every
    setting. Where no term is flat, the function is ``-log(-x)`` plus a constant.
    """
    # Axes from here on: members, settings, clips.
    lambdas, temperatures = lambdas.T[:, :, None], temperatures.T[:, :, None]
    centre, distance = usual.score[:, None, None], usual.distance[:, None, None]
    with np.errstate(divide="ignore", over="ignore"):
        log_motion = np.log(distance / temperatures).clip(min=_LOG_TIED)
        flat = log_motion < _LOG_FLAT
        log_motion[~flat] = 0

        # Each term at the usual score, relative to the term that matters most.
        log_usual = np.where(lambdas > 0, _bounded(-centre / temperatures), -np.inf)
        log_usual -= (log_usual + log_motion).max(axis=0)
        log_usual += np.log(lambdas)

        move = _bounded((centre - scores.T[:, None, :]) / temperatures)
        log_terms = log_usual + move
        rows = flat[:, :, 0]
        signs = np.sign(move[rows])
        log_change = move[rows].clip(min=0) + np.log(-np.expm1(-abs(move[rows])))
        log_terms[rows] = log_usual[rows] + log_change
        log_floor = np.where(flat, log_usual + log_motion, -np.inf).max(axis=0)

        highest = np.maximum(log_terms.max(axis=0), log_floor)
        terms = np.exp(log_terms - highest)
        terms[rows] *= signs
        total, floor = terms.sum(axis=0), np.exp(log_floor - highest)

    # Changes can make the total negative. This is asinh(total / (2 floor)) + log(floor), which
    # rises everywhere, and becomes log(total) as the floor goes to 0.
    size = highest + np.log(abs(total) / 2 + np.sqrt(total**2 / 4 + floor**2))
    return np.where(total >= 0, -size, size - 2 * log_floor)


def _bounded(values: Array) -> Array:
    return values.clip(-LARGEST, LARGEST)
