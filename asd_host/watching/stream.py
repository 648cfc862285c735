"""Following raw PCM from a pipe, in constant memory."""

from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import BinaryIO

from asd_host.alarm import Event
from asd_host.api.model import Model
from asd_host.audio import read_pcm
from asd_host.watching.keeping import Keeper, Tape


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
    blocks = read_pcm(
        stream,
        source_rate=rate or model.rate,
        channels=channels,
        format=format,
        rate=cutting.rate,
        channel=cutting.channel,
    )
    spans = cutting.cut(blocks)
    if not keep_audio:
        yield from listener.follow(spans, "the stream")
        return
    with closing(Tape(Keeper(Path(keep_audio), cutting.rate), cutting.clip_seconds)) as tape:
        yield from map(tape.keep, listener.follow(tape.record(spans), "the stream"))
