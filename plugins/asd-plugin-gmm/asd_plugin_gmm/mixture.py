"""The density of a Gaussian mixture with full covariances. It needs numpy alone."""

from itertools import pairwise

import numpy as np

from asd_host import Array

# The factors are triangular. Multiplying by panels this wide skips most of their zeros.
_PANEL = 48


class Mixture:
    """``weights (k,)``, ``means (k, dims)`` and upper triangular ``factors (k, dims, dims)``.

    A factor times its transpose is the inverse of that component's covariance.
    """

    def __init__(self, weights: Array, means: Array, factors: Array) -> None:
        self.weights, self.means, self.factors = weights, means, factors
        dims = means.shape[1]
        log_determinants = np.log(factors.diagonal(axis1=1, axis2=2)).sum(axis=1)
        self._log_peaks = np.log(weights) + log_determinants - dims / 2 * np.log(2 * np.pi)
        self._panels = [
            factors[:, :stop, start:stop].astype(np.float32)
            for start, stop in pairwise([*range(0, dims, _PANEL), dims])
        ]

    def posterior(self, rows: Array) -> tuple[Array, Array]:
        """For float32 ``(rows, dims)``: log density ``(rows,)``, and each component's share of it
        ``(k, rows)``.
        """
        # float32 serves here, though not for covariances: centring comes before the product, and
        # a factor's condition number is only the square root of its covariance's.
        distances = np.zeros((len(self.weights), len(rows)))
        for component, mean in enumerate(self.means.astype(np.float32)):
            centred = rows - mean
            for panel in self._panels:
                whitened = centred[:, : panel.shape[1]] @ panel[component]
                distances[component] += np.vecdot(whitened, whitened)
        log_joint = self._log_peaks[:, None] - distances / 2
        highest = log_joint.max(axis=0)
        shares = np.exp(log_joint - highest)
        total = shares.sum(axis=0)
        return highest + np.log(total), shares / total
