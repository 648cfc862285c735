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
    ) -> Self:
        """From held-out fused normal scores in time order, and the normal clips' vitals."""
        scores = np.asarray(scores, np.float64)
        normal = Normal(
            chain=Chain.fit(vitals), profiles=Profiles.fit(vitals), tail=Tail.fit(scores)
        )
        return cls(
            threshold=normal.tail.score(false_alarm_rate),
            false_alarm_rate=false_alarm_rate,
            false_events_per_day=FALSE_EVENTS_PER_DAY,
            level_db=normal.chain.level_db,
            bandwidth_hz=normal.chain.bandwidth_hz,
            notes=tuple(_notes(normal, len(scores), rate, false_alarm_rate, clip_seconds)),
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
        if len(scores) == 1:
            score, row = float(scores[0]), vitals[0]
            kind = self.normal.state(score, row, self.threshold)
            if kind is None and score <= self.threshold:
                return []
            clip = Run(kind or "fault", float(starts[0]), float(ends[0]), score, 0, row)
            return [clip.event(self.normal)]

        tracker = self.tracker()
        clips = zip(starts, ends, scores, vitals, strict=True)
        events = [event for clip in clips for event in tracker.push(*clip)] + tracker.finish()
        final = sorted((event for event in events if not event.ongoing), key=lambda e: e.start)
        return final or self._as_a_whole(starts, ends, scores, vitals)

    def _as_a_whole(self, starts: Array, ends: Array, scores: Array, vitals: Array) -> list[Event]:
        """The verdict on a recording that is too short to establish an event by persistence."""
        if not len(scores):
            return []
        peak = int(np.argmax(scores))
        score, row = float(scores[peak]), vitals[peak]
        kind = self.normal.state(score, row, self.threshold)
        few = len(scores) <= FEW_CLIPS
        if np.mean(scores) > self.threshold or (
            kind and few and all(self.normal.state(score, r, self.threshold) for r in vitals)
        ):
            first, last = 0, -1
        elif few and score > self.normal.tail.score(self.false_alarm_rate / len(scores)):
            first = last = peak
        else:
            return []
        run = Run(kind or "fault", float(starts[first]), float(ends[last]), score, peak, row)
        return [run.event(self.normal)]


def _notes(
    normal: Normal, clips: int, rate: int, false_alarm_rate: float, clip_seconds: float
) -> Iterator[str]:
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
