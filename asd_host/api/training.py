"""What ``run`` and ``fit`` share: the workers, the cache, and recovery from a damaged cache."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from asd_host.contract import Array, Machine
from asd_host.errors import DamagedFile
from asd_host.manifest import Ensemble
from asd_host.model.saving import save
from asd_host.pipeline.batches import Batch
from asd_host.pipeline.runner import Pipeline, Result
from asd_host.recordings import Inventory
from asd_host.store import Cache
from asd_host.wording import counted, listed
from asd_host.workers import Progress, Workers


@dataclass(frozen=True)
class Means:
    """Where the work is done. None of it changes a result."""

    jobs: int | None
    cache: Cache
    scheduler: str | None
    progress: Progress | None


def train(
    ensemble: Ensemble,
    inventory: Inventory,
    means: Means,
    partial: Path,
    *,
    keep_bytes: int,
    earlier: Callable[[], Sequence[Batch]] = list,
    unlearned: Sequence[Machine] = (),
    pictures: Mapping[Machine, Array] | None = None,
) -> Result:
    """Run the pipeline, and write the model to ``partial``."""
    ensemble, recordings = ensemble.fingerprinted(), inventory.recordings

    def attempt(cache: Cache) -> Result:
        result = Pipeline(ensemble, cache, workers).run(recordings, earlier())
        result.notes[:0] = inventory.notes
        result.unlearned += unlearned
        if ignored := inventory.ignored:
            result.notes.append(f"Ignored {counted(len(ignored), 'file')}: {listed(ignored, 3)}")
        save(result, cache, partial, keep_bytes=keep_bytes, pictures=pictures or {})
        return result

    with Workers(means.jobs, means.progress) as workers:
        if means.scheduler:
            plugins = {spec.origin: spec.code for spec in ensemble.specs if spec.kind != "fuser"}
            folders = sorted({recording.path.parent for recording in recordings})
            workers.connect(means.scheduler, plugins, means.cache.folder, folders)
        try:
            return attempt(means.cache)
        except DamagedFile:
            return attempt(replace(means.cache, wary=True))
