"""From the scores of a recording's clips to the verdict on the recording."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pydantic

from asd_host.alarm import Alarm, describe
from asd_host.alarm import Event as BareEvent
from asd_host.contract import Array, Explanation, Machine
from asd_host.manifest.schema import MAX_CLIP_SECONDS, MIN_CLIP_SECONDS
from asd_host.recordings import Recording

OK = "ok"


@dataclass(frozen=True)
class Event(BareEvent):
    member: str | None = None
    """The member that heard a fault best."""
    audio: Path | None = None
    """Where `watch` kept its sound."""

    def __str__(self) -> str:
        return describe(self, self.member)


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
    members: dict[str, tuple[float, float]]
    """The mean and the spread of each member's held-out normal scores."""
    recordings: int
    clips: int
    seconds: float
    """How much normal sound was learned."""
    odd: tuple[str, ...] = ()
    """The training clips that were unlike the rest."""

    def verdict(
        self, heard: Heard, scores: Array, explanations: Mapping[int, Explanation] | None = None
    ) -> Verdict:
        """``scores`` are the clips' fused ones; ``explanations`` are the detectors', by clip."""
        reasons = [self.alarm.unscorable(row) for row in heard.vitals]
        if any(reasons):
            scores = np.where([bool(reason) for reason in reasons], np.nan, scores)
        clips = np.empty((len(scores), 3 + len(self.members)))
        clips[:, 0], clips[:, 1], clips[:, 2], clips[:, 3:] = (
            heard.start,
            heard.end,
            scores,
            heard.members,
        )
        scored = clips[scores == scores]
        if not len(scored):
            return Verdict(heard.recording, reasons[0] or "silent: digital silence")
        events = tuple(
            self.name(event, heard.members[event.peak], (explanations or {}).get(event.peak))
            for event in self.alarm.judge(heard.start, heard.end, scores, heard.vitals)
        )
        score, *members = scored[:, 2:].max(axis=0).tolist()
        by_name = dict(zip(self.members, members, strict=True))
        return Verdict(heard.recording, OK, score, by_name, events, clips)

    def loudest(self, scores: Array) -> str:
        """The member whose raw score is furthest above its normal ones."""
        excess = {
            name: (score - mean) / spread if spread else math.copysign(math.inf, score - mean)
            for (name, (mean, spread)), score in zip(
                self.members.items(), scores.tolist(), strict=True
            )
        }
        return max(excess, key=excess.__getitem__)

    def name(self, event: BareEvent, scores: Array, explanation: Explanation | None) -> Event:
        """Add to a fault the member that heard it, and that member's account if it gave one."""
        named = Event(**vars(event))
        if event.kind != "fault":
            return named
        return replace(named, member=self.loudest(scores), change=explanation or event.change)
