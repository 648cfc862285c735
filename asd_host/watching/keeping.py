"""Keeping the sound of each event as a WAV file."""

import secrets
import time
from pathlib import Path

from asd_host.audio import wav_bytes
from asd_host.contract import Array
from asd_host.store import replacing
from asd_host.verdicts import Event

KEPT_SECONDS = 60.0
"""Of a longer event, the beginning is kept."""


class Keeper:
    def __init__(self, folder: Path, rate: int) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._rate = folder, rate
        # In every name, so that no file of another watch or another program is replaced.
        self._watch = f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"

    def path(self, source: str, event: Event) -> Path:
        return self._folder / f"{self._watch}_{source[:60]}_{event.start:.0f}s_{event.kind}.wav"

    def write(self, source: str, event: Event, samples: Array) -> Path:
        with replacing(self.path(source, event)) as partial:
            partial.write_bytes(wav_bytes(samples, self._rate))
        return self.path(source, event)
