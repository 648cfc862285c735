"""The ROC curve and the areas under it, equal to scikit-learn's and many rows at a time."""

import numpy as np

from asd_host.contract import Array


def auc_pauc(scores: Array, labels: Array, max_fpr: float = 0.1) -> tuple[Array, Array]:
    """AUC and standardised partial AUC, each ``(...)``, of scores ``(..., clips)``.

    ``labels`` is ``(clips,)``, 1 for anomalous and 0 for normal. Chance gives 0.5 for both.
    """
    scores, anomalous = _checked(scores, labels)
    if not 0 < max_fpr <= 1:
        raise ValueError(f"max_fpr must be above 0 and at most 1, not {max_fpr}")
    rows = scores.reshape(-1, len(anomalous))
    faults = np.sort(rows.compress(anomalous, axis=1))
    normal = np.sort(rows.compress(~anomalous, axis=1))
    pairs = faults.shape[1] * normal.shape[1]
    # Each normal clip, from the highest score down, is one step of the curve to the right.
    reach = max_fpr * normal.shape[1]
    steps = min(int(np.ceil(reach)), normal.shape[1])
    below = np.empty(normal.shape, np.intp)
    for row in range(len(rows)):
        below[row] = faults[row].searchsorted(normal[row], "right")
    above = faults.shape[1] - below
    width = np.minimum(reach - np.arange(steps), 1)
    area = above.sum(axis=1, dtype=np.float64)
    partial = (above[:, : -steps - 1 : -1] * width).sum(axis=1)
    tied = np.take_along_axis(faults, np.maximum(below - 1, 0), axis=1) == normal
    for row in np.flatnonzero(tied.any(axis=1)).tolist():
        # Equal scores of both classes make a diagonal, which the limit may cut part of the way.
        level = below[row] - faults[row].searchsorted(normal[row], "left")
        area[row] += level.sum() / 2
        top = normal[row, : -steps - 1 : -1]
        first, last = (normal[row].searchsorted(top, side) for side in ("left", "right"))
        along = np.arange(steps) - (normal.shape[1] - last) + width / 2
        partial[row] += (level[: -steps - 1 : -1] * width * along / (last - first)).sum()
    chance = max_fpr**2 / 2
    standardised = 0.5 * (1 + (partial / pairs - chance) / (max_fpr - chance))
    return (area / pairs).reshape(scores.shape[:-1]), standardised.reshape(scores.shape[:-1])


def roc_curve(scores: Array, labels: Array) -> tuple[Array, Array]:
    """False and true positive rates at each distinct score of ``(clips,)``, from 0 to 1."""
    scores, anomalous = _checked(scores, labels)
    order = np.argsort(scores)[::-1]
    ranked = scores[order]
    ends = np.flatnonzero(np.append(ranked[1:] != ranked[:-1], True))
    hits = np.append(0, np.cumsum(anomalous[order])[ends])
    false_alarms = np.append(0, ends + 1) - hits
    return false_alarms / false_alarms[-1], hits / hits[-1]


def _checked(scores: Array, labels: Array) -> tuple[Array, Array]:
    scores, labels = np.asarray(scores, dtype=np.float64), np.asarray(labels)
    if labels.ndim != 1 or scores.shape[-1:] != labels.shape:
        raise ValueError(f"scores {scores.shape} do not match labels {labels.shape}")
    anomalous = labels == 1
    if anomalous.all() or not anomalous.any() or labels[~anomalous].any():
        raise ValueError("labels must be 0 or 1, and both must occur")
    if np.isnan(scores).any():
        raise ValueError("scores must not be NaN")
    return scores, anomalous
