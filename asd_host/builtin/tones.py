"""The ``tones`` detector."""

import numpy as np

from asd_host import Array, Clip, Detector, Explanation, State, Training, hookimpl
from asd_host.builtin.locating import locate
from asd_host.neighbours import thin
from asd_host.pooling import pool

CONTRACT = 1

_CAPACITY = 128
_DRIFT = 0.009
"""The share of its frequency by which a tone may move, as a motor's do when its load changes."""


class Tones(Detector):
    """How far narrow bands rise above the normal clip that covers them best: a new whine or hum.

    Made for ``spectrum.detail``. A tone that drifts by under 1%, or fades, does not count.
    """

    revision = 2

    def fit(self, training: Training) -> State:
        spectra = np.stack([pool(clip.data, "mean") for clip in training.clips])
        spectra, hertz = spectra[thin(spectra, _CAPACITY)], training.clips[0].hertz
        bands = np.arange(spectra.shape[1])
        low, high = bands - 1, bands + 1
        if hertz is not None:
            low = np.minimum(low, np.searchsorted(hertz, hertz * (1 - _DRIFT)))
            high = np.maximum(high, np.searchsorted(hertz, hertz * (1 + _DRIFT), "right") - 1)
        ceilings = spectra.copy()
        for step in range((high - low).max() + 1):
            near = np.minimum(low + step, high).clip(0, bands[-1])
            np.maximum(ceilings, spectra[:, near], out=ceilings)
        return {"ceilings": ceilings}

    def score(self, clip: Clip) -> float:
        return self._excess(clip)[0]

    def explain(self, clip: Clip) -> Explanation | None:
        if clip.hertz is None:
            return None
        _, excess = self._excess(clip)
        return locate(excess, excess, clip.hertz, "tone") if excess.any() else None

    def _excess(self, clip: Clip) -> tuple[float, Array]:
        """The size of the least excess over a ceiling, and that excess in each band."""
        excess = np.maximum(pool(clip.data, "mean") - self.state["ceilings"], 0)
        # Fourth powers let one tone outweigh the small chance excesses of hundreds of bands.
        squares = np.square(excess)
        sums = np.einsum("rb,rb->r", squares, squares)
        best = sums.argmin()
        return float(sums[best] / excess.shape[1]) ** 0.25, excess[best]


@hookimpl
def asd_detectors() -> list[type[Detector]]:
    return [Tones]
