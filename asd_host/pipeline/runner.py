"""The one pipeline: recordings in; fitted members, baselines and verdicts out."""

import secrets
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from operator import attrgetter
from typing import Any, TypeAlias

from asd_host.audio.decoding import Decoders
from asd_host.audio.segments import Segmenter, choose_clip_seconds, choose_rate
from asd_host.contract import Array, Machine
from asd_host.errors import Cause, Refusal, UsageError
from asd_host.manifest import Ensemble
from asd_host.pipeline.alarm import AlarmMethod
from asd_host.pipeline.baseline import Baseline
from asd_host.pipeline.batches import Batch, make_batches
from asd_host.pipeline.calibration import (
    HeldOut,
    calibrate,
    fuse_held_out,
    held_out,
    typical_picture,
    with_hearing,
)
from asd_host.pipeline.extraction import ClipTable, extraction_tasks, read_table
from asd_host.pipeline.fitting import (
    Fit,
    Outcome,
    check_members,
    fit_tasks,
    plan_fits,
    read_outcome,
)
from asd_host.pipeline.fusion import Fusion, check_labels, fit_fusion
from asd_host.pipeline.members import FittedFuser, place
from asd_host.pipeline.probes import Probes, choose_probes, probe_tasks
from asd_host.pipeline.scoring import Fitted, fitted_members, read_measured, scoring_tasks
from asd_host.pipeline.selection import FEWEST_CLIPS, Selection, select
from asd_host.pipeline.step import Fuse, MeasuredClip, score_clip
from asd_host.pipeline.survey import Source, survey
from asd_host.pipeline.verdicts import Verdict, decide
from asd_host.recordings import Recording
from asd_host.store import Cache
from asd_host.wording import listed
from asd_host.workers import Task, Workers

_Measured: TypeAlias = Mapping[Recording, Sequence[MeasuredClip]]


@dataclass(frozen=True, eq=False)
class Learned:
    """All that a model holds of one machine."""

    baseline: Baseline
    held: HeldOut
    fused: Array
    """The training clips' held-out scores, fused."""
    fuser: FittedFuser
    picture: Array
    probes: Probes | None


@dataclass(frozen=True)
class Earlier:
    """What a model has kept of its training, to which recordings are added."""

    batches: Sequence[Batch] = ()
    probes: Mapping[Machine, Probes] = field(default_factory=dict)


@dataclass(eq=False)
class Result:
    ensemble: Ensemble
    id: str = field(default_factory=lambda: secrets.token_hex(6))
    """Of the model that is made of it."""
    rate: int = 0
    machines: dict[Machine, Learned] = field(default_factory=dict)
    unlearned: list[Machine] = field(default_factory=list)
    """Those with too little usable normal sound."""
    outcomes: list[tuple[Fit, Outcome]] = field(default_factory=list)
    training_batches: list[Batch] = field(default_factory=list)
    verdicts: list[Verdict] = field(default_factory=list)
    """One for each test recording, in the order given."""
    in_sample: list[float] | None = None
    """Their scores from a fuser tuned on those same recordings, where there is one."""
    left_out: dict[str, str] = field(default_factory=dict)
    """The reason, by name, for each training recording that could not be used."""
    notes: list[str] = field(default_factory=list)
    work: dict[str, int] = field(default_factory=dict)
    """For each stage, the tasks that were not in the cache."""


class Pipeline:
    def __init__(
        self,
        ensemble: Ensemble,
        decoders: Decoders,
        alarms: AlarmMethod,
        cache: Cache,
        workers: Workers,
    ) -> None:
        self._ensemble, self._decoders, self._alarms = ensemble, decoders, alarms
        self._cache, self._workers = cache, workers
        self._result = Result(ensemble)
        self._refused: dict[Recording, Refusal] = {}  # why a test recording has no score
        self._tables: dict[str, ClipTable] = {}

    def run(
        self, recordings: Sequence[Recording], earlier: Earlier, *, test_hearing: bool
    ) -> Result:
        ensemble, cache, result = self._ensemble, self._cache, self._result
        splits = {"train", "test", ensemble.manifest.fusion.tune_on}
        recordings = [each for each in recordings if each.split in splits]
        trained = {each.machine for each in recordings if each.split == "train"}
        known = {batch.machine for batch in earlier.batches}
        check_members(ensemble, sorted(trained | known))
        check_labels(ensemble, recordings)

        sources = survey(recordings, self._decoders, cache, self._workers.progress)
        batches = self._batches(sources, earlier.batches)
        self._stage("Extracting", extraction_tasks(batches, ensemble.extractors, cache))
        self._tables = {batch.key: read_table(batch, cache) for batch in batches}

        selections = self._select([batch for batch in batches if batch.split == "train"])
        result.unlearned = sorted(trained - set(selections))
        new = {m: own for m, own in selections.items() if test_hearing and m not in known}
        probes = {**earlier.probes, **self._probes(new)}
        fits = plan_fits(ensemble, {m: own.training for m, own in selections.items()}, probes)
        self._stage("Fitting", fit_tasks(fits, cache))
        result.outcomes = [(fit, read_outcome(fit, cache)) for fit in fits]
        held = held_out(ensemble, selections, result.outcomes, self._alarms)

        fitted = fitted_members(ensemble, fits, {m: own.scores for m, own in held.items()})
        tests = [batch for batch in batches if batch.split != "train" and batch.machine in fitted]
        self._stage("Scoring", scoring_tasks(tests, fitted, cache))
        measured = self._measured(tests, fitted)

        fusion = fit_fusion(ensemble, {m: own.inliers for m, own in held.items()}, measured)
        for machine, own in held.items():
            fuser = fusion.fusers[machine]
            fused = fuse_held_out(own, fuser)
            baseline = calibrate(ensemble, own, fused, self._alarms)
            if machine in probes:
                table = probes[machine].table(cache)
                baseline = with_hearing(baseline, table, result.outcomes, fuser, self._alarms)
            picture = typical_picture(own, fused)
            result.machines[machine] = Learned(
                baseline, own, fused, fuser, picture, probes.get(machine)
            )
        self._decide([each for each in recordings if each.split == "test"], measured, fusion)
        self._note_leaks(selections, measured)
        return result

    def _stage(self, name: str, tasks: Sequence[Task[Any]]) -> None:
        self._result.work[name.lower()] = len(tasks)
        self._workers.run(name, tasks)

    def _probes(self, selections: Mapping[Machine, Selection]) -> dict[Machine, Probes]:
        inputs = list(dict.fromkeys(member.features for member in self._ensemble.members))
        probes = {m: choose_probes(own, self._alarms) for m, own in selections.items()}
        tasks = [
            task
            for machine, own in probes.items()
            for task in probe_tasks(
                own, selections[machine], inputs, self._alarms.plant, self._cache
            )
        ]
        self._workers.run("Planting", tasks)
        return probes

    def _batches(self, sources: Sequence[Source], earlier: Sequence[Batch]) -> list[Batch]:
        runs: dict[tuple[Machine, str], list[Source]] = defaultdict(list)
        for source in sources:
            recording = source.recording
            if not source.refusal:
                runs[recording.machine, recording.split].append(source)
            elif recording.split == "train":
                self._result.left_out[recording.name] = str(source.refusal)
            else:
                self._refused[recording] = source.refusal
        normal = {machine: run for (machine, split), run in runs.items() if split == "train"}
        if not normal:
            raise self._nothing_to_learn()
        known = {batch.machine: batch.segmenter for batch in earlier}
        segmenters = (
            self._segmenters(normal, earlier[0].segmenter.rate if earlier else None) | known
        )
        self._result.rate = next(iter(segmenters.values())).rate
        additions = {batch.machine: batch.addition + 1 for batch in earlier}
        new = [
            replace(batch, addition=additions.get(machine, 0))
            for (machine, _), run in runs.items()
            if machine in segmenters
            for batch in make_batches(run, segmenters[machine], self._decoders)
        ]
        return [*earlier, *new]

    def _segmenters(
        self, normal: Mapping[Machine, Sequence[Source]], rate: int | None
    ) -> dict[Machine, Segmenter]:
        """Chosen from the training recordings alone."""
        audio = self._ensemble.manifest.audio
        rates = [[source.rate for source in run] for run in normal.values()]
        rate = rate or (audio.rate if audio.rate != "auto" else choose_rate(rates))
        return {
            machine: Segmenter(
                rate,
                audio.channel,
                audio.clip_seconds
                if audio.clip_seconds != "auto"
                else choose_clip_seconds([source.seconds for source in run]),
            )
            for machine, run in normal.items()
        }

    def _select(self, batches: list[Batch]) -> dict[Machine, Selection]:
        result, selections = self._result, {}
        result.training_batches = batches
        machine_of = attrgetter("machine")
        for machine, own in groupby(sorted(batches, key=machine_of), machine_of):
            selection = select(machine, list(own), self._tables, self._alarms, self._cache)
            result.left_out |= selection.left_out
            result.notes += selection.notes
            if len(selection.training.clips) >= FEWEST_CLIPS:
                selections[machine] = selection
            else:
                for clip in selection.training.clips:
                    result.left_out[clip.recording.name] = f"the only clip of {machine}"
        if not selections:
            raise self._nothing_to_learn()
        return selections

    def _nothing_to_learn(self) -> UsageError:
        causes = [f"{name} ({cause})" for name, cause in self._result.left_out.items()]
        return UsageError(
            f"too little normal sound to learn from: a machine needs {FEWEST_CLIPS} clips of "
            "training recordings, and a minute or more is better."
            + (f" Left out: {listed(causes)}." if causes else "")
        )

    def _measured(
        self, batches: Sequence[Batch], fitted: Mapping[Machine, Sequence[Fitted]]
    ) -> _Measured:
        measured = {}
        for batch in batches:
            table = self._tables[batch.key]
            clips = read_measured(batch, table, fitted[batch.machine], self._cache)
            for source, refusal, rows in zip(
                batch.sources, table.refusals, table.rows_by_source(), strict=True
            ):
                if refusal:
                    self._refused[source.recording] = refusal
                else:
                    measured[source.recording] = clips[rows]
        return measured

    def _decide(self, tests: Sequence[Recording], measured: _Measured, fusion: Fusion) -> None:
        result = self._result

        def verdict(recording: Recording, fuse: Fuse) -> Verdict:
            baseline = result.machines[recording.machine].baseline
            clips = [
                score_clip(clip, baseline, fuse, place(recording.name, clip.start))
                for clip in measured[recording]
            ]
            return decide(recording, clips, baseline, result.id)

        for recording in tests:
            if recording in measured:
                result.verdicts.append(verdict(recording, fusion.fuser_for(recording)))
            else:
                unknown = Refusal(Cause.NO_MODEL, f"too little normal sound of {recording.machine}")
                refusal = self._refused.get(recording, unknown)
                result.verdicts.append(Verdict(recording, refusal, model=result.id))
        if tuned := fusion.in_sample:
            result.in_sample = [
                verdict(v.recording, tuned[v.machine]).score
                if v.machine in tuned and v.recording in measured
                else v.score
                for v in result.verdicts
            ]

    def _note_leaks(self, selections: Mapping[Machine, Selection], measured: _Measured) -> None:
        """Equal signal statistics mean equal samples, whatever the files' names and formats."""
        learned = {
            row.tobytes(): clip.recording.name
            for selection in selections.values()
            for row, clip in zip(selection.statistics, selection.training.clips, strict=True)
        }
        leaks = []
        for recording, clips in measured.items():
            rows = (clip.statistics.tobytes() for clip in clips)
            if copies := [learned[row] for row in rows if row in learned]:
                leaks.append(f"{recording.name} = {copies[0]}")
        if leaks:
            self._result.notes.append(
                f"{len(leaks)} scored recording(s) are the same sound as a training recording, "
                f"which inflates the metrics: {listed(leaks)}"
            )
