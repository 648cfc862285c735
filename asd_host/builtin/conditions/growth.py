"""How fast a change grows."""

import math
from collections.abc import Sequence

import numpy as np

from asd_host.builtin.conditions.state import Observation

_FEWEST = 6
_SIGNIFICANT = 2.0  # standard deviations of Kendall's statistic


def doubling_hours(observations: Sequence[Observation]) -> float | None:
    """By the Theil-Sen slope of log severity, where Mann and Kendall's test shows a rise."""
    changed = [each for each in observations if each.severity > 0.5]
    if (count := len(changed)) < _FEWEST:
        return None
    seconds, logs = np.array([(each.seconds, math.log2(each.severity)) for each in changed]).T
    earlier, later = np.triu_indices(count, 1)
    slopes = np.sort((logs[later] - logs[earlier]) / (seconds[later] - seconds[earlier]))
    if np.sign(slopes).sum() < _SIGNIFICANT * math.sqrt(count * (count - 1) * (2 * count + 5) / 18):
        return None
    slope = float(slopes[len(slopes) // 2])
    return 1 / slope / 3600 if slope > 0 else None
