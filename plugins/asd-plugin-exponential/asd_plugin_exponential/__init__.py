"""Exponential fusion: sections 3.5 and 4.2 of Ahmed, Nguyen and Courville, DCASE 2020."""

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, field_validator

import asd_host
from asd_host import Array
from asd_plugin_exponential.equation import LARGEST, Usual, fused

CONTRACT = 1


class Exponential(asd_host.Fuser):
    """A weighted sum of exponentials of the raw scores, tuned on labelled clips."""

    scope = "type"
    needs_labels = True

    class Options(asd_host.Options):
        settings: int = Field(2000, ge=1, le=1_000_000, description="Random settings to try.")
        lambdas: tuple[NonNegativeFloat, ...] = Field(
            (0, 0.01, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20, 50, 100, 1000),
            description="The grid of a member's weight. 0 drops the member.",
        )
        temperatures: tuple[PositiveFloat, ...] = Field(
            (0.01, 0.1, 0.2, 0.5, 1, 2, 5, 10, 50, 100, 1000, 10000),
            min_length=1,
            description="The grid of t, which divides a member's raw score.",
        )

        @field_validator("lambdas")
        @classmethod
        def _keeps_a_member(cls, lambdas: tuple[float, ...]) -> tuple[float, ...]:
            if not any(lambdas):
                raise ValueError("give at least one lambda above 0")
            return lambdas

    options: Options

    def fit(self, calibration: asd_host.Calibration) -> asd_host.State:
        from asd_plugin_exponential.search import draw_settings, objective

        machines = calibration.labelled
        if not machines:
            raise ValueError(
                "there are no labelled normal and anomalous clips to tune on: "
                "label some, or use a fuser that needs none, such as mean"
            )
        scores = np.concatenate([machine.scores for machine in machines])
        normal = scores[np.concatenate([machine.labels for machine in machines]) == 0]
        usual = Usual.of(scores)

        # A constant member changes no clip's rank, so the search could not choose its weight.
        varies = (scores != usual.score).any(axis=0)
        lambdas, temperatures = draw_settings(
            self.options.lambdas,
            self.options.temperatures,
            count=self.options.settings,
            useful=varies if varies.any() else ~varies,
            seed=calibration.seed,
        )
        merit = objective(machines, lambdas, temperatures, usual)
        best = int(merit.argmax())

        # Temperatures span six orders of magnitude. A common unit lets two fits be compared.
        values = fused(normal, lambdas[best, None], temperatures[best, None], usual)
        centre = np.median(values)
        return {
            "members": list(calibration.members),
            "lambdas": lambdas[best],
            "temperatures": temperatures[best],
            "tuned_figure": float(merit[best]),
            "usual_score": usual.score,
            "usual_distance": usual.distance,
            "centre": float(centre),
            "spread": float(np.abs(values - centre).mean()) or 1.0,
        }

    def fuse(self, scores: Array) -> float:
        """Rises with equation 7: 0 for the median normal clip, in mean absolute deviations."""
        state = self.state
        usual = Usual(state["usual_score"], state["usual_distance"])
        value = fused(
            scores[None], state["lambdas"][None], state["temperatures"][None], usual
        ).item()
        return min(max((value - state["centre"]) / state["spread"], -LARGEST), LARGEST)


@asd_host.hookimpl
def asd_fusers() -> list[type[asd_host.Fuser]]:
    return [Exponential]
