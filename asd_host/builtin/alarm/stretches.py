"""Joining consecutive clips into events, by strength and by persistence, in constant memory."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from asd_host.audio.statistics import MEAN
from asd_host.builtin.alarm.operating import SAME_SOUND_DB
from asd_host.contract import Array, Explanation
from asd_host.pipeline.alarm import Reading
from asd_host.pipeline.events import BAD_SIGNALS, CHANGES, Event, Kind
from asd_host.pipeline.step import ScoredClip

STRONG = 2.0
"""One clip is an event by itself at this many times the threshold's height above normal."""

_PERSISTENT = 3
"""So many weaker clips make an event, and so many normal ones in a row end it."""


@dataclass
class _Stretch:
    kind: Kind
    start: float
    end: float
    peak: int
    worst: ScoredClip
    clips: int = 0
    faults: int = 0
    """Clips of the kind "fault" in a row."""
    calm: int = 0
    announced: bool = False


class Stretches:
    def __init__(self, change: Callable[[Reading, Array], Explanation]) -> None:
        self._change = change
        self._count = 0
        self._stretch: _Stretch | None = None
        self._before: ScoredClip | None = None
        self._held: ScoredClip | None = None

    def push(self, clip: ScoredClip) -> list[Event]:
        """Take the next clip. Return the events that it establishes or shows to be over."""
        before, held, self._held = self._before, self._held, None
        # A clip in which the machine stops, starts or changes load scores high, and is no fault.
        # Which it is shows only in the next clip.
        if before and held and _is_changeover(before, held, clip):
            self._count += 1
            if self._stretch and self._stretch.kind not in CHANGES:
                self._stretch.end = held.end
            return self._take(clip, held.start if clip.reading.kind else clip.start)
        events = self._take(held, held.start) if held else []
        if clip.reading.kind is Kind.FAULT and before and not held and not _is_fault(before):
            self._held = clip
            return events
        return events + self._take(clip, clip.start)

    def finish(self) -> list[Event]:
        """End the sound. Return the events that were still open."""
        held, self._held = self._held, None
        return (self._take(held, held.start) if held else []) + self._close()

    def _take(self, clip: ScoredClip, start: float) -> list[Event]:
        index, self._count, self._before = self._count, self._count + 1, clip
        kind, stretch = clip.reading.kind, self._stretch
        if kind is None:
            if stretch:
                stretch.calm += 1
                patience = _PERSISTENT - (not stretch.announced) if stretch.kind in CHANGES else 1
                return self._close() if stretch.calm >= patience else []
            return []
        strong = kind is Kind.FAULT and clip.reading.gross
        events = (
            self._close()
            if stretch and _breaks(stretch, kind, clip.score > clip.reading.strong)
            else []
        )
        stretch = self._stretch = self._stretch or _Stretch(kind, start, clip.end, index, clip)
        stretch.end, stretch.calm, stretch.clips = clip.end, 0, stretch.clips + 1
        stretch.faults = stretch.faults + 1 if kind is Kind.FAULT else 0
        if _rank(clip) > _rank(stretch.worst) and (not stretch.announced or kind is stretch.kind):
            stretch.peak, stretch.worst, stretch.kind = index, clip, kind
        if not stretch.announced and (
            strong or kind not in CHANGES or stretch.clips >= _PERSISTENT
        ):
            stretch.announced = True
            events.append(self._event(stretch, ongoing=True))
        return events

    def _close(self) -> list[Event]:
        stretch, self._stretch = self._stretch, None
        return [self._event(stretch, ongoing=False)] if stretch and stretch.announced else []

    def _event(self, stretch: _Stretch, *, ongoing: bool) -> Event:
        worst, span = stretch.worst, (stretch.start, stretch.end)
        if stretch.kind in BAD_SIGNALS:
            return Event(*span, stretch.kind, math.nan, stretch.peak, ongoing=ongoing)
        change, fields = self._change(worst.reading, worst.statistics), worst.reading.event_fields()
        return Event(*span, stretch.kind, worst.score, stretch.peak, change, ongoing, **fields)


def _breaks(stretch: _Stretch, kind: Kind, strong: bool) -> bool:
    """A change of level keeps its name through a stray fault, and a fault through anything."""
    if stretch.kind not in CHANGES or kind not in CHANGES:
        return kind is not stretch.kind
    lasting = kind is Kind.FAULT and stretch.faults + 1 >= _PERSISTENT
    return stretch.kind is Kind.LEVEL and stretch.announced and (strong or lasting)


def _rank(clip: ScoredClip) -> tuple[bool, float]:
    reading = clip.reading
    return reading.by_score, clip.score if reading.by_score else abs(reading.level_db)


def _is_fault(clip: ScoredClip) -> bool:
    return clip.reading.kind is Kind.FAULT


def _is_changeover(before: ScoredClip, clip: ScoredClip, after: ScoredClip) -> bool:
    """Whether two clips differ, and the one between them is only a part of each."""
    if _is_fault(after) and after.reading.gross:
        return False
    if {before.reading.kind, after.reading.kind} & {Kind.FROZEN, Kind.CLIPPED}:
        return True
    low, high = np.sort([before.statistics[MEAN], after.statistics[MEAN]], axis=0)
    outside = clip.statistics[MEAN] - clip.statistics[MEAN].clip(low, high)
    states = [(each.reading.kind, each.reading.condition) for each in (before, after)]
    differ = states[0] != states[1] and _rms(high - low) > SAME_SOUND_DB
    return differ and not _is_fault(after) and _rms(outside) < SAME_SOUND_DB / 2


def _rms(decibels: Array) -> float:
    return float(np.sqrt(np.mean(decibels**2)))
