"""Keeping the sound of each event as a WAV file. A failure to do so never costs an alarm."""

from collections import deque
from dataclasses import replace
from itertools import count
from pathlib import Path

import numpy as np

from asd_host.audio.encoding import faithful_wav_bytes
from asd_host.audio.segments import Segment
from asd_host.builtin.watch.notices import Notify
from asd_host.contract import Array
from asd_host.errors import AsdError
from asd_host.pipeline.events import Event
from asd_host.recordings import NO_MACHINE
from asd_host.recordings.kept_names import kept_name, watch_prefix
from asd_host.store import replacing

KEPT_SECONDS = 60.0
"""Of a longer event, the beginning is kept."""


class Keeper:
    def __init__(self, folder: Path, notify: Notify) -> None:
        self._folder, self._notify = folder, notify
        self._prefix, self._numbers = watch_prefix(), count(1)
        self._failing = False
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            self._fail(f"cannot make {folder}: {error.strerror}")

    def path(self, source: str, event: Event) -> Path:
        """A new name."""
        source, machine = f"{next(self._numbers)}_{source}", event.machine or NO_MACHINE
        return self._folder / kept_name(self._prefix, machine, source, event.start, event.kind)

    def write(self, path: Path, samples: Array, rate: int) -> Path | None:
        try:
            with replacing(path) as partial:
                partial.write_bytes(faithful_wav_bytes(samples, rate))
        except AsdError as error:
            self._fail(str(error))
            return None
        self._failing = False
        return path

    def _fail(self, cause: str) -> None:
        if not self._failing:
            self._notify(f"Events' sound is not being kept: {cause}. Alarms go on.")
        self._failing = True


class Tape:
    """The last minute of a stream, from which each event's file is written as the event grows."""

    def __init__(self, keeper: Keeper, rate: int, clip_seconds: float) -> None:
        self._keeper, self._rate = keeper, rate
        self._recent: deque[Segment] = deque(maxlen=int(KEPT_SECONDS / clip_seconds) + 3)
        self._paths: dict[tuple[str, float], Path] = {}
        self._growing: dict[Path, Event] = {}

    def record(self, segment: Segment) -> None:
        self._recent.append(segment)
        for path, event in list(self._growing.items()):
            if segment.end >= event.start + KEPT_SECONDS:
                self._write(path, self._growing.pop(path), segment.end)

    def keep(self, event: Event) -> Event:
        key = event.kind, event.start
        begun = self._paths.pop(key, None)
        path = begun or self._keeper.path("stream", event)
        if event.ongoing:
            self._paths[key], self._growing[path] = path, event
        if not begun or self._growing.pop(path, None) is not None:  # else its first minute is there
            self._write(path, event, event.end)
        return replace(event, audio=path if path.exists() else None)

    def close(self) -> None:
        for path, event in self._growing.items():
            self._write(path, event, self._recent[-1].end)

    def _write(self, path: Path, event: Event, end: float) -> None:
        parts, reached = [], 0.0
        for segment in self._recent:
            if segment.end > event.start and segment.start < end:
                overlap = max(0, round((reached - segment.start) * self._rate))
                parts.append(segment.samples[overlap:])
                reached = segment.end
        self._keeper.write(path, np.concatenate(parts or [self._recent[0].samples]), self._rate)
