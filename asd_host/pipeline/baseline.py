"""What one machine's normal sound was like."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from asd_host.contract import Array, Machine
from asd_host.pipeline.alarm import Alarm, Hearing
from asd_host.wording import counted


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
    hearing: Mapping[str, Hearing] = field(default_factory=dict)
    """For "tone", "hiss" and "knock". Empty where the model has no planted clips."""

    def top_member(self, scores: Array) -> int:
        """The column of the member whose raw score is furthest above its normal ones."""
        pairs = zip(self.members.values(), scores.tolist(), strict=True)
        deviations = [member.deviations(score) for member, score in pairs]
        return deviations.index(max(deviations))


def expectation(baselines: Iterable[Baseline]) -> str:
    """The false alarms that the machines' own normal sound shows."""
    alarms = [baseline.alarm for baseline in baselines]
    rates = [alarm.held_out for alarm in alarms]
    worst = " on any one machine" if rates[1:] else ""
    asked, highest = 100 * alarms[0].false_alarm_rate, 100 * max(rate.highest for rate in rates)
    return (
        f"Of {counted(sum(rate.clips for rate in rates), 'held-out normal clip')}, "
        f"{sum(rate.alarms for rate in rates):,} would alarm ({asked:g}% asked for). If they are "
        f"independent, such sound gives at most {highest:.2g}% false alarms"
        f"{worst}, with 95% confidence."
    )
