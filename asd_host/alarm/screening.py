"""Finding the training clips that are not the machine's normal sound."""

import numpy as np

from asd_host.alarm.chain import Chain, silence
from asd_host.alarm.vitals import LEVEL, spectral_distances
from asd_host.contract import Array

DUTY_SHARE = 12
"""A sound heard in more than one clip in this many is a duty point."""

_GROSS = 4.0  # bulk widths: about nine standard deviations of a Gaussian
_LONELY = 1.5
_STRANGER = 2.5
_ODD_LEVEL_DB = 12.0
_SAMPLE = 500


def unfit_for_training(vitals: Array) -> list[str | None]:
    """For each of one machine's training clips, why it must be left out, or None."""
    reasons = [silence(row) for row in vitals]
    heard = [reason is None for reason in reasons]
    if not any(heard):
        return reasons
    chain = Chain.fit(vitals[heard])
    return [chain.defect(row) for row in vitals]


def odd_clips(scores: Array, vitals: Array) -> Array:
    """Mark the gross outliers among one machine's training clips: bool ``(clips,)``.

    ``scores`` are held-out member scores, ``(clips, members)``, NaN where a member has none.
    """
    if len(scores) < 4:
        return np.zeros(len(scores), bool)
    few = max(1, len(scores) // DUTY_SHARE)
    remote = _remoteness(scores)

    # A high score is not enough: a duty point that fell wholly into one fold has it too.
    odd = remote > _GROSS
    if odd.any():
        odd[odd] = _reach(vitals[odd], vitals) > _LONELY * _usual_reach(vitals)
    extreme = remote > 3 * _GROSS
    if np.count_nonzero(extreme) <= few:
        odd |= extreme

    # A detector that ignores gain scores a stopped machine low.
    levels = vitals[:, LEVEL]
    low, high = np.sort(levels)[[few, -1 - few]]
    return odd | (levels < low - _ODD_LEVEL_DB) | (levels > high + _ODD_LEVEL_DB)


def odd_passages(scores: Array, vitals: Array, recordings: Array) -> Array:
    """Mark what may be a duty point that was heard once, or a mistake: bool ``(clips,)``.

    ``recordings`` numbers each clip's recording. The final model has heard such a passage and the
    model that scored it has not, so its held-out scores would only make the alarm deaf.
    """
    gross = _remoteness(scores) > _GROSS
    runs = np.cumsum(np.diff(gross, prepend=False))
    lasting = np.bincount(runs)[runs] >= max(2, len(scores) / 20)
    return (gross & lasting) | _strangers(vitals, recordings)


def _strangers(vitals: Array, recordings: Array) -> Array:
    """Recordings that sound like no other. A long one's clips vouch for each other in scores."""
    _, owners = np.unique(recordings, return_inverse=True)
    if owners.max() < 3:
        return np.zeros(len(vitals), bool)
    sample, usual = _sample(vitals), _usual_reach(vitals)
    nearest = np.empty(len(vitals))
    for rows in np.array_split(np.arange(len(vitals)), len(vitals) // _SAMPLE + 1):
        distances = spectral_distances(vitals[rows], sample)
        distances[owners[rows, None] == _sample(owners)] = np.inf
        nearest[rows] = distances.min(axis=1)
    sizes = np.bincount(owners)
    parts = np.split(nearest[np.argsort(owners)], np.cumsum(sizes)[:-1])
    apart = np.array([np.median(part) for part in parts])
    strange = (apart > _STRANGER * max(np.median(apart), usual)) & (sizes < len(vitals) / 3)
    return strange[owners]


def _remoteness(scores: Array) -> Array:
    """How far each clip lies above the bulk (10th to 80th percentile) of some member's scores."""
    remote = np.zeros(len(scores))
    for member in np.transpose(scores):
        held = member[mask := np.isfinite(member)]
        if len(held) >= 4:
            low, high = np.quantile(held, [0.1, 0.8], method="lower")
            # In bulk widths. Fewer than six scores huddle by chance too often.
            width = (high - low) * max(1, 7 - len(held))
            remote[mask] = np.maximum(remote[mask], (held - high) / (width or abs(high) or np.inf))
    return remote


def _sample(rows: Array) -> Array:
    return rows[:: -(-len(rows) // _SAMPLE)]


def _reach(rows: Array, vitals: Array) -> Array:
    """How far each row must reach for a duty point's worth of company."""
    distances = spectral_distances(rows, _sample(vitals))
    company = max(1, distances.shape[1] // DUTY_SHARE)
    return np.partition(distances, company)[:, company]


def _usual_reach(vitals: Array) -> float:
    return max(float(np.median(_reach(_sample(vitals), vitals))), 1e-3)
