"""A machine's condition, and an incident. docs/alarms.md says how they come about."""

from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum
from typing import TYPE_CHECKING, Protocol

from asd_host.contract import Machine

if TYPE_CHECKING:
    from asd_host.pipeline.alarm import Reading
    from asd_host.pipeline.verdicts import Verdict


class Condition(StrEnum):
    NORMAL = "normal"
    WARNING = "warning"
    """A lasting change: plan a look."""
    ALARM = "alarm"
    """A lasting change that is large or growing fast: act now."""
    STOPPED = "stopped"
    UNKNOWN = "unknown"
    """Nothing can be said: there is no data, or a bad signal."""


@dataclass(frozen=True)
class Incident:
    """From the first warning to the return to normal. A stop or a gap does not end it."""

    start: datetime
    condition: Condition
    """The highest that it has reached."""
    finding: str = ""
    end: datetime | None = None


@dataclass(frozen=True)
class Status:
    """A machine's condition at one moment."""

    machine: Machine
    condition: Condition
    previous: Condition | None = None
    since: datetime | None = None
    reason: str = ""
    """Why it is unknown."""
    severity: float | None = None
    """In an incident, the size of the change: 1 at the threshold."""
    subsiding: bool = False
    """In an incident, the latest sound has been normal."""
    doubling_hours: float | None = None
    """In an incident, how fast that grows. None where no growth is measurable."""
    incident: Incident | None = None
    """The one that is open, or that this change has ended."""
    model: str = field(default="", compare=False)

    def __str__(self) -> str:
        text, incident = ": ".join(filter(None, [self.condition, self.reason])), self.incident
        if not incident or incident.end:
            return text
        if self.condition is not incident.condition:
            since = f"{incident.start:%Y-%m-%d %H:%M}"
            text += f"; the incident of {since} is still open, at {incident.condition}"
        if self.subsiding:
            return f"{text}: subsiding, as the latest sound has been normal"
        hours = self.doubling_hours
        growth = f"doubling every {_about(hours)}" if hours else "with no steady growth"
        finding = incident.finding and f": {incident.finding}"
        return f"{text}: a lasting change of size {self.severity:.1f}, {growth}{finding}"


def _about(hours: float) -> str:
    if hours < 1:
        return f"{max(1, 60 * hours):.0f} min"
    return f"{hours:.0f} h" if hours < 48 else f"{hours / 24:.0f} days"


class Tracker(Protocol):
    """Follows one machine. Each method returns the changes of its condition."""

    @property
    def condition(self) -> Condition: ...
    @property
    def status(self) -> Status: ...

    def update(self, verdict: "Verdict") -> list[Status]: ...

    def push(
        self, reading: "Reading", time: datetime, seconds: float, finding: str
    ) -> list[Status]: ...

    def lose(self, reason: str, time: datetime) -> list[Status]: ...

    def state(self) -> str: ...
