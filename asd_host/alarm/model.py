"""One machine's alarm, as it is stored in a model."""

import math
from collections.abc import Iterator
from typing import Self

import numpy as np
import pydantic

from asd_host.alarm.chain import Chain
from asd_host.alarm.events import Event, hertz
from asd_host.alarm.normal import Normal
from asd_host.alarm.profiles import GONE_DB, Profiles
from asd_host.alarm.tail import Tail
from asd_host.alarm.tracker import FALSE_EVENTS_PER_DAY, Run, Tracker
from asd_host.contract import Array

FEW_CLIPS = 6
"""A recording of up to this many clips gets one verdict, at the false-alarm rate of one clip."""


class Alarm(pydantic.BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """Decides, from fused scores and vitals, whether one machine's sound is normal."""

    threshold: float
    false_alarm_rate: float = pydantic.Field(gt=0, lt=1)
    """The share of normal clips that was asked to score over the threshold."""
    false_events_per_day: float
    """What to expect in long recordings of sound that is as steady as the normal sound was."""
    level_db: float
    """Typical level of the normal sound, in dB of full scale."""
    bandwidth_hz: float
    notes: tuple[str, ...]
    """What the user should know about this fit, in whole sentences."""
    clip_seconds: float = pydantic.Field(gt=0)
    normal: Normal

    @classmethod
    def fit(
        cls,
        scores: Array,
        vitals: Array,
        *,
        rate: int,
        false_alarm_rate: float,
        clip_seconds: float,
        allowances: Array | float = 0.0,
    ) -> Self:
        """From held-out fused normal scores in time order, and the normal clips' vitals.

        ``allowances`` say, for each row of vitals, how much higher such a clip may score.
        """
        scores = np.asarray(scores, np.float64)
        profiles = Profiles.fit(vitals, np.broadcast_to(allowances, len(vitals)))
        normal = Normal(chain=Chain.fit(vitals), profiles=profiles, tail=Tail.fit(scores))
        return cls(
            threshold=normal.tail.score(false_alarm_rate),
            false_alarm_rate=false_alarm_rate,
            false_events_per_day=FALSE_EVENTS_PER_DAY,
            level_db=normal.chain.level_db,
            bandwidth_hz=normal.chain.bandwidth_hz,
            notes=tuple(_notes(normal, rate, false_alarm_rate, clip_seconds)),
            clip_seconds=clip_seconds,
            normal=normal,
        )

    def unscorable(self, vitals_row: Array) -> str | None:
        """Why this clip gets no score. It starts "silent", "low bandwidth" or "high bandwidth"."""
        return self.normal.chain.defect(vitals_row)

    def tracker(self) -> Tracker:
        """Start following one long recording or stream."""
        return Tracker(self.normal, self.threshold, self.clip_seconds)

    def judge(self, starts: Array, ends: Array, scores: Array, vitals: Array) -> list[Event]:
        """The events of one whole recording, in order of time. It alarms when there is any."""
        if len(scores) > 1:
            tracker = self.tracker()
            clips = zip(starts, ends, scores, vitals, strict=True)
            told = [event for clip in clips for event in tracker.push(*clip)] + tracker.finish()
            if final := [event for event in told if not event.ongoing]:
                return sorted(final, key=lambda event: event.start)
        return self._as_a_whole(starts, ends, scores, vitals) if len(scores) else []

    def _as_a_whole(self, starts: Array, ends: Array, scores: Array, vitals: Array) -> list[Event]:
        """The verdict on a recording that is too short to establish an event by persistence."""
        normal, count = self.normal, len(scores)
        net = [
            s - normal.profiles.allowance(r) for s, r in zip(scores.tolist(), vitals, strict=True)
        ]
        peak = net.index(max(net))
        kind = normal.state(net[peak], vitals[peak], self.threshold)
        few = count <= FEW_CLIPS
        if sum(net) / count > self.threshold or (
            kind and few and all(normal.state(net[peak], row, self.threshold) for row in vitals)
        ):
            first, last = 0, -1
        elif 1 < count <= FEW_CLIPS and net[peak] > normal.tail.score(
            self.false_alarm_rate / count
        ):
            first = last = peak
        else:
            return []
        span = float(starts[first]), float(ends[last])
        return [Run(kind or "fault", *span, float(scores[peak]), peak, vitals[peak]).event(normal)]


def _notes(
    normal: Normal, rate: int, false_alarm_rate: float, clip_seconds: float
) -> Iterator[str]:
    clips = normal.tail.clips
    # The highest of n scores shows a rate of 1 / (n + 1), and nothing smaller.
    needed = math.ceil((1 / false_alarm_rate - 1) * math.sqrt(normal.tail.memory) - 1e-9)
    if clips < needed:
        yield (
            f"{clips} held-out normal clip{'s' * (clips > 1)} ({_duration(clips * clip_seconds)}) "
            f"cannot show a false-alarm rate of {false_alarm_rate:g}, so the threshold and the "
            "false events a day are extrapolated, and faint faults may be missed. "
            f"At least {_minutes(needed * clip_seconds)} of normal sound would show it."
        )
    levels = [group.level_db for group in normal.profiles.groups]
    if (drop := max(levels) - min(levels)) > GONE_DB:
        yield (
            f"Some of the normal sound is {drop:.0f} dB quieter than the loudest. If the machine "
            "stood still then, a stop will pass as normal."
        )
    if normal.chain.bandwidth_hz < 0.9 * rate / 2:
        yield (
            f"The normal sound ends at {hertz(normal.chain.bandwidth_hz)}, where a codec or a "
            "lower sample rate cut it off. Faults above that cannot be heard, and sound of "
            "another bandwidth gets no score."
        )


def _duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 120 else _minutes(seconds)


def _minutes(seconds: float) -> str:
    minutes = math.ceil(seconds / 60)
    return f"{minutes} minute{'s' * (minutes > 1)}"
