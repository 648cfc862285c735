"""When the files of a watched folder were recorded."""

from collections.abc import Mapping, Sequence
from datetime import datetime
from pathlib import Path
from typing import Protocol

from asd_host.builtin.watch.notices import Notify
from asd_host.builtin.watch.trackers import now
from asd_host.store.stamps import Stamp


class Clock(Protocol):
    def __call__(self, paths: Sequence[Path]) -> list[datetime | None]:
        """By their names or metadata."""

    def take_notes(self) -> list[str]: ...


class RecordingTimes:
    """A file that does not say has the time of its arrival: for one that was there, its mtime."""

    def __init__(self, folder: Path, clock: Clock, notify: Notify) -> None:
        self._folder, self._clock, self._notify = folder, clock, notify

    def of(self, stamps: Mapping[str, Stamp], *, arriving: bool) -> dict[str, datetime]:
        """In order of time."""
        stated, arrival = self._stated([self._folder / name for name in stamps]), now()
        times = {
            name: time or (arrival if arriving else _modified(stamp))
            for (name, stamp), time in zip(stamps.items(), stated, strict=True)
        }
        return dict(sorted(times.items(), key=lambda item: item[1].timestamp()))

    def settled(self, path: Path, found: datetime) -> datetime:
        """Some recorders write their metadata last."""
        return self._stated([path])[0] or found

    def _stated(self, paths: Sequence[Path]) -> list[datetime | None]:
        times = self._clock(paths)
        for note in self._clock.take_notes():
            self._notify(note)
        return times


def _modified(stamp: Stamp) -> datetime:
    return datetime.fromtimestamp(max(stamp.mtime_ns // 10**9, 86400)).astimezone()
