"""The ``mean`` fuser."""

import math
from collections.abc import Sequence

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat

import asd_host
from asd_host import Array, Calibration, Fuser, State, hookimpl
from asd_host.builtin.members.scaling import fit_scales, scaled
from asd_host.errors import suggest

CONTRACT = 1


class Mean(Fuser):
    """Mean of the members, each in standard deviations above its held-out normal scores."""

    revision = 3
    thread_safe = True

    class Options(asd_host.Options):
        weights: dict[str, NonNegativeFloat] = Field(
            default={}, description="Weight by member name. A member that is not named has 1."
        )
        floors: dict[str, PositiveFloat] = Field(
            default={},
            description="Least standard deviation of a member's raw score, by member name, so that "
            "very steady normal sound does not make a trifling change count as a gross one.",
        )
        limits: dict[str, PositiveFloat] = Field(
            default={},
            description="Standard deviations at which a member levels off, by member name, so "
            "that it cannot drown the others. A member that is not named has no limit.",
        )

    options: Options

    def check(self, members: Sequence[str]) -> None:
        for option, names in self.options:
            for name in names:
                if name not in members:
                    hint = suggest(name, members)
                    raise ValueError(f'{option}: no member is named "{name}".{hint}')
        if not self._weights(members).any():
            raise ValueError("weights: all are 0. Give at least one member a positive weight.")

    def fit(self, calibration: Calibration) -> State:
        weights = self._weights(calibration.members)
        weights /= weights.max()
        limits = np.array([self.options.limits.get(name, 0.0) for name in calibration.members])
        floors = [self.options.floors.get(name, 0.0) for name in calibration.members]
        scales = fit_scales(calibration)
        spread = np.maximum(scales["spread"], floors)
        return {**scales, "spread": spread, "weights": weights / weights.sum(), "limits": limits}

    def fuse(self, scores: Array) -> float:
        deviations, limits = scaled(scores, self.state).tolist(), self.state["limits"].tolist()
        return float(self.state["weights"] @ list(map(_levelled, deviations, limits)))

    def _weights(self, members: Sequence[str]) -> Array:
        return np.array([self.options.weights.get(name, 1.0) for name in members])


def _levelled(deviations: float, limit: float) -> float:
    return limit * math.tanh(deviations / limit) if limit else deviations


@hookimpl
def asd_fusers() -> list[type[Fuser]]:
    return [Mean]
