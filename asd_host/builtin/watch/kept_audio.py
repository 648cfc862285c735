"""Keeping the sound of each event as a WAV file."""

import secrets
import time
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from asd_host.audio import wav_bytes
from asd_host.audio.segments import Segment
from asd_host.contract import Array
from asd_host.pipeline.events import Event
from asd_host.store import replacing

KEPT_SECONDS = 60.0
"""Of a longer event, the beginning is kept."""


class Keeper:
    def __init__(self, folder: Path, rate: int) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self.rate = folder, rate
        # In every name, so that no file of another watch or another program is replaced.
        self._watch = f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"

    def path(self, source: str, event: Event) -> Path:
        return self._folder / f"{self._watch}_{source[:60]}_{event.start:.0f}s_{event.kind}.wav"

    def write(self, source: str, event: Event, samples: Array) -> Path:
        with replacing(self.path(source, event)) as partial:
            partial.write_bytes(wav_bytes(samples, self.rate))
        return self.path(source, event)


class Tape:
    """The last minute of a stream, from which each event's file is written as the event grows."""

    def __init__(self, keeper: Keeper, clip_seconds: float) -> None:
        self._keeper = keeper
        self._recent: deque[Segment] = deque(maxlen=int(KEPT_SECONDS / clip_seconds) + 3)
        self._growing: dict[Path, Event] = {}

    def record(self, segments: Iterable[Segment]) -> Iterator[Segment]:
        for segment in segments:
            self._recent.append(segment)
            for path, event in list(self._growing.items()):
                if segment.end >= event.start + KEPT_SECONDS:
                    self._write(self._growing.pop(path), segment.end)
            yield segment

    def keep(self, event: Event) -> Event:
        path = self._keeper.path("stream", event)
        if event.ongoing:
            self._growing[path] = event
        elif not self._growing.pop(path, None) and path.exists():  # its first minute is there
            return replace(event, audio=path)
        self._write(event, event.end)
        return replace(event, audio=path)

    def close(self) -> None:
        for event in self._growing.values():
            self._write(event, self._recent[-1].end)

    def _write(self, event: Event, end: float) -> None:
        parts, reached = [], 0.0
        for segment in self._recent:
            if segment.end > event.start and segment.start < end:
                overlap = max(0, round((reached - segment.start) * self._keeper.rate))
                parts.append(segment.samples[overlap:])
                reached = segment.end
        self._keeper.write("stream", event, np.concatenate(parts or [self._recent[0].samples]))
