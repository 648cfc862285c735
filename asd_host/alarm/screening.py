"""Finding the training clips that are not the machine's normal sound."""

import numpy as np

from asd_host.alarm.chain import Chain, silence
from asd_host.alarm.grouping import DUTY_SHARE, loneliness
from asd_host.alarm.vitals import LEVEL
from asd_host.contract import Array

_GROSS = 4.0  # bulk widths: about nine standard deviations of a Gaussian
_LONELY = 1.5
_ODD_LEVEL_DB = 12.0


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

    # A high score is not enough: a duty point that was seldom heard has it too.
    odd = remote > _GROSS
    if odd.any():
        odd[odd] = loneliness(vitals[odd], vitals) > _LONELY
    extreme = remote > 3 * _GROSS
    if np.count_nonzero(extreme) <= few:
        odd |= extreme

    # A detector that ignores gain scores a stopped machine low.
    levels = vitals[:, LEVEL]
    low, high = np.sort(levels)[[few, -1 - few]]
    return odd | (levels < low - _ODD_LEVEL_DB) | (levels > high + _ODD_LEVEL_DB)


def odd_passages(duties: Array) -> Array:
    """Mark each sound that was heard just once beside a far more usual one: bool ``(clips,)``.

    It may be a duty point or a mistake. ``duties`` are the clips' duty points, in time order.
    """
    visits = np.bincount(duties[np.diff(duties, prepend=-1) != 0])
    return (visits[duties] == 1) & (duties > 0) & (np.mean(duties == 0) > 0.7)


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
