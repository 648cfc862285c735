"""Page's CUSUM over a machine's observations, and the incidents that it opens and closes."""

import math
from collections import defaultdict
from dataclasses import replace
from datetime import datetime, timedelta
from statistics import median, median_low

from asd_host.builtin.conditions.growth import doubling_hours
from asd_host.builtin.conditions.state import Observation, OpenIncident, State
from asd_host.contract import Machine
from asd_host.errors import UsageError
from asd_host.pipeline.alarm import Reading
from asd_host.pipeline.conditions import Condition, Incident, Status
from asd_host.pipeline.events import BAD_SIGNALS, CHANGES, Kind
from asd_host.pipeline.verdicts import Verdict

OBSERVATION_SECONDS = 20.0
"""Sound within this time shares its background, and counts as one observation."""

_YEAR_SECONDS = 365.25 * 86400
# An observation adds its log-likelihood ratio for a shift of two deviations, 2 (z - 1). One in
# eight normal ones is allowed to be a passing noise of any size, which bounds that at ln 8.
_REFERENCE, _MOST, _LEAST = 1.0, 2.0, -3.0
_RECOVERY_REFERENCE = 0.5  # so that a change near the reference does not come and go
_LEAST_LIMIT = 3 * _MOST
"""No fewer than three observations make an incident."""
_LARGE = 6.0
"""Severity: 6 dB louder, or a score six times as far out as the threshold. Tuned on `femto`."""
_FAST_DB = 3.0
"""A rise of level from one `_SMOOTHED` observations to the next."""
_SMOOTHED = 3
_REMEMBERED = 48
_SUBSIDING = 0.8
_FADE_SECONDS, _FADE_OBSERVATIONS = 86400, 20
"""Both must pass in other operating conditions before the evidence in one is gone."""


class ConditionTracker:
    """Follows one machine. Each method returns the changes of its condition."""

    def __init__(
        self, machine: Machine, false_incidents_per_year: float, state: str | None = None
    ) -> None:
        self._machine, self._budget = machine, false_incidents_per_year
        try:
            self._state = State.model_validate_json(state) if state else State()
        except ValueError as error:
            raise UsageError(f"that is not a tracker's state: {error}") from None

    def state(self) -> str:
        """As JSON, for a tracker that goes on from here."""
        return self._state.model_dump_json()

    @property
    def condition(self) -> Condition:
        return self._state.condition

    @property
    def status(self) -> Status:
        state = self._state
        status = Status(self._machine, state.condition, state.previous, state.since, state.reason)
        if not state.incident:
            return status
        subsiding = max(state.cusums.values(), default=0) < _SUBSIDING
        return replace(
            status,
            severity=self._severity(),
            subsiding=subsiding,
            doubling_hours=None if subsiding else doubling_hours(state.observations),
            incident=Incident(state.incident.start, state.incident.condition, state.finding),
        )

    def update(self, verdict: Verdict) -> list[Status]:
        """Take the next recording. It must have a time."""
        if verdict.time is None:
            raise UsageError(
                f"{verdict.recording.name} has no time, so it has no place in a trend."
            )
        state, began = self._state, verdict.time.timestamp()
        if state.incident and began < state.incident.start.timestamp() and verdict.alarm is False:
            return self._become(state.incident.condition, verdict.time)  # it says nothing of now
        if verdict.refusal:
            return self.lose(verdict.status, verdict.time)
        clips, changes = verdict.clip_scores, []
        finding = verdict.finding if verdict.kind in CHANGES else ""
        # Recordings that seem to overlap, as under a bare date, are separate observations.
        if state.last_end and began + clips.end[-1] / 2 < state.last_end:
            state.gathered_seconds = max(state.gathered_seconds, OBSERVATION_SECONDS)
        spans = zip(clips.start.tolist(), clips.end.tolist(), clips.readings, strict=True)
        for start, end, reading in spans:
            changes += self.push(
                reading, verdict.time + timedelta(seconds=start), end - start, finding
            )
        return changes

    def push(self, reading: Reading, time: datetime, seconds: float, finding: str) -> list[Status]:
        """Take the next clip. ``finding`` is the latest fault or change of level, in words."""
        state = self._state
        # After a clock was set back, or where recordings share a date, sound is laid end to end.
        end = time.timestamp() + seconds
        elapsed = max(seconds, end - (state.last_end or end))
        state.last_end, state.clock = end, state.clock + elapsed
        if reading.kind in BAD_SIGNALS:
            return self._become(Condition.UNKNOWN, time, BAD_SIGNALS[reading.kind])
        if reading.kind is Kind.STOPPED:
            return self._become(Condition.STOPPED, time)
        state.finding = finding or state.finding
        level = reading.level_db if reading.kind is Kind.FAULT else 0.0
        state.gathered.append((reading.condition, reading.evidence, reading.severity, level))
        state.gathered_seconds += elapsed
        if state.gathered_seconds >= OBSERVATION_SECONDS - 1e-3 and (ended := self._observe(time)):
            return ended
        return self._become(state.incident.condition if state.incident else Condition.NORMAL, time)

    def lose(self, reason: str, time: datetime) -> list[Status]:
        """Nothing can be said from ``time`` on. An incident stays open."""
        return self._become(Condition.UNKNOWN, time, reason)

    def close_incident(self, time: datetime) -> list[Status]:
        """End the open incident, as after a repair, and forget its evidence."""
        state, incident = self._state, self.status.incident
        if not incident:
            return []
        state.incident, state.cusums, state.finding, state.observations = None, {}, "", []
        if state.condition in (Condition.WARNING, Condition.ALARM):
            self._become(Condition.NORMAL, time)
        return [replace(self.status, incident=replace(incident, end=time))]

    def _observe(self, time: datetime) -> list[Status]:
        """Weigh the clips gathered. Returns the end of an incident, if this is one."""
        state = self._state
        conditions, _, severity, level = zip(*state.gathered, strict=True)
        self._accumulate()
        if not state.incident or state.cusums.keys() & conditions:
            seen = Observation(
                seconds=state.clock, severity=median_low(severity), level_db=median_low(level)
            )
            state.observations = [*state.observations[1 - _REMEMBERED :], seen]
        if state.incident and not state.cusums:
            self._become(state.incident.condition, time)
            return self.close_incident(time)
        if state.incident:
            if self._severity() >= _LARGE or self._rises_fast():
                state.incident.condition = Condition.ALARM
        elif not state.cusums:
            state.finding = ""
        elif max(state.cusums.values()) >= 1 - 1e-9:
            state.incident = OpenIncident(start=time, condition=Condition.WARNING)
        return []

    def _accumulate(self) -> None:
        """Each operating condition has a CUSUM, since a fault may show at one speed alone."""
        state = self._state
        seconds, clips = state.gathered_seconds, state.gathered
        state.gathered, state.gathered_seconds = [], 0.0
        limit = max(-math.log(self._budget * seconds / _YEAR_SECONDS), _LEAST_LIMIT)
        reference = _RECOVERY_REFERENCE if state.incident else _REFERENCE
        steps: dict[int, float] = defaultdict(float)
        for condition, evidence, *_ in clips:
            steps[condition] += (
                min(max(2 * (evidence - reference), _LEAST), _MOST) / len(clips) / limit
            )
        fade = min(seconds / _FADE_SECONDS, 1 / _FADE_OBSERVATIONS)
        sums = {c: state.cusums.get(c, 0) + steps.get(c, -fade) for c in {*state.cusums, *steps}}
        state.cusums = {condition: min(total, 1) for condition, total in sums.items() if total > 0}

    def _severity(self) -> float:
        return median(each.severity for each in self._state.observations[-_SMOOTHED:])

    def _rises_fast(self) -> bool:
        levels = [each.level_db for each in self._state.observations[-2 * _SMOOTHED :]]
        now, before = median(levels[-_SMOOTHED:]), median(levels[:_SMOOTHED])
        return now > 0 and now - before >= _FAST_DB

    def _become(self, condition: Condition, time: datetime, reason: str = "") -> list[Status]:
        state = self._state
        if condition is state.condition and state.since:
            state.reason = reason
            return []
        state.previous = state.condition if state.since else None
        state.condition, state.since, state.reason = condition, time, reason
        return [self.status]
