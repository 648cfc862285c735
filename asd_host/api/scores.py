"""The verdicts on a set of recordings, and the files that can be made of them."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import overload

from asd_host.api.outputs import claim, scores_csv, stage_text
from asd_host.api.timing import Trends
from asd_host.contract import Machine
from asd_host.model.loaded import LoadedModel
from asd_host.pipeline.conditions import Status
from asd_host.pipeline.verdicts import Verdict


@dataclass(frozen=True, eq=False, repr=False)
class Scores(Sequence[Verdict]):
    """A Verdict for each recording, in order: of time, where they have one."""

    _trends: Trends
    ignored: Sequence[str]
    """The files that were passed over because they are no recordings."""
    _model: LoadedModel
    _channel: int

    @property
    def conditions(self) -> Mapping[Machine, Status]:
        """After the last recording, for each machine whose recordings have times."""
        return self._trends.final

    @property
    def changes(self) -> Mapping[int, Sequence[Status]]:
        """Each change of condition, by the index of the verdict that brought it."""
        return self._trends.changes

    @property
    def notes(self) -> Sequence[str]:
        """Ambiguous dates, and recordings that lack a time among others that have one."""
        return self._trends.notes

    def __len__(self) -> int:
        return len(self._trends.verdicts)

    def __iter__(self) -> Iterator[Verdict]:
        return iter(self._trends.verdicts)

    @overload
    def __getitem__(self, index: int) -> Verdict: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Verdict]: ...
    def __getitem__(self, index: int | slice) -> Verdict | Sequence[Verdict]:
        return self._trends.verdicts[index]

    def write_csv(self, path: Path | str) -> None:
        """One row for each recording, with the columns of a run's scores.csv."""
        claim(Path(path), "scores")
        with ExitStack() as files:
            stage_text(files, Path(path), scores_csv(self, self._model.file.members))

    def write_report(self, path: Path | str) -> None:
        """One self-contained HTML page. It holds the sound of the worst recordings."""
        from asd_host.builtin.report import render
        from asd_host.metrics.evaluation import evaluate_verdicts

        claim(Path(path), "report")
        evaluation = evaluate_verdicts(self, self._model.file.members)
        with ExitStack() as files:
            stage_text(
                files,
                Path(path),
                render(self._model, self, evaluation, self._channel, self.conditions),
            )
