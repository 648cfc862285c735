"""Expectation-maximisation: scikit-learn's steps, a block of rows at a time.

scikit-learn's own holds several copies of all stacked frames, weighs every row for every
component, and in float32 fails on ill-conditioned covariances.
"""

import math
import warnings
from collections.abc import Iterator, Sequence

import numpy as np
from scipy.linalg.lapack import dpotrf, dtrtri
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from asd_host import Array
from asd_plugin_gmm.mixture import Mixture

_BLOCK_ROWS = 1024
# k-means only has to find a start. Past this many values it sees evenly spaced rows.
_KMEANS_VALUES = 20_000_000
# In many dimensions a row belongs to one or two components. Smaller shares are skipped.
_NEGLIGIBLE_SHARE = 1e-8


def initial_mixture(
    clips: Sequence[Array], *, components: int, regularisation: float, seed: int
) -> Mixture:
    """One Gaussian for each k-means cluster of the rows of ``clips``. Empty clusters get none."""
    stride = math.ceil(sum(clip.size for clip in clips) / _KMEANS_VALUES)
    sample = np.concatenate([clip[::stride] for clip in clips], dtype=np.float64)
    kmeans = KMeans(min(components, len(sample)), n_init=1, random_state=seed, copy_x=False)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        centres = kmeans.fit(sample).cluster_centers_

    moments = _Moments(centres)
    for rows in _blocks(clips):
        moments.add(rows, np.eye(len(centres))[:, kmeans.predict(rows.astype(np.float64))])
    return moments.mixture(regularisation)


def improve(
    mixture: Mixture, clips: Sequence[Array], *, regularisation: float
) -> tuple[Mixture, float]:
    """One iteration: the next mixture, and the mean log-likelihood of a row under this one."""
    moments = _Moments(mixture.means)
    total = 0.0
    for rows in _blocks(clips):
        log_density, shares = mixture.posterior(rows)
        moments.add(rows, shares)
        total += log_density.sum()
    return moments.mixture(regularisation), float(total / sum(map(len, clips)))


class _Moments:
    """Weighted float64 sums of rows about each component's last centre."""

    def __init__(self, centres: Array) -> None:
        count, dims = centres.shape
        self.centres = centres
        self.mass = np.zeros(count)
        self.first = np.zeros((count, dims))
        self.second = np.zeros((count, dims, dims))

    def add(self, rows: Array, shares: Array) -> None:
        for component, share in enumerate(shares):
            members = np.flatnonzero(share > _NEGLIGIBLE_SHARE)
            if len(members):
                root = np.sqrt(share[members])
                weighted = rows[members] - self.centres[component]
                weighted *= root[:, None]
                self.mass[component] += root @ root
                self.first[component] += root @ weighted
                self.second[component] += weighted.T @ weighted

    def mixture(self, regularisation: float) -> Mixture:
        alive = self.mass > 0
        mass = self.mass[alive]
        shifts = self.first[alive] / mass[:, None]
        factors = self.second[alive] / mass[:, None, None]
        for factor, shift in zip(factors, shifts, strict=True):
            covariance = factor - np.outer(shift, shift) + regularisation * np.eye(len(shift))
            lower, failed = dpotrf(covariance, lower=True)
            if failed:
                raise ValueError(
                    f"a covariance is singular, with variances up to {covariance.max():.3g}: raise "
                    f"the option regularisation above {regularisation:g}, or use fewer components"
                )
            factor[:] = dtrtri(lower, lower=True)[0].T
        return Mixture(mass / mass.sum(), self.centres[alive] + shifts, factors)


def _blocks(clips: Sequence[Array]) -> Iterator[Array]:
    """Copy stacked frames, which are views, only a few clips at a time."""
    pending, rows = [], 0
    for clip in clips:
        pending.append(clip)
        rows += len(clip)
        if rows >= _BLOCK_ROWS:
            yield np.concatenate(pending)
            pending, rows = [], 0
    if pending:
        yield np.concatenate(pending)
