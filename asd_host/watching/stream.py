"""Following raw PCM from a pipe, in constant memory."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO

import numpy as np

from asd_host.api.model import Model
from asd_host.audio import read_pcm
from asd_host.clips import Span
from asd_host.verdicts import Event
from asd_host.watching.keeping import KEPT_SECONDS, Keeper


def watch_stream(
    model: Model,
    stream: BinaryIO,
    *,
    rate: int | None = None,
    channels: int = 1,
    format: str = "s16le",
    channel: int | None = None,
    machine: str | None = None,
    keep_audio: Path | str | None = None,
) -> Iterator[Event]:
    """Yield each event as it begins (``ongoing``) and again when it is over.

    ``rate`` defaults to the model's. A WAV header overrides it, ``channels`` and ``format``.
    """
    listener = model.listener(model.machine(machine), channel)
    cutting = listener.cutting
    keeper = Keeper(Path(keep_audio), cutting.rate) if keep_audio else None
    recent: deque[Span] = deque(maxlen=int(KEPT_SECONDS / cutting.clip_seconds) + 3)

    def remembered(spans: Iterable[Span]) -> Iterator[Span]:
        for span in spans:
            recent.append(span)
            yield span

    blocks = read_pcm(
        stream,
        source_rate=rate or model.rate,
        channels=channels,
        format=format,
        rate=cutting.rate,
        channel=cutting.channel,
    )
    spans = cutting.cut(blocks)
    for event in listener.follow(remembered(spans) if keeper else spans, "the stream"):
        if keeper:
            # By the end of a long event its beginning is gone, and the first file stays.
            if event.ongoing or event.start >= recent[0].start:
                keeper.write("stream", event, _samples(recent, event, cutting.rate))
            event = replace(event, audio=keeper.path("stream", event))
        yield event


def _samples(spans: Iterable[Span], event: Event, rate: int) -> np.ndarray:
    parts, reached = [], 0.0
    for span in spans:
        if span.end > event.start and span.start < event.end:
            parts.append(span.samples[max(0, round((reached - span.start) * rate)) :])
            reached = span.end
    return np.concatenate(parts or [np.zeros(1, np.float32)])
