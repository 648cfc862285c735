"""Reading one clip against normal sound: which kind of event it could belong to, and why."""

import math
from dataclasses import dataclass

from asd_host.builtin.alarm.profiles import Profiles
from asd_host.builtin.alarm.signal_quality import SignalQuality
from asd_host.builtin.alarm.tail import Tail
from asd_host.contract import Array, Explanation
from asd_host.errors import Cause
from asd_host.pipeline.events import Kind

_KINDS = {Cause.SILENT: Kind.SILENT, Cause.FROZEN: Kind.FROZEN, Cause.CLIPPED: Kind.CLIPPED}


@dataclass(frozen=True)
class Reference:
    """All that an alarm knows of a machine's normal sound."""

    signal: SignalQuality
    profiles: Profiles
    tail: Tail

    def state(self, score: float, row: Array, threshold: float) -> Kind | None:
        """Any kind but a fault, or None where the score alone decides."""
        if refusal := self.signal.refusal(row):
            return _KINDS.get(refusal.cause, Kind.BANDWIDTH)
        if math.isnan(score):  # whatever the cause, no score must not pass for health
            return Kind.SILENT
        return self.profiles.state(row, suspect=score > threshold)

    def change(self, kind: Kind, row: Array) -> Explanation | None:
        """What an event of this kind changed, going by one clip's signal statistics."""
        match kind:
            case Kind.FAULT:
                return self.profiles.band_change(row)
            case Kind.LEVEL:
                return self.profiles.level_change(row)
            case Kind.STOPPED:
                return self.profiles.stop_change(row)
        return None
