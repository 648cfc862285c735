"""Finding the training clips that are not the machine's normal sound."""

import numpy as np

from asd_host.audio.statistics import LEVEL
from asd_host.builtin.alarm.grouping import RARE_SHARE, outlier_factor
from asd_host.builtin.alarm.signal_quality import SignalQuality, silence
from asd_host.contract import Array
from asd_host.errors import Refusal
from asd_host.pipeline.alarm import Outliers

_GROSS = 4.0  # bulk widths: about nine standard deviations of a Gaussian
_OUTLIER_FACTOR = 1.5
_OUTLIER_LEVEL_DB = 12.0


def screen(statistics: Array) -> list[Refusal | None]:
    """For each of one machine's training clips, why it must be left out, or None."""
    reasons = [silence(row) for row in statistics]
    live = [reason is None for reason in reasons]
    if not any(live):
        return reasons
    quality = SignalQuality.fit(statistics[live])
    return [quality.refusal(row) for row in statistics]


def find_outliers(scores: Array, statistics: Array, conditions: Array) -> Outliers:
    gross = outlier_clips(scores, statistics)
    mask = gross | outlier_passages(conditions)
    if np.isnan(scores[~mask]).any(axis=1).all():  # nothing would be left to set a threshold
        mask = mask & np.isnan(scores).any(axis=1)
    return Outliers(mask, gross & mask)


def outlier_clips(scores: Array, statistics: Array) -> Array:
    """Mark the gross outliers among one machine's training clips: bool ``(clips,)``.

    ``scores`` are held-out member scores, ``(clips, members)``, NaN where a member has none.
    """
    if len(scores) < 4:
        return np.zeros(len(scores), bool)
    few = max(1, len(scores) // RARE_SHARE)
    remote = _remoteness(scores)

    # A high score is not enough: an operating condition that was seldom recorded has it too.
    outlier = remote > _GROSS
    if outlier.any():
        outlier[outlier] = outlier_factor(statistics[outlier], statistics) > _OUTLIER_FACTOR
    extreme = remote > 3 * _GROSS
    if np.count_nonzero(extreme) <= few:
        outlier |= extreme

    # A detector that ignores gain scores a stopped machine low.
    levels = statistics[:, LEVEL]
    low, high = np.sort(levels)[[few, -1 - few]]
    return outlier | (levels < low - _OUTLIER_LEVEL_DB) | (levels > high + _OUTLIER_LEVEL_DB)


def outlier_passages(conditions: Array) -> Array:
    """Mark each sound that was recorded just once beside a far more usual one: bool ``(clips,)``.

    It may be an operating condition or a mistake. ``conditions`` is in time order.
    """
    visits = np.bincount(conditions[np.diff(conditions, prepend=-1) != 0])
    return (visits[conditions] == 1) & (conditions > 0) & (np.mean(conditions == 0) > 0.7)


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
