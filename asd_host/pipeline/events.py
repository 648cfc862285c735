"""An event, and the line that tells a user about it."""

from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path

from asd_host.contract import Explanation, Machine
from asd_host.errors import Cause
from asd_host.wording import hertz


class Kind(StrEnum):
    """From the most serious to the least."""

    FAULT = "fault"
    NO_DATA = "no data"
    CLIPPED = "clipped"
    FROZEN = "frozen"
    SILENT = "silent"
    BANDWIDTH = "bandwidth"
    LEVEL = "level"
    STOPPED = "stopped"


CHANGES = (Kind.FAULT, Kind.LEVEL)
"""The kinds that are a change in a running machine's sound."""

BAD_SIGNALS = {
    Kind.SILENT: "no sound: check the microphone, its cable and the recorder",
    Kind.BANDWIDTH: "not the bandwidth of the normal sound: check the recorder's rate and codec",
    Kind.FROZEN: "frozen: the same sound is repeated; restart the recorder or its driver",
    Kind.CLIPPED: "clipped: the input is overloaded; check the machine, then the recorder's gain",
}
"""The kinds that say nothing about the machine, and their words."""

KIND_OF_CAUSE = {
    Cause.SILENT: Kind.SILENT,
    Cause.SILENT_CHANNEL: Kind.SILENT,
    Cause.LOW_BANDWIDTH: Kind.BANDWIDTH,
    Cause.HIGH_BANDWIDTH: Kind.BANDWIDTH,
    Cause.FROZEN: Kind.FROZEN,
    Cause.CLIPPED: Kind.CLIPPED,
}


@dataclass(frozen=True)
class Event:
    """A stretch of sound that is not normal."""

    start: float
    """Seconds."""
    end: float
    kind: Kind
    score: float
    """The highest score in it. NaN for a bad signal and for no data, which have none."""
    peak: int
    """Its worst clip, counted from 0 in the order in which the clips came."""
    change: Explanation | None = None
    ongoing: bool = False
    """True when it is announced. It is given once more, with False, when it is over."""
    member: str | None = None
    """For a fault, the member whose score was furthest above its normal ones."""
    audio: Path | None = None
    """Where `watch` kept its sound."""
    detail: str = ""
    """For no data, why."""
    level_db: float = 0.0
    """The change of overall level, where that is past its limits."""
    expected: bool = False
    """A stop of a machine whose normal sound had stops. It is no alarm."""
    source: str = field(default="", compare=False)
    """The recording, the watched folder, or "-" for a stream."""
    machine: Machine | None = field(default=None, compare=False)
    model: str = field(default="", compare=False)

    def __str__(self) -> str:
        """One line that says what changed."""
        change = self.change
        if self.kind is Kind.NO_DATA:
            return f"no data: {self.detail}" if self.ongoing else self.detail
        if self.kind in BAD_SIGNALS:
            return BAD_SIGNALS[self.kind]
        if self.kind is Kind.STOPPED:
            size = f": {-change.change_db:.0f} dB quieter than normal" if change else ""
            return f"the machine has stopped{size}"
        if self.kind is Kind.LEVEL:
            return "level alone changed" + (f": {_movement(change.change_db)}" if change else "")
        line = "the sound differs from normal"
        if change:
            line = f"{change.quantity} {_movement(change.change_db)} at {_band(change)}"
        if self.level_db:
            line += f"; overall level {_movement(self.level_db)}"
        return f"{line} (member: {self.member})" if self.member else line


def _movement(change_db: float) -> str:
    size = abs(change_db)
    return f"{'down' if change_db < 0 else 'up'} {size:.{1 if size < 1 else 0}f} dB"


def _band(change: Explanation) -> str:
    low, high = hertz(change.low_hz), hertz(change.high_hz)
    if low == high:
        return low
    number, unit = low.split()
    return f"{number}-{high}" if unit == high.split()[1] else f"{low}-{high}"
