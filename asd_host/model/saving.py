"""Writing a pipeline's result as a model file."""

import platform
from collections import defaultdict
from collections.abc import Mapping, Sequence
from importlib import metadata
from pathlib import Path

import h5py
import numpy as np

from asd_host.contract import Array, Machine, State
from asd_host.model.schema import (
    FIRST_BYTES,
    FORMAT_ATTRIBUTE,
    FORMAT_VERSION,
    MARK_ATTRIBUTE,
    ComponentEntry,
    Contents,
    FitEntry,
    HearingEntry,
    MachineEntry,
    MemberEntry,
    NameEntry,
)
from asd_host.model.training_features import can_keep, keep
from asd_host.pipeline.fitting import read_fitted
from asd_host.pipeline.runner import Learned, Result
from asd_host.pipeline.verdicts import Verdict
from asd_host.store import Cache, write_state
from asd_host.store.hdf5 import writing
from asd_host.wording import listed


def save(
    result: Result,
    cache: Cache,
    partial: Path,
    *,
    keep_bytes: int,
    pictures: Mapping[Machine, Array],
) -> None:
    """Training features of up to ``keep_bytes`` go in too. ``pictures`` replace the result's."""
    ensemble = result.ensemble
    keeps = can_keep(ensemble, result.training_batches, cache, keep_bytes)
    contents = _contents(result, keeps)
    with writing(partial, FIRST_BYTES.encode()) as file:
        file.attrs[MARK_ATTRIBUTE] = np.bytes_(contents.versions["asd-host"])
        file.attrs[FORMAT_ATTRIBUTE] = FORMAT_VERSION
        write_state(file.create_group("contents"), contents.model_dump())
        for index, (fit, _) in enumerate(result.outcomes):
            write_state(
                file.create_group(f"fits/{index}"), read_fitted(cache.path("fits", fit.key))
            )
        for index, (machine, learned) in enumerate(result.machines.items()):
            group = file.create_group(f"machines/{index}")
            write_state(group.create_group("fuser"), learned.fuser.state)
            normal = {
                "members": learned.held.scores,
                "fused": learned.fused,
                "odd": learned.held.outliers.mask,
                "statistics": learned.held.selection.statistics,
                "conditions": learned.held.selection.conditions,
                "additions": learned.held.selection.additions,
            }
            picture = pictures.get(machine, learned.picture)
            write_state(group.create_group("normal"), {**normal, "picture": picture})
            if keeps:
                training = keep(ensemble, learned.held.selection, learned.probes, cache)
                write_state(group.create_group("training"), training)
        write_state(file.create_group("scores"), _scores(result.verdicts, len(ensemble.members)))


def _contents(result: Result, keeps_training: bool) -> Contents:
    indices = defaultdict(list)
    for index, (fit, _) in enumerate(result.outcomes):
        for machine in fit.machines:
            indices[machine, fit.generation, fit.member.name].append(index)
    return Contents(
        id=result.id,
        versions={
            "asd-host": metadata.version("asd-host"),
            "python": platform.python_version(),
            "numpy": np.__version__,
            "h5py": h5py.__version__,
        },
        manifest=result.ensemble.manifest.model_dump(mode="json"),
        components={
            f"{spec.kind} {spec.name}": ComponentEntry(
                distribution=spec.origin.distribution,
                version=spec.origin.version,
                revision=spec.cls.revision,
                fingerprint=spec.fingerprint,
            )
            for spec in result.ensemble.specs
        },
        rate=result.rate,
        machines=tuple(_machine(learned, indices) for learned in result.machines.values()),
        unlearned=tuple(NameEntry(type=m.type, id=m.id) for m in result.unlearned),
        fits=tuple(
            FitEntry(
                member=fit.member.name,
                group=fit.group,
                seed=fit.seed,
                notes=tuple(outcome.notes),
                curves={name: tuple(values) for name, values in outcome.curves.items()},
            )
            for fit, outcome in result.outcomes
        ),
        notes=tuple(_notes(result)),
        left_out=result.left_out,
        keeps_training=keeps_training,
    )


def _machine(
    learned: Learned, indices: Mapping[tuple[Machine, int, str], list[int]]
) -> MachineEntry:
    baseline = learned.baseline
    return MachineEntry(
        type=baseline.machine.type,
        id=baseline.machine.id,
        clip_seconds=baseline.clip_seconds,
        recordings=baseline.recordings,
        clips=baseline.clips,
        seconds=baseline.seconds,
        outliers=baseline.odd,
        median_score=baseline.median_score,
        members={name: MemberEntry(mean=m.mean, std=m.std) for name, m in baseline.members.items()},
        fits=tuple(
            tuple(tuple(indices[baseline.machine, generation, name]) for name in baseline.members)
            for generation in range(learned.held.selection.training.generations.max() + 1)
        ),
        hearing={name: HearingEntry(**vars(each)) for name, each in baseline.hearing.items()},
    )


def _notes(result: Result) -> list[str]:
    """What several machines or fits have to say is said once."""
    subjects: dict[str, dict[str, None]] = {}
    for fit, outcome in result.outcomes:
        for note in outcome.notes:
            subjects.setdefault(f"{fit.member.name}: {note}", {})[fit.group] = None
    for machine, learned in result.machines.items():
        notes = list(learned.baseline.alarm.notes)
        if outliers := learned.baseline.odd:
            notes.append(
                f"unlike the other normal sound: {listed(outliers, 20)}. Listen to it. It does "
                "not set the threshold, but sound like it may pass as normal: if it is not, remove "
                "it and fit again."
            )
        for note in notes:
            subjects.setdefault(note, {})[str(machine)] = None
    notes = [*result.notes, *(f"{listed(who, 3)}: {note}" for note, who in subjects.items())]
    if not result.ensemble.manifest.holdout:
        notes.append(
            "holdout is off, so the threshold comes from clips that the members were fitted on: "
            "expect more false alarms than asked for."
        )
    return notes


def _scores(verdicts: Sequence[Verdict], members: int) -> State:
    scored = [verdict.clip_scores for verdict in verdicts if not verdict.refusal]
    counts = np.array([len(verdict.clip_scores.score) for verdict in verdicts], int)
    return {
        "recordings": [
            [v.recording.name, v.machine.type, v.machine.id, v.recording.label, v.status]
            for v in verdicts
        ],
        "score": np.array([verdict.score for verdict in verdicts]),
        "alarm": np.array([bool(verdict.alarm) for verdict in verdicts], np.int8),
        "clip_recording": np.repeat(np.arange(len(verdicts)), counts),
        "clip_span": np.vstack([np.empty((0, 2)), *(np.array([c.start, c.end]).T for c in scored)]),
        "clip_score": np.concatenate([np.empty(0), *(clips.score for clips in scored)]),
        "clip_members": np.vstack([np.empty((0, members)), *(clips.members for clips in scored)]),
    }
