"""One machine's alarm: calibrating it, storing it, and deciding on a recording."""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Self

import numpy as np

from asd_host.builtin.alarm.profiles import GONE_DB, Profile, Profiles
from asd_host.builtin.alarm.reference import Reference
from asd_host.builtin.alarm.signal_quality import SignalQuality
from asd_host.builtin.alarm.tail import Tail
from asd_host.builtin.alarm.tracker import FALSE_EVENTS_PER_DAY, Stretch, Tracker
from asd_host.contract import Array
from asd_host.errors import Refusal
from asd_host.model.schema import AlarmEntry, ProfileEntry, SignalEntry, TailEntry
from asd_host.pipeline.alarm import NormalClips
from asd_host.pipeline.events import Event, Kind

FEW_CLIPS = 6
"""A recording of up to this many clips gets one verdict, at the false-alarm rate of one clip."""
_OFFSET = 1.5  # times its excess: the scores of a seldom-recorded condition also scatter more


@dataclass(frozen=True)
class Alarm:
    """Decides, from fused scores and statistics, whether one machine's sound is normal."""

    false_alarm_rate: float
    """The share of normal clips that was asked to score over the threshold."""
    notes: tuple[str, ...]
    """What the user should know about this fit, in whole sentences."""
    clip_seconds: float
    reference: Reference
    false_events_per_day: float = FALSE_EVENTS_PER_DAY
    """What to expect in long recordings of sound that is as steady as the normal sound was."""

    @cached_property
    def threshold(self) -> float:
        return self.reference.tail.score(self.false_alarm_rate)

    @classmethod
    def fit(
        cls,
        scores: Array,
        statistics: Array,
        *,
        rate: int,
        false_alarm_rate: float,
        clip_seconds: float,
        offsets: Array | float = 0.0,
    ) -> Self:
        """From held-out fused normal scores in time order, and the normal clips' statistics.

        ``offsets`` say, for each row of statistics, how much higher such a clip may score.
        """
        scores = np.asarray(scores, np.float64)
        profiles = Profiles.fit(statistics, np.broadcast_to(offsets, len(statistics)))
        reference = Reference(SignalQuality.fit(statistics), profiles, Tail.fit(scores))
        notes = tuple(_notes(reference, rate, false_alarm_rate, clip_seconds))
        return cls(false_alarm_rate, notes, clip_seconds, reference)

    @classmethod
    def load(cls, entry: AlarmEntry, clip_seconds: float) -> Self:
        reference = Reference(
            SignalQuality(**dict(entry.signal)),
            Profiles(
                tuple(Profile(**dict(profile)) for profile in entry.profiles),
                entry.level_margin_db,
                entry.shape_tolerance_db,
            ),
            Tail(**dict(entry.tail)),
        )
        return cls(entry.false_alarm_rate, entry.notes, clip_seconds, reference)

    def entry(self) -> AlarmEntry:
        profiles = self.reference.profiles
        return AlarmEntry(
            false_alarm_rate=self.false_alarm_rate,
            tail=TailEntry(**asdict(self.reference.tail)),
            signal=SignalEntry(**asdict(self.reference.signal)),
            profiles=tuple(ProfileEntry(**asdict(profile)) for profile in profiles.groups),
            level_margin_db=profiles.margin_db,
            shape_tolerance_db=profiles.tolerance_db,
            notes=self.notes,
        )

    def refusal(self, statistics: Array) -> Refusal | None:
        return self.reference.signal.refusal(statistics)

    def tracker(self) -> Tracker:
        """Start following one long recording or stream."""
        return Tracker(self.reference, self.threshold, self.clip_seconds)

    def events(self, starts: Array, ends: Array, scores: Array, statistics: Array) -> list[Event]:
        """The events of one whole recording, in order of time. It alarms when there is any."""
        if len(scores) > 1:
            tracker = self.tracker()
            clips = zip(starts, ends, scores, statistics, strict=True)
            found = [event for clip in clips for event in tracker.push(*clip)] + tracker.finish()
            if final := [event for event in found if not event.ongoing]:
                return sorted(final, key=lambda event: event.start)
        return self._as_a_whole(starts, ends, scores, statistics) if len(scores) else []

    def _as_a_whole(
        self, starts: Array, ends: Array, scores: Array, statistics: Array
    ) -> list[Event]:
        """The verdict on a recording that is too short to establish an event by persistence."""
        reference, count = self.reference, len(scores)
        net = [
            s - reference.profiles.threshold_offset(r)
            for s, r in zip(scores.tolist(), statistics, strict=True)
        ]
        peak = net.index(max(net))
        kind = reference.state(net[peak], statistics[peak], self.threshold)
        few = count <= FEW_CLIPS
        if sum(net) / count > self.threshold or (
            kind
            and few
            and all(reference.state(net[peak], row, self.threshold) for row in statistics)
        ):
            first, last = 0, -1
        elif 1 < count <= FEW_CLIPS and net[peak] > reference.tail.score(
            self.false_alarm_rate / count
        ):
            first = last = peak
        else:
            return []
        span = float(starts[first]), float(ends[last])
        return [
            Stretch(kind or Kind.FAULT, *span, float(scores[peak]), peak, statistics[peak]).event(
                reference
            )
        ]


def calibrate(normal: NormalClips, false_alarm_rate: float) -> Alarm:
    excess = _excess(normal.scores, normal.conditions)
    kept = ~(normal.outliers.gross & ~normal.confirmed)
    return Alarm.fit(
        (normal.scores - excess)[~normal.outliers.mask & ~np.isnan(normal.scores)],
        normal.statistics[kept],
        offsets=_OFFSET * excess[kept],
        rate=normal.rate,
        false_alarm_rate=false_alarm_rate,
        clip_seconds=normal.clip_seconds,
    )


def _excess(fused: Array, conditions: Array) -> Array:
    """For each clip, how much higher its operating condition scores than the most usual one."""
    excess, scored = np.zeros(len(fused)), ~np.isnan(fused)
    usual = fused[scored & (conditions == 0)]
    for condition in np.unique(conditions[conditions > 0]):
        # A lone clip was scored by a model that was trained on nothing like it.
        if len(own := fused[scored & (conditions == condition)]) > 1 and len(usual):
            excess[conditions == condition] = max(
                0, np.quantile(own, 0.75) - np.quantile(usual, 0.75)
            )
    return excess


def _notes(
    reference: Reference, rate: int, false_alarm_rate: float, clip_seconds: float
) -> Iterator[str]:
    clips = reference.tail.clips
    # The highest of n scores shows a rate of 1 / (n + 1), and nothing smaller.
    needed = math.ceil(
        (1 / false_alarm_rate - 1) * math.sqrt(reference.tail.autocorrelation_time) - 1e-9
    )
    if clips < needed:
        yield (
            f"{clips} held-out normal clip{'s' * (clips > 1)} ({_duration(clips * clip_seconds)}) "
            f"cannot show a false-alarm rate of {false_alarm_rate:g}, so the threshold and the "
            "false events a day are extrapolated, and faint faults may be missed. "
            f"At least {_minutes(needed * clip_seconds)} of normal sound would show it."
        )
    levels = [group.level_db for group in reference.profiles.groups]
    if (drop := max(levels) - min(levels)) > GONE_DB:
        yield (
            f"Some of the normal sound is {drop:.0f} dB quieter than the loudest. If the machine "
            "stood still then, a stop will pass as normal."
        )
    yield from reference.signal.notes(rate)


def _duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 120 else _minutes(seconds)


def _minutes(seconds: float) -> str:
    minutes = math.ceil(seconds / 60)
    return f"{minutes} minute{'s' * (minutes > 1)}"
