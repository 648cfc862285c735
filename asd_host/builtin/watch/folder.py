"""Following a folder into which a recorder writes files."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path

import platformdirs

from asd_host.audio.segments import Segment
from asd_host.builtin.watch.current import CurrentModel
from asd_host.builtin.watch.intake import POLL_SECONDS, Intake, Ready
from asd_host.builtin.watch.kept_audio import KEPT_SECONDS, Keeper
from asd_host.builtin.watch.ledger import Ledger
from asd_host.builtin.watch.liveness import Every, Liveness, Rhythm
from asd_host.builtin.watch.options import WatchOptions
from asd_host.builtin.watch.recorded import Clock, RecordingTimes
from asd_host.builtin.watch.trackers import Trackers
from asd_host.contract import Machine
from asd_host.errors import Cause, Refusal, UnreadableRecording, UsageError
from asd_host.model.loaded import LoadedModel
from asd_host.pipeline.events import Event
from asd_host.pipeline.verdicts import Verdict
from asd_host.recordings import NO_MACHINE, Recording
from asd_host.store import key_of
from asd_host.store.stamps import Stamp
from asd_host.wording import duration

_NEWEST_FILES = 2000
"""Of the files that are there at the start, these show how often files come."""


class _Stopped(Exception):
    pass


def follow_folder(
    model: LoadedModel,
    folder: Path,
    handle: Callable[[Verdict], object],
    options: WatchOptions,
    clock: Clock,
    *,
    settle: float,
    once: bool,
) -> None:
    if not folder.is_dir():
        raise UsageError(f"{folder} is no folder. Watch a folder, or - for standard input.")
    if options.keep_audio and options.keep_audio.resolve().is_relative_to(folder.resolve()):
        raise UsageError("--keep-audio must lie outside the watched folder, or it would be scored.")
    with ExitStack() as stack, suppress(_Stopped):
        current = CurrentModel(model, options.machine, options.channel, options.notify)
        stack.callback(current.close)
        state = options.state or _default_state(model, folder, options)
        ledger = stack.enter_context(closing(Ledger(state, options.notify)))
        _FolderWatch(current, folder, ledger, clock, options, settle).run(handle, once)


class _FolderWatch:
    def __init__(
        self,
        current: CurrentModel,
        folder: Path,
        ledger: Ledger,
        clock: Clock,
        options: WatchOptions,
        settle: float,
    ) -> None:
        self._current, self._folder, self._options = current, folder, options
        self._began = time.monotonic()
        self._keeper = Keeper(options.keep_audio, options.notify) if options.keep_audio else None
        self._liveness: dict[Machine, Liveness] = {}
        self._rhythms: dict[Machine, Rhythm] = defaultdict(Rhythm)
        self._heartbeat = Every(options.heartbeat)
        self._trackers = Trackers(options, ledger)
        self._times = RecordingTimes(folder, clock, options.notify)
        self._enlist()
        decoders, notify = current.model.decoders, options.notify
        self._intake = Intake(
            folder, decoders, ledger, self._times, settle, notify, self._lose, self._patience
        )

    def run(self, handle: Callable[[Verdict], object], once: bool) -> None:
        intake, poll = self._intake, Every(POLL_SECONDS)
        self._learn_rhythms(intake.start())
        while True:
            self._tick()
            if self._current.refresh():
                self._enlist()
                intake.retry_failed()
            if ready := intake.next():
                self._take(ready, handle)
            elif once and not intake:
                return
            else:
                self._find_silences()
                time.sleep(POLL_SECONDS / 5)
            if poll.due():
                intake.poll()

    def _tick(self) -> None:
        if self._options.stop.is_set():
            raise _Stopped
        if self._heartbeat.due():
            for machine, liveness in self._liveness.items():
                model, condition = self._current.model.id, self._trackers[machine].condition
                self._options.notify(liveness.heartbeat(model, condition, len(self._intake)))

    def _take(self, ready: Ready, handle: Callable[[Verdict], object]) -> None:
        verdict = self._score(ready.path)
        if not self._intake.accepts(ready, verdict):
            return
        machine, recorded = verdict.machine, self._times.settled(ready.path, ready.file.recorded)
        verdict = replace(self._with_audio(verdict), time=recorded)
        if liveness := self._liveness.get(machine):
            seconds = verdict.clip_scores.end.max(initial=0)
            self._rhythms[machine].delivered(ready.file.found, seconds)
            self._announce(liveness.arrived(time.monotonic() - self._began))
            changes = self._trackers[machine].update(verdict)
            handle(replace(verdict, condition=self._trackers[machine].condition))
            self._trackers.tell(machine, changes)
        else:
            handle(verdict)
        self._intake.enter(ready, verdict)

    def _score(self, path: Path) -> Verdict:
        model = self._current.model
        try:
            recording = model.identify(path, self._options.machine)
        except UsageError as error:  # one stray file must not end the watch
            unknown = Recording(path, str(path), NO_MACHINE, "test")
            return Verdict(unknown, Refusal(Cause.UNKNOWN_MACHINE, str(error)), model=model.id)
        scorer = model.scorer(recording.machine, self._options.channel)
        return scorer.verdict(recording, self._ticking(scorer.segmenter.read(path, model.decoders)))

    def _ticking(self, segments: Iterable[Segment]) -> Iterator[Segment]:
        """A file of many hours delays neither a heartbeat nor a stop."""
        for segment in segments:
            self._tick()
            yield segment

    def _with_audio(self, verdict: Verdict) -> Verdict:
        if not (self._keeper and verdict.events):
            return verdict
        model, events = self._current.model, []
        segmenter = model.scorer(verdict.machine, self._options.channel).segmenter
        for event in verdict.events:
            end = min(event.end, event.start + KEPT_SECONDS)
            try:
                samples = segmenter.read_span(verdict.path, event.start, end, model.decoders)
            except UnreadableRecording as error:  # deleted since it was scored
                self._options.notify(f"Cannot keep the sound of {verdict.path}: {error}.")
                events.append(event)
                continue
            path = self._keeper.path(verdict.path.stem, event)
            events.append(replace(event, audio=self._keeper.write(path, samples, model.rate)))
        return replace(verdict, events=tuple(events))

    def _enlist(self) -> None:
        self._trackers.enlist(self._current.model, self._current.machines)
        self._liveness = {
            machine: self._liveness.get(machine) or Liveness(str(self._folder), machine)
            for machine in self._current.machines
        }

    def _learn_rhythms(self, stamps: dict[str, Stamp]) -> None:
        times = defaultdict(list)
        for name in sorted(stamps, key=lambda name: stamps[name].mtime_ns)[-_NEWEST_FILES:]:
            times[self._owner(name)].append(stamps[name].mtime_ns / 1e9)
        self._rhythms |= {machine: Rhythm(own) for machine, own in times.items()}

    def _owner(self, name: str) -> Machine:
        """Whose file this is, or whose the files in this folder are."""
        path = self._folder / (name if name.rpartition("/")[2] else f"{name}_")
        with suppress(UsageError):
            return self._current.model.identify(path, self._options.machine).machine
        return NO_MACHINE

    def _patience(self, name: str) -> float:
        return self._options.timeout or self._rhythms[self._owner(name)].patience()

    def _lose(self, name: str, detail: str) -> None:
        """A loss that is no single machine's may be any machine's."""
        own = self._liveness.get(self._owner(name))
        events = [
            event
            for liveness in ([own] if own else self._liveness.values())
            for event in liveness.lost(detail, time.monotonic() - self._began)
        ]
        self._announce(events)
        if not events:
            self._options.notify(f"Also: {detail}.")

    def _find_silences(self) -> None:
        for machine, liveness in self._liveness.items():
            quiet = liveness.quiet_seconds
            if quiet > (self._options.timeout or self._rhythms[machine].patience()):
                detail = f"no recording has been completed for {duration(quiet)}"
                self._announce(liveness.lost(detail, liveness.last_sound - self._began))

    def _announce(self, events: Iterable[Event]) -> None:
        for event in events:
            self._options.notify(replace(event, model=self._current.model.id))
            if event.ongoing and event.machine:
                self._trackers.lose(event.machine, str(event))


def _default_state(model: LoadedModel, folder: Path, options: WatchOptions) -> Path:
    named = options.machine and str(model.machine(options.machine))
    key = key_of(str(model.path.resolve()), str(folder.resolve()), named, options.channel)
    return Path(platformdirs.user_state_dir("asd-host"), f"watch-{key}.sqlite")
