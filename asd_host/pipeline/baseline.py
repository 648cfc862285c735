"""What one machine's normal sound was like."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

from asd_host.contract import Array, Machine
from asd_host.pipeline.alarm import Alarm


@dataclass(frozen=True)
class MemberBaseline:
    """Of a member's held-out normal scores, without the outliers."""

    mean: float
    std: float

    def deviations(self, score: float) -> float:
        excess = score - self.mean
        return excess / self.std if self.std else math.copysign(math.inf, excess)


@dataclass(frozen=True)
class Baseline:
    machine: Machine
    clip_seconds: float
    alarm: Alarm
    median_score: float
    """Of the held-out normal scores, fused."""
    members: Mapping[str, MemberBaseline]
    recordings: int
    clips: int
    seconds: float
    """How much normal sound was learned."""
    odd: tuple[str, ...] = ()
    """The names of the outliers among the training clips."""

    def top_member(self, scores: Array) -> int:
        """The column of the member whose raw score is furthest above its normal ones."""
        pairs = zip(self.members.values(), scores.tolist(), strict=True)
        deviations = [member.deviations(score) for member, score in pairs]
        return deviations.index(max(deviations))
