"""Twins: a few training clips that sound far more like each other than like any other.

They share a background, such as one passing vehicle. With its twin in the model, a held-out clip
scores lower than a new clip with a new background would, so twins are held out together.
"""

import numpy as np

from asd_host.alarm.screening import DUTY_SHARE
from asd_host.alarm.vitals import SPECTRA, spectral_distances
from asd_host.contract import Array

_MOST_TWINS = 10  # more than this, and they are a duty point
_CLOSE = 0.6
_APART = 2.0
_BLOCK = 1000


def places(vitals: Array) -> Array:
    """Each clip's index, or for twins the mean of their indices."""
    blocks = np.array_split(np.arange(len(vitals)), len(vitals) // _BLOCK + 1)
    group = np.concatenate([rows[_groups(vitals[rows])] for rows in blocks])
    return np.bincount(group, np.arange(len(group)))[group] / np.bincount(group)[group]


def _groups(vitals: Array) -> Array:
    """For each clip, the first of its twins."""
    group = np.arange(len(vitals))
    most = min(_MOST_TWINS, len(vitals) // DUTY_SHARE)
    if most < 2:
        return group
    shapes = vitals - vitals[:, SPECTRA].mean(axis=1, keepdims=True)
    distances = spectral_distances(shapes, shapes)
    reach = np.maximum(np.partition(distances, most)[:, most], 1e-3)
    closeness = distances / np.maximum.outer(reach, reach)
    # A few clips that lie far from all the others are a rare duty point, and stay apart in time.
    usual = reach <= _APART * np.median(reach)
    pairs = np.argwhere(np.triu(closeness < _CLOSE, 1) & np.outer(usual, usual))
    for one, other in pairs[np.argsort(closeness[tuple(pairs.T)], kind="stable")]:
        joined = (group == group[one]) | (group == group[other])
        if np.count_nonzero(joined) <= most:
            group[joined] = group[joined].min()
    return group
