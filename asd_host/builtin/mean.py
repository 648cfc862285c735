"""The ``mean`` fuser."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field, NonNegativeFloat

import asd_host
from asd_host import Array, Calibration, Fuser, State, hookimpl
from asd_host.builtin.scaling import fit_scales, scaled
from asd_host.errors import suggest

CONTRACT = 1


class Mean(Fuser):
    """Mean of the members, each in standard deviations above its held-out normal scores."""

    class Options(asd_host.Options):
        weights: dict[str, NonNegativeFloat] = Field(
            default={}, description="Weight by member name. A member that is not named has 1."
        )

    options: Options

    def check(self, members: Sequence[str]) -> None:
        for name in self.options.weights:
            if name not in members:
                raise ValueError(f'weights: no member is named "{name}".{suggest(name, members)}')
        if not self._weights(members).any():
            raise ValueError("weights: all are 0. Give at least one member a positive weight.")

    def fit(self, calibration: Calibration) -> State:
        weights = self._weights(calibration.members)
        weights /= weights.max()
        return {**fit_scales(calibration), "weights": weights / weights.sum()}

    def fuse(self, scores: Array) -> float:
        return float(scaled(scores, self.state) @ self.state["weights"])

    def _weights(self, members: Sequence[str]) -> Array:
        return np.array([self.options.weights.get(name, 1.0) for name in members])


@hookimpl
def asd_fusers() -> list[type[Fuser]]:
    return [Mean]
