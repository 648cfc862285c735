"""Finding the training clips that are not the machine's normal sound."""

import numpy as np

from asd_host.builtin.alarm.operating import RARE_SHARE, occasions, standing_still
from asd_host.builtin.alarm.signal_quality import SignalQuality, silence
from asd_host.contract import Array
from asd_host.errors import Refusal
from asd_host.pipeline.alarm import Outliers

FEWEST_CLIPS = 3
"""An operating condition needs this many clips to show its own limits."""

_GROSS = 6.0  # bulk widths: about 13 standard deviations of a Gaussian
_DOMINANT = 0.7


def screen(statistics: Array) -> list[Refusal | None]:
    """For each of one machine's training clips, why it must be left out, or None."""
    reasons = [silence(row) for row in statistics]
    live = [reason is None for reason in reasons]
    if not any(live):
        return reasons
    quality = SignalQuality.fit(statistics[live])
    return [quality.refusal(row) for row in statistics]


def find_outliers(
    scores: Array, statistics: Array, conditions: Array, additions: Array
) -> Outliers:
    """Outliers score grossly high, or are a sound recorded once beside a far commoner one."""
    first = additions == additions.min()
    sizes = np.bincount(conditions[first], minlength=conditions.max() + 1)
    once = (occasions(conditions) == 1) & (sizes.max() > _DOMINANT * sizes.sum())
    rare = (once | (sizes < min(FEWEST_CLIPS, max(2, sizes.sum() / RARE_SHARE)))) & (
        sizes < sizes.max()
    )
    mask = rare[conditions] & first
    for condition in np.unique(conditions):
        mask[conditions == condition] |= _remoteness(scores[conditions == condition]) > _GROSS
    # Sound that was added must not change how the members are weighed for the rest.
    running = ~mask & ~standing_still(statistics, conditions)
    scaling = running & (additions == additions[running].min(initial=additions.max()))
    complete = ~np.isnan(scores).any(axis=1)
    if not (scaling & complete).any():
        mask, scaling = mask & ~complete, scaling | complete
    return Outliers(mask, scaling)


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
