"""The batch driver: each member's scores of a batch's clips, computed by workers and cached."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import partial

import numpy as np

from asd_host.contract import Array, Explanation, Extractor, Machine, State
from asd_host.manifest.ensemble import Ensemble, Member, Spec
from asd_host.pipeline.batches import Batch
from asd_host.pipeline.extraction import ClipTable, read_data, read_table
from asd_host.pipeline.fitting import Fit, read_fitted
from asd_host.pipeline.members import (
    MemberScore,
    MemberScorer,
    explanation_cutoff,
    hertz_of,
    place,
)
from asd_host.pipeline.step import MeasuredClip
from asd_host.registry.digests import host_code
from asd_host.store import Cache, key_of
from asd_host.workers.task import Reporter, Task


@dataclass(frozen=True)
class Fitted:
    """A member and the cached fits, one for each repeat, that serve one machine."""

    member: Member
    keys: tuple[str, ...]
    cutoff: float

    def scores_key(self, batch: Batch) -> str:
        machine = batch.machine.type, batch.machine.id
        return key_of(batch.key, machine, self.keys, self.cutoff, host_code(__name__))


def fitted_members(
    ensemble: Ensemble, fits: Sequence[Fit], held_out: Mapping[Machine, Array]
) -> dict[Machine, list[Fitted]]:
    """``held_out`` has each machine's normal scores, ``(clips, members)``.

    Only `fit --add` makes later generations, and it scores no batch.
    """
    keys = defaultdict(list)
    for fit in fits:
        for machine in () if fit.generation else fit.machines:
            keys[machine, fit.member.name].append(fit.key)
    return {
        machine: [
            Fitted(member, tuple(keys[machine, member.name]), explanation_cutoff(column))
            for member, column in zip(ensemble.members, scores.T, strict=True)
        ]
        for machine, scores in held_out.items()
    }


def scoring_tasks(
    batches: Sequence[Batch], fitted: Mapping[Machine, Sequence[Fitted]], cache: Cache
) -> list[Task[None]]:
    tasks = []
    for batch in batches:
        missing = [f for f in fitted[batch.machine] if not cache.has("scores", f.scores_key(batch))]
        if missing:
            thread_safe = all(each.member.thread_safe for each in missing)
            tasks.append(Task(partial(_score, batch, missing, cache), batch.seconds, thread_safe))
    return tasks


def read_measured(
    batch: Batch, table: ClipTable, members: Sequence[Fitted], cache: Cache
) -> list[MeasuredClip]:
    """One for each row of the batch's table."""
    stored = [cache.get("scores", fitted.scores_key(batch)) for fitted in members]
    columns = [
        [
            MemberScore(score, tuple(member["halves"].get(str(row), ())))
            for row, score in enumerate(member["scores"].tolist())
        ]
        for member in stored
    ]
    rows = zip(table.start.tolist(), table.end.tolist(), table.statistics, *columns, strict=True)
    return [
        MeasuredClip(start, end, statistics, scores, partial(_stored_explanation, stored, row))
        for row, (start, end, statistics, *scores) in enumerate(rows)
    ]


def _stored_explanation(stored: Sequence[State], row: int, column: int) -> Explanation | None:
    if (fields := stored[column]["explanations"].get(str(row))) is None:
        return None
    return Explanation(**fields | {"span": fields["span"] and tuple(fields["span"])})


def _score(batch: Batch, members: Sequence[Fitted], cache: Cache, reporter: Reporter) -> None:
    """Which clips will alarm is not known before fusion, so members explain all that they can."""
    table, rate, machine = read_table(batch, cache), batch.segmenter.rate, batch.machine
    places = [
        place(batch.sources[source].recording.name, start)
        for source, start in zip(table.source.tolist(), table.start.tolist(), strict=True)
    ]
    readers: dict[Spec[Extractor] | None, list[Fitted]] = defaultdict(list)
    for fitted in members:
        readers[fitted.member.features].append(fitted)
    for turn, (features, group) in enumerate(readers.items()):
        hertz = hertz_of(features, rate, reporter)
        scorers = [
            MemberScorer(
                fitted.member.detector,
                (read_fitted(cache.path("fits", key)) for key in fitted.keys),
                rate,
                hertz,
                reporter,
                fitted.cutoff,
            )
            for fitted in group
        ]
        results: list[State] = [
            {"scores": np.empty(len(places)), "halves": {}, "explanations": {}} for _ in group
        ]
        clips = zip(read_data(batch, features, cache), places, strict=True)
        for row, (data, where) in enumerate(clips):
            for scorer, result in zip(scorers, results, strict=True):
                score = scorer.score(machine, data, where)
                result["scores"][row] = score.whole
                if score.halves:
                    result["halves"][row] = score.halves
                if explanation := scorer.explain(machine, data, score.whole, where):
                    result["explanations"][row] = asdict(explanation)
            reporter.advance((turn + row / len(places)) / len(readers))
        for fitted, result in zip(group, results, strict=True):
            cache.put("scores", fitted.scores_key(batch), result)
