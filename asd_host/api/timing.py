"""Recordings' times, and the conditions that follow from verdicts in their order."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from asd_host.builtin.conditions.tracker import ConditionTracker
from asd_host.builtin.formats.timestamps import time_in_metadata
from asd_host.contract import Machine
from asd_host.errors import UsageError
from asd_host.pipeline.conditions import Status
from asd_host.pipeline.verdicts import Verdict
from asd_host.recordings import NO_MACHINE, Recording, names
from asd_host.recordings.times import DATE_ORDERS, DateOrder, time_in_name
from asd_host.wording import listed


class Clock:
    """Reads when recordings were made."""

    def __init__(self, date_order: str | None = None) -> None:
        orders: dict[str | None, DateOrder | None] = {None: None, **{o: o for o in DATE_ORDERS}}
        if (key := date_order and date_order.lower()) not in orders:
            raise UsageError(f'the date order "{date_order}" is none of {", ".join(DATE_ORDERS)}.')
        self._order, self._noted = orders[key], False
        self._notes: list[str] = []
        self._allowed: dict[Path, set[DateOrder]] = defaultdict(lambda: set(DATE_ORDERS))
        self._counted: set[Path] = set()  # folders in whose names a counter follows the date

    def take_notes(self) -> list[str]:
        """What is new to say. Ambiguous dates are mentioned once."""
        notes, self._notes = self._notes, []
        return notes

    def __call__(self, paths: Sequence[Path]) -> list[datetime | None]:
        """By name, or else by metadata. Names in one folder may settle each other's order."""
        named = [time_in_name(path) for path in paths]
        for path, time in zip(paths, named, strict=True):
            if time:
                self._allowed[path.parent] &= time.readings.keys()
            if time and time.counted:
                self._counted.add(path.parent)
        times = []
        for path, time in zip(paths, named, strict=True):
            found = time.under(self._order or self._settled(path.parent)) if time else None
            whole = time and time.whole and path.parent not in self._counted
            if found and not whole:
                found = found.replace(hour=0, minute=0, second=0)
            if not (found and whole) and not names.parse_dcase(path.name):
                found = time_in_metadata(path) or found
            if time and not found and not self._noted:
                self._noted = True
                options = [f"{order} for {day:%Y-%m-%d}" for order, day in time.readings.items()]
                self._notes.append(
                    f"The date in {path.name} is ambiguous, so such names give no time. "
                    f"Choose with --date-order: {', '.join(options)}."
                )
            times.append(found)
        return times

    def _settled(self, folder: Path) -> DateOrder | None:
        """The one order that all the folder's names have allowed, if there is just one."""
        return next(iter(allowed)) if len(allowed := self._allowed[folder]) == 1 else None


def in_order(recordings: Sequence[Recording], clock: Clock) -> list[Recording]:
    """With each machine's training recordings in order of time, where all of them have one."""
    ordered, places = list(recordings), defaultdict(list)
    for index, recording in enumerate(recordings):
        if recording.split == "train":
            places[recording.machine].append(index)
    for own in places.values():
        times = [time.timestamp() for time in clock([recordings[i].path for i in own]) if time]
        if len(times) == len(own):
            for place, (_, index) in zip(own, sorted(zip(times, own, strict=True)), strict=True):
                ordered[place] = recordings[index]
    return ordered


@dataclass(frozen=True)
class Trends:
    verdicts: list[Verdict]
    """Each machine's in order of time, in the places that its recordings with a time had."""
    changes: dict[int, list[Status]]
    """By the index of the verdict that brought them."""
    final: dict[Machine, Status]
    notes: list[str]


def follow(verdicts: Sequence[Verdict], clock: Clock, false_incidents_per_year: float) -> Trends:
    timed, times = defaultdict(list), clock([verdict.path for verdict in verdicts])
    trends = Trends(list(verdicts), {}, {}, [])
    for index, (verdict, time) in enumerate(zip(verdicts, times, strict=True)):
        if time and verdict.machine != NO_MACHINE:
            timed[verdict.machine].append((index, time, verdict))
    if untimed := [
        v.recording.name
        for v, t in zip(verdicts, times, strict=True)
        if not t and v.machine in timed
    ]:
        trends.notes.append(f"Left out of the condition, for lack of a time: {listed(untimed)}")
    for machine, own in timed.items():
        tracker = ConditionTracker(machine, false_incidents_per_year)
        in_order = sorted(own, key=lambda item: item[1].timestamp())
        for (place, _, _), (_, time, verdict) in zip(own, in_order, strict=True):
            verdict = replace(verdict, time=time)
            if changes := tracker.update(verdict):
                trends.changes[place] = [replace(each, model=verdict.model) for each in changes]
            trends.verdicts[place] = replace(verdict, condition=tracker.condition)
        trends.final[machine] = tracker.status
    trends.notes.extend(clock.take_notes())
    return trends
