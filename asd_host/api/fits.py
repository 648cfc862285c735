"""``fit``: normal recordings in, a model out."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from asd_host.api.models import Model
from asd_host.api.outputs import claim
from asd_host.api.training import ExecutionOptions, train
from asd_host.audio.decoding import Decoders
from asd_host.audio.segments import Segmenter
from asd_host.builtin import DEFAULT_MANIFEST
from asd_host.builtin.layouts.for_training import find_normal
from asd_host.errors import UsageError
from asd_host.manifest import Ensemble, load_manifest, wire
from asd_host.model.file import ModelFile
from asd_host.model.training_features import restore
from asd_host.pipeline.batches import Batch
from asd_host.recordings import Inventory
from asd_host.registry.plugins import Registry
from asd_host.store import Cache, replacing
from asd_host.store.hdf5 import damage_named
from asd_host.workers import Progress

_KEEP_BYTES = 512 << 20


def fit(
    normal: Path | str,
    output: Path | str,
    *,
    manifest: Path | str | None = None,
    false_alarm_rate: float | None = None,
    layout: str | None = None,
    channel: int | None = None,
    add: Path | str | None = None,
    machine: str | None = None,
    jobs: int | None = None,
    cache: Path | str | None = None,
    plugins: Sequence[Path] = (),
    progress: Progress | None = None,
) -> Model:
    """Learn the recordings in ``normal``, a folder or one file, and write the model to ``output``.

    With ``add``, the new model knows all that the model ``add`` knows as well; ``machine`` then
    says whose the new recordings are, where their paths do not.
    """
    output, registry = Path(output), Registry(plugins)
    if add and manifest:
        raise UsageError("--add keeps the model's own manifest. Leave out --manifest.")
    if machine and not add:
        raise UsageError("--machine goes with --add. A new machine is named after its folder.")
    earlier = ModelFile(Path(add)) if add else None
    if earlier and channel not in (None, trained := earlier.manifest.audio.channel):
        raise UsageError(f"--add keeps the model's channel, {trained}. Leave out --channel.")
    if earlier:
        ensemble = earlier.ensemble(registry)
    else:
        ensemble = load_manifest(Path(manifest or DEFAULT_MANIFEST), registry)
    ensemble = _adjusted(ensemble, registry, false_alarm_rate, channel)
    if ensemble.fuser.cls.needs_labels:
        raise UsageError(f"{ensemble.fuser} needs labels, and fit has none. Use the fuser `mean`.")
    decoders = Decoders.of(registry)
    inventory = find_normal(Path(normal), layout, decoders)
    execution = ExecutionOptions(jobs, Cache.at(cache), None, progress)
    claim(output, "model")
    with replacing(output) as partial:
        if earlier:
            with Model(earlier, registry) as model:
                _extend(model, ensemble, inventory, machine, execution, partial)
        else:
            train(ensemble, decoders, inventory, execution, partial, keep_bytes=_KEEP_BYTES)
    return Model(ModelFile(output), registry)


def _adjusted(
    ensemble: Ensemble, registry: Registry, false_alarm_rate: float | None, channel: int | None
) -> Ensemble:
    data = ensemble.manifest.model_dump(mode="json", exclude={"data"})
    if false_alarm_rate is not None:
        data["alarm"]["false_alarm_rate"] = false_alarm_rate
    if channel is not None:
        data["audio"]["channel"] = channel
    return wire(data, registry, "fit")


def _extend(
    model: Model,
    ensemble: Ensemble,
    inventory: Inventory,
    machine: str | None,
    execution: ExecutionOptions,
    partial: Path,
) -> None:
    file = model.file
    if not file.contents.keeps_training:
        raise UsageError(
            f"{file.path} does not carry its training features: they were too large, or a member "
            "reads the waveform. Put the old and the new recordings together, and fit again."
        )
    ensemble = ensemble.keyed()

    def restored() -> list[Batch]:
        batches: list[Batch] = []
        for known, baseline in model.machines.items():
            segmenter = Segmenter(
                model.rate, ensemble.manifest.audio.channel, baseline.clip_seconds
            )
            state = file.machine_state(known, "training")
            with damage_named(file.path):
                batches += restore(ensemble, known, segmenter, state, execution.cache)
        return batches

    added = [
        replace(r, machine=model.identify(r.path, machine).machine) for r in inventory.recordings
    ]
    train(
        ensemble,
        model.decoders,
        Inventory(tuple(added), inventory.ignored, None),
        execution,
        partial,
        keep_bytes=_KEEP_BYTES,
        earlier=restored,
        unlearned=file.unlearned,
        pictures={known: file.machine_state(known, "normal")["picture"] for known in file.machines},
    )
