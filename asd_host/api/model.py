"""A fitted model, ready to score files, arrays and streams."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from functools import cached_property, partial
from itertools import groupby
from pathlib import Path
from typing import Self

import numpy as np

from asd_host.api.scores import Scores
from asd_host.audio import read_header
from asd_host.audio.decoder import MAX_RATE, MIN_RATE
from asd_host.clips import Span
from asd_host.contract import Array, Machine
from asd_host.errors import UsageError
from asd_host.manifest import Ensemble
from asd_host.model.file import ModelFile
from asd_host.model.listening import Listener
from asd_host.recordings import Recording, find_files, identify, parse_machine
from asd_host.registry import Registry
from asd_host.verdicts import Norms, Verdict
from asd_host.wording import counted
from asd_host.workers import Progress, Pulse, Task, Workers

_BYTES_PER_SECOND = 32_000  # of 16-bit sound at 16 kHz: good enough to size a task unopened
_SECONDS_PER_TASK = 1000


class Model:
    """Made by ``fit``, ``run`` or ``load_model``."""

    def __init__(self, file: ModelFile, registry: Registry) -> None:
        self._file, self._registry = file, registry
        self._listeners: dict[tuple[Machine, int], Listener] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    @property
    def path(self) -> Path:
        return self._file.path

    @property
    def rate(self) -> int:
        """The sample rate to which all sound is brought."""
        return self._file.contents.rate

    @property
    def machines(self) -> Mapping[Machine, Norms]:
        return self._file.norms

    @property
    def notes(self) -> Sequence[str]:
        """What the fit had to say: odd recordings, too little sound, a network's stopping."""
        return self._file.contents.notes

    @property
    def left_out(self) -> Mapping[str, str]:
        """The reason, by name, for each training recording that could not be used."""
        return self._file.contents.left_out

    def score(
        self,
        *paths: Path | str,
        machine: str | None = None,
        channel: int | None = None,
        jobs: int | None = None,
        progress: Progress | None = None,
    ) -> Scores:
        """Score files, and all recordings below folders."""
        files, ignored = find_files([Path(path) for path in paths])
        if not files:
            others = f", only {counted(len(ignored), 'other file')}" if ignored else ""
            raise UsageError(f"no recordings in {', '.join(map(str, paths))}{others}.")
        recordings = [self.identify(file, machine) for file in files]
        channel = channel or self._file.manifest.audio.channel
        builtin = all(spec.origin.builtin for spec in self._ensemble.specs)
        source = self._file.resolved, self._file.contents.id, self._ensemble
        tasks = [
            Task(partial(_judge_all, *source, channel, chunk), seconds, builtin)
            for chunk, seconds in _chunks(recordings)
        ]
        with Workers(jobs, progress) as workers:
            verdicts = [verdict for chunk in workers.run("Scoring", tasks) for verdict in chunk]
        return Scores(verdicts, ignored, self._file, channel)

    def score_samples(self, samples: Array, rate: int, *, machine: str | None = None) -> Verdict:
        """Score mono floating-point ``(samples,)``, full scale 1, at any sample rate."""
        import soxr

        samples = np.asarray(samples)
        if samples.ndim != 1 or samples.dtype.kind != "f" or not np.isfinite(samples).all():
            raise UsageError(
                "samples must be one channel of finite floats, full scale 1, not "
                f"{samples.dtype} of shape {samples.shape}."
            )
        if not MIN_RATE <= rate <= MAX_RATE:
            raise UsageError(f"rate is {rate}. Give {MIN_RATE:,} to {MAX_RATE:,} samples a second.")
        listener = self.listener(self.machine(machine))
        samples = np.ascontiguousarray(samples, np.float32)
        blocks = [samples if rate == self.rate else soxr.resample(samples, rate, self.rate)]
        recording = Recording(Path(), "samples", listener.norms.machine, "test")
        return listener.judge(recording, listener.cutting.recording(blocks))

    def machine(self, name: str | None = None) -> Machine:
        """The machine of that name, such as "fan/00"; without a name, the only one."""
        if name is not None:
            return parse_machine(name, list(self.machines))
        if len(self.machines) > 1:
            known = ", ".join(map(str, self.machines))
            raise UsageError(f"the model has several machines. Name one with --machine: {known}.")
        return next(iter(self.machines))

    def identify(self, path: Path, machine: str | None = None) -> Recording:
        named = [*self.machines, *self._file.contents.unlearned]
        recording = identify(path, named, None if machine is None else self.machine(machine))
        if recording.machine not in self.machines:
            raise UsageError(
                f"{path} is of {recording.machine}, which had too little normal sound to be "
                "learned. Fit again with more of it."
            )
        return recording

    def listener(self, machine: Machine, channel: int | None = None) -> Listener:
        key = machine, channel or self._file.manifest.audio.channel
        if key not in self._listeners:
            self._listeners[key] = Listener(self._file, self._ensemble, *key, Pulse())
        return self._listeners[key]

    @cached_property
    def _ensemble(self) -> Ensemble:
        return self._file.ensemble(self._registry)


def load_model(path: Path | str, *, plugins: Sequence[Path] = ()) -> Model:
    """Open a model, a run.h5 or a run's folder. ``plugins`` are local files that it needs."""
    return Model(ModelFile(Path(path)), Registry(plugins))


def _chunks(recordings: Sequence[Recording]) -> Iterator[tuple[list[Recording], float]]:
    for _, run in groupby(recordings, lambda recording: recording.machine):
        chunk, seconds = [], 0.0
        for recording in run:
            chunk.append(recording)
            seconds += (
                recording.path.stat().st_size / _BYTES_PER_SECOND if recording.path.is_file() else 0
            )
            if seconds >= _SECONDS_PER_TASK:
                yield chunk, seconds
                chunk, seconds = [], 0.0
        if chunk:
            yield chunk, seconds


def _judge_all(
    path: Path,
    model_id: str,
    ensemble: Ensemble,
    channel: int,
    chunk: list[Recording],
    pulse: Pulse,
) -> list[Verdict]:
    with closing(ModelFile.again(path, model_id)) as file:
        listener = Listener(file, ensemble, chunk[0].machine, channel, pulse)
    verdicts: list[Verdict] = []

    def followed(path: Path) -> Iterator[Span]:
        seconds = 0.0
        for span in listener.cutting.read(path):
            if span.start:  # only a long recording is worth a second look at its header
                seconds = max(seconds or read_header(path).seconds, span.end)
                pulse.advance((len(verdicts) + span.start / seconds) / len(chunk))
            yield span

    for recording in chunk:
        verdicts.append(listener.judge(recording, followed(recording.path)))
        pulse.advance(len(verdicts) / len(chunk))
    return verdicts
