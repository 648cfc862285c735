"""Scoring one machine's new sound, clip by clip, with nothing cached."""

from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from asd_host.alarm import Event, measure_vitals
from asd_host.clips import Cutting, Span
from asd_host.contract import Array, Clip, Explanation, Machine
from asd_host.errors import UnreadableRecording
from asd_host.manifest import Ensemble
from asd_host.model.file import ModelFile
from asd_host.pipeline.extraction import Extracting, hertz_of, place
from asd_host.pipeline.features import NO_FEATURES
from asd_host.pipeline.fusion import Fusing
from asd_host.pipeline.scoring import Scorer
from asd_host.recordings import Recording
from asd_host.verdicts import Heard, Verdict
from asd_host.workers import Pulse

_RECENT_CLIPS = 1000


@dataclass(frozen=True, eq=False)
class _Scored:
    start: float
    end: float
    vitals: Array
    members: Array
    score: float
    told: dict[int, Explanation | None]
    """Over the threshold: the loudest member's explanation, by its column."""


class Listener:
    def __init__(
        self, file: ModelFile, ensemble: Ensemble, machine: Machine, channel: int, pulse: Pulse
    ) -> None:
        entry, rate = file.contents.machines[file.index[machine]], file.contents.rate
        self.norms = entry.norms
        self.cutting = Cutting(rate, channel, self.norms.clip_seconds)
        self._members, self._pulse = ensemble.members, pulse
        self._extractors = {spec: Extracting(spec, rate) for spec in ensemble.extractors}
        self._hertz = {spec: hertz_of(spec, rate, pulse) for spec in ensemble.extractors}
        self._scorers = [
            Scorer(member.detector, (file.state("fits", index) for index in repeats), pulse)
            for member, repeats in zip(ensemble.members, entry.fits, strict=True)
        ]
        self._fuser = Fusing(ensemble.fuser, file.machine_state(machine, "fuser"))

    def judge(self, recording: Recording, spans: Iterable[Span]) -> Verdict:
        """The verdict on a whole recording, from its clips as ``self.cutting`` gives them."""
        try:
            clips = [self._score(span, recording.name) for span in spans]
        except UnreadableRecording as error:
            return Verdict(recording, str(error))
        start, end, vitals, members, scores = (
            np.array([getattr(clip, name) for clip in clips])
            for name in ("start", "end", "vitals", "members", "score")
        )
        heard = Heard(
            recording, start, end, vitals, members, lambda row, column: clips[row].told.get(column)
        )
        return self.norms.verdict(heard, scores)

    def follow(self, spans: Iterable[Span], name: str) -> Iterator[Event]:
        """The events of a stream of any length, each as it begins and again when it is over."""
        tracker = self.norms.alarm.tracker()
        recent: deque[tuple[int, _Scored]] = deque(maxlen=_RECENT_CLIPS)
        worst: list[tuple[int, _Scored]] = []  # of an ongoing fault, however long ago it was

        def named(events: Iterable[Event]) -> Iterator[Event]:
            for event in events:
                clip = dict([*worst, *recent]).get(event.peak, recent[-1][1])
                if event.kind == "fault":
                    worst[:] = [(event.peak, clip)] if event.ongoing else []
                yield self.norms.name(event, clip.members, clip.told.get)

        for index, span in enumerate(spans):
            clip = self._score(span, name)
            recent.append((index, clip))
            yield from named(tracker.push(clip.start, clip.end, clip.score, clip.vitals))
            if worst and clip.score > worst[0][1].score:
                worst[:] = [(index, clip)]
        yield from named(tracker.finish())

    def _score(self, span: Span, name: str) -> _Scored:
        where, rate, pulse = place(name, span.start), self.cutting.rate, self._pulse
        machine, vitals = self.norms.machine, measure_vitals(span.samples, rate)
        waveform = Clip(machine, rate, NO_FEATURES if span.flat else span.samples)
        features = {
            spec: Clip(machine, rate, extract(span, where, pulse), self._hertz[spec])
            for spec, extract in self._extractors.items()
        }
        clips = [features[m.features] if m.features else waveform for m in self._members]
        members = np.array(
            [s.score(clip, where, pulse) for s, clip in zip(self._scorers, clips, strict=True)]
        )
        unscorable = self.norms.alarm.unscorable(vitals)
        score = np.nan if unscorable else float(self._fuser(members[None], where)[0])
        told = {}
        if score > self.norms.alarm.threshold:
            loudest = self.norms.loudest(members)
            told[loudest] = self._scorers[loudest].explain(clips[loudest], where, pulse)
        return _Scored(span.start, span.end, vitals, members, score, told)
