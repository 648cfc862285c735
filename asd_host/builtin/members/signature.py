"""The ``signature`` detector."""

import numpy as np
from pydantic import Field

import asd_host
from asd_host import Array, Clip, Detector, Explanation, State, Training, hookimpl
from asd_host.builtin.members.locating import locate
from asd_host.builtin.members.rare_conditions import fit_rare_conditions, readings
from asd_host.neighbours import variation
from asd_host.pooling import pool

CONTRACT = 1

_RIDGE = 0.3
_EXPLAINED_BANDS = 31

# The changes of speed that are tried, as logarithms, in steps finer than the narrowest band.
_SHIFTS = np.linspace(-0.12, 0.12, 97)
# Among so many, one fits by chance, so a moved pattern counts for less the farther it has moved.
_CREDIT = 1 - 0.1 * np.minimum(1, np.abs(_SHIFTS) / 0.005) - 2 * np.abs(_SHIFTS)


class Signature(Detector):
    """How much of the pattern of tones and resonances that normal clips share is missing.

    Made for ``spectrum.detail``. A distance grows with every background that was not trained
    on. This is a matched filter, which other sound leaves nearly alone: about 0 where the whole
    pattern is there, and 1 where none of it is. The pattern is also sought up to 12% higher and
    lower, where a change of speed puts it.
    """

    revision = 3
    thread_safe = True

    class Options(asd_host.Options):
        rare_duties: bool = Field(
            default=True, description="Let one recording of an operating condition count as many."
        )

    options: Options

    def fit(self, training: Training) -> State:
        details = np.stack([pool(clip.data, "mean") for clip in training.clips])
        patterns = _pattern(details)
        rare, patterns = (
            fit_rare_conditions(patterns) if self.options.rare_duties else ({}, patterns)
        )
        spread = variation(patterns)
        scaled = (patterns / spread).astype(np.float64)
        # Ridge regression of every clip on 1 weighs what they share, and cancels what varies.
        inverse = np.linalg.inv(scaled @ scaled.T + _RIDGE * len(scaled) * np.eye(len(scaled)))
        weights = inverse.sum(axis=1) @ scaled / spread
        hertz = training.clips[0].hertz
        return {"filter": weights, "usual": np.median(details, axis=0), "hertz": hertz, **rare}

    def load(self, state: State) -> None:
        self.state = state
        self._filters = self._at_speeds(state["filter"])
        if len(self._filters) > 1:
            self._filters *= _CREDIT[:, None]

    def score(self, clip: Clip) -> float:
        pattern = _pattern(pool(clip.data, "mean"))
        return float(1 - max((self._filters @ p).max() for p in readings(pattern, self.state)))

    def explain(self, clip: Clip) -> Explanation | None:
        if clip.hertz is None:
            return None
        detail = pool(clip.data, "mean")
        speed = (self._filters @ _pattern(detail)).argmax()
        usual = self._at_speeds(self.state["usual"])[speed]
        lost = _smooth(self._filters[speed] * (_pattern(usual) - _pattern(detail)))
        change = (detail - usual) * np.sign(usual)
        return locate(np.maximum(lost, 0), change, clip.hertz, "usual tones and resonances")

    def _at_speeds(self, values: Array) -> Array:
        """``(bands,)`` stretched along frequency: ``(speeds, bands)``. Needs rising frequencies."""
        hertz = self.state["hertz"]
        if hertz is None or (np.diff(hertz) <= 0).any():
            return values[None]
        return np.interp(hertz / np.exp(_SHIFTS)[:, None], hertz, values)


def _pattern(detail: Array) -> Array:
    """Limit each band to about 1 dB either way, so that a neighbour's loud tone is one vote."""
    return np.tanh(detail)


def _smooth(values: Array) -> Array:
    half = _EXPLAINED_BANDS // 2
    return np.convolve(values, np.hanning(_EXPLAINED_BANDS))[half:-half]


@hookimpl
def asd_detectors() -> list[type[Detector]]:
    return [Signature]
