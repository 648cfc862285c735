"""Finding the run of bands in which a change lies."""

import numpy as np

from asd_host import Array, Explanation


def locate(evidence: Array, change_db: Array, hertz: Array, quantity: str) -> Explanation:
    """Explain by the bands around the largest ``evidence`` that have at least half as much.

    All are ``(bands,)``. Evidence is signed, and the run ends where its sign turns.
    """
    peak = int(np.abs(evidence).argmax())
    weak = np.flatnonzero(evidence * np.sign(evidence[peak]) < abs(evidence[peak]) / 2)
    first = weak[weak < peak].max(initial=-1) + 1
    stop = weak[weak > peak].min(initial=len(evidence))
    edges = np.concatenate([hertz[:1], (hertz[:-1] + hertz[1:]) / 2, hertz[-1:]])
    change = float(change_db[first:stop].mean())
    return Explanation(float(edges[first]), float(edges[stop]), change, quantity)
