"""From scored clips to the verdict on a recording, or to the events of a stream."""

import math
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path

import numpy as np

from asd_host.contract import Array, Machine
from asd_host.errors import Refusal
from asd_host.pipeline.alarm import Reading
from asd_host.pipeline.baseline import Baseline
from asd_host.pipeline.conditions import Condition
from asd_host.pipeline.events import KIND_OF_CAUSE, Event, Kind
from asd_host.pipeline.step import ScoredClip
from asd_host.recordings import Recording

_RECENT_CLIPS = 1000


@dataclass(frozen=True, eq=False)
class ClipScores:
    """A recording's clips, a row each."""

    start: Array
    end: Array
    """Seconds."""
    score: Array
    """NaN where there is none."""
    members: Array
    """Raw scores, ``(clips, members)``."""
    readings: Sequence[Reading] = ()


_NO_CLIPS = ClipScores(np.empty(0), np.empty(0), np.empty(0), np.empty((0, 0)))


@dataclass(frozen=True, eq=False)
class Verdict:
    """What a model makes of one recording."""

    recording: Recording
    refusal: Refusal | None
    """Why there is no score."""
    score: float = math.nan
    """The highest of its clips' scores. Higher is more anomalous."""
    members: Mapping[str, float] = field(default_factory=dict)
    """Each member's highest raw score."""
    events: tuple[Event, ...] = ()
    clip_scores: ClipScores = field(default=_NO_CLIPS, repr=False)
    model: str = ""
    """The id of the model that gave it."""
    threshold: float = math.nan
    """The one that applied to the score. NaN where none did, as for a stop."""
    time: datetime | None = None
    """When the recording was made."""
    condition: Condition | None = None
    """The machine's, after this recording. None where it has no time."""

    @property
    def path(self) -> Path:
        return self.recording.path

    @property
    def machine(self) -> Machine:
        return self.recording.machine

    @property
    def status(self) -> str:
        """Why there is no score, or "ok"."""
        return str(self.refusal or "ok")

    @property
    def alarm(self) -> bool | None:
        """None where there is no score: that is no sign of health."""
        return None if self.refusal else any(not event.expected for event in self.events)

    @property
    def kind(self) -> Kind | None:
        """Of the most serious event, or of the bad signal that left it without a score."""
        if self.refusal:
            return KIND_OF_CAUSE.get(self.refusal.cause)
        return self._worst().kind if self.events else None

    @property
    def finding(self) -> str:
        """That in words."""
        if self.refusal:
            return self.status if self.kind else ""
        return str(self._worst()) if self.events else ""

    def _worst(self) -> Event:
        return min(self.events, key=lambda event: (list(Kind).index(event.kind), -event.score))

    @property
    def clips(self) -> Array:
        """A row for each clip: start, end, score, then each member's score."""
        clips = self.clip_scores
        return np.column_stack([clips.start, clips.end, clips.score, clips.members])


def decide(
    recording: Recording, clips: Sequence[ScoredClip], baseline: Baseline, model: str
) -> Verdict:
    """The verdict on a whole recording."""
    scored = [clip for clip in clips if not clip.refusal]
    if not scored:
        return Verdict(recording, clips[0].refusal, model=model)
    table = ClipScores(
        start=np.array([clip.start for clip in clips]),
        end=np.array([clip.end for clip in clips]),
        score=np.array([clip.score for clip in clips]),
        members=np.array([clip.members for clip in clips]),
        readings=[clip.reading for clip in clips],
    )
    decision = baseline.alarm.decide(clips)
    highest = table.members[table.score == table.score].max(axis=0).tolist()
    return Verdict(
        recording,
        None,
        max(clip.score for clip in scored),
        dict(zip(baseline.members, highest, strict=True)),
        tuple(
            _explained(event, clips[event.peak], baseline, recording.name, model)
            for event in decision.events
        ),
        table,
        model,
        decision.threshold,
    )


class EventStream:
    """The events of a stream of any length, each as it begins and again when it is over."""

    def __init__(self, baseline: Baseline, source: str, model: str) -> None:
        self._source, self._model = source, model
        self._baseline, self._tracker = baseline, baseline.alarm.tracker()
        self._recent: deque[tuple[int, ScoredClip]] = deque(maxlen=_RECENT_CLIPS)
        self._worst: tuple[int, ScoredClip] | None = None  # of an ongoing fault, however old

    def push(self, clip: ScoredClip) -> list[Event]:
        index = self._recent[-1][0] + 1 if self._recent else 0
        self._recent.append((index, clip))
        events = list(map(self._explain, self._tracker.push(clip)))
        if self._worst and clip.score > self._worst[1].score:
            self._worst = index, clip
        return events

    def finish(self) -> list[Event]:
        return list(map(self._explain, self._tracker.finish()))

    def _explain(self, event: Event) -> Event:
        known = dict([self._worst, *self._recent] if self._worst else self._recent)
        clip = known.get(event.peak, self._recent[-1][1])
        if event.kind is Kind.FAULT:
            self._worst = (event.peak, clip) if event.ongoing else None
        return _explained(event, clip, self._baseline, self._source, self._model)


def _explained(
    event: Event, peak: ScoredClip, baseline: Baseline, source: str, model: str
) -> Event:
    """With its origin, and for a fault the member that detected it and that one's explanation."""
    event = replace(event, source=source, machine=baseline.machine, model=model)
    if event.kind is not Kind.FAULT or not peak.reading.by_score:
        return event
    member = list(baseline.members)[baseline.top_member(peak.members)]
    return replace(event, member=member, change=peak.explanation or event.change)
