"""What the core asks of an alarm. The Python API passes in the built-in one."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

from asd_host.contract import Array
from asd_host.errors import Refusal

if TYPE_CHECKING:
    from asd_host.pipeline.events import Event, Kind
    from asd_host.pipeline.step import ScoredClip

BACKGROUND_SECONDS = 10.0
"""Sound within this time shares its background, so that one part would vouch for another."""


@dataclass(frozen=True, eq=False)
class Grouping:
    """How one machine's training clips hang together. Both are ``(clips,)``."""

    conditions: Array
    """Each clip's operating condition, numbered from the earliest and commonest."""
    order: Array
    """Folds are cut from the clips in this order."""


@dataclass(frozen=True, eq=False)
class Outliers:
    """Both are bool ``(clips,)``."""

    mask: Array
    """The training clips that are unlike the rest."""
    scaling: Array
    """Those whose scores put the members on one scale."""


@dataclass(frozen=True, eq=False)
class NormalClips:
    """One machine's training clips in recording order, a row each. A model stores all of it."""

    scores: Array
    """Held out and fused; NaN where there is none."""
    statistics: Array
    conditions: Array
    additions: Array
    """0 for the first fit's clips, and from 1 on for those of each `fit --add`."""
    outliers: Array
    clip_seconds: float
    least_threshold: float = -math.inf
    """For a model that did not store which score belongs to which condition."""


@dataclass(frozen=True, slots=True)
class Reading:
    """How one clip stands against the normal sound of its operating condition."""

    kind: "Kind | None"
    """None where it is normal."""
    condition: int = -1
    """Its operating condition; -1 where the machine stands still or the signal is bad."""
    threshold: float = math.nan
    strong: float = math.nan
    """The score at which one clip among many is an event by itself."""
    gross: bool = False
    """It has that score, or a level that is as far out."""
    by_score: bool = False
    """The score is over the threshold."""
    excess: float = math.nan
    """Above 1 where the score or the level is past its limit."""
    evidence: float = math.nan
    """For a change, in standard deviations of normal sound."""
    severity: float = math.nan
    """The size of a change: 1 at the default threshold, or for 1 dB of level."""
    level_db: float = 0.0
    """The change of level, where that is past its limits."""
    expected: bool = False
    """The machine stands still, as it also did in its normal sound."""

    def event_fields(self) -> dict[str, Any]:
        return {"level_db": self.level_db, "expected": self.expected}


@dataclass(frozen=True)
class Decision:
    events: "Sequence[Event]"
    threshold: float
    """The one that applied to the recording's score. NaN where the score played no part."""


@dataclass(frozen=True)
class HeldOutRate:
    clips: int
    alarms: int
    highest: float
    """The highest false-alarm rate that these allow, at 95%."""


@dataclass(frozen=True)
class Planted:
    """A change of known size in one of the training clips that were chosen for it."""

    clip: int
    change: str
    size_db: float


@dataclass(frozen=True)
class Hearing:
    """The least size at which a model reports a change, in dB relative to the normal sound."""

    size_db: float
    exact: bool
    """False where that lies outside the sizes tried, of which ``size_db`` is then the nearest."""
    detected: bool

    def __str__(self) -> str:
        bound = "" if self.exact else "under " if self.detected else "over "
        return f"{bound}{self.size_db:+.0f} dB"


class Tracker(Protocol):
    def push(self, clip: "ScoredClip") -> "list[Event]":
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
    def level_db(self) -> float: ...
    @property
    def bandwidth_hz(self) -> float: ...
    @property
    def held_out(self) -> HeldOutRate: ...
    @property
    def notes(self) -> Iterable[str]: ...

    def refusal(self, statistics: Array) -> Refusal | None:
        """Why this clip says nothing about the machine, or None."""

    def generation(self, statistics: Array) -> int:
        """Of the operating condition that this clip is read against."""

    def read(self, score: float, statistics: Array) -> Reading: ...

    def decide(self, clips: "Sequence[ScoredClip]") -> Decision:
        """On one whole recording, of which some clip has a score."""

    def tracker(self) -> Tracker:
        """Start following a stream."""


class AlarmMethod(Protocol):
    """A module that makes alarms. ``statistics`` is ``(clips, STATISTICS_SIZE)``."""

    def screen(self, statistics: Array) -> list[Refusal | None]:
        """For each of one machine's training clips, why it must be left out, or None."""

    def group(self, statistics: Array, additions: Array, clip_seconds: float) -> Grouping: ...

    def usual(self, statistics: Array, conditions: Array) -> Array:
        """Mark the clips of the commonest condition in which the machine runs."""

    def find_outliers(
        self, scores: Array, statistics: Array, conditions: Array, additions: Array
    ) -> Outliers:
        """``scores`` are held out, ``(clips, members)``, with NaN where a member has none."""

    def calibrate(self, normal: NormalClips, false_alarm_rate: float) -> Alarm:
        """Called at the fit, and again whenever the model is opened."""

    def plant(self, samples: Array, rate: int, number: int) -> Iterable[tuple[Planted, Array]]: ...

    def measure_hearing(
        self, planted: Sequence[Planted], readings: Sequence[Reading]
    ) -> Mapping[str, Hearing]: ...
