"""Distance from a vector to the nearest of a bank of normal ones. Public, for plugins."""

from collections.abc import Sequence
from typing import Literal, Self, TypeAlias

import numpy as np

from asd_host.contract import Array, State

Metric: TypeAlias = Literal["euclidean", "cosine"]
"""``cosine`` is the Euclidean distance between vectors scaled to length 1, from 0 to 2."""

CAPACITY = 1024
"""References that a bank keeps of each domain, unless told otherwise."""

# Uncapped, one outlying reference is allowed so much distance that it is near every fault.
_MOST_DENSITY_RATIO = 1.5
_DENSITY_NEIGHBOURS = 4
_TINY = 1e-12


class Bank:
    """Reference vectors of normal sound.

    Return ``Bank.fit(...).state`` from a detector's ``fit``, and call `from_state` in ``load``.
    """

    def __init__(self, state: State) -> None:
        self.state = state
        self._points = self._place(state["references"])
        self._domains = np.split(np.arange(len(self._points)), state["domain_starts"])

    @classmethod
    def from_state(cls, state: State) -> Self:
        """Open a stored bank."""
        return cls(state)

    @classmethod
    def fit(
        cls,
        vectors: Array,
        *,
        metric: Metric = "euclidean",
        k: int = 1,
        density: bool = False,
        domains: Sequence[str | None] | None = None,
        whiten: bool = False,
        band: int | None = None,
        capacity: int = CAPACITY,
    ) -> Self:
        """Make a bank of ``(clips, dims)``, in time and memory linear in the clips.

        k: Nearest references whose distances are averaged.
        density: Allow more distance around references that lie far from their own neighbours.
        domains: Each clip's `Clip.domain`. Every domain is subsampled and searched on its own, and
            a sparse one is allowed more distance, so ten target clips count beside a thousand.
        whiten: Measure in units of the normal clips' variation, so that the directions in which
            the background moves count less. The clips' centre becomes one more reference.
        band: Match each run of this many dimensions on its own, so that a clip can be near one
            reference in the bass and another in the treble.
        capacity: Most references to keep of each domain; see `subsample`.
        """
        vectors = np.asarray(vectors, np.float32)
        names = np.array([domain or "" for domain in domains or [""] * len(vectors)])
        groups = [vectors[names == name] for name in np.unique(names)]
        groups = [group[subsample(group, capacity)] for group in groups]
        state = {"metric": metric, "k": k, "band": band or vectors.shape[1]}
        if whiten:
            state |= _fit_whitening(np.concatenate(groups))
            groups = [np.vstack([group, _winsorise(group).mean(axis=0)]) for group in groups]
        state["references"] = np.concatenate(groups)
        state["domain_starts"] = np.cumsum([len(group) for group in groups])[:-1].tolist()
        bank = cls(state)
        state["allowance"] = bank._local_density(density)
        return bank

    def distance(self, vector: Array) -> float:
        """Mean distance from ``(dims,)`` to its ``k`` nearest references, in the nearest domain.

        Bands are averaged by their square roots, so that many small changes outweigh one large.
        """
        distances, k = self._distances(vector), self.state["k"]
        nearest = (_smallest(distances[domain], k).mean(axis=0) for domain in self._domains)
        return min(float(np.sqrt(bands, dtype=np.float64).mean() ** 2) for bands in nearest)

    def nearest(self, vector: Array) -> Array:
        """The reference that is nearest to ``(dims,)`` over all bands."""
        return self.state["references"][self._distances(vector).sum(axis=1).argmin()]

    def _place(self, vectors: Array) -> Array:
        """Map ``(n, dims)`` to ``(n, bands, band)`` in the space where distance is Euclidean."""
        state, points = self.state, np.asarray(vectors, np.float32)
        if "axes" in state:
            points = (points - state["centre"]) / state["spread"]
            points -= (points @ state["axes"].T * state["shrink"]) @ state["axes"]
        if short := -points.shape[1] % state["band"]:
            points = np.hstack([points, np.zeros((len(points), short), np.float32)])
        points = points.reshape(len(points), -1, state["band"])
        if state["metric"] == "cosine":
            return points / np.maximum(np.linalg.norm(points, axis=2, keepdims=True), _TINY)
        return points

    def _distances(self, vector: Array) -> Array:
        """``(references, bands)``."""
        gaps = self._points - self._place(vector[None])
        return np.sqrt(np.einsum("rbd,rbd->rb", gaps, gaps)) / self.state["allowance"][:, None]

    def _local_density(self, density: bool) -> Array:
        """What the distance to each reference is divided by: how sparse its neighbourhood is."""
        knn = np.full(len(self._points), np.nan)
        if density or len(self._domains) > 1:
            for domain in (domain for domain in self._domains if len(domain) > 1):
                points = self._points[domain].reshape(len(domain), -1).astype(np.float64)
                squares = np.sort(squared_distances(points, points), axis=1)
                near = np.sqrt(squares[:, 1 : 1 + _DENSITY_NEIGHBOURS]).mean(axis=1)
                knn[domain] = near if density else np.median(near)
        known = knn > 0
        if not known.any():
            return np.ones(len(knn), np.float32)
        ratio = np.where(known, knn / np.median(knn[known]), 1)
        return ratio.clip(1 / _MOST_DENSITY_RATIO, _MOST_DENSITY_RATIO).astype(np.float32)


def subsample(vectors: Array, capacity: int) -> Array:
    """Ascending indices of at most ``capacity`` of ``(clips, dims)`` that stand for all of them.

    Most are evenly spaced. An eighth are the clips farthest from those, which keeps an operating
    condition that was recorded only once.
    """
    if len(vectors) <= capacity:
        return np.arange(len(vectors))
    rare = capacity // 8
    chosen = np.linspace(0, len(vectors) - 1, capacity - rare).astype(int).tolist()
    vectors = vectors - np.median(vectors[chosen], axis=0)
    blocks = np.array_split(vectors, len(vectors) // 1024 + 1)
    even = vectors[chosen]
    gaps = np.concatenate([squared_distances(block, even).min(axis=1) for block in blocks])
    lengths = np.einsum("nd,nd->n", vectors, vectors)
    for _ in range(rare):
        chosen.append(far := int(gaps.argmax()))
        gaps = np.minimum(gaps, lengths + lengths[far] - 2 * (vectors @ vectors[far]))
    return np.unique(chosen)


def squared_distances(rows: Array, columns: Array) -> Array:
    """``(n, m)`` from ``(n, dims)`` and ``(m, dims)``. Centre float32 vectors first."""
    lengths = np.square(rows).sum(axis=1)[:, None] + np.square(columns).sum(axis=1)
    return np.maximum(lengths - 2 * rows @ columns.T, 0)


def variation(vectors: Array) -> Array:
    """Each dimension's standard deviation over ``(clips, dims)``: positive, ``(dims,)``.

    An outlier counts little, and a dimension that happens not to vary borrows from the others.
    """
    variance = _winsorise(vectors).var(axis=0)
    typical = float(np.median(variance)) or float(variance.mean())
    return np.sqrt(variance + (0.3 * typical if typical > _TINY else 1))


def _winsorise(vectors: Array) -> Array:
    """Pull clips in to at most twice the usual distance from the median clip."""
    median = np.median(vectors, axis=0)
    lengths = np.linalg.norm(vectors - median, axis=1, keepdims=True)
    pull = np.minimum(1, 2 * np.median(lengths) / np.maximum(lengths, _TINY))
    return median + (vectors - median) * pull


def _fit_whitening(vectors: Array) -> State:
    """Whitening by the mean of the correlation matrix and the identity: sound with few clips."""
    winsorised, spread = _winsorise(vectors), variation(vectors)
    centre = winsorised.mean(axis=0)
    standard = (winsorised - centre) / spread
    _, singular, axes = np.linalg.svd(standard, full_matrices=False)
    ridge = float(np.square(standard).mean()) or 1.0
    shrink = 1 - np.sqrt(ridge / (singular**2 / len(vectors) + ridge))
    return {"centre": centre, "spread": spread, "axes": axes, "shrink": shrink}


def _smallest(distances: Array, k: int) -> Array:
    if k == 1:
        return distances.min(axis=0, keepdims=True)
    return np.sort(distances, axis=0)[:k]
