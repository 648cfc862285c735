"""An event, and the line that tells a user about it."""

from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from asd_host.contract import Explanation
from asd_host.wording import hertz


class Kind(StrEnum):
    FAULT = "fault"
    LEVEL = "level"
    STOPPED = "stopped"
    SILENT = "silent"
    BANDWIDTH = "bandwidth"


@dataclass(frozen=True)
class Event:
    """A stretch of sound that is not normal."""

    start: float
    """Seconds."""
    end: float
    kind: Kind
    score: float
    """The highest score in it. NaN for "silent" and "bandwidth", which have none."""
    peak: int
    """Its worst clip, counted from 0 in the order in which the clips came."""
    change: Explanation | None = None
    ongoing: bool = False
    """True when it is announced. It is given once more, with False, when it is over."""
    member: str | None = None
    """For a fault, the member whose score was furthest above its normal ones."""
    audio: Path | None = None
    """Where `watch` kept its sound."""

    def __str__(self) -> str:
        """One line that says what changed."""
        change = self.change
        if self.kind is Kind.SILENT:
            return "no sound: check the microphone, its cable and the recorder"
        if self.kind is Kind.BANDWIDTH:
            return "not the bandwidth of the normal sound: check the recorder's rate and codec"
        if self.kind is Kind.STOPPED:
            size = f": {-change.change_db:.0f} dB quieter than normal" if change else ""
            return f"the machine has stopped{size}"
        if self.kind is Kind.LEVEL:
            return "level alone changed" + (f": {_movement(change)}" if change else "")
        line = "the sound differs from normal"
        if change:
            line = f"{change.quantity} {_movement(change)} at {_band(change)}"
        return f"{line} (member: {self.member})" if self.member else line


def _movement(change: Explanation) -> str:
    size = abs(change.change_db)
    return f"{'down' if change.change_db < 0 else 'up'} {size:.{1 if size < 1 else 0}f} dB"


def _band(change: Explanation) -> str:
    low, high = hertz(change.low_hz), hertz(change.high_hz)
    if low == high:
        return low
    number, unit = low.split()
    return f"{number}-{high}" if unit == high.split()[1] else f"{low}-{high}"
