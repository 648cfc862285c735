"""The one pipeline: recordings in; fitted members, norms and verdicts out."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from operator import attrgetter
from typing import Any

from asd_host.clips import Cutting, choose_clip_seconds, choose_rate
from asd_host.contract import Array, Machine
from asd_host.errors import UsageError
from asd_host.manifest import Ensemble
from asd_host.pipeline.batches import Batch, make_batches
from asd_host.pipeline.calibration import (
    HeldOut,
    calibrate,
    fuse_held_out,
    held_out,
    typical_picture,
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
from asd_host.pipeline.fusion import Fusing, Fusion, check_labels, fit_fusion
from asd_host.pipeline.scoring import BatchScores, Fitted, fitted_by_machine, scoring_tasks
from asd_host.pipeline.survey import Source, survey
from asd_host.pipeline.training import FEWEST_CLIPS, Selection, select
from asd_host.recordings import Recording
from asd_host.store import Cache
from asd_host.verdicts import Heard, Norms, Verdict
from asd_host.wording import listed
from asd_host.workers import Task, Workers


@dataclass(frozen=True, eq=False)
class Learned:
    """All that a model holds of one machine."""

    norms: Norms
    held: HeldOut
    fused: Array
    """The training clips' held-out scores, fused."""
    fitted: Sequence[Fitted]
    fuser: Fusing
    picture: Array


@dataclass(eq=False)
class Result:
    ensemble: Ensemble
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
    def __init__(self, ensemble: Ensemble, cache: Cache, workers: Workers) -> None:
        self._ensemble, self._cache, self._workers = ensemble, cache, workers
        self._result = Result(ensemble)
        self._refused: dict[str, str] = {}  # why, by name, a test recording has no score
        self._tables: dict[str, ClipTable] = {}

    def run(self, recordings: Sequence[Recording], earlier: Sequence[Batch] = ()) -> Result:
        """``earlier`` are a model's own training batches, to which ``recordings`` are added."""
        ensemble, cache, result = self._ensemble, self._cache, self._result
        splits = {"train", "test", ensemble.manifest.fusion.tune_on}
        recordings = [each for each in recordings if each.split in splits]
        trained = {each.machine for each in recordings if each.split == "train"}
        check_members(ensemble, sorted(trained | {batch.machine for batch in earlier}))
        check_labels(ensemble, recordings)

        batches = self._batches(survey(recordings, cache, self._workers.progress), earlier)
        self._stage("Extracting", extraction_tasks(batches, ensemble.extractors, cache))
        self._tables = {batch.key: read_table(batch, cache) for batch in batches}

        selections = self._select([batch for batch in batches if batch.split == "train"])
        result.unlearned = sorted(trained - set(selections))
        fits = plan_fits(ensemble, {m: selection.training for m, selection in selections.items()})
        self._stage("Fitting", fit_tasks(fits, cache))
        result.outcomes = [(fit, read_outcome(fit, cache)) for fit in fits]

        fitted = fitted_by_machine(ensemble, result.outcomes)
        tests = [batch for batch in batches if batch.split != "train" and batch.machine in fitted]
        self._stage("Scoring", scoring_tasks(tests, fitted, cache))
        heard = [each for batch in tests for each in self._heard(batch, fitted[batch.machine])]

        held = held_out(ensemble, selections, result.outcomes)
        fusion = fit_fusion(ensemble, {m: own.usual for m, own in held.items()}, heard)
        for machine, own in held.items():
            fuser = fusion.fusers[machine]
            fused = fuse_held_out(own, fuser)
            norms, picture = calibrate(ensemble, own, fused), typical_picture(own, fused)
            result.machines[machine] = Learned(norms, own, fused, fitted[machine], fuser, picture)
        self._judge([each for each in recordings if each.split == "test"], heard, fusion)
        self._note_leaks(selections, heard)
        return result

    def _stage(self, name: str, tasks: Sequence[Task[Any]]) -> None:
        self._result.work[name.lower()] = len(tasks)
        self._workers.run(name, tasks)

    def _batches(self, sources: Sequence[Source], earlier: Sequence[Batch]) -> list[Batch]:
        runs: dict[tuple[Machine, str], list[Source]] = defaultdict(list)
        for source in sources:
            recording = source.recording
            if not source.problem:
                runs[recording.machine, recording.split].append(source)
            elif recording.split == "train":
                self._result.left_out[recording.name] = source.problem
            else:
                self._refused[recording.name] = source.problem
        normal = {machine: run for (machine, split), run in runs.items() if split == "train"}
        if not normal:
            raise self._nothing_to_learn()
        cuttings = {batch.machine: batch.cutting for batch in earlier} or self._cuttings(normal)
        self._result.rate = next(iter(cuttings.values())).rate
        new = [
            replace(batch, confirmed=bool(earlier))
            for (machine, _), run in runs.items()
            if machine in cuttings
            for batch in make_batches(run, cuttings[machine])
        ]
        return [*earlier, *new]

    def _cuttings(self, normal: Mapping[Machine, Sequence[Source]]) -> dict[Machine, Cutting]:
        """Chosen from the training recordings alone."""
        audio = self._ensemble.manifest.audio
        rates = [[source.rate for source in run] for run in normal.values()]
        rate = audio.rate if audio.rate != "auto" else choose_rate(rates)
        return {
            machine: Cutting(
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
            selection = select(machine, list(own), self._tables, self._cache)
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

    def _heard(self, batch: Batch, fitted: Sequence[Fitted]) -> list[Heard]:
        table, scores = self._tables[batch.key], BatchScores(batch, fitted, self._cache)
        heard = []
        for source, problem, rows in zip(
            batch.sources, table.problems, table.rows_by_source(), strict=True
        ):
            if problem:
                self._refused[source.recording.name] = problem
            else:
                clips = table.start[rows], table.end[rows], table.vitals[rows], scores.members[rows]
                heard.append(Heard(source.recording, *clips, partial(scores.explain, rows.start)))
        return heard

    def _judge(self, tests: Sequence[Recording], heard: Sequence[Heard], fusion: Fusion) -> None:
        result = self._result
        by_name = {each.recording.name: each for each in heard}
        result.in_sample = [] if fusion.in_sample else None
        for recording in tests:
            if each := by_name.get(recording.name):
                verdict = result.machines[recording.machine].norms.verdict(
                    each, fusion.scores(each)
                )
            else:
                unknown = f"no model: too little normal sound of {recording.machine}"
                verdict = Verdict(recording, self._refused.get(recording.name, unknown))
            result.verdicts.append(verdict)
            if result.in_sample is not None:
                fuser, score = fusion.in_sample.get(recording.machine), verdict.score
                if fuser and each:
                    norms = result.machines[recording.machine].norms
                    score = norms.verdict(each, fuser(each.members, recording.name)).score
                result.in_sample.append(score)

    def _note_leaks(self, selections: Mapping[Machine, Selection], heard: Sequence[Heard]) -> None:
        """Equal vitals mean equal samples, whatever the files' names and formats."""
        learned = {
            row.tobytes(): clip.recording.name
            for selection in selections.values()
            for row, clip in zip(selection.vitals, selection.training.clips, strict=True)
        }
        leaks = []
        for each in heard:
            rows = (row.tobytes() for row in each.vitals)
            if twins := [learned[row] for row in rows if row in learned]:
                leaks.append(f"{each.recording.name} = {twins[0]}")
        if leaks:
            self._result.notes.append(
                f"{len(leaks)} scored recording(s) are the same sound as a training recording, "
                f"which flatters the figures: {listed(leaks)}"
            )
