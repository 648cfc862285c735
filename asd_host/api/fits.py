"""``fit``: normal recordings in, a model out."""

import dataclasses
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from asd_host.api.added_faults import fault_notes
from asd_host.api.additions import assign_machines
from asd_host.api.models import Model
from asd_host.api.outputs import claim, updating
from asd_host.api.timing import Clock
from asd_host.api.training import ExecutionOptions, train
from asd_host.audio.decoding import Decoders
from asd_host.audio.segments import Segmenter
from asd_host.builtin import DEFAULT_MANIFEST
from asd_host.builtin.layouts.for_training import find_normal
from asd_host.errors import UsageError
from asd_host.manifest import Ensemble, load_manifest, wire
from asd_host.model.file import ModelFile
from asd_host.model.training_features import restore
from asd_host.pipeline.runner import Earlier
from asd_host.recordings import Inventory
from asd_host.registry.plugins import Registry
from asd_host.store import Cache, replacing
from asd_host.store.hdf5 import damage_named
from asd_host.wording import listed
from asd_host.workers import Progress

_KEEP_BYTES = 512 << 20


def fit(
    normal: Path | str,
    output: Path | str,
    *,
    manifest: Path | str | None = None,
    false_alarm_rate: float | None = None,
    false_incidents_per_year: float | None = None,
    layout: str | None = None,
    date_order: str | None = None,
    channel: int | None = None,
    add: Path | str | None = None,
    machine: str | None = None,
    new_machine: str | None = None,
    replace: bool = False,
    jobs: int | None = None,
    cache: Path | str | None = None,
    plugins: Sequence[Path] = (),
    progress: Progress | None = None,
) -> Model:
    """Learn the recordings in ``normal``, a folder or one file, and write the model to ``output``.

    With ``add``, the new model knows all that the model ``add`` knows as well. Where their paths
    do not say whose the new recordings are, ``machine`` or ``new_machine`` does. With ``replace``,
    their machines forget the sound that they had.
    """
    output, registry = Path(output), Registry(plugins)
    clock = Clock(date_order)
    if add and manifest:
        raise UsageError("--add keeps the model's own manifest. Leave out --manifest.")
    if (machine or new_machine or replace) and not add:
        raise UsageError(
            "--machine, --new-machine and --replace go with --add. In a new model, a machine is "
            "named after its folder."
        )
    if machine and new_machine:
        raise UsageError("Give --machine or --new-machine, not both.")
    claim(output, "model")
    with ExitStack() as stack:
        earlier = None
        if add:
            stack.enter_context(updating(output, Path(add)))
            earlier = stack.enter_context(Model(ModelFile(Path(add)), registry))
            if channel not in (None, earlier.channel()):
                raise UsageError(
                    f"--add keeps the model's channel, {earlier.channel()}. Leave out --channel."
                )
        ensemble = (
            earlier.ensemble
            if earlier
            else load_manifest(Path(manifest or DEFAULT_MANIFEST), registry)
        )
        ensemble = _adjusted(
            ensemble,
            registry,
            alarm={
                "false_alarm_rate": false_alarm_rate,
                "false_incidents_per_year": false_incidents_per_year,
            },
            audio={"channel": channel},
        )
        if ensemble.fuser.cls.needs_labels:
            raise UsageError(
                f"{ensemble.fuser} needs labels, and fit has none. Use the fuser `mean`."
            )
        decoders = Decoders.of(registry)
        inventory = find_normal(Path(normal), layout, decoders, kept=bool(add))
        execution = ExecutionOptions(jobs, Cache.at(cache), None, progress)
        with replacing(output) as partial:
            if earlier:
                stated = layout not in (None, "single") or inventory.from_table
                added = assign_machines(
                    inventory.recordings,
                    [*earlier.machines, *earlier.file.unlearned],
                    stated=stated,
                    machine=machine,
                    new_machine=new_machine,
                )
                inventory = dataclasses.replace(inventory, recordings=tuple(added))
                _extend(earlier, ensemble, inventory, replace, execution, partial, clock)
            else:
                train(
                    ensemble,
                    decoders,
                    inventory,
                    execution,
                    partial,
                    clock=clock,
                    keep_bytes=_KEEP_BYTES,
                    test_hearing=True,
                )
        return Model(ModelFile(output), registry)


def _adjusted(ensemble: Ensemble, registry: Registry, **sections: Mapping[str, object]) -> Ensemble:
    data = ensemble.manifest.model_dump(mode="json", exclude={"data"})
    for section, settings in sections.items():
        data[section] |= {key: value for key, value in settings.items() if value is not None}
    return wire(data, registry, "fit")


def _extend(
    model: Model,
    ensemble: Ensemble,
    inventory: Inventory,
    replace: bool,
    execution: ExecutionOptions,
    partial: Path,
    clock: Clock,
) -> None:
    file = model.file
    if not file.contents.keeps_training:
        raise UsageError(
            f"{file.path} does not carry its training features: they were too large, or a member "
            "reads the waveform. Put the old and the new recordings together, and fit again."
        )
    ensemble = ensemble.keyed()
    added = {recording.machine for recording in inventory.recordings}
    staying = [machine for machine in model.machines if not (replace and machine in added)]

    def restored() -> Earlier:
        batches, probes = [], {}
        for machine in staying:
            segmenter = Segmenter(model.rate, model.channel(), file.machines[machine].clip_seconds)
            state = file.machine_state(machine, "training")
            with damage_named(file.path):
                own, probes[machine] = restore(ensemble, machine, segmenter, state, execution.cache)
            batches += own
        return Earlier(batches, {machine: own for machine, own in probes.items() if own})

    notes = [f"{each} is new to the model." for each in sorted(added - set(model.machines))]
    notes += [f"{each} is learned anew." for each in model.machines if each not in staying]
    notes += fault_notes(model, [each for each in inventory.recordings if each.machine in staying])
    result = train(
        ensemble,
        model.decoders,
        dataclasses.replace(inventory, notes=(*inventory.notes, *notes)),
        execution,
        partial,
        clock=clock,
        keep_bytes=_KEEP_BYTES,
        test_hearing=True,
        earlier=restored,
        unlearned=[machine for machine in file.unlearned if machine not in added],
        pictures={each: file.machine_state(each, "normal")["picture"] for each in staying},
    )
    if lost := [machine for machine in model.machines if machine not in result.machines]:
        raise UsageError(f"too little usable sound to replace {listed(lost)}. Nothing was written.")
