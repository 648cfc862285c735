"""Whether a machine's sound is still arriving, and the heartbeat that says the watch is."""

import math
import time
from collections import deque
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise
from statistics import quantiles

from asd_host.builtin.watch.notices import Heartbeat
from asd_host.contract import Machine
from asd_host.pipeline.conditions import Condition
from asd_host.pipeline.events import Event, Kind
from asd_host.wording import duration

PATIENCE_SECONDS = 50.0
"""The least silence that counts as a loss: so that it is reported within a minute."""

_MISSED_INTERVALS = 3
_ONE_DELIVERY_SECONDS = 2.0
_REMEMBERED = 32


class Liveness:
    """One machine's supply of sound."""

    def __init__(self, source: str, machine: Machine) -> None:
        self._source, self._machine = source, machine
        self.last_sound = time.monotonic()
        self._count = 0
        self._loss: Event | None = None

    @property
    def quiet_seconds(self) -> float:
        return time.monotonic() - self.last_sound

    def lost(self, detail: str, position: float, *, again: bool = False) -> list[Event]:
        """The event that begins a loss at ``position`` seconds, unless one is going on."""
        if self._loss and not again:
            return []
        self._loss = Event(
            self._loss.start if self._loss else position,
            position,
            Kind.NO_DATA,
            math.nan,
            peak=0,
            ongoing=True,
            detail=detail,
            source=self._source,
            machine=self._machine,
        )
        return [self._loss]

    def arrived(self, position: float) -> list[Event]:
        """Count a file or a clip. Returns the event that ends a loss, if there was one."""
        loss, detail = self._loss, f"sound has returned after {duration(self.quiet_seconds)}"
        self._loss, self.last_sound = None, time.monotonic()
        self._count += 1
        return [replace(loss, end=position, ongoing=False, detail=detail)] if loss else []

    def heartbeat(self, model: str, condition: Condition, waiting: int = 0) -> Heartbeat:
        quiet, lost = round(self.quiet_seconds, 1), self._loss is not None
        return Heartbeat(
            self._source, self._machine, model, self._count, waiting, quiet, lost, condition
        )


class Rhythm:
    """How often a machine's files usually come. Files that come together are one delivery."""

    def __init__(self, earlier: Iterable[float] = ()) -> None:
        """``earlier`` are the times of the files that were there at the start, in seconds."""
        gaps = (b - a for a, b in pairwise(sorted(earlier)))
        self._gaps = deque((gap for gap in gaps if gap > _ONE_DELIVERY_SECONDS), _REMEMBERED)
        self._last: float | None = None
        self._length = 0.0

    def delivered(self, when: float, seconds: float) -> None:
        """A file with so many seconds of sound came, by the monotonic clock."""
        if self._last is not None and when - self._last > _ONE_DELIVERY_SECONDS:
            self._gaps.append(when - self._last)
        self._last, self._length = max(when, self._last or when), seconds

    def patience(self) -> float:
        gaps = list(self._gaps) or [self._length]
        usual = quantiles(gaps, n=4, method="inclusive")[2] if len(gaps) > 1 else gaps[0]
        return max(PATIENCE_SECONDS, _MISSED_INTERVALS * usual)


class Every:
    """A timer that is due once in each interval. With an interval of 0 it never is."""

    def __init__(self, seconds: float) -> None:
        self._seconds, self._last = seconds or math.inf, time.monotonic()

    def due(self) -> bool:
        if (now := time.monotonic()) - self._last < self._seconds:
            return False
        self._last = now
        return True
