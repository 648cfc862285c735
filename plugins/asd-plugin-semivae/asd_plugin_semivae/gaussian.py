"""One full-covariance Gaussian over latent vectors, in float64."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from asd_host import Array

# Added to the covariance's diagonal, as scikit-learn does: dead units can make it singular.
_RIDGE = 1e-6


@dataclass(frozen=True, eq=False)
class Gaussian:
    """``(latents - mean) @ whitening`` is standard normal."""

    mean: Array
    whitening: Array
    """Triangular, ``(latent, latent)``."""

    @classmethod
    def fit(cls, clips: Sequence[Array]) -> "Gaussian":
        """Maximum likelihood over all clips' latent vectors, each ``(windows, latent)``."""
        count = sum(map(len, clips))
        mean = np.sum([clip.sum(axis=0, dtype=np.float64) for clip in clips], axis=0) / count
        covariance = np.zeros((len(mean), len(mean)))
        for clip in clips:
            centred = clip - mean
            covariance += centred.T @ centred / count
        # On features of a huge scale, the fixed ridge would be lost in rounding.
        covariance += np.eye(len(mean)) * max(_RIDGE, 1e-12 * covariance.trace())
        return cls(mean, np.linalg.inv(np.linalg.cholesky(covariance)).T.copy())

    def log_likelihood(self, latents: Array) -> Array:
        """Of each row of ``(windows, latent)``."""
        white = (latents - self.mean) @ self.whitening
        peak = np.log(self.whitening.diagonal()).sum() - len(self.mean) / 2 * np.log(2 * np.pi)
        return peak - np.einsum("ij,ij->i", white, white) / 2
