"""The metrics of a set of verdicts: the fused score's, and each member's beside it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from asd_host.metrics import Metrics, measure
from asd_host.pipeline.verdicts import Verdict

TUNED = "tuned on the labels of these same recordings, which inflates it"


@dataclass(frozen=True)
class Evaluation:
    fused: Metrics
    """Out of fold, where the fuser is tuned on the test labels."""
    members: Mapping[str, Metrics]
    in_sample: Metrics | None = None

    def to_json(self) -> dict[str, Any]:
        content = self.fused.to_json()
        content["members"] = {name: each.to_json() for name, each in self.members.items()}
        if self.in_sample:
            content["cross_validated"] = True
            content["in_sample"] = {**self.in_sample.to_json(), "warning": TUNED}
        return content


def evaluate_verdicts(
    verdicts: Sequence[Verdict],
    members: Sequence[str],
    year: int | None = None,
    in_sample: Sequence[float] | None = None,
) -> Evaluation:
    recordings = [verdict.recording for verdict in verdicts]
    return Evaluation(
        measure(recordings, [verdict.score for verdict in verdicts], year),
        {
            name: measure(recordings, [v.members.get(name, math.nan) for v in verdicts], year)
            for name in members
        },
        measure(recordings, in_sample, year) if in_sample else None,
    )
