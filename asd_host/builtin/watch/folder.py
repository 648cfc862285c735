"""Following a folder into which a recorder writes files."""

import threading
import time
from collections.abc import Callable
from contextlib import closing, suppress
from dataclasses import replace
from itertools import count
from pathlib import Path

import platformdirs

from asd_host.audio import read_header, read_span
from asd_host.builtin.watch.kept_audio import KEPT_SECONDS, Keeper
from asd_host.builtin.watch.ledger import Ledger, Stamp
from asd_host.contract import Machine
from asd_host.errors import Cause, Refusal, UnreadableRecording, UsageError
from asd_host.model.loaded import LoadedModel
from asd_host.pipeline.verdicts import Verdict
from asd_host.recordings import Recording, find_files
from asd_host.store import key_of

_POLL_SECONDS = 0.5
_PATIENCE = 15
"""A file that looks unfinished is given this many times ``settle`` to grow."""
_MENDABLE = (Cause.UNKNOWN_MACHINE, Cause.CANNOT_OPEN, Cause.DECODER_FAILED)


def follow_folder(
    model: LoadedModel,
    folder: Path,
    handle: Callable[[Verdict], object],
    *,
    machine: str | None,
    channel: int | None,
    keep_audio: Path | str | None,
    state: Path | str | None,
    settle: float,
    once: bool,
    stop: threading.Event,
) -> None:
    if not folder.is_dir():
        raise UsageError(f"{folder} is no folder. Watch a folder, or - for standard input.")
    if keep_audio and Path(keep_audio).resolve().is_relative_to(folder.resolve()):
        raise UsageError("--keep-audio must lie outside the watched folder, or it would be scored.")
    for known in [model.machine(machine)] if machine else list(model.machines)[:1]:
        model.scorer(known, channel)  # a missing plugin is named now, not at the first file
    keeper = Keeper(Path(keep_audio), model.rate) if keep_audio else None
    waiting: dict[Path, tuple[Stamp, float]] = {}
    failed: dict[Path, Stamp] = {}  # for a cause that a restart may mend
    numbers = count(1)
    state = state or _default_state(model, folder, machine, channel)
    with closing(Ledger(Path(state))) as ledger:
        while not stop.is_set():
            began = time.monotonic()
            waiting = _still_new(model, folder, ledger, waiting, failed)
            scanning = time.monotonic() - began
            for path, (stamp, since) in list(waiting.items()):
                if stop.is_set():
                    return
                quiet = time.monotonic() - since
                patient = quiet < _PATIENCE * settle
                if quiet < settle or (patient and not _looks_whole(model, path)):
                    continue
                verdict = _score(model, path, machine, channel)
                cause = verdict.refusal and verdict.refusal.cause
                cut_off = patient and cause is Cause.CUT_OFF
                if cut_off or _stamp(path) not in (stamp, None):
                    continue
                if keeper:
                    with suppress(UnreadableRecording):  # deleted since it was scored
                        verdict = _with_audio(verdict, keeper, model, channel, next(numbers))
                handle(verdict)
                if cause in _MENDABLE:
                    failed[path] = stamp
                else:
                    ledger.enter(path.relative_to(folder), stamp)
                del waiting[path]
            if once and not waiting:
                return
            time.sleep(max(_POLL_SECONDS, 4 * scanning))


def _default_state(
    model: LoadedModel, folder: Path, machine: str | None, channel: int | None
) -> Path:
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
    model: LoadedModel,
    folder: Path,
    ledger: Ledger,
    waiting: dict[Path, tuple[Stamp, float]],
    failed: dict[Path, Stamp],
) -> dict[Path, tuple[Stamp, float]]:
    """Each file that is not scored yet, with its stamp and the time since which it has had it."""
    found = {}
    try:
        paths = find_files([folder], model.decoders)[0]
    except UsageError:  # a share or a card that has gone may come back
        return {}
    for path in paths:
        stamp = _stamp(path)
        if stamp and failed.get(path) != stamp and not ledger.has(path.relative_to(folder), stamp):
            unchanged = path in waiting and waiting[path][0] == stamp
            found[path] = waiting[path] if unchanged else (stamp, time.monotonic())
    return found


def _looks_whole(model: LoadedModel, path: Path) -> bool:
    try:
        return read_header(path, decoders=model.decoders).closed
    except UnreadableRecording:
        return False


def _score(model: LoadedModel, path: Path, machine: str | None, channel: int | None) -> Verdict:
    try:
        recording = model.identify(path, machine)
    except UsageError as error:  # one stray file must not end the watch
        unknown = Recording(path, str(path), Machine("", ""), "test")
        return Verdict(unknown, Refusal(Cause.UNKNOWN_MACHINE, str(error)))
    scorer = model.scorer(recording.machine, channel)
    return scorer.verdict(recording, scorer.segmenter.read(path, model.decoders))


def _with_audio(
    verdict: Verdict, keeper: Keeper, model: LoadedModel, channel: int | None, number: int
) -> Verdict:
    events = []
    for event in verdict.events:
        samples = read_span(
            verdict.path,
            rate=model.rate,
            channel=model.scorer(verdict.machine, channel).segmenter.channel,
            decoders=model.decoders,
            start=event.start,
            end=min(event.end, event.start + KEPT_SECONDS),
        )
        audio = keeper.write(f"{number}_{verdict.path.stem}", event, samples)
        events.append(replace(event, audio=audio))
    return replace(verdict, events=tuple(events))
