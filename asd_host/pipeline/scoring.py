"""Each member's score of each clip in a batch."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass
from functools import partial
from statistics import fmean

import numpy as np

from asd_host.contract import Clip, Detector, Explanation, Extractor, Machine, State
from asd_host.guard import checked_explanation, checked_score
from asd_host.manifest import Ensemble, Member, Spec
from asd_host.pipeline.batches import Batch
from asd_host.pipeline.extraction import hertz_of, place, read_data, read_table
from asd_host.pipeline.fitting import Fit, Outcome, read_fitted
from asd_host.store import Cache, key_of
from asd_host.workers import Pulse, Task


class Scorer:
    """One member with its repeats loaded."""

    def __init__(self, spec: Spec[Detector], states: Iterable[State], pulse: Pulse) -> None:
        self._spec = spec
        self._repeats = []
        for state in states:
            self._repeats.append(spec.make())
            with pulse.calling(spec, "loading its state"):
                self._repeats[-1].load(state)

    def score(self, clip: Clip, where: str, pulse: Pulse) -> float:
        """The mean over repeats; NaN for digital silence."""
        if not clip.data.size:
            return np.nan
        with pulse.calling(self._spec, f"scoring {where}"):
            scores = [checked_score(detector.score(clip)) for detector in self._repeats]
        return sum(scores) / len(scores)

    def explain(self, clip: Clip, where: str, pulse: Pulse) -> Explanation | None:
        with pulse.calling(self._spec, f"explaining {where}"):
            return checked_explanation(self._repeats[0].explain(clip))


@dataclass(frozen=True)
class Fitted:
    """A member and the cached fits, one for each repeat, that serve one machine."""

    member: Member
    keys: tuple[str, ...]
    high: float
    """A clip that scores above this is explained, since it may turn out to be an alarm."""

    def scores_key(self, batch: Batch) -> str:
        return key_of(batch.key, batch.machine.type, batch.machine.id, self.keys, self.high)


def fitted_by_machine(
    ensemble: Ensemble, outcomes: Sequence[tuple[Fit, Outcome]]
) -> dict[Machine, list[Fitted]]:
    repeats: dict[Machine, dict[str, list[tuple[str, float]]]] = {}
    for fit, outcome in outcomes:
        for machine, normal in outcome.by_machine(fit):
            high = float(np.nanmean(normal) + np.nanstd(normal) / 2)
            repeats.setdefault(machine, {}).setdefault(fit.member.name, []).append((fit.key, high))

    def fitted(member: Member, own: list[tuple[str, float]]) -> Fitted:
        return Fitted(member, tuple(key for key, _ in own), fmean(high for _, high in own))

    return {
        machine: [fitted(member, by_name[member.name]) for member in ensemble.members]
        for machine, by_name in repeats.items()
    }


def scoring_tasks(
    batches: Sequence[Batch], fitted: dict[Machine, list[Fitted]], cache: Cache
) -> list[Task[None]]:
    tasks = []
    for batch in batches:
        missing = [f for f in fitted[batch.machine] if not cache.has("scores", f.scores_key(batch))]
        if missing:
            builtin = all(each.member.builtin for each in missing)
            tasks.append(Task(partial(_score, batch, missing, cache), batch.seconds, builtin))
    return tasks


class BatchScores:
    def __init__(self, batch: Batch, members: Sequence[Fitted], cache: Cache) -> None:
        self._stored = [cache.get("scores", fitted.scores_key(batch)) for fitted in members]
        self.members = np.column_stack([stored["scores"] for stored in self._stored])
        """``(clips, members)``, in the order of the batch's table."""

    def explain(self, first: int, row: int, column: int) -> Explanation | None:
        """Of the clip that is ``row`` rows after ``first``."""
        if (told := self._stored[column]["told"].get(str(first + row))) is None:
            return None
        low, high, change, quantity, span = told
        return Explanation(low, high, change, quantity, span and tuple(span))


def _score(batch: Batch, members: Sequence[Fitted], cache: Cache, pulse: Pulse) -> None:
    table, rate = read_table(batch, cache), batch.cutting.rate
    places = [
        place(batch.sources[source].recording.name, start)
        for source, start in zip(table.source.tolist(), table.start.tolist(), strict=True)
    ]
    readers: dict[Spec[Extractor] | None, list[Fitted]] = defaultdict(list)
    for fitted in members:
        readers[fitted.member.features].append(fitted)
    for turn, (features, group) in enumerate(readers.items()):
        hertz = hertz_of(features, rate, pulse)
        scorers = [
            Scorer(f.member.detector, (read_fitted(cache.path("fits", k)) for k in f.keys), pulse)
            for f in group
        ]
        scores = np.empty((len(group), len(places)))
        told: list[dict[int, object]] = [{} for _ in group]
        for row, (data, where) in enumerate(
            zip(read_data(batch, features, cache), places, strict=True)
        ):
            clip = Clip(batch.machine, rate, data, hertz)
            for index, scorer in enumerate(scorers):
                scores[index, row] = score = scorer.score(clip, where, pulse)
                if score > group[index].high and (account := scorer.explain(clip, where, pulse)):
                    told[index][row] = astuple(account)
            pulse.advance((turn + row / len(places)) / len(readers))
        for fitted, column, own in zip(group, scores, told, strict=True):
            cache.put("scores", fitted.scores_key(batch), {"scores": column, "told": own})
