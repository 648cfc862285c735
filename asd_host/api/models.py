"""A fitted model, ready to score files, arrays and streams."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path

import numpy as np

from asd_host.api.scores import Scores
from asd_host.api.timing import Clock, follow
from asd_host.audio.decoding import MAX_INPUT_RATE, MIN_INPUT_RATE
from asd_host.builtin import alarm
from asd_host.builtin.conditions.tracker import ConditionTracker
from asd_host.contract import Array
from asd_host.errors import UsageError
from asd_host.model.file import ModelFile
from asd_host.model.loaded import LoadedModel
from asd_host.model.parallel import score_files
from asd_host.pipeline.verdicts import Verdict
from asd_host.recordings import NO_MACHINE, Recording, find_files
from asd_host.registry.plugins import Registry
from asd_host.wording import counted
from asd_host.workers import Progress, Workers


class Model(LoadedModel):
    """Made by ``fit``, ``run`` or ``load_model``."""

    def __init__(self, file: ModelFile, registry: Registry) -> None:
        super().__init__(file, registry, alarm)

    def score(
        self,
        *paths: Path | str,
        machine: str | None = None,
        channel: int | None = None,
        date_order: str | None = None,
        jobs: int | None = None,
        progress: Progress | None = None,
    ) -> Scores:
        """Score files, and all recordings below folders."""
        clock = Clock(date_order)
        files, rest = find_files([Path(path) for path in paths], self.decoders)
        ignored = list(rest.ignored)
        if not files and not rest.unreadable:
            others = f", only {counted(len(ignored), 'other file')}" if ignored else ""
            raise UsageError(f"no recordings in {', '.join(map(str, paths))}{others}.")
        recordings = [self.identify(file, machine) for file in files]
        channel = self.channel(channel)
        with Workers(jobs, progress) as workers:
            verdicts = score_files(self, recordings, channel, workers)
        verdicts += [
            Verdict(Recording(Path(name), name, NO_MACHINE, "test"), refusal, model=self.id)
            for name, refusal in rest.unreadable.items()
        ]
        trends = follow(verdicts, clock, self.file.manifest.alarm.false_incidents_per_year)
        return Scores(trends, ignored, self, channel)

    def tracker(self, machine: str | None = None, *, state: str | None = None) -> ConditionTracker:
        """Follows a machine's condition from verdict to verdict, anew or from a ``state()``."""
        budget = self.file.manifest.alarm.false_incidents_per_year
        return ConditionTracker(self.machine(machine), budget, state)

    def score_samples(
        self, samples: Array, rate: int, *, machine: str | None = None, time: datetime | None = None
    ) -> Verdict:
        """Score mono floating-point ``(samples,)``, full scale 1, at any sample rate."""
        import soxr

        samples = np.asarray(samples)
        if samples.ndim != 1 or samples.dtype.kind != "f" or not np.isfinite(samples).all():
            raise UsageError(
                "samples must be one channel of finite floats, full scale 1, not "
                f"{samples.dtype} of shape {samples.shape}."
            )
        if not MIN_INPUT_RATE <= rate <= MAX_INPUT_RATE:
            raise UsageError(
                f"rate is {rate}. Give {MIN_INPUT_RATE:,} to {MAX_INPUT_RATE:,} samples a second."
            )
        scorer = self.scorer(self.machine(machine))
        samples = np.ascontiguousarray(samples, np.float32)
        blocks = [samples if rate == self.rate else soxr.resample(samples, rate, self.rate)]
        recording = Recording(Path(), "samples", scorer.baseline.machine, "test")
        return replace(scorer.verdict(recording, scorer.segmenter.cut(blocks)), time=time)


def load_model(path: Path | str, *, plugins: Sequence[Path] = ()) -> Model:
    """Open a model, a run.h5 or a run's folder. ``plugins`` are local files that it needs."""
    return Model(ModelFile(Path(path)), Registry(plugins))
