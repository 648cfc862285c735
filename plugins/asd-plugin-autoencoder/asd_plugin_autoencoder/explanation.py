"""Finding where in time and frequency a reconstruction failed."""

import numpy as np

from asd_host import Array, Explanation


def locate(residual: Array, decibels: Array, hertz: Array) -> Explanation:
    """Describe the patch of ``residual``, ``(frames, bands)``, that stands out most.

    ``decibels`` is the size of one unit of the residual in each band, and ``hertz`` each band's
    centre frequency.
    """
    excess = np.square(residual, dtype=np.float64)
    bands = _strongest_run(excess.mean(axis=0))
    frames = _strongest_run(excess[:, bands].mean(axis=1))
    # Any noise has a strongest stretch. Name it only if it holds most of the error.
    level = excess[:, bands].mean(axis=1)
    if level[frames].sum() < level.sum() / 2:
        frames = slice(0, len(residual))
    whole = frames.stop - frames.start == len(residual)
    edges = np.concatenate([hertz[:1], (hertz[:-1] + hertz[1:]) / 2, hertz[-1:]])
    patch_edges = edges[bands.start : bands.stop + 1]
    return Explanation(
        low_hz=float(patch_edges.min()),
        high_hz=float(patch_edges.max()),
        change_db=float((residual[frames, bands] * decibels[bands]).mean()),
        span=None if whole else (frames.start / len(residual), frames.stop / len(residual)),
    )


def _strongest_run(error: Array) -> slice:
    """The run with the largest total above twice the median error, or everything if none is."""
    totals = np.concatenate([[0], np.cumsum(error - 2 * np.median(error))])
    gains = totals - np.minimum.accumulate(totals)
    stop = int(gains.argmax())
    return slice(int(totals[:stop].argmin()), stop) if stop else slice(0, len(error))
