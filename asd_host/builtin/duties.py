"""Duty points that were recorded only once or twice.

A clip lies nearer to hundreds of its kind than to one, so a rare duty point would stay abnormal
however often it was confirmed. Its clips are therefore judged by their difference from the rare
recording, as though that were a difference from the machine's most usual sound.
"""

import numpy as np

from asd_host import Array, State
from asd_host.neighbours import squared_distances, thin

_CAPACITY = 256
_RARE_SHARE = 8  # a sound that fewer than one clip in this many have is rare
_RARE_REACH = 1.4


def fit_duties(vectors: Array) -> tuple[State, Array]:
    """From ``(clips, dims)``: the state for `as_usual`, and a sample of clips that are not rare."""
    sample = vectors[thin(vectors, _CAPACITY)]
    centred = (sample - np.median(sample, axis=0)).astype(np.float64)
    distances = np.sqrt(squared_distances(centred, centred))
    company = len(sample) // _RARE_SHARE
    reach = np.partition(distances, company)[:, company]
    rare = reach > _RARE_REACH * np.median(reach)
    if not company or not rare.any():
        return {}, sample
    usual = sample[np.argsort(distances[reach.argmin()])[: max(3, len(sample) // 3)]].mean(axis=0)
    return {"duty_clips": sample, "duty_is_rare": rare, "duty_usual": usual}, sample[~rare]


def as_usual(vector: Array, state: State) -> Array | None:
    """A clip moved from its rare duty point to the usual one; None if it is nearest to no such."""
    if "duty_clips" not in state:
        return None
    gaps = vector - state["duty_clips"]
    nearest = np.einsum("cd,cd->c", gaps, gaps).argmin()
    if not state["duty_is_rare"][nearest]:
        return None
    # Two clips differ by the root of 2 times as much as one differs from the mean of many.
    return state["duty_usual"] + gaps[nearest] / 2**0.5
