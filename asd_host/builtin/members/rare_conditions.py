"""Operating conditions that were recorded only once or twice.

A clip lies nearer to hundreds of its kind than to one, so a rare condition would stay abnormal
however often it was confirmed. Its clips are therefore scored by their difference from the rare
recording, as though that were a difference from the machine's most usual sound.
"""

import numpy as np

from asd_host import Array, State
from asd_host.neighbours import squared_distances, subsample

_CAPACITY = 256
_RARE_SHARE = 8  # a sound that fewer than one clip in this many have is rare
# In units of the usual distance between normal clips:
_RARE_DISTANCE = 1.4  # a rare clip's k-NN distance, for k of that share
_RADIUS = 2.0  # a clip this near to a rare one shares its operating condition


def fit_rare_conditions(vectors: Array) -> tuple[State, Array]:
    """From ``(clips, dims)``: the state for `readings`, and a sample of clips that are not rare."""
    sample = vectors[subsample(vectors, _CAPACITY)]
    centred = (sample - np.median(sample, axis=0)).astype(np.float64)
    distances = np.sqrt(squared_distances(centred, centred))
    k = len(sample) // _RARE_SHARE
    knn = np.partition(distances, k)[:, k]
    rare = knn > _RARE_DISTANCE * np.median(knn)
    if not k or not rare.any():
        return {}, sample
    usual = sample[np.argsort(distances[knn.argmin()])[: max(3, len(sample) // 3)]].mean(axis=0)
    radius = _RADIUS * float(np.median(knn))
    state = {"duty_clips": sample, "duty_is_rare": rare, "duty_usual": usual, "duty_radius": radius}
    return state, sample[~rare]


def readings(vector: Array, state: State) -> list[Array]:
    """The clip as it is and, in a rare operating condition, moved from there to the usual one."""
    if "duty_clips" not in state:
        return [vector]
    gaps = vector - state["duty_clips"]
    squares = np.vecdot(gaps, gaps)
    nearest = squares.argmin()
    # Without the radius, one outlier would excuse every fault that is nearest to it.
    if not state["duty_is_rare"][nearest] or squares[nearest] > state["duty_radius"] ** 2:
        return [vector]
    # Two clips differ by the root of 2 times as much as one differs from the mean of many.
    return [vector, state["duty_usual"] + gaps[nearest] / 2**0.5]
