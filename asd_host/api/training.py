"""What ``run`` and ``fit`` share: the workers, the cache, and recovery from a damaged cache."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from asd_host.api.timing import Clock, in_order
from asd_host.audio.decoding import Decoders
from asd_host.builtin import alarm
from asd_host.contract import Array, Machine
from asd_host.errors import DamagedFile
from asd_host.manifest import Ensemble
from asd_host.model.saving import save
from asd_host.pipeline import scoring
from asd_host.pipeline.runner import Earlier, Pipeline, Result
from asd_host.recordings import Inventory
from asd_host.registry.digests import code_of
from asd_host.registry.origins import Origin
from asd_host.store import Cache
from asd_host.wording import ignored_files
from asd_host.workers import Progress, Workers


@dataclass(frozen=True)
class ExecutionOptions:
    """Where the work is done. None of it changes a result."""

    jobs: int | None
    cache: Cache
    scheduler: str | None
    progress: Progress | None


def train(
    ensemble: Ensemble,
    decoders: Decoders,
    inventory: Inventory,
    execution: ExecutionOptions,
    partial: Path,
    *,
    clock: Clock,
    keep_bytes: int,
    test_hearing: bool = False,
    earlier: Callable[[], Earlier] = Earlier,
    unlearned: Sequence[Machine] = (),
    pictures: Mapping[Machine, Array] | None = None,
) -> Result:
    """Run the pipeline, and write the model to ``partial``."""
    ensemble, recordings = ensemble.keyed(), in_order(inventory.recordings, clock)
    notes = [*inventory.notes, *clock.take_notes()]

    def attempt(cache: Cache) -> Result:
        pipeline = Pipeline(ensemble, decoders, alarm, cache, workers)
        result = pipeline.run(recordings, earlier(), test_hearing=test_hearing)
        result.notes[:0] = notes
        result.unlearned += unlearned
        result.left_out |= {name: str(why) for name, why in inventory.unreadable.items()}
        if ignored := inventory.ignored:
            result.notes.append(ignored_files(ignored))
        save(result, cache, partial, keep_bytes=keep_bytes, pictures=pictures or {})
        return result

    with Workers(execution.jobs, execution.progress) as workers:
        if execution.scheduler:
            folders = sorted({recording.path.parent for recording in recordings})
            workers.connect(
                execution.scheduler, _code(ensemble, decoders), execution.cache.folder, folders
            )
        try:
            return attempt(execution.cache)
        except DamagedFile:
            return attempt(replace(execution.cache, verify=True))


def _code(ensemble: Ensemble, decoders: Decoders) -> dict[Origin | str, str]:
    """The digests of all the code that tasks run. Scoring imports the stages before it."""
    modules = [scoring.__name__, *(o.module for o in decoders.origins if isinstance(o.module, str))]
    code: dict[Origin | str, str] = {module: code_of(module).digest for module in modules}
    return code | {spec.origin: spec.code for spec in ensemble.specs if spec.kind != "fuser"}
