"""``run``: a manifest in; a model, scores, metrics and a report out."""

import json
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

from asd_host.api import outputs
from asd_host.api.models import Model
from asd_host.api.scores import Scores
from asd_host.api.timing import Clock, follow
from asd_host.api.training import ExecutionOptions, train
from asd_host.audio.decoding import Decoders
from asd_host.builtin.dcase.submission import claim_submission, submission_files, write_submission
from asd_host.builtin.dcase.truth import read_truth
from asd_host.builtin.layouts.finding import find_recordings
from asd_host.builtin.report import render
from asd_host.errors import UsageError
from asd_host.manifest import Ensemble, load_manifest
from asd_host.metrics.evaluation import Evaluation, evaluate_verdicts
from asd_host.model.file import RUN_FILE, ModelFile
from asd_host.recordings import Inventory
from asd_host.registry.plugins import Registry
from asd_host.store import Cache, replacing
from asd_host.workers import Progress

_FILES = {
    "model": RUN_FILE,
    "scores": "scores.csv",
    "metrics": "metrics.json",
    "report": "report.html",
}
_KEEP_BYTES = 8 << 20


@dataclass(frozen=True, eq=False)
class Run:
    output: Path
    """The folder that holds run.h5, scores.csv, metrics.json and report.html."""
    model: Model
    scores: Scores
    metrics: Evaluation
    work: Mapping[str, int]
    """The tasks done, not found in the cache, for "extracting", "fitting" and "scoring"."""


def run(
    manifest: Path | str,
    *,
    data: Path | str | None = None,
    output: Path | str | None = None,
    date_order: str | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    cache: Path | str | None = None,
    plugins: Sequence[Path] = (),
    progress: Progress | None = None,
) -> Run:
    """Fit, score, fuse and evaluate. ``output`` defaults to runs/<the manifest's name>."""
    manifest, registry = Path(manifest), Registry(plugins)
    ensemble, clock = load_manifest(manifest, registry), Clock(date_order)
    decoders = Decoders.of(registry)
    inventory = find_data(ensemble, manifest, data, decoders)
    folder = Path(output) if output else Path("runs", manifest.stem)
    for kind, name in _FILES.items():
        outputs.claim(folder / name, kind)
    tests = [recording for recording in inventory.recordings if recording.split == "test"]
    blank = [0] * len(tests)
    names = list(submission_files(tests, blank, blank, inventory.year))
    claim_submission(folder / "submission", names)

    execution = ExecutionOptions(jobs, Cache.at(cache), scheduler, progress)
    channel = ensemble.manifest.audio.channel
    with ExitStack() as files:
        partial = files.enter_context(replacing(folder / RUN_FILE))
        result = train(
            ensemble, decoders, inventory, execution, partial, clock=clock, keep_bytes=_KEEP_BYTES
        )
        verdicts = result.verdicts
        evaluation = evaluate_verdicts(verdicts, ensemble.names, inventory.year, result.in_sample)
        metrics = {"generator": "asd-host", **evaluation.to_json()}
        trends = follow(verdicts, clock, ensemble.manifest.alarm.false_incidents_per_year)
        with Model(ModelFile(partial), registry) as model:
            report = render(model, trends.verdicts, evaluation, channel, trends.final)
        outputs.stage_text(files, folder / _FILES["report"], report)
        outputs.stage_text(files, folder / _FILES["metrics"], json.dumps(metrics, indent=2) + "\n")
        outputs.stage_text(
            files, folder / _FILES["scores"], outputs.scores_csv(trends.verdicts, ensemble.names)
        )
        scores, alarms = [v.score for v in verdicts], [v.alarm for v in verdicts]
        submission = submission_files(tests, scores, alarms, inventory.year)
        write_submission(folder / "submission", submission)
    model = Model(ModelFile(folder / RUN_FILE), registry)
    return Run(
        folder,
        model,
        Scores(trends, inventory.ignored, model, channel),
        evaluation,
        result.work,
    )


def validate(manifest: Path | str, *, plugins: Sequence[Path] = ()) -> Ensemble:
    """Check a manifest against the installed plugins. Raises UsageError with every problem."""
    return load_manifest(Path(manifest), Registry(plugins))


def find_data(
    ensemble: Ensemble, manifest: Path, data: Path | str | None, decoders: Decoders
) -> Inventory:
    """Paths in a manifest are relative to it; ``data`` replaces its root."""
    settings = ensemble.manifest.data

    def located(text: str) -> Path:
        return (manifest.parent / Path(text.replace("\\", "/")).expanduser()).absolute()

    if data is None and settings.root is None:
        raise UsageError(f"{manifest} has no data.root. Add one, or pass --data DIR.")
    root = located(settings.root or "") if data is None else Path(data).absolute()
    if not root.exists():
        named = f"data.root in {manifest}" if data is None else "--data"
        raise UsageError(f"{root} does not exist ({named}). Point --data at the recordings.")
    inventory = find_recordings(
        root,
        settings.layout,
        extra=[located(text) for text in settings.extra],
        types=settings.types,
        decoders=decoders,
    )
    if not settings.ground_truth:
        return inventory
    truth = read_truth(located(settings.ground_truth), inventory.recordings)
    return replace(inventory, recordings=tuple(truth.apply(inventory.recordings)))
