"""What a watch says besides verdicts."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

from asd_host.contract import Machine
from asd_host.pipeline.conditions import Condition, Status
from asd_host.pipeline.events import Event


@dataclass(frozen=True)
class Heartbeat:
    """The watch is alive. There is one for each machine."""

    source: str
    machine: Machine
    model: str
    recordings: int
    """Files, or a stream's clips, since the watch began."""
    waiting: int
    """Files of all machines that are yet to be scored."""
    quiet_seconds: float
    """Since the machine's last file or clip, or since the watch began."""
    no_data: bool
    condition: Condition

    def __str__(self) -> str:
        return f"{self.machine}: {self.recordings:,} scored, none for {self.quiet_seconds:.0f} s"


Notice: TypeAlias = Status | Event | Heartbeat | str
"""A change of condition, an event of the kind "no data", a heartbeat, or a note for a person."""

Notify: TypeAlias = Callable[[Notice], object]


def log(notice: Notice) -> None:
    """For a caller who takes no notices. Python prints warnings even where nothing is set up."""
    level = logging.DEBUG if isinstance(notice, Heartbeat) else logging.WARNING
    if isinstance(notice, Status) and notice.condition in (Condition.NORMAL, Condition.STOPPED):
        level = logging.INFO
    about = f"{notice.machine}: " if isinstance(notice, Event | Status) else ""
    logging.getLogger("asd_host").log(level, "%s%s", about, notice)
