"""Operating conditions: the groups of normal clips that sound alike. Standing still is one.

They are found here alone. Folds, outliers and limits all follow them.
"""

import numpy as np

from asd_host.audio.statistics import BANDS, LEVEL, MEAN, RATE, density_db
from asd_host.builtin.alarm.limits import Prior, Spread
from asd_host.contract import Array
from asd_host.neighbours import squared_distances
from asd_host.pipeline.alarm import BACKGROUND_SECONDS, Grouping

RARE_SHARE = 12
"""A sound that under one clip in this many has is rare."""
SAME_SOUND_DB = 1.0
"""Spectra that differ by less, RMS over the bands, are alike however steady the machine is."""
PRIOR_LEVEL = Prior(0.05)
"""The scatter in dB between takes of the steadiest real machines (`mimii`, `speeds/bearing`)."""

_SAMPLE = 500
_GAP = 3.0  # in usual k-NN distances. At 2, the takes of one speed of `speeds/pump` come apart.
_LEVEL_GAP_DB = 3.0  # neighbouring speeds in `speeds/pump` lie 3.9 dB apart
# A change of speed took off up to 17 dB in `speeds`; a stop takes off 26 or more in `days`.
_STOP_DB = 18.0
_BARE_STOP_DB = 14.0  # where what is left has no tones or resonances at all
_BARE_DB = 0.7
_SAME_MACHINE = 0.7  # correlation of fine structure: at most 0.44 in the stops of `days`


def group(statistics: Array, additions: Array, clip_seconds: float) -> Grouping:
    """Sound that was added later joins an earlier condition only if it lies well inside it."""
    conditions = np.full(len(statistics), -1)
    for addition in np.unique(additions):
        rows = np.flatnonzero(additions == addition)
        clusters, earlier = _clusters(statistics[rows], clip_seconds), conditions.copy()
        for cluster in range(clusters.max() + 1):
            own = rows[clusters == cluster]
            hosts = (
                c
                for c in range(earlier.max() + 1)
                if _inside(statistics[own], statistics[earlier == c])
            )
            conditions[own] = next(hosts, conditions.max() + 1)
    # A new clip is in a condition that was trained on, so each is spread over all the folds.
    order = np.empty(len(statistics))
    _, parts = np.unique(np.stack([conditions, additions], axis=1), axis=0, return_inverse=True)
    for part in range(parts.max() + 1):
        count = np.count_nonzero(parts == part)
        order[parts == part] = (np.arange(count) + 0.5) / count + 1e-9 * part
    return Grouping(conditions, order)


def standing_still(statistics: Array, conditions: Array) -> Array:
    """Mark the clips of the conditions in which the machine does not run: bool ``(clips,)``."""
    centres = np.stack(
        [statistics[conditions == c].mean(axis=0) for c in range(conditions.max() + 1)]
    )
    # One loud noise must not make all the rest a standstill.
    sizes = np.bincount(conditions)
    established = ((occasions(conditions) > 1) & (sizes >= 8)) | (4 * sizes >= len(conditions))
    running = centres[np.where(established, centres[:, LEVEL], -np.inf).argmax()]
    return np.array([is_stopped(centre, running[None]) for centre in centres])[conditions]


def usual(statistics: Array, conditions: Array) -> Array:
    return conditions == np.bincount(conditions, ~standing_still(statistics, conditions)).argmax()


def is_stopped(row: Array, running: Array) -> bool:
    """Whether sound is far quieter than each of the ``running`` rows, and is not the machine's."""
    drop = running[:, LEVEL].min() - row[LEVEL]
    if drop < _BARE_STOP_DB:
        return False
    own, *others = (_fine_structure(each) for each in (row, *running))
    if any(
        np.corrcoef(own, other)[0, 1] > _SAME_MACHINE
        for other in others
        if other.any() and own.any()
    ):
        return False
    return bool(
        drop >= _STOP_DB or own.std() < min(_BARE_DB, *(other.std() / 2 for other in others))
    )


def occasions(conditions: Array) -> Array:
    """For each condition, how many separate times it was recorded."""
    return np.bincount(conditions[np.diff(conditions, prepend=-1) != 0])


def shape_distances(bands: Array, centres: Array) -> Array:
    """RMS dB between spectra ``(..., BANDS)``, whatever their gains."""
    gaps = bands - centres
    gaps = gaps - gaps.sum(axis=-1, keepdims=True) / BANDS
    return np.sqrt(np.vecdot(gaps, gaps) / BANDS)


def _clusters(statistics: Array, clip_seconds: float) -> Array:
    """Single linkage: clips that no gap in spectrum or level parts, numbered from the largest."""
    bands, sample = statistics[:, MEAN], statistics[:: -(-len(statistics) // _SAMPLE)]
    known = sample[:, MEAN].astype(np.float64)
    # The usual distance is taken beyond the clips that share a background.
    sharing = min(round(BACKGROUND_SECONDS / clip_seconds), len(known) // 6)
    k = max(1 + (len(known) > 4), len(known) // RARE_SHARE, sharing)
    near = _near(np.sqrt(squared_distances(known, known) / BANDS), k, SAME_SOUND_DB)
    near &= _near(np.abs(sample[:, LEVEL] - sample[:, LEVEL, None]), 1, _LEVEL_GAP_DB)
    labels = np.arange(len(known))
    while ((lowest := np.where(near, labels, labels[:, None]).min(axis=1)) != labels).any():
        labels = lowest[lowest]
    blocks = np.array_split(bands.astype(np.float64), len(bands) // 1000 + 1)
    labels = labels[np.concatenate([squared_distances(b, known).argmin(axis=1) for b in blocks])]
    return np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels]


def _near(distances: Array, k: int, least: float) -> Array:
    k = min(k, len(distances) - 1)
    return distances <= max(_GAP * np.median(np.partition(distances, k)[:, k]), least)


def _inside(added: Array, known: Array) -> bool:
    """Whether the mean spectra differ by no more than chance, and the level is a usual one."""
    centre, level = known[:, MEAN].mean(axis=0), Spread.of(known[:, LEVEL], PRIOR_LEVEL)
    chance = known[:, MEAN].var(axis=0).mean() * (1 / len(added) + 1 / len(known))
    square = np.mean((added[:, MEAN].mean(axis=0) - centre) ** 2)
    alike = square <= max(SAME_SOUND_DB**2, 4 * chance)
    return bool(alike and level.lower(0.01) <= np.median(added[:, LEVEL]) <= level.upper(0.01))


def _fine_structure(row: Array) -> Array:
    """Each band's power density above that of its neighbours, in dB."""
    density = density_db(row[MEAN], row.item(RATE))
    return density[3:-4] - np.convolve(density[:-1], np.full(7, 1 / 7), "valid")
