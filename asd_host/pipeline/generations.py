"""Generations of fits, by which added sound never dulls the operating conditions learned before.

A member that learns a new condition also grows more tolerant of faults in the old ones. So each
`fit --add` that brings new conditions gets fits of its own, on all sound up to it, and a clip is
scored by the fits of its condition's generation.
"""

import numpy as np

from asd_host.contract import Array

MOST_GENERATIONS = 6
"""Each costs a fit of every member. The last takes all later additions."""


def generations(conditions: Array, additions: Array) -> Array:
    """Each clip's generation, from 0."""
    founded = np.full(conditions.max(initial=0) + 1, additions.max(initial=0))
    np.minimum.at(founded, conditions, additions)
    ranks = (np.bincount(founded[conditions], minlength=1) > 0).cumsum() - 1
    return np.minimum(ranks[founded[conditions]], MOST_GENERATIONS - 1)
