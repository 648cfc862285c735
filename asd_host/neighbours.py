"""Distance from a vector to the nearest of a bank of normal ones. Public, for plugins."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self, TypeAlias

import numpy as np

from asd_host.contract import Array, State

Metric: TypeAlias = Literal["euclidean", "cosine"]


@dataclass(frozen=True, eq=False)
class Bank:
    """Reference vectors of normal sound. Store `state` from ``fit``; `from_state` in ``load``."""

    references: Array
    metric: Metric
    k: int

    @classmethod
    def fit(
        cls,
        vectors: Array,
        *,
        metric: Metric = "euclidean",
        k: int = 1,
        density: bool = False,
        domains: Sequence[str | None] | None = None,
    ) -> Self:
        """Make a bank of ``(clips, dims)``."""
        return cls(_prepare(vectors, metric), metric, k)

    @property
    def state(self) -> State:
        return {"references": self.references, "metric": self.metric, "k": self.k}

    @classmethod
    def from_state(cls, state: State) -> Self:
        return cls(state["references"], state["metric"], state["k"])

    def distance(self, vector: Array) -> float:
        """Mean distance from ``(dims,)`` to its ``k`` nearest references."""
        distances = np.linalg.norm(self.references - _prepare(vector, self.metric), axis=1)
        return float(np.sort(distances)[: self.k].mean())


def _prepare(vectors: Array, metric: Metric) -> Array:
    vectors = np.asarray(vectors, np.float32)
    if metric == "cosine":
        return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-30)
    return vectors
