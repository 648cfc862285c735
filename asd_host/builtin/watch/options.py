"""What a watch of a folder and of a stream both take."""

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from asd_host.builtin.watch.notices import Notify
from asd_host.contract import Machine
from asd_host.errors import UsageError
from asd_host.pipeline.conditions import Tracker


@dataclass(frozen=True)
class WatchOptions:
    machine: str | None
    channel: int | None
    keep_audio: Path | None
    state: Path | None
    notify: Notify
    heartbeat: float
    """Seconds between heartbeats; 0 for none."""
    timeout: float | None
    """Seconds without new sound that count as a loss; None to go by the source."""
    stop: threading.Event
    tracker: Callable[[Machine, float, str | None], Tracker]
    """From a machine, its false incidents a year, and an earlier tracker's state."""

    def __post_init__(self) -> None:
        if not 0 <= self.heartbeat < math.inf:
            raise UsageError(f"heartbeat is {self.heartbeat}. Give seconds, or 0 for none.")
        if self.timeout is not None and not 0 < self.timeout < math.inf:
            raise UsageError(f"timeout is {self.timeout}. Give a number of seconds above 0.")
