"""The verdicts on a set of recordings, and the files that can be made of them."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import overload

from asd_host.api.outputs import claim, scores_csv, stage_text
from asd_host.model.loaded import LoadedModel
from asd_host.pipeline.verdicts import Verdict


@dataclass(frozen=True, eq=False, repr=False)
class Scores(Sequence[Verdict]):
    """A Verdict for each recording, in order."""

    _verdicts: Sequence[Verdict]
    ignored: Sequence[str]
    """The files that were passed over because they are no recordings."""
    _model: LoadedModel
    _channel: int

    def __len__(self) -> int:
        return len(self._verdicts)

    def __iter__(self) -> Iterator[Verdict]:
        return iter(self._verdicts)

    @overload
    def __getitem__(self, index: int) -> Verdict: ...
    @overload
    def __getitem__(self, index: slice) -> Sequence[Verdict]: ...
    def __getitem__(self, index: int | slice) -> Verdict | Sequence[Verdict]:
        return self._verdicts[index]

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
            stage_text(files, Path(path), render(self._model, self, evaluation, self._channel))
