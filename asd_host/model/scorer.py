"""The stream driver: one machine's new sound, scored clip by clip with nothing cached."""

from collections.abc import Iterable

from asd_host.audio.segments import Segment, Segmenter
from asd_host.contract import Explanation
from asd_host.errors import UnreadableRecording
from asd_host.manifest import Ensemble
from asd_host.model.file import ModelFile
from asd_host.pipeline.baseline import Baseline
from asd_host.pipeline.members import (
    FeatureExtractor,
    FittedFuser,
    MemberScorer,
    explanation_cutoff,
    hertz_of,
    place,
)
from asd_host.pipeline.step import MeasuredClip, ScoredClip, score_clip
from asd_host.pipeline.verdicts import Verdict, decide
from asd_host.recordings import Recording
from asd_host.workers import Reporter


class Scorer:
    def __init__(
        self,
        file: ModelFile,
        ensemble: Ensemble,
        baseline: Baseline,
        channel: int,
        reporter: Reporter,
    ) -> None:
        machine, rate = baseline.machine, file.contents.rate
        self.baseline, self._model = baseline, file.id
        self.segmenter = Segmenter(rate, channel, baseline.clip_seconds)
        self._extractors = [FeatureExtractor(spec, rate, reporter) for spec in ensemble.extractors]
        inputs = [None, *ensemble.extractors]
        self._reads = [inputs.index(member.features) for member in ensemble.members]
        held_out = file.machine_state(machine, "normal")["members"].T
        self._generations = [
            [
                MemberScorer(
                    member.detector,
                    (file.state("fits", index) for index in repeats),
                    rate,
                    hertz_of(member.features, rate, reporter),
                    reporter,
                    explanation_cutoff(scores),
                )
                for member, repeats, scores in zip(ensemble.members, fits, held_out, strict=True)
            ]
            for fits in file.machines[machine].fits
        ]
        self._fuser = FittedFuser(ensemble.fuser, file.machine_state(machine, "fuser"))

    def verdict(self, recording: Recording, segments: Iterable[Segment]) -> Verdict:
        """The verdict on a whole recording, from its clips as ``self.segmenter`` gives them."""
        try:
            clips = [self.score(segment, recording.name) for segment in segments]
        except UnreadableRecording as error:
            return Verdict(recording, error.refusal, model=self._model)
        return decide(recording, clips, self.baseline, self._model)

    def score(self, segment: Segment, name: str) -> ScoredClip:
        where, machine = place(name, segment.start), self.baseline.machine
        statistics, members = segment.statistics(self.segmenter.rate), self._generations[0]
        if self._generations[1:]:
            members = self._generations[self.baseline.alarm.generation(statistics)]
        waveform = segment.waveform()
        inputs = [waveform, *(extract(waveform, where) for extract in self._extractors)]
        scores = [
            member.score(machine, inputs[read], where)
            for member, read in zip(members, self._reads, strict=True)
        ]

        def explain(column: int) -> Explanation | None:
            data = inputs[self._reads[column]]
            return members[column].explain(machine, data, scores[column].whole, where)

        clip = MeasuredClip(segment.start, segment.end, statistics, scores, explain)
        return score_clip(clip, self.baseline, self._fuser, where)
