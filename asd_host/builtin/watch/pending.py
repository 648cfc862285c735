"""The files that wait to be scored, and the order in which they are taken."""

import heapq
import time
from dataclasses import dataclass, field
from datetime import datetime
from itertools import count

from asd_host.store.stamps import Stamp

BACKLOG_FILES = 100
"""More files than this, found at once, are a backlog. Any later file goes before it."""


@dataclass
class Pending:
    name: str
    stamp: Stamp
    recorded: datetime
    rank: tuple[int, int]
    found: float = field(default_factory=lambda: time.monotonic())
    unchanged_since: float = field(default_factory=lambda: time.monotonic())
    reported: bool = False
    """It has been named as a file that does not settle."""

    @property
    def in_backlog(self) -> bool:
        return self.rank[0] > 0


class PendingFiles:
    def __init__(self, settle: float) -> None:
        self._settle = settle
        self._files: dict[str, Pending] = {}
        self._resting: list[tuple[float, tuple[int, int], str]] = []
        self._due: list[tuple[tuple[int, int], str]] = []
        self._numbers = count()

    def __len__(self) -> int:
        return len(self._files)

    def __contains__(self, name: str) -> bool:
        return name in self._files

    def add(self, stamps: dict[str, Stamp], times: dict[str, datetime]) -> None:
        """Files that were found together. They are taken in the order of ``times``."""
        due, backlog = time.monotonic() + self._settle, len(stamps) > BACKLOG_FILES
        for name, recorded in times.items():
            rank = backlog, next(self._numbers)
            file = self._files[name] = Pending(name, stamps[name], recorded, rank)
            file.unchanged_since = file.found = due - self._settle
            heapq.heappush(self._resting, (due, file.rank, name))

    def next_due(self) -> Pending | None:
        """A file that is worth a look. Pass it to `retry` or `remove`."""
        now = time.monotonic()
        while self._resting and self._resting[0][0] <= now:
            heapq.heappush(self._due, heapq.heappop(self._resting)[1:])
        return self._files[heapq.heappop(self._due)[1]] if self._due else None

    def retry(self, file: Pending, seconds: float) -> None:
        heapq.heappush(self._resting, (time.monotonic() + seconds, file.rank, file.name))

    def remove(self, file: Pending) -> None:
        del self._files[file.name]
