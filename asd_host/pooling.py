"""Pooling features over time. Public, so that plugins need not redo it."""

from typing import Literal, TypeAlias

import numpy as np

from asd_host.contract import Array

Pooling: TypeAlias = Literal["mean", "max", "median", "std", "rank", "deviation"]
"""The methods of `pool`, as a type for an option."""


def pool(features: Array, method: Pooling) -> Array:
    """Reduce ``(frames, dims)`` to float32 ``(dims,)``. The order of the frames never matters.

    ``rank`` and ``deviation`` are `rank_weighted` and `deviation_weighted` at their defaults.
    """
    features = np.asarray(features, np.float32)
    match method:
        case "mean":
            return features.mean(axis=0)
        case "max":
            return features.max(axis=0)
        case "median":
            return np.median(features, axis=0)
        case "std":
            return features.std(axis=0)
        case "rank":
            return rank_weighted(features)
        case "deviation":
            return deviation_weighted(features)
    raise ValueError(f'unknown pooling "{method}"')


def rank_weighted(features: Array, *, decay: float = 0.9) -> Array:
    """Mean of each dimension in which the n-th largest value has the weight ``decay ** n``.

    A decay of 0 gives the maximum and 1 the mean.
    """
    weights = decay ** np.arange(len(features))[::-1]
    return (weights / weights.sum()).astype(np.float32) @ np.sort(features, axis=0)


def deviation_weighted(features: Array, *, power: float = 8.0) -> Array:
    """Mean in which frames far from the clip's average count more, which keeps short events.

    A frame's weight is ``(1 + d / max(d)) ** power``, with d its distance from the mean frame.
    """
    deviation = np.linalg.norm(features - features.mean(axis=0), axis=1)
    weights = (1 + deviation / (deviation.max() or 1)) ** power
    return (weights / weights.sum()).astype(np.float32) @ features
