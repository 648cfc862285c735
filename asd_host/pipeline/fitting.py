"""Fitting each member, and scoring the normal clips that each fit did not see."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import compress
from pathlib import Path

import numpy as np

from asd_host.audio.segments import ClipData
from asd_host.contract import Array, Detector, Machine, State, Training
from asd_host.errors import UsageError
from asd_host.manifest.ensemble import Ensemble, Member
from asd_host.pipeline.feeding import Clips, Feeder
from asd_host.pipeline.members import MemberScorer, hertz_of
from asd_host.pipeline.probes import Probes
from asd_host.pipeline.selection import NEVER, TrainingSet, scope_groups
from asd_host.registry.digests import host_code
from asd_host.registry.guard import blame, checked_state
from asd_host.store import Cache, create, key_of, read_state, reading, write_state
from asd_host.workers.task import Reporter, Task


@dataclass(frozen=True, eq=False)
class Fit:
    """One model of one member: one group of machines, one generation, one repeat."""

    member: Member
    group: str
    sets: tuple[TrainingSet, ...]
    negatives: tuple[TrainingSet, ...]
    holdout: str
    """The detector's "cross-fit" or "split"; "none" scores the clips that it was fitted on."""
    seed: int
    generation: int
    probes: Mapping[Machine, Probes]

    @cached_property
    def key(self) -> str:
        features = self.member.features
        return key_of(
            self.member.detector.identity(),
            features and features.identity(),
            [training.key for training in self.sets],
            [training.key for training in self.negatives],
            self.holdout,
            self.seed,
            [probes.key for probes in self.probes.values()],
            host_code(__name__),
        )

    @property
    def machines(self) -> list[Machine]:
        return [training.machine for training in self.sets]


@dataclass(frozen=True, eq=False)
class Outcome:
    """What a fit gave besides its state."""

    normal: Array
    """A score for each training clip, NaN where it was not held out."""
    notes: list[str]
    curves: dict[str, list[float]]
    probes: list[list[float]]
    """For each of the fit's machines that has probes, their scores."""

    def by_machine(self, fit: Fit) -> Iterator[tuple[Machine, Array]]:
        edges = np.cumsum([len(training.clips) for training in fit.sets])
        return zip(fit.machines, np.split(self.normal, edges[:-1]), strict=True)


def check_members(ensemble: Ensemble, machines: Sequence[Machine]) -> None:
    """Let each detector refuse the run's machines before any work is done."""
    for member in ensemble.members:
        detector, refusal = member.detector.make(), None
        with blame(str(member.detector), "checking the machines"):
            try:
                detector.check(machines)
            except ValueError as error:
                refusal = error
        if refusal:
            raise UsageError(f"{member.detector} cannot be trained here: {refusal}")


def plan_fits(
    ensemble: Ensemble, sets: Mapping[Machine, TrainingSet], probes: Mapping[Machine, Probes]
) -> list[Fit]:
    fits = []
    for member in ensemble.members:
        cls = member.detector.cls
        learns = cls.fit is not Detector.fit
        holdout = cls.holdout if learns and ensemble.manifest.holdout else "none"
        for name, machines in scope_groups(sets, member.scope):
            others = [m for m in sorted(sets) if m not in machines] if cls.needs_negatives else []
            negatives = tuple(sets[machine] for machine in others)
            for generation in range(max(sets[m].generations.max() for m in machines) + 1):
                own = tuple(sets[machine].up_to(generation) for machine in machines)
                planted = {m: probes[m] for m in machines if m in probes and not generation}
                for repeat in range(member.repeats):
                    seed = derive_seed(ensemble.manifest.seed, repeat)
                    fits.append(
                        Fit(member, name, own, negatives, holdout, seed, generation, planted)
                    )
    return fits


def derive_seed(*numbers: int) -> int:
    return int(key_of(1, "seed", numbers)[:8], 16)  # any other recipe changes all seeded results


def fit_tasks(fits: Sequence[Fit], cache: Cache) -> list[Task[None]]:
    return [
        Task(
            partial(_fit, fit, cache),
            sum(training.seconds for training in (*fit.sets, *fit.negatives)),
            fit.member.thread_safe,
        )
        for fit in {fit.key: fit for fit in fits}.values()
        if not cache.has("fits", fit.key)
    ]


def read_outcome(fit: Fit, cache: Cache) -> Outcome:
    with reading(cache.path("fits", fit.key)) as file:
        return Outcome(**read_state(file["outcome"]))


def read_fitted(path: Path) -> State:
    with reading(path) as file:
        return read_state(file["state"])


def _fit(fit: Fit, cache: Cache, reporter: Reporter) -> None:
    spec, features = fit.member.detector, fit.member.features
    clips = [clip for training in fit.sets for clip in training.clips]
    rate = clips[0].batch.segmenter.rate
    hertz = hertz_of(features, rate, reporter)
    feeder = Feeder(features, hertz, cache)
    negatives = Clips([clip for training in fit.negatives for clip in training.clips], feeder)
    tables = [probes.table(cache)[0] for probes in fit.probes.values()]
    outcome = Outcome(np.full(len(clips), np.nan), [], {}, [[0.0] * len(each) for each in tables])

    if fit.holdout == "none":
        folds = np.zeros(len(clips), int)
    else:
        folds = np.concatenate([training.folds(fit.holdout) for training in fit.sets])
    rounds = np.unique(folds[folds != NEVER]).tolist() if fit.holdout == "cross-fit" else []
    probes = defaultdict(list)  # by the round that holds their clip out, or None for the last fit
    for (machine, own), table, scores in zip(
        fit.probes.items(), tables, outcome.probes, strict=True
    ):
        turns = [
            folds[i] if i >= 0 and folds[i] in rounds else None for i in own.parent_indices(clips)
        ]
        for row, (planted, data) in enumerate(zip(table, own.data(features, cache), strict=True)):
            probes[turns[planted.clip]].append((machine, data, scores, row))

    def learn(chosen: Array, turn: int) -> State:
        training = Training(
            Clips(list(compress(clips, chosen)), feeder),
            negatives,
            fit.seed,
            lambda done, total: reporter.advance((turn + done / max(total, 1)) / (len(rounds) + 1)),
        )
        if turn == len(rounds):  # only the fit that is kept has anything to report
            training = replace(
                training,
                note=lambda text: outcome.notes.append(str(text)),
                curve=lambda name, values: outcome.curves.update(
                    {str(name): [*map(float, values)]}
                ),
            )
        with reporter.calling(spec, f"fitting {fit.group}"):
            return checked_state(spec.make().fit(training))

    def score(state: State, chosen: Array, fold: int | None) -> None:
        scorer = MemberScorer(spec, [state], rate, hertz, reporter)
        held_out = list(compress(clips, chosen))
        outcome.normal[chosen] = [
            scorer.score(clip.machine, ClipData(clip.data), str(name)).whole
            for name, clip in zip(held_out, Clips(held_out, feeder), strict=True)
        ]
        for machine, data, scores, row in probes[fold]:
            scores[row] = scorer.score(machine, data, "a clip with a planted change").whole

    for turn, fold in enumerate(rounds):
        score(learn(folds != fold, turn), folds == fold, fold)
    state = learn(folds == NEVER if fit.holdout == "split" else np.ones(len(clips)), len(rounds))
    with create(cache.path("fits", fit.key)) as file:
        write_state(file.create_group("state"), state)
        if not rounds or probes[None]:
            score(state, (folds != NEVER) & (not rounds), None)
        write_state(file.create_group("outcome"), vars(outcome))
