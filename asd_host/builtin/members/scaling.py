"""Putting members on one scale, by their held-out normal scores alone."""

import numpy as np

from asd_host import Array, Calibration, State

# Scores within this magnitude can be squared, and divided by each other, without overflow.
_LARGEST = 1e150
_DEVIATIONS_PER_MAD = 1.4826
_WINSOR_DEVIATIONS = 4.0


def fit_scales(calibration: Calibration) -> State:
    """Each member's ``centre`` and ``spread``, both ``(members,)``. Spreads are positive."""
    centre, spread = zip(*map(_centre_and_spread, calibration.normal_by_member), strict=True)
    return {"centre": np.array(centre), "spread": np.array(spread)}


def scaled(scores: Array, state: State) -> Array:
    """Raw scores ``(..., members)`` in standard deviations above normal."""
    return (bounded(scores) - state["centre"]) / state["spread"]


def bounded(scores: Array) -> Array:
    """The scores as float64, cut to a range in which arithmetic cannot overflow."""
    return np.minimum(np.maximum(scores, -_LARGEST, dtype=np.float64), _LARGEST)


def _centre_and_spread(normal: Array) -> tuple[float, float]:
    normal = bounded(normal)
    median = float(np.median(normal))
    deviations = normal - median
    # The median deviation alone is too noisy on six scores, so it only bounds the outliers.
    limit = _WINSOR_DEVIATIONS * _DEVIATIONS_PER_MAD * np.median(np.abs(deviations))
    winsorised = np.clip(deviations, -limit, limit)
    spread = float(winsorised.std(ddof=1)) if len(winsorised) > 1 else 0.0
    if spread <= max(1e-12 * abs(median), 1 / _LARGEST):
        # Scores that do not vary show no unit other than their own size.
        spread = abs(median) if abs(median) > 1 / _LARGEST else 1.0
    return median, spread
