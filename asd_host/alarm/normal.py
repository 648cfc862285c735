"""Reading one clip against normal sound: which kind of event it could belong to, and why."""

import math

import pydantic

from asd_host.alarm.chain import Chain
from asd_host.alarm.events import Kind
from asd_host.alarm.profiles import Profiles
from asd_host.alarm.tail import Tail
from asd_host.contract import Array, Explanation


class Normal(pydantic.BaseModel, frozen=True, extra="forbid"):
    """All that an alarm knows of a machine's normal sound."""

    chain: Chain
    profiles: Profiles
    tail: Tail

    def state(self, score: float, row: Array, threshold: float) -> Kind | None:
        """Any kind but "fault", or None where the score alone decides."""
        if defect := self.chain.defect(row):
            return "silent" if defect.startswith("silent") else "bandwidth"
        if math.isnan(score):  # whatever the cause, no score must not pass for health
            return "silent"
        return self.profiles.state(row, suspect=score > threshold)

    def change(self, kind: Kind, row: Array) -> Explanation | None:
        """What an event of this kind changed, going by one clip's vitals."""
        match kind:
            case "fault":
                return self.profiles.band_change(row)
            case "level":
                return self.profiles.level_change(row)
            case "stopped":
                return self.profiles.stop_change(row)
        return None
