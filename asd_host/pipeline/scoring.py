"""Each member's score of each clip in a batch."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from asd_host.contract import Array, Clip, Detector, Explanation, Extractor, Machine, State
from asd_host.guard import checked_explanation, checked_score
from asd_host.manifest import Ensemble, Member, Spec
from asd_host.pipeline.batches import Batch
from asd_host.pipeline.extraction import hertz_of, place, read_data, read_table
from asd_host.pipeline.fitting import Fit, read_fitted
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

    def scores_key(self, batch: Batch) -> str:
        return key_of(batch.key, batch.machine.type, batch.machine.id, self.keys)


def fitted_by_machine(ensemble: Ensemble, fits: Sequence[Fit]) -> dict[Machine, list[Fitted]]:
    keys: dict[Machine, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for fit in fits:
        for machine in fit.machines:
            keys[machine][fit.member.name].append(fit.key)
    return {
        machine: [Fitted(member, tuple(by_name[member.name])) for member in ensemble.members]
        for machine, by_name in keys.items()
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


def read_scores(batch: Batch, members: Sequence[Fitted], cache: Cache) -> Array:
    """``(clips, members)``, in the order of the batch's table."""
    return np.column_stack([cache.get("scores", f.scores_key(batch))["scores"] for f in members])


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
        for row, (data, where) in enumerate(
            zip(read_data(batch, features, cache), places, strict=True)
        ):
            clip = Clip(batch.machine, rate, data, hertz)
            scores[:, row] = [scorer.score(clip, where, pulse) for scorer in scorers]
            pulse.advance((turn + row / len(places)) / len(readers))
        for fitted, column in zip(group, scores, strict=True):
            cache.put("scores", fitted.scores_key(batch), {"scores": column})
