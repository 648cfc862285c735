"""Which training clips sound alike: operating conditions, and near-duplicates.

Held-out scores must be like those of new clips. A new clip is in an operating condition that was
trained on, so each condition is spread over all folds. Its background is new, so near-duplicates,
which share a background such as one passing vehicle, are held out together.
"""

import numpy as np

from asd_host.audio.statistics import MEAN, SPECTRA
from asd_host.contract import Array
from asd_host.neighbours import squared_distances
from asd_host.pipeline.alarm import Grouping

RARE_SHARE = 12
"""A sound that under one clip in this many has is rare."""

_SAMPLE = 500
_GAPS = ((SPECTRA, 2.5), (MEAN, 3.25))  # between operating conditions, in usual k-NN distances
_MOST_DUPLICATES = 10
_DUPLICATE_DISTANCE = 0.6


def group(statistics: Array) -> Grouping:
    conditions = operating_conditions(statistics)
    return Grouping(conditions, fold_order(statistics, conditions))


def operating_conditions(statistics: Array) -> Array:
    """Number each clip's operating condition: clips that no wide gap parts. The largest is 0."""
    known = _sample(statistics)
    near = np.ones((len(known), len(known)), bool)
    for columns, gap in _GAPS:
        distances = _distances(known[:, columns], known[:, columns])
        near &= distances <= gap * max(np.median(_knn_distance(distances)), 1e-3)
    labels = np.arange(len(known))
    while ((lowest := np.where(near, labels, labels[:, None]).min(axis=1)) != labels).any():
        labels = lowest[lowest]
    nearest = [
        _distances(statistics[rows, SPECTRA], known[:, SPECTRA]).argmin(axis=1)
        for rows in _blocks(np.arange(len(statistics)))
    ]
    labels = labels[np.concatenate(nearest)]
    return np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels]


def fold_order(statistics: Array, conditions: Array) -> Array:
    """Each clip's place in its operating condition's time, from 0 to 1. Near-duplicates share."""
    found = np.empty(len(statistics))
    for condition in np.unique(conditions):
        own = statistics[conditions == condition]
        group = np.concatenate(
            [rows[_near_duplicates(own[rows])] for rows in _blocks(np.arange(len(own)))]
        )
        middle = np.bincount(group, np.arange(len(own)))[group] / np.bincount(group)[group]
        found[conditions == condition] = (middle + 0.5) / len(own) + 1e-9 * condition
    return found


def outlier_factor(rows: Array, statistics: Array) -> Array:
    """Each row's k-NN distance among ``statistics``, over their median k-NN distance."""
    known = _sample(statistics)[:, SPECTRA]
    usual = max(np.median(_knn_distance(_distances(known, known))), 1e-3)
    return _knn_distance(_distances(rows[:, SPECTRA], known)) / usual


def _near_duplicates(statistics: Array) -> Array:
    """For each clip, the first of the few that sound far more like it than the rest do."""
    group = np.arange(len(statistics))
    most = min(_MOST_DUPLICATES, len(statistics) // RARE_SHARE)
    shapes = statistics[:, SPECTRA] - statistics[:, SPECTRA].mean(axis=1, keepdims=True)
    distances = _distances(shapes, shapes)
    knn = np.maximum(np.partition(distances, most)[:, most], 1e-3)
    closeness = distances / np.maximum.outer(knn, knn)
    pairs = np.argwhere(np.triu(closeness < _DUPLICATE_DISTANCE, 1))
    for one, other in pairs[np.argsort(closeness[tuple(pairs.T)], kind="stable")]:
        joined = (group == group[one]) | (group == group[other])
        if np.count_nonzero(joined) <= most:
            group[joined] = group[joined].min()
    return group


def _knn_distance(distances: Array) -> Array:
    """Distance from each row to its k-th nearest neighbour, for k above a rare sound's count."""
    count = distances.shape[1]
    # Past the neighbour in time, where there are clips enough.
    k = min(max(1 + (count >= 10), count // RARE_SHARE), count - 1)
    return np.partition(distances, k)[:, k]


def _distances(rows: Array, columns: Array) -> Array:
    return np.sqrt(squared_distances(rows.astype(np.float64), columns.astype(np.float64)))


def _sample(rows: Array) -> Array:
    return rows[:: -(-len(rows) // _SAMPLE)]


def _blocks(rows: Array) -> list[Array]:
    """Small enough that comparing each row with each keeps time and memory linear."""
    return np.array_split(rows, len(rows) // (2 * _SAMPLE) + 1)
