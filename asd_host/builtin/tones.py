"""The ``tones`` detector."""

import numpy as np

from asd_host import Array, Clip, Detector, Explanation, State, Training, hookimpl
from asd_host.builtin.locating import locate
from asd_host.neighbours import thin
from asd_host.pooling import pool

CONTRACT = 1

_CAPACITY = 128


class Tones(Detector):
    """How far narrow bands rise above the normal clip that covers them best: a new whine or hum.

    Made for ``spectrum.detail``. A tone may drift by one band, and one that fades does not count.
    """

    def fit(self, training: Training) -> State:
        spectra = np.stack([pool(clip.data, "mean") for clip in training.clips])
        padded = np.pad(spectra[thin(spectra, _CAPACITY)], [(0, 0), (1, 1)], "edge")
        return {"ceilings": np.maximum.reduce([padded[:, :-2], padded[:, 1:-1], padded[:, 2:]])}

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
