"""``watch_folder`` and ``watch_stream``: scoring without end."""

import threading
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import BinaryIO

from asd_host.api.models import Model
from asd_host.api.timing import Clock
from asd_host.builtin.conditions.tracker import ConditionTracker
from asd_host.builtin.formats.stream import read_pcm
from asd_host.builtin.watch.folder import follow_folder
from asd_host.builtin.watch.live import follow_stream
from asd_host.builtin.watch.notices import Notify, log
from asd_host.builtin.watch.options import WatchOptions
from asd_host.pipeline.events import Event
from asd_host.pipeline.verdicts import Verdict


def watch_folder(
    model: Model,
    folder: Path | str,
    handle: Callable[[Verdict], object],
    *,
    machine: str | None = None,
    channel: int | None = None,
    keep_audio: Path | str | None = None,
    state: Path | str | None = None,
    date_order: str | None = None,
    settle: float = 2.0,
    once: bool = False,
    notify: Notify = log,
    heartbeat: float = 60.0,
    timeout: float | None = None,
    stop: threading.Event | None = None,
) -> None:
    """Call ``handle`` with the verdict on each recording that is or comes below ``folder``.

    A file is scored once it has not changed for ``settle`` seconds. When ``handle`` has returned,
    the file is entered in ``state``, and a later watch with that state passes over it.
    ``once`` ends when no file is waiting, and setting ``stop`` ends before the next file.
    ``notify`` gets what is no verdict: changes of condition, "no data", heartbeats and notes.
    """
    options = _options(machine, channel, keep_audio, state, notify, heartbeat, timeout, stop)
    follow_folder(model, Path(folder), handle, options, Clock(date_order), settle=settle, once=once)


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
    state: Path | str | None = None,
    notify: Notify = log,
    heartbeat: float = 60.0,
    timeout: float | None = None,
    stop: threading.Event | None = None,
) -> Iterator[Event]:
    """Yield each event as it begins (``ongoing``) and again when it is over.

    ``rate`` defaults to the model's. A WAV header overrides it, ``channels`` and ``format``.
    The stream's end is an event of the kind "no data". ``notify`` gets changes of condition,
    heartbeats and notes. With a ``state`` file, the condition outlasts a restart.
    """
    options = _options(machine, channel, keep_audio, state, notify, heartbeat, timeout, stop)
    decode = partial(read_pcm, source_rate=rate or model.rate, channels=channels, format=format)
    return follow_stream(model, stream, lambda pipe, wanted: decode(pipe, channel=wanted), options)


def _options(
    machine: str | None,
    channel: int | None,
    keep_audio: Path | str | None,
    state: Path | str | None,
    notify: Notify,
    heartbeat: float,
    timeout: float | None,
    stop: threading.Event | None,
) -> WatchOptions:
    kept, saved = (Path(path) if path else None for path in (keep_audio, state))
    stop = stop or threading.Event()
    return WatchOptions(
        machine, channel, kept, saved, notify, heartbeat, timeout, stop, ConditionTracker
    )
