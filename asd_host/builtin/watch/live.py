"""Following a stream of samples, in constant memory."""

from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

from asd_host.audio.segments import Segment
from asd_host.builtin.watch.kept_audio import Keeper, Tape
from asd_host.contract import Array
from asd_host.model.scorer import Scorer
from asd_host.pipeline.events import Event
from asd_host.pipeline.verdicts import EventStream


def follow_stream(
    scorer: Scorer, blocks: Iterable[Array], keep_audio: Path | None
) -> Iterator[Event]:
    segmenter = scorer.segmenter
    segments = segmenter.cut(blocks)
    if not keep_audio:
        yield from _events(scorer, segments)
        return
    with closing(Tape(Keeper(keep_audio, segmenter.rate), segmenter.clip_seconds)) as tape:
        yield from map(tape.keep, _events(scorer, tape.record(segments)))


def _events(scorer: Scorer, segments: Iterable[Segment]) -> Iterator[Event]:
    events = EventStream(scorer.baseline)
    for segment in segments:
        yield from events.push(scorer.score(segment, "the stream"))
    yield from events.finish()
