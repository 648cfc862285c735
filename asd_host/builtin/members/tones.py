"""The ``tones`` detector."""

import numpy as np

from asd_host import Array, Clip, Detector, Explanation, State, Training, hookimpl
from asd_host.builtin.members.locating import locate
from asd_host.neighbours import subsample
from asd_host.pooling import pool

CONTRACT = 1

_CAPACITY = 128
_DRIFT = 0.009
"""The share of its frequency by which a tone may move, as a motor's do when its load changes."""
_CHANCE_LOSS_DB = 1.0
"""Two clips of one steady sound differ by less than this, as `_size` measures it."""


class Tones(Detector):
    """How far narrow bands rise above the normal clip that covers them best: a new whine or hum.

    Made for ``spectrum.detail``. A tone that drifts by under 1%, or fades, does not count. A fault
    adds tones to the usual ones, while a change of speed takes away as much as it brings, so the
    rise is divided by what the clip has lost of that normal clip's tones.
    """

    revision = 3
    thread_safe = True

    def fit(self, training: Training) -> State:
        spectra = np.stack([pool(clip.data, "mean") for clip in training.clips])
        spectra, hertz = spectra[subsample(spectra, _CAPACITY)], training.clips[0].hertz
        bands = np.arange(spectra.shape[1])
        low, high = bands - 1, bands + 1
        if hertz is not None:
            low = np.minimum(low, np.searchsorted(hertz, hertz * (1 - _DRIFT)))
            high = np.maximum(high, np.searchsorted(hertz, hertz * (1 + _DRIFT), "right") - 1)
        steps = np.arange((high - low).max() + 1)[:, None]
        return {"spectra": spectra, "reach": np.minimum(low + steps, high).clip(0, bands[-1])}

    def load(self, state: State) -> None:
        self.state = state
        self._ceilings = np.stack([self._ceiling(spectrum) for spectrum in state["spectra"]])

    def score(self, clip: Clip) -> float:
        spectrum = pool(clip.data, "mean")
        best, excess = self._cover(spectrum)
        # A loud tone pushes its neighbours below 0, and that is no loss.
        lost = self.state["spectra"][best] - np.maximum(self._ceiling(spectrum), 0)
        return float(_size(excess) / max(1, _size(lost) / _CHANCE_LOSS_DB))

    def explain(self, clip: Clip) -> Explanation | None:
        if clip.hertz is None:
            return None
        excess = np.maximum(self._cover(pool(clip.data, "mean"))[1], 0)
        return locate(excess, excess, clip.hertz, "tone") if excess.any() else None

    def _ceiling(self, spectrum: Array) -> Array:
        """The highest value that can drift into each band."""
        return spectrum[self.state["reach"]].max(axis=0)

    def _cover(self, spectrum: Array) -> tuple[int, Array]:
        """The normal clip whose ceiling is exceeded least, and the excess in each band."""
        excess = spectrum - self._ceilings
        best = int(_size(excess).argmin())
        return best, excess[best]


def _size(decibels: Array) -> Array:
    """Of the positive values in ``(..., bands)``."""
    # Fourth powers let one tone outweigh the small chance excesses of hundreds of bands.
    squares = np.square(np.maximum(decibels, 0))
    return (np.vecdot(squares, squares) / decibels.shape[-1]) ** 0.25


@hookimpl
def asd_detectors() -> list[type[Detector]]:
    return [Tones]
