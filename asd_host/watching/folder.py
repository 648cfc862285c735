"""Following a folder into which a recorder writes files."""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

import platformdirs

from asd_host.api.model import Model
from asd_host.audio import read_header, read_span
from asd_host.contract import Machine
from asd_host.errors import UnreadableRecording, UsageError
from asd_host.recordings import Recording, find_files
from asd_host.store import key_of
from asd_host.verdicts import Verdict
from asd_host.watching.keeping import KEPT_SECONDS, Keeper
from asd_host.watching.ledger import Ledger, Stamp

_POLL_SECONDS = 0.5
_PATIENCE = 15
"""A file that looks unfinished is given this many times ``settle`` to grow."""
_MENDABLE = ("unknown machine", "cannot be opened")


def watch_folder(
    model: Model,
    folder: Path | str,
    handle: Callable[[Verdict], object],
    *,
    machine: str | None = None,
    channel: int | None = None,
    keep_audio: Path | str | None = None,
    state: Path | str | None = None,
    settle: float = 2.0,
    once: bool = False,
) -> None:
    """Call ``handle`` with the verdict on each recording that is or comes below ``folder``.

    A file is scored once it has not changed for ``settle`` seconds. When ``handle`` has returned,
    the file is entered in ``state``, and a later watch with that state passes over it.
    ``once`` ends when no file is waiting.
    """
    folder = Path(folder)
    if not folder.is_dir():
        raise UsageError(f"{folder} is no folder. Watch a folder, or - for standard input.")
    if keep_audio and Path(keep_audio).resolve().is_relative_to(folder.resolve()):
        raise UsageError("--keep-audio must lie outside the watched folder, or it would be scored.")
    for known in [model.machine(machine)] if machine else list(model.machines)[:1]:
        model.listener(known, channel)  # a missing plugin is named now, not at the first file
    keeper = Keeper(Path(keep_audio), model.rate) if keep_audio else None
    waiting: dict[Path, tuple[Stamp, float]] = {}
    failed: dict[Path, Stamp] = {}  # for a cause that a restart may mend
    numbers = count(1)
    state = state or _default_state(model, folder, machine, channel)
    with closing(Ledger(Path(state))) as ledger:
        while True:
            began = time.monotonic()
            waiting = _still_new(folder, ledger, waiting, failed)
            scanning = time.monotonic() - began
            for path, (stamp, since) in list(waiting.items()):
                quiet = time.monotonic() - since
                patient = quiet < _PATIENCE * settle
                if quiet < settle or (patient and not _looks_whole(path)):
                    continue
                verdict = _judge(model, path, machine, channel)
                cut_off = patient and verdict.status.startswith("cut off")
                if cut_off or _stamp(path) not in (stamp, None):
                    continue
                if keeper:
                    with suppress(UnreadableRecording):  # deleted since it was scored
                        verdict = _with_audio(verdict, keeper, model, channel, next(numbers))
                with _stops_deferred():
                    handle(verdict)
                    if verdict.status.startswith(_MENDABLE):
                        failed[path] = stamp
                    else:
                        ledger.enter(path.relative_to(folder), stamp)
                del waiting[path]
            if once and not waiting:
                return
            time.sleep(max(_POLL_SECONDS, 4 * scanning))


@contextmanager
def _stops_deferred() -> Iterator[None]:
    """A stop between handing over a verdict and entering it would repeat it after a restart."""
    main = threading.current_thread() is threading.main_thread()
    caught: list[int] = []
    stops = (signal.SIGINT, signal.SIGTERM) if main else ()
    before = {stop: signal.signal(stop, lambda number, _: caught.append(number)) for stop in stops}
    try:
        yield
    finally:
        for stop, handler in before.items():
            signal.signal(stop, handler)
        for number in caught:
            signal.raise_signal(number)


def _default_state(model: Model, folder: Path, machine: str | None, channel: int | None) -> Path:
    named = machine and str(model.machine(machine))
    key = key_of(str(model.path.resolve()), str(folder.resolve()), named, channel)
    return Path(platformdirs.user_state_dir("asd-host"), f"watch-{key}.sqlite")


def _stamp(path: Path) -> Stamp | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns


def _still_new(
    folder: Path,
    ledger: Ledger,
    waiting: dict[Path, tuple[Stamp, float]],
    failed: dict[Path, Stamp],
) -> dict[Path, tuple[Stamp, float]]:
    """Each file that is not scored yet, with its stamp and the time since which it has had it."""
    found = {}
    try:
        paths = find_files([folder])[0]
    except UsageError:  # a share or a card that has gone may come back
        return {}
    for path in paths:
        stamp = _stamp(path)
        if stamp and failed.get(path) != stamp and not ledger.has(path.relative_to(folder), stamp):
            unchanged = path in waiting and waiting[path][0] == stamp
            found[path] = waiting[path] if unchanged else (stamp, time.monotonic())
    return found


def _looks_whole(path: Path) -> bool:
    try:
        return read_header(path).closed
    except UnreadableRecording:
        return False


def _judge(model: Model, path: Path, machine: str | None, channel: int | None) -> Verdict:
    try:
        recording = model.identify(path, machine)
    except UsageError as error:  # one stray file must not end the watch
        unknown = Recording(path, str(path), Machine("", ""), "test")
        return Verdict(unknown, f"unknown machine: {error}")
    listener = model.listener(recording.machine, channel)
    return listener.judge(recording, listener.cutting.read(path))


def _with_audio(
    verdict: Verdict, keeper: Keeper, model: Model, channel: int | None, number: int
) -> Verdict:
    events = []
    for event in verdict.events:
        samples = read_span(
            verdict.path,
            rate=model.rate,
            channel=model.listener(verdict.machine, channel).cutting.channel,
            start=event.start,
            end=min(event.end, event.start + KEPT_SECONDS),
        )
        audio = keeper.write(f"{number}_{verdict.path.stem}", event, samples)
        events.append(replace(event, audio=audio))
    return replace(verdict, events=tuple(events))
