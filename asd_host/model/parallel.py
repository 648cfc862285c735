"""Scoring many files with a model, on workers."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path

from asd_host.audio import read_header
from asd_host.audio.decoding import Decoders
from asd_host.audio.segments import Segment
from asd_host.manifest import Ensemble
from asd_host.model.file import ModelFile
from asd_host.model.loaded import LoadedModel
from asd_host.model.scorer import Scorer
from asd_host.pipeline.baseline import Baseline
from asd_host.pipeline.verdicts import Verdict
from asd_host.recordings import Recording
from asd_host.workers import Reporter, Task, Workers

_BYTES_PER_SECOND = 32_000  # of 16-bit sound at 16 kHz: good enough to size a task unopened
_SECONDS_PER_TASK = 1000


@dataclass(frozen=True)
class _Job:
    """All that another process needs to score with a model."""

    path: Path
    model_id: str
    ensemble: Ensemble
    decoders: Decoders
    channel: int


def score_files(
    model: LoadedModel, recordings: Sequence[Recording], channel: int, workers: Workers
) -> list[Verdict]:
    """One verdict for each recording, in order."""
    job = _Job(model.file.resolved, model.file.contents.id, model.ensemble, model.decoders, channel)
    thread_safe = all(spec.cls.thread_safe for spec in model.ensemble.specs)
    tasks = [
        Task(partial(_score, job, model.machines[chunk[0].machine], chunk), seconds, thread_safe)
        for chunk, seconds in _chunks(recordings)
    ]
    return [verdict for chunk in workers.run("Scoring", tasks) for verdict in chunk]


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


def _score(
    job: _Job, baseline: Baseline, chunk: list[Recording], reporter: Reporter
) -> list[Verdict]:
    with closing(ModelFile.again(job.path, job.model_id)) as file:
        scorer = Scorer(file, job.ensemble, baseline, job.channel, reporter)
    verdicts: list[Verdict] = []

    def with_progress(path: Path) -> Iterator[Segment]:
        seconds = 0.0
        for segment in scorer.segmenter.read(path, job.decoders):
            if segment.start:  # only a long recording is worth a second look at its header
                seconds = seconds or read_header(path, decoders=job.decoders).seconds
                share = segment.start / max(seconds, segment.end)
                reporter.advance((len(verdicts) + share) / len(chunk))
            yield segment

    for recording in chunk:
        verdicts.append(scorer.verdict(recording, with_progress(recording.path)))
        reporter.advance(len(verdicts) / len(chunk))
    return verdicts
