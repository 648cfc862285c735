"""Grouping consecutive clips into events, by strength and by persistence."""

import math
from dataclasses import dataclass

from asd_host.audio.statistics import LEVEL
from asd_host.builtin.alarm.reference import Reference
from asd_host.contract import Array
from asd_host.pipeline.events import BAD_SIGNALS, Event, Kind

FALSE_EVENTS_PER_DAY = 0.5
"""Half is spent on single strong clips, half on runs of weak ones."""

_LEVEL_CLIPS = 3  # a change of level begins and ends with this many clips in a row
_SAME_LEVEL_DB = 4.0


@dataclass
class Stretch:
    """One clip, or consecutive clips that are or may become one event."""

    kind: Kind
    start: float
    end: float
    score: float
    peak: int
    row: Array
    net: float = 0.0
    """A single clip's score, less its operating condition's threshold offset."""
    suspects: int = 0
    """Clips over the threshold."""
    clips: int = 1
    size_db: float = 0.0
    """How far the level of ``row`` has moved, in a stop or a change of level."""
    announced: bool = False

    def extend(self, later: "Stretch") -> None:
        self.end = later.end
        self.clips += later.clips
        self.suspects += later.suspects
        if (later.size_db, later.score) > (self.size_db, self.score):
            self.size_db, self.peak, self.row = later.size_db, later.peak, later.row
        self.score = max(self.score, later.score)

    def event(self, reference: Reference, *, ongoing: bool = False) -> Event:
        score = math.nan if self.kind in BAD_SIGNALS else self.score
        change = reference.change(self.kind, self.row)
        return Event(self.start, self.end, self.kind, score, self.peak, change, ongoing)


class Tracker:
    """Follows consecutive clips that do not overlap, in constant memory."""

    def __init__(self, reference: Reference, threshold: float, clip_seconds: float) -> None:
        self._reference = reference
        self._threshold = threshold
        # -log p is exponential with mean 1 on normal sound. The sum of (-log p - ordinary),
        # held at or above 0, is Page's CUSUM. It passes h under (1 - decay) * exp(-decay * h)
        # times a clip, where decay solves exp(-decay * ordinary) = 1 - decay. Few clips show the
        # mean of normal sound only roughly, so more must count as ordinary.
        self._ordinary = min(2 + 20 * reference.tail.autocorrelation_time / reference.tail.clips, 3)
        decay = 1.0
        for _ in range(20):
            decay = 1 - math.exp(-decay * self._ordinary)
        chance = min(FALSE_EVENTS_PER_DAY / 2 * clip_seconds / 86400, 0.01)
        self._strong = max(reference.tail.score(chance), threshold)
        self._enough = math.log((1 - decay) / chance) / decay
        self._pushed = 0
        self._evidence = 0.0
        self._fault: Stretch | None = None
        self._state: Stretch | None = None
        self._state_missed = 0
        self._held: Stretch | None = None
        self._before: Stretch | None = None

    def push(self, start: float, end: float, score: float, statistics: Array) -> list[Event]:
        """Take the next clip. Return the events that it establishes or shows to be over."""
        net = score - self._reference.profiles.threshold_offset(statistics)
        kind = self._kind(net, statistics)
        row = statistics.copy()  # the caller may reuse its buffer
        clip = Stretch(
            kind or Kind.FAULT, float(start), float(end), float(score), self._pushed, row
        )
        clip.net, clip.suspects = net, int(net > self._threshold)
        self._pushed += 1
        held, self._held = self._held, None
        before, state = self._before, self._state

        # A clip in which the machine stops, starts or changes load scores high, and is no fault.
        # Which it is shows only in the next clip.
        if held and before and self._is_changeover(before, held, clip):
            if state and state.announced and not self._state_missed:
                state.end = held.end
            elif kind:
                clip.start = held.start
            return self._take(clip)
        events = self._take(held) if held else []
        doubtful = clip.suspects and (not kind or (kind is Kind.LEVEL and not self._state))
        if doubtful and self._before and self._is_calm(self._before, clip):
            self._held = clip
            return events
        return events + self._take(clip)

    def finish(self) -> list[Event]:
        """End the sound. Return the events that were still open."""
        held, self._held = self._held, None
        return (self._take(held) if held else []) + self._end_state() + self._end_fault()

    def _is_calm(self, clip: Stretch, beside: Stretch) -> bool:
        return clip.kind is not Kind.FAULT or clip.net <= max(self._threshold, beside.net / 3)

    def _is_changeover(self, before: Stretch, clip: Stretch, after: Stretch) -> bool:
        mixed = self._reference.profiles.changeover(before.row, clip.row, after.row)
        partly_bad = not {before.kind, after.kind}.isdisjoint([Kind.FROZEN, Kind.CLIPPED])
        return (mixed or partly_bad) and self._is_calm(after, clip)

    def _take(self, clip: Stretch) -> list[Event]:
        # A copy, as the clip itself may grow into an event.
        self._before = Stretch(
            clip.kind, clip.start, clip.end, clip.score, clip.peak, clip.row, clip.net
        )
        if clip.kind is Kind.FAULT:
            return self._miss_state() + self._weigh(clip)
        # A change of level may be a passing noise: it neither ends a fault at once nor adds to it.
        fault = (
            self._add_evidence(-self._ordinary) if clip.kind is Kind.LEVEL else self._end_fault()
        )
        return fault + self._follow_state(clip)

    def _kind(self, score: float, row: Array) -> Kind | None:
        """A lasting change keeps its name, although single clips in it could bear another."""
        kind = self._reference.state(score, row, self._threshold)
        state, fault = self._state, self._fault
        if kind in BAD_SIGNALS or score <= self._threshold:
            return kind
        if kind is Kind.LEVEL and fault and fault.announced and fault.clips >= _LEVEL_CLIPS:
            return None
        settled = state and state.clips >= _LEVEL_CLIPS and state.suspects > state.clips / 2
        if state and settled and abs(row[LEVEL] - state.row[LEVEL]) < _SAME_LEVEL_DB:
            return state.kind if self._reference.profiles.state(row, suspect=False) else kind
        return kind

    def _weigh(self, clip: Stretch) -> list[Event]:
        strong = clip.net > self._strong
        step = math.inf if strong else self._reference.tail.neg_log_p_of(clip.net) - self._ordinary
        events = self._add_evidence(step)
        if step <= 0:
            return events
        fault, certain = self._fault, self._evidence >= self._enough
        if fault is None or (strong and not fault.announced and fault.end < clip.start):
            fault = self._fault = clip
        elif certain or not fault.announced or clip.score > fault.score:
            fault.extend(clip)
        return self._announce(fault) if certain else []

    def _add_evidence(self, step: float) -> list[Event]:
        if not (self._fault and self._fault.announced):
            step /= self._reference.tail.autocorrelation_time
        # Held at `_enough`, so that the worst fault is over a few calm clips after its end.
        self._evidence = min(self._evidence + step, self._enough)
        return self._end_fault() if self._evidence <= 0 else []

    def _follow_state(self, clip: Stretch) -> list[Event]:
        events = []
        if change := self._reference.change(clip.kind, clip.row):
            clip.size_db = abs(change.change_db)
        if self._state and self._state.kind == clip.kind:
            self._state.extend(clip)
        else:
            events = self._end_state()
            self._state = clip
        self._state_missed = 0
        if (
            clip.kind is not Kind.LEVEL
            or self._state.clips >= _LEVEL_CLIPS
            or clip.net > self._strong
        ):
            events += self._announce(self._state)
        return events

    def _miss_state(self) -> list[Event]:
        self._state_missed += 1
        state = self._state
        lingers = state and state.kind is Kind.LEVEL and state.announced
        return [] if lingers and self._state_missed < _LEVEL_CLIPS else self._end_state()

    def _end_fault(self) -> list[Event]:
        run, self._fault, self._evidence = self._fault, None, 0.0
        return [run.event(self._reference)] if run and run.announced else []

    def _end_state(self) -> list[Event]:
        run, self._state = self._state, None
        return [run.event(self._reference)] if run and run.announced else []

    def _announce(self, run: Stretch) -> list[Event]:
        if run.announced:
            return []
        run.announced = True
        return [run.event(self._reference, ongoing=True)]
