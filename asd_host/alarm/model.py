"""One machine's alarm, as it is stored in a model."""

import math
from typing import Self

import numpy as np
import pydantic

from asd_host.alarm.events import Event
from asd_host.alarm.profiles import Profiles
from asd_host.alarm.signal import Signal
from asd_host.alarm.tail import Tail
from asd_host.alarm.tracker import FALSE_EVENTS_PER_DAY, Tracker, classify, explain
from asd_host.contract import Array


class Alarm(pydantic.BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """Decides, from fused scores and vitals, whether one machine's sound is normal."""

    threshold: float
    false_alarm_rate: float = pydantic.Field(gt=0, lt=1)
    false_events_per_day: float
    level_db: float
    bandwidth_hz: float
    notes: tuple[str, ...]
    clip_seconds: float = pydantic.Field(gt=0)
    tail: Tail
    profiles: Profiles
    signal: Signal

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
        tail = Tail.fit(np.asarray(scores, np.float64))
        signal = Signal.typical(vitals, rate)
        return cls(
            threshold=tail.score(-math.log(false_alarm_rate)),
            false_alarm_rate=false_alarm_rate,
            false_events_per_day=FALSE_EVENTS_PER_DAY,
            level_db=signal.level_db,
            bandwidth_hz=signal.bandwidth_hz,
            notes=(),
            clip_seconds=clip_seconds,
            tail=tail,
            profiles=Profiles.fit(vitals, rate),
            signal=signal,
        )

    def unscorable(self, vitals_row: Array) -> str | None:
        """Why this clip gets no score: "silent: ...", "low bandwidth: ...", "high bandwidth: ..."."""
        return self.signal.defect(vitals_row)

    def tracker(self) -> Tracker:
        """Start following one long recording or stream."""
        return Tracker(self.tail, self.profiles, self.signal, self.threshold, self.clip_seconds)

    def judge(self, starts: Array, ends: Array, scores: Array, vitals: Array) -> list[Event]:
        """The events of one whole recording, in order of time. It alarms when there is any."""
        if len(scores) == 1:
            score, row = float(scores[0]), vitals[0]
            kind = classify(self.signal, self.profiles, self.threshold, score, row)
            if kind is None and score <= self.threshold:
                return []
            kind = kind or "fault"
            change = explain(self.profiles, kind, row)
            return [Event(float(starts[0]), float(ends[0]), kind, score, 0, change)]
        tracker = self.tracker()
        events = [
            e
            for clip in zip(starts, ends, scores, vitals, strict=True)
            for e in tracker.push(*clip)
        ]
        events = [event for event in events + tracker.finish() if not event.ongoing]
        if not events and len(scores) and np.mean(scores) > self.threshold:
            peak = int(np.argmax(scores))
            change = explain(self.profiles, "fault", vitals[peak])
            return [
                Event(float(starts[0]), float(ends[-1]), "fault", float(scores[peak]), peak, change)
            ]
        return sorted(events, key=lambda event: event.start)
