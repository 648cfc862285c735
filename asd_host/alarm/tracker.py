"""Grouping consecutive clips into events, by strength and by persistence."""

import math
from dataclasses import dataclass

from asd_host.alarm.events import Event, Kind
from asd_host.alarm.profiles import Profiles
from asd_host.alarm.signal import Signal
from asd_host.alarm.tail import Tail
from asd_host.contract import Array

FALSE_EVENTS_PER_DAY = 0.5
"""Half is spent on single strong clips, half on runs of weak ones."""

# Surprise is exponential with mean 1 on normal sound. The sum of (surprise - _ORDINARY), held at
# or above 0, is Page's CUSUM; it passes h about _PASSES * exp(-_DECAY * h) times a clip, where
# _DECAY solves exp(-_DECAY * _ORDINARY) = 1 - _DECAY.
_ORDINARY = 3.0
_DECAY = 0.9405
_PASSES = 0.05
_LEVEL_CLIPS = 3  # a change of level begins and ends with this many clips in a row


@dataclass
class _Run:
    """Clips that are, or may become, one event."""

    kind: Kind
    start: float
    end: float
    score: float
    peak: int
    row: Array
    clips: int = 1
    announced: bool = False

    def extend(self, clip: "_Run") -> None:
        self.end = clip.end
        self.clips += 1
        if clip.score > self.score:
            self.score, self.peak, self.row = clip.score, clip.peak, clip.row


class Tracker:
    """Follows consecutive clips that do not overlap, in constant memory."""

    def __init__(
        self, tail: Tail, profiles: Profiles, signal: Signal, threshold: float, clip_seconds: float
    ) -> None:
        self._tail, self._profiles, self._signal = tail, profiles, signal
        self._threshold = threshold
        chance = FALSE_EVENTS_PER_DAY / 2 * clip_seconds / 86400
        self._strong = max(tail.score(-math.log(chance)), threshold)
        self._enough = math.log(_PASSES / chance) / _DECAY
        self._pushed = 0
        self._evidence = 0.0
        self._fault: _Run | None = None
        self._state: _Run | None = None
        self._state_missed = 0
        self._held: _Run | None = None

    def push(self, start: float, end: float, score: float, vitals_row: Array) -> list[Event]:
        """Take the next clip. Return the events that it establishes or shows to be over."""
        kind = classify(self._signal, self._profiles, self._threshold, score, vitals_row)
        unscored = kind in ("silent", "bandwidth")
        clip = _Run(
            kind or "fault",
            float(start),
            float(end),
            math.nan if unscored else float(score),
            self._pushed,
            vitals_row.copy(),
        )
        self._pushed += 1
        held, self._held = self._held, None
        if kind:
            if held:
                clip.start = held.start
            return self._end_fault() + self._follow_state(clip)

        events = self._weigh(held) if held else []
        # A clip in which the sound stops or comes back scores high, and is no fault.
        interrupted = self._profiles.interrupted(vitals_row)
        if interrupted and self._state and self._state.announced and not self._state_missed:
            self._state.end = clip.end
            return events + self._end_state()
        events += self._miss_state()
        if interrupted and not held:
            self._held = clip
            return events
        return events + self._weigh(clip)

    def finish(self) -> list[Event]:
        """End the sound. Return the events that were still open."""
        held, self._held = self._held, None
        return (self._weigh(held) if held else []) + self._end_state() + self._end_fault()

    def _weigh(self, clip: _Run) -> list[Event]:
        step = (self._tail.surprise(clip.score) - _ORDINARY) / self._tail.memory
        strong = clip.score > self._strong
        self._evidence = self._enough if strong else min(self._evidence + step, self._enough)
        if self._evidence <= 0:
            return self._end_fault()
        fault = self._fault
        if fault is None or (strong and not fault.announced and fault.score <= self._threshold):
            fault = self._fault = clip
        elif step > 0:
            fault.extend(clip)
        return self._announce(fault) if self._evidence >= self._enough else []

    def _follow_state(self, clip: _Run) -> list[Event]:
        events = []
        if self._state and self._state.kind == clip.kind:
            self._state.extend(clip)
        else:
            events = self._end_state()
            self._state = clip
        self._state_missed = 0
        if clip.kind != "level" or self._state.clips >= _LEVEL_CLIPS or clip.score > self._strong:
            events += self._announce(self._state)
        return events

    def _miss_state(self) -> list[Event]:
        self._state_missed += 1
        state = self._state
        lingers = state and state.kind == "level" and state.announced
        return [] if lingers and self._state_missed < _LEVEL_CLIPS else self._end_state()

    def _end_fault(self) -> list[Event]:
        run, self._fault, self._evidence = self._fault, None, 0.0
        return [self._event(run, ongoing=False)] if run and run.announced else []

    def _end_state(self) -> list[Event]:
        run, self._state = self._state, None
        return [self._event(run, ongoing=False)] if run and run.announced else []

    def _announce(self, run: _Run) -> list[Event]:
        if run.announced:
            return []
        run.announced = True
        return [self._event(run, ongoing=True)]

    def _event(self, run: _Run, *, ongoing: bool) -> Event:
        change = explain(self._profiles, run.kind, run.row)
        return Event(run.start, run.end, run.kind, run.score, run.peak, change, ongoing)


def classify(
    signal: Signal, profiles: Profiles, threshold: float, score: float, row: Array
) -> Kind | None:
    if defect := signal.defect(row):
        return "silent" if defect.startswith("silent") else "bandwidth"
    if math.isnan(score):
        return "silent"
    return profiles.state(row, score > threshold)


def explain(profiles: Profiles, kind: Kind, row: Array):  # type: ignore[no-untyped-def]
    if kind == "fault":
        return profiles.band_change(row)
    return profiles.level_change(row) if kind in ("level", "stopped") else None
