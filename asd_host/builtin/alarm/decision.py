"""One machine's alarm: reading a clip against its condition's limits, and judging a recording."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from asd_host.audio.statistics import BANDS, LEVEL, MEAN, RATE, band_edges
from asd_host.builtin.alarm.limits import highest_rate
from asd_host.builtin.alarm.operating import is_stopped, shape_distances
from asd_host.builtin.alarm.reference import Limits, all_limits
from asd_host.builtin.alarm.signal_quality import SignalQuality
from asd_host.builtin.alarm.stretches import STRONG, Stretches
from asd_host.contract import Array, Explanation
from asd_host.errors import Refusal
from asd_host.pipeline.alarm import Decision, HeldOutRate, NormalClips, Reading
from asd_host.pipeline.events import Event, Kind
from asd_host.pipeline.step import ScoredClip
from asd_host.wording import counted

_WHOLE_SECONDS, _WHOLE_CLIPS = 30.0, 6
"""A recording within either is also read as a whole, at the false-alarm rate of one clip."""
_USUAL_DEVIATIONS = 1.645
"""The sound is otherwise the same only if it scores like 95% of normal sound."""
_GROSS_LEVEL_DB = 3.0
"""A new sound as loud as all the rest."""
_LASTING_LEVEL_DB = 0.3
"""The least change of level that counts towards an incident: a microphone's own drift."""


class Alarm:
    def __init__(self, normal: NormalClips, false_alarm_rate: float) -> None:
        self._normal, self.false_alarm_rate = normal, false_alarm_rate
        self._signal = SignalQuality.fit(normal.statistics)
        self._limits = {1: all_limits(normal, false_alarm_rate, 1)}
        conditions = self._limits[1]
        self._spectra = np.stack([each.centre[MEAN] for each in conditions])
        self._levels = np.array([each.level for each in conditions])
        self._running = np.stack([each.centre for each in conditions if not each.standing])
        self._usual = next(each for each in conditions if not each.standing)
        self._stands = any(each.standing for each in conditions)

    @property
    def threshold(self) -> float:
        """Of the commonest operating condition."""
        return self._usual.threshold

    @property
    def level_db(self) -> float:
        return self._usual.level

    @property
    def bandwidth_hz(self) -> float:
        return self._signal.bandwidth_hz

    @cached_property
    def held_out(self) -> HeldOutRate:
        normal = self._normal
        rows = np.flatnonzero(~np.isnan(normal.scores))
        readings = [self.read(normal.scores[row], normal.statistics[row]) for row in rows]
        alarms = sum(each.kind is not None and not each.expected for each in readings)
        return HeldOutRate(len(rows), alarms, highest_rate(alarms, len(rows)))

    @property
    def notes(self) -> Iterator[str]:
        normal, clips = self._normal, len(self._normal.scores)
        # The highest of n scores shows a rate of 1 / (n + 1), and nothing smaller.
        if clips < (needed := math.ceil(1 / self.false_alarm_rate - 1)):
            minutes = math.ceil(needed * normal.clip_seconds / 60)
            yield (
                f"{counted(clips, 'normal clip')} cannot show a false-alarm rate of "
                f"{self.false_alarm_rate:g}, so the limits are extrapolated. At least "
                f"{counted(minutes, 'minute')} of normal sound, from several days, would show it."
            )
        if quiet := [each.level for each in self._limits[1] if each.standing]:
            drop = self._usual.level - max(quiet)
            yield f"Some of the normal sound is {drop:.0f} dB quieter: taken as standing still."
        yield from self._signal.notes(normal.statistics.item(0, RATE))

    def refusal(self, statistics: Array) -> Refusal | None:
        return self._signal.refusal(statistics)

    def generation(self, statistics: Array) -> int:
        return self._limits[1][self._condition(statistics)[0]].generation

    def read(self, score: float, statistics: Array, pooled: int = 1) -> Reading:
        """Read one clip, or the mean of ``pooled`` clips."""
        level = statistics.item(LEVEL)
        index, same_sound = self._condition(statistics)
        if pooled not in self._limits:
            self._limits[pooled] = all_limits(self._normal, self.false_alarm_rate, pooled)
        limits = self._limits[pooled][index]
        if is_stopped(statistics, self._running) or (limits.standing and same_sound):
            drop = level - float(self._running[:, LEVEL].min())
            return Reading(Kind.STOPPED, -1, level_db=drop, expected=self._stands)
        return self._running_reading(score, level, index, limits, same_sound)

    def change(self, reading: Reading, statistics: Array) -> Explanation:
        """What differs from the operating condition, going by level and spectrum alone."""
        rate = statistics.item(RATE)
        if reading.kind is not Kind.FAULT:
            return Explanation(0.0, rate / 2, reading.level_db)
        change = statistics[MEAN] - self._spectra[reading.condition]
        worst = int(np.abs(change).argmax())
        weak = np.flatnonzero(change * np.sign(change[worst]) < abs(change[worst]) / 2)
        first, stop = weak[weak < worst].max(initial=-1) + 1, weak[weak > worst].min(initial=BANDS)
        low, high = band_edges(rate)[[first, stop]].tolist()
        return Explanation(low, high, float(change[first:stop].mean()))

    def tracker(self) -> Stretches:
        return Stretches(self.change)

    def decide(self, clips: Sequence[ScoredClip]) -> Decision:
        events: list[Event] = []
        if len(clips) > 1:
            tracker = self.tracker()
            found = [event for clip in clips for event in tracker.push(clip)] + tracker.finish()
            events = sorted((e for e in found if not e.ongoing), key=lambda event: event.start)
        peak = max((clip for clip in clips if not clip.refusal), key=lambda clip: clip.score)
        short = len(clips) <= _WHOLE_CLIPS or clips[-1].end <= _WHOLE_SECONDS
        if short and not events and len({clip.reading.condition for clip in clips}) == 1:
            whole, mean = peak.reading, peak.statistics
            if len(clips) > 1:
                mean = np.mean([clip.statistics for clip in clips], axis=0)
                whole = self.read(sum(clip.score for clip in clips) / len(clips), mean, len(clips))
            if whole.kind:
                span, change = (clips[0].start, clips[-1].end), self.change(whole, mean)
                fields = whole.event_fields()
                event = Event(*span, whole.kind, peak.score, clips.index(peak), change, **fields)
                return Decision([event], whole.threshold if whole.by_score else math.nan)
        return Decision(events, _applied(events, clips, peak))

    def _condition(self, statistics: Array) -> tuple[int, bool]:
        """The nearest condition that fits, else the nearest; and whether its sound is the same."""
        conditions, bands, level = self._limits[1], statistics[MEAN], statistics.item(LEVEL)
        distances = shape_distances(bands, self._spectra).tolist()
        gaps, wander = self._spectra - bands, max(1, self._usual.highest - self._usual.level)
        squares = (np.vecdot(gaps, gaps) / BANDS + ((self._levels - level) / wander) ** 2).tolist()
        ranked = sorted(range(len(conditions)), key=squares.__getitem__)
        # Sound that was added later never takes a clip from a nearer condition.
        latest = conditions[ranked[0]].generation
        alike = [
            i
            for i in ranked
            if distances[i] <= conditions[i].shape_db and conditions[i].generation <= latest
        ]
        fitting = [i for i in alike if conditions[i].level_excess(level) <= 1]
        if found := fitting or [i for i in alike if not conditions[i].standing]:
            return found[0], True
        return next(i for i in ranked if not conditions[i].standing), False

    def _running_reading(
        self, score: float, level: float, index: int, limits: Limits, same_sound: bool
    ) -> Reading:
        rise, shift = score - limits.score, level - limits.level
        by_score, by_level = rise / (limits.threshold - limits.score), limits.level_excess(level)
        kind = None
        if by_score > 1 or by_level > 1:
            usual = by_score <= 1 and rise <= _USUAL_DEVIATIONS * limits.deviation
            kind = Kind.LEVEL if usual and same_sound else Kind.FAULT
        lasting = min(by_level, abs(shift) / _LASTING_LEVEL_DB)
        return Reading(
            kind,
            index,
            threshold=limits.threshold,
            strong=limits.score + STRONG * (limits.threshold - limits.score),
            gross=by_score > STRONG or (by_level > STRONG and shift > _GROSS_LEVEL_DB),
            by_score=by_score > 1,
            excess=max(by_score, by_level),
            # The limits of level lie about three deviations out, and count as one: levels drift.
            evidence=max(rise / limits.deviation, 3 * lasting - 2),
            severity=max(rise / limits.unit, min(lasting, 1), shift if lasting > 1 else 0),
            level_db=shift if by_level > 1 else 0.0,
        )


def _applied(events: Sequence[Event], clips: Sequence[ScoredClip], peak: ScoredClip) -> float:
    """The threshold that the highest score passed, or else had to pass. NaN where none applied."""
    faults = [clips[event.peak].reading for event in events if event.kind is Kind.FAULT]
    if passed := [reading.threshold for reading in faults if reading.by_score]:
        return min(passed)
    if any(not event.expected for event in events):
        return math.nan
    threshold = peak.reading.strong if len(clips) > 1 else peak.reading.threshold
    return threshold if peak.score <= threshold else math.nan
