"""Following a stream of samples, in constant memory."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from typing import BinaryIO, TypeAlias

from asd_host.audio.resampling import Block, Resampler
from asd_host.audio.segments import Segment, Windows
from asd_host.builtin.watch.current import CurrentModel
from asd_host.builtin.watch.kept_audio import Keeper, Tape
from asd_host.builtin.watch.ledger import Ledger
from asd_host.builtin.watch.liveness import Every, Liveness
from asd_host.builtin.watch.options import WatchOptions
from asd_host.builtin.watch.pump import Pump
from asd_host.builtin.watch.trackers import Trackers, now
from asd_host.errors import Cause, UnreadableRecording
from asd_host.model.loaded import LoadedModel
from asd_host.pipeline.events import CHANGES, Event
from asd_host.pipeline.verdicts import EventStream
from asd_host.wording import duration

Decode: TypeAlias = Callable[[BinaryIO, Callable[[], int]], Iterable[Block]]
"""Maps a stream, and a function that gives the channel now wanted, to that channel's samples."""

STALL_SECONDS = 30.0
SOURCE = "-"
_ENDS = (Cause.NO_SAMPLES, Cause.TOO_SHORT, Cause.CUT_OFF)
"""Causes that only say how early or how abruptly a stream has ended."""


def follow_stream(
    model: LoadedModel, stream: BinaryIO, decode: Decode, options: WatchOptions
) -> Iterator[Event]:
    current = CurrentModel(model, options.machine, options.channel, options.notify, one=True)
    keeper = Keeper(options.keep_audio, options.notify) if options.keep_audio else None
    liveness, heartbeat = Liveness(SOURCE, current.machines[0]), Every(options.heartbeat)
    patience = options.timeout or STALL_SECONDS
    ledger = Ledger(options.state, options.notify) if options.state else None
    trackers = Trackers(options, ledger)
    part = _Part(current, options, keeper, trackers, 0.0)

    def loss(detail: str, *, again: bool = False) -> Iterator[Event]:
        for event in liveness.lost(detail, part.position, again=again):
            trackers.lose(part.machine, str(event))
            yield replace(event, model=current.model.id)

    def scored(segments: Iterable[Segment]) -> Iterator[Event]:
        for segment in segments:
            for event in liveness.arrived(segment.start):
                yield replace(event, end=max(event.start, event.end), model=current.model.id)
            yield from part.score(segment)

    with ExitStack() as stack:
        stack.callback(current.close)
        if ledger:
            stack.callback(ledger.close)
        stack.callback(lambda: part.close())
        blocks = Pump(stream, lambda s: decode(s, lambda: current.model.channel(options.channel)))
        stack.enter_context(closing(blocks))
        last_block, poll = time.monotonic(), Every(0.5)
        try:
            while not options.stop.is_set():
                if poll.due() and current.refresh():
                    yield from scored(part.rest())
                    yield from part.finish()
                    part = _Part(current, options, keeper, trackers, part.position)
                if block := blocks.get():
                    last_block = time.monotonic()
                    yield from scored(part.cut(block))
                elif (quiet := time.monotonic() - last_block) > patience:
                    yield from loss(f"the stream has given no sound for {duration(quiet)}")
                if liveness.quiet_seconds > patience + 1.5 * part.clip_seconds:
                    yield from loss("the stream comes far too slowly for its sample rate")
                if heartbeat.due():
                    options.notify(
                        liveness.heartbeat(current.model.id, trackers[part.machine].condition)
                    )
            ending = None
        except (EOFError, UnreadableRecording) as error:
            ending = error
        yield from scored(part.rest())
        yield from part.finish()
        if isinstance(ending, UnreadableRecording):
            yield from loss(f"the stream has ended: {ending}", again=True)
            if ending.refusal.cause not in _ENDS:
                raise ending
        elif ending:
            yield from loss("the stream has ended", again=True)


class _Part:
    """The part of a stream that one model scores. Times count from the start of the stream."""

    def __init__(
        self,
        current: CurrentModel,
        options: WatchOptions,
        keeper: Keeper | None,
        trackers: Trackers,
        start: float,
    ) -> None:
        model = current.model
        self.machine, self._trackers, self._finding = current.machines[0], trackers, ""
        trackers.enlist(model, current.machines)
        self._scorer = model.scorer(self.machine, options.channel)
        self.clip_seconds = self._scorer.segmenter.clip_seconds
        self._resampler = Resampler(model.rate)
        self._windows = Windows(self._scorer.segmenter, start)
        self._events = EventStream(self._scorer.baseline, SOURCE, model.id)
        self._tape = keeper and Tape(keeper, model.rate, self.clip_seconds)

    @property
    def position(self) -> float:
        return self._windows.position

    def cut(self, block: Block) -> list[Segment]:
        return self._windows.push(self._resampler.push(block))

    def rest(self) -> list[Segment]:
        return self._windows.push(self._resampler.finish()) + self._windows.finish()

    def score(self, segment: Segment) -> Iterator[Event]:
        if self._tape:
            self._tape.record(segment)
        clip = self._scorer.score(segment, "the stream")
        for event in self._kept(self._events.push(clip)):
            if event.kind in CHANGES:
                self._finding = str(event) if event.ongoing else ""
            yield event
        seconds, tracker = clip.end - clip.start, self._trackers[self.machine]
        changes = tracker.push(clip.reading, now(), seconds, self._finding)
        self._trackers.tell(self.machine, changes)
        self._trackers.save()

    def finish(self) -> list[Event]:
        return self._kept(self._events.finish())

    def close(self) -> None:
        if self._tape:
            self._tape.close()

    def _kept(self, events: list[Event]) -> list[Event]:
        return list(map(self._tape.keep, events)) if self._tape else events
