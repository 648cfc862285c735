"""From the scores of a recording's clips to the verdict on the recording."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

import numpy as np
import pydantic

from asd_host.alarm import Alarm, Event
from asd_host.clips import as_if_whole, is_short
from asd_host.contract import Array, Explanation, Machine
from asd_host.manifest.schema import MAX_CLIP_SECONDS, MIN_CLIP_SECONDS
from asd_host.recordings import Recording

OK = "ok"


@dataclass(frozen=True, eq=False)
class Heard:
    """One recording's clips, a row each."""

    recording: Recording
    start: Array
    end: Array
    """Seconds."""
    vitals: Array
    members: Array
    """Raw scores, ``(clips, members)``."""
    explain: Callable[[int, int], Explanation | None]
    """What a member, by its column, has to say of a clip, by its row."""


@dataclass(frozen=True, eq=False)
class Verdict:
    """What a model makes of one recording."""

    recording: Recording
    status: str
    """"ok", or why there is no score."""
    score: float = math.nan
    """The highest of its clips' scores. Higher is more anomalous."""
    members: Mapping[str, float] = field(default_factory=dict)
    """Each member's highest raw score."""
    events: tuple[Event, ...] = ()
    clips: Array = field(default_factory=lambda: np.empty((0, 3)))
    """A row for each clip: start and end in seconds, score (NaN if none), each member's score."""

    @property
    def path(self) -> Path:
        return self.recording.path

    @property
    def machine(self) -> Machine:
        return self.recording.machine

    @property
    def alarm(self) -> bool | None:
        """None where there is no score: that is no sign of health."""
        return bool(self.events) if self.status == OK else None


class Norms(pydantic.BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """What one machine's normal sound was like, and so how its recordings are judged."""

    machine: Machine
    clip_seconds: float = pydantic.Field(ge=MIN_CLIP_SECONDS, le=MAX_CLIP_SECONDS)
    alarm: Alarm
    usual: float
    """The median of the held-out normal scores, fused."""
    members: dict[str, tuple[float, float]]
    """The mean and the spread of each member's held-out normal scores."""
    recordings: int
    clips: int
    seconds: float
    """How much normal sound was learned."""
    odd: tuple[str, ...] = ()
    """The training clips that were unlike the rest."""

    def verdict(self, heard: Heard, scores: Array) -> Verdict:
        """``scores`` are the clips' fused ones."""
        start, end, vitals, members = heard.start, heard.end, heard.vitals, heard.members
        if is_short(end[0], self.clip_seconds):
            scores = np.array([as_if_whole(scores, end[0] / self.clip_seconds, self.usual)])
            start, end, vitals, members = start[:1], end[:1], vitals[:1], members[:1]
        reasons = [self.alarm.unscorable(row) for row in vitals]
        if any(reasons):
            scores = np.where([bool(reason) for reason in reasons], np.nan, scores)
        clips = np.empty((len(scores), 3 + len(self.members)))
        clips[:, 0], clips[:, 1], clips[:, 2], clips[:, 3:] = start, end, scores, members
        scored = clips[scores == scores]
        if not len(scored):
            return Verdict(heard.recording, reasons[0] or "silent: digital silence")
        events = tuple(
            self.name(event, members[event.peak], partial(heard.explain, event.peak))
            for event in self.alarm.judge(start, end, scores, vitals)
        )
        score, *highest = scored[:, 2:].max(axis=0).tolist()
        by_name = dict(zip(self.members, highest, strict=True))
        return Verdict(heard.recording, OK, score, by_name, events, clips)

    def loudest(self, scores: Array) -> int:
        """The column of the member whose raw score is furthest above its normal ones."""
        excess = [
            (score - mean) / spread if spread else math.copysign(math.inf, score - mean)
            for (mean, spread), score in zip(self.members.values(), scores.tolist(), strict=True)
        ]
        return excess.index(max(excess))

    def name(
        self, event: Event, scores: Array, explain: Callable[[int], Explanation | None]
    ) -> Event:
        """Add to a fault the member that heard it, and that member's account if it gives one."""
        if event.kind != "fault":
            return event
        column = self.loudest(scores)
        member, change = list(self.members)[column], explain(column) or event.change
        return replace(event, member=member, change=change)
