"""All that a tracker remembers. `watch` stores it as JSON, so fields may only be added."""

from datetime import datetime

from pydantic import BaseModel, ConfigDict

from asd_host.pipeline.conditions import Condition


class Observation(BaseModel):
    """The sound of ``OBSERVATION_SECONDS``, or one recording where they are further apart."""

    seconds: float
    """On the tracker's own clock, which never goes back."""
    severity: float
    level_db: float


class OpenIncident(BaseModel):
    start: datetime
    condition: Condition


class State(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)

    condition: Condition = Condition.UNKNOWN
    previous: Condition | None = None
    since: datetime | None = None
    reason: str = "nothing has been scored yet"
    finding: str = ""
    incident: OpenIncident | None = None
    cusums: dict[int, float] = {}
    """By operating condition, in units of the limit. Those at 0 are left out."""
    clock: float = 0.0
    last_end: float | None = None
    """Of the last clip, in seconds since 1970."""
    gathered_seconds: float = 0.0
    gathered: list[tuple[int, float, float, float]] = []
    """Operating condition, evidence, severity and level of each clip since the last observation."""
    observations: list[Observation] = []
