"""Which training clips sound alike: the many of a duty point, and the few that are twins.

Held-out scores must be like those of new clips. A new clip is at a duty point that the model has
heard, so each duty point is spread over all folds. Its background is new, so twins, which share
a background such as one passing vehicle, are held out together.
"""

import numpy as np

from asd_host.alarm.vitals import MEAN, SPECTRA
from asd_host.contract import Array
from asd_host.neighbours import squared_distances

DUTY_SHARE = 12
"""A sound that under one clip in this many has is rare."""

_SAMPLE = 500
_GAPS = ((SPECTRA, 2.5), (MEAN, 3.25))  # between duty points, in usual reaches
_MOST_TWINS = 10
_TWIN_REACH = 0.6


def duty_points(vitals: Array) -> Array:
    """Number each clip's duty point: the clips that no wide gap parts. The largest is 0."""
    known = _sample(vitals)
    near = np.ones((len(known), len(known)), bool)
    for view, gap in _GAPS:
        distances = _distances(known[:, view], known[:, view])
        near &= distances <= gap * max(np.median(_reach(distances)), 1e-3)
    labels = np.arange(len(known))
    while ((lowest := np.where(near, labels, labels[:, None]).min(axis=1)) != labels).any():
        labels = lowest[lowest]
    nearest = [
        _distances(vitals[rows, SPECTRA], known[:, SPECTRA]).argmin(axis=1)
        for rows in _blocks(np.arange(len(vitals)))
    ]
    labels = labels[np.concatenate(nearest)]
    return np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels]


def places(vitals: Array, duties: Array) -> Array:
    """Each clip's place in the time of its duty point, from 0 to 1. Twins share one."""
    found = np.empty(len(vitals))
    for duty in np.unique(duties):
        own = vitals[duties == duty]
        group = np.concatenate([rows[_twins(own[rows])] for rows in _blocks(np.arange(len(own)))])
        middle = np.bincount(group, np.arange(len(own)))[group] / np.bincount(group)[group]
        found[duties == duty] = (middle + 0.5) / len(own) + 1e-9 * duty
    return found


def loneliness(rows: Array, vitals: Array) -> Array:
    """How far each row must reach for company among ``vitals``, over the usual reach."""
    known = _sample(vitals)[:, SPECTRA]
    usual = max(np.median(_reach(_distances(known, known))), 1e-3)
    return _reach(_distances(rows[:, SPECTRA], known)) / usual


def _twins(vitals: Array) -> Array:
    """For each clip, the first of the few that sound far more like it than the rest do."""
    group = np.arange(len(vitals))
    most = min(_MOST_TWINS, len(vitals) // DUTY_SHARE)
    shapes = vitals[:, SPECTRA] - vitals[:, SPECTRA].mean(axis=1, keepdims=True)
    distances = _distances(shapes, shapes)
    reach = np.maximum(np.partition(distances, most)[:, most], 1e-3)
    closeness = distances / np.maximum.outer(reach, reach)
    pairs = np.argwhere(np.triu(closeness < _TWIN_REACH, 1))
    for one, other in pairs[np.argsort(closeness[tuple(pairs.T)], kind="stable")]:
        joined = (group == group[one]) | (group == group[other])
        if np.count_nonzero(joined) <= most:
            group[joined] = group[joined].min()
    return group


def _reach(distances: Array) -> Array:
    """How far each row must go to find more clips than a rare sound has."""
    count = distances.shape[1]
    # Past the neighbour in time, where there are clips enough.
    company = min(max(1 + (count >= 10), count // DUTY_SHARE), count - 1)
    return np.partition(distances, company)[:, company]


def _distances(rows: Array, columns: Array) -> Array:
    return np.sqrt(squared_distances(rows.astype(np.float64), columns.astype(np.float64)))


def _sample(rows: Array) -> Array:
    return rows[:: -(-len(rows) // _SAMPLE)]


def _blocks(rows: Array) -> list[Array]:
    """Small enough that comparing each row with each keeps time and memory linear."""
    return np.array_split(rows, len(rows) // (2 * _SAMPLE) + 1)
