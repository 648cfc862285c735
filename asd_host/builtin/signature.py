"""The ``signature`` detector."""

import numpy as np

from asd_host import Array, Clip, Detector, Explanation, State, Training, hookimpl
from asd_host.builtin.duties import as_usual, fit_duties
from asd_host.builtin.locating import locate
from asd_host.neighbours import variation
from asd_host.pooling import pool

CONTRACT = 1

_RIDGE = 0.3
_EXPLAINED_BANDS = 31


class Signature(Detector):
    """How much of the pattern of tones and resonances that normal clips share is missing.

    Made for ``spectrum.detail``. A distance grows with every background that training did not
    hear. This is a matched filter, which other sound leaves nearly alone: about 0 where the whole
    pattern is there, and 1 where none of it is.
    """

    revision = 2

    def fit(self, training: Training) -> State:
        details = np.stack([pool(clip.data, "mean") for clip in training.clips])
        duties, patterns = fit_duties(_pattern(details))
        spread = variation(patterns)
        scaled = (patterns / spread).astype(np.float64)
        # Ridge regression of every clip on 1 weighs what they share, and cancels what varies.
        inverse = np.linalg.inv(scaled @ scaled.T + _RIDGE * len(scaled) * np.eye(len(scaled)))
        weights = inverse.sum(axis=1) @ scaled / spread
        return {"filter": weights, "usual": np.median(details, axis=0), **duties}

    def score(self, clip: Clip) -> float:
        pattern = _pattern(pool(clip.data, "mean"))
        moved = as_usual(pattern, self.state)
        return float(1 - self.state["filter"] @ (pattern if moved is None else moved))

    def explain(self, clip: Clip) -> Explanation | None:
        if clip.hertz is None:
            return None
        detail, usual = pool(clip.data, "mean"), self.state["usual"]
        lost = _smooth(self.state["filter"] * (_pattern(usual) - _pattern(detail)))
        change = (detail - usual) * np.sign(usual)
        return locate(np.maximum(lost, 0), change, clip.hertz, "usual tones and resonances")


def _pattern(detail: Array) -> Array:
    """Limit each band to about 1 dB either way, so that a neighbour's loud tone is one vote."""
    return np.tanh(detail)


def _smooth(values: Array) -> Array:
    half = _EXPLAINED_BANDS // 2
    return np.convolve(values, np.hanning(_EXPLAINED_BANDS))[half:-half]


@hookimpl
def asd_detectors() -> list[type[Detector]]:
    return [Signature]
