"""What the core asks of an alarm. The Python API passes in the built-in one."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from asd_host.contract import Array
from asd_host.errors import Refusal

if TYPE_CHECKING:
    from asd_host.model.schema import AlarmEntry
    from asd_host.pipeline.events import Event


@dataclass(frozen=True, eq=False)
class Grouping:
    """How one machine's training clips hang together. Both are ``(clips,)``."""

    conditions: Array
    """Each clip's operating condition, numbered from the most common."""
    order: Array
    """Folds are cut from the clips in this order. Clips with equal values stay together."""


@dataclass(frozen=True, eq=False)
class Outliers:
    """The training clips that are unlike the rest. Both are bool ``(clips,)``."""

    mask: Array
    """These set neither the members' scales nor the threshold."""
    gross: Array
    """Those of them whose level and spectrum do not count as normal either."""


@dataclass(frozen=True, eq=False)
class NormalClips:
    """One machine's training clips in recording order, a row each."""

    scores: Array
    """Held out and fused; NaN where there is none."""
    statistics: Array
    conditions: Array
    outliers: Outliers
    confirmed: Array
    """True where the user added the clip to a model as normal."""
    rate: int
    clip_seconds: float


class Tracker(Protocol):
    def push(self, start: float, end: float, score: float, statistics: Array) -> "list[Event]":
        """Take the next clip. Return the events that it establishes or shows to be over."""

    def finish(self) -> "list[Event]":
        """End the sound. Return the events that were still open."""


class Alarm(Protocol):
    """Decides, from fused scores and signal statistics, whether one machine's sound is normal."""

    @property
    def threshold(self) -> float: ...
    @property
    def false_alarm_rate(self) -> float: ...
    @property
    def false_events_per_day(self) -> float: ...
    @property
    def notes(self) -> Sequence[str]: ...

    def refusal(self, statistics: Array) -> Refusal | None:
        """Why this clip says nothing about the machine, or None."""

    def events(self, starts: Array, ends: Array, scores: Array, statistics: Array) -> "list[Event]":
        """The events of one whole recording, in order of time."""

    def tracker(self) -> Tracker:
        """Start following a stream."""

    def entry(self) -> "AlarmEntry":
        """What a model stores."""


class AlarmMethod(Protocol):
    """A module that makes alarms. ``statistics`` is ``(clips, STATISTICS_SIZE)``."""

    def screen(self, statistics: Array) -> list[Refusal | None]:
        """For each of one machine's training clips, why it must be left out, or None."""

    def group(self, statistics: Array) -> Grouping: ...

    def find_outliers(self, scores: Array, statistics: Array, conditions: Array) -> Outliers:
        """``scores`` are held out, ``(clips, members)``, with NaN where a member has none."""

    def calibrate(self, normal: NormalClips, false_alarm_rate: float) -> Alarm: ...

    def load(self, entry: "AlarmEntry", clip_seconds: float) -> Alarm: ...
