"""Fitting the fuser. One that needs labels never scores the clips that it was tuned on."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeAlias

import numpy as np

from asd_host.contract import Array, Calibration, Labelled, Machine
from asd_host.errors import UsageError
from asd_host.manifest import Ensemble
from asd_host.pipeline.fitting import derive_seed
from asd_host.pipeline.members import FittedFuser
from asd_host.pipeline.selection import scope_groups
from asd_host.pipeline.step import Fuse, MeasuredClip
from asd_host.recordings import Recording
from asd_host.registry.guard import blame, checked_state

_FOLDS = 5
_Measured: TypeAlias = Mapping[Recording, Sequence[MeasuredClip]]
_Rows: TypeAlias = dict[Recording, Array]
"""Raw scores ``(clips, members)`` of labelled recordings."""


@dataclass(frozen=True, eq=False)
class _Rescaled:
    """A fold's fuser, whose scores are mapped to another scale by their rank."""

    fuser: FittedFuser
    own: Array
    other: Array

    def __call__(self, members: Array, where: str) -> float:
        return float(np.interp(self.fuser(members, where), self.own, self.other))


@dataclass(frozen=True)
class Fusion:
    fusers: dict[Machine, FittedFuser] = field(default_factory=dict)
    """What the model keeps."""
    in_sample: dict[Machine, FittedFuser] = field(default_factory=dict)
    """Tuned on the very test clips that they would score."""
    out_of_fold: dict[Recording, Fuse] = field(default_factory=dict)
    """Where a machine's labels had to be split into folds."""

    def fuser_for(self, recording: Recording) -> Fuse:
        return self.out_of_fold.get(recording) or self.fusers[recording.machine]


def check_labels(ensemble: Ensemble, recordings: Sequence[Recording]) -> None:
    """Refuse, before any training, data on which a fuser that needs labels cannot be tuned."""
    settings = ensemble.manifest.fusion
    if not ensemble.fuser.cls.needs_labels:
        return
    tuning = [each for each in recordings if each.split == settings.tune_on]
    usable = _tunable(tuning)
    trained = {each.machine for each in recordings if each.split == "train"}
    for name, machines in scope_groups(trained, settings.scope or "all"):
        if not usable.intersection(machines):
            raise _too_few_labels(ensemble, name)


def fit_fusion(ensemble: Ensemble, normal: Mapping[Machine, Array], measured: _Measured) -> Fusion:
    """``normal`` is ``(clips, members)``, with NaN where a member did not hold a clip out."""
    settings, fusion = ensemble.manifest.fusion, Fusion()
    for name, machines in scope_groups(normal, settings.scope or "all"):
        tuner = _Tuner(ensemble, name, np.concatenate([normal[machine] for machine in machines]))
        labelled = _labelled(ensemble, machines, measured)
        if ensemble.fuser.cls.needs_labels and not labelled:
            raise _too_few_labels(ensemble, name)
        whole = tuner.fit(labelled)
        fusion.fusers.update(dict.fromkeys(machines, whole))
        if settings.tune_on != "test":
            continue
        fusion.in_sample.update(dict.fromkeys(labelled, whole))
        for machine, own in labelled.items():
            if others := {other: them for other, them in labelled.items() if other != machine}:
                fusion.fusers[machine] = tuner.fit(others)
            else:
                fusion.out_of_fold.update(tuner.cross_validate(machine, own, whole))
    return fusion


def _labelled(
    ensemble: Ensemble, machines: Sequence[Machine], measured: _Measured
) -> dict[Machine, _Rows]:
    if not ensemble.fuser.cls.needs_labels:
        return {}
    found: dict[Machine, _Rows] = {machine: {} for machine in machines}
    for recording, clips in measured.items():
        tunes = recording.split == ensemble.manifest.fusion.tune_on and recording.label is not None
        if tunes and recording.machine in found:
            rows = np.array([clip.raw_scores() for clip in clips])
            if len(rows := rows[~np.isnan(rows).any(axis=1)]):
                found[recording.machine][recording] = rows
    return {machine: own for machine, own in found.items() if _tunable(list(own))}


def _tunable(recordings: Sequence[Recording]) -> set[Machine]:
    counts = Counter((each.machine, each.label) for each in recordings)
    return {machine for machine, _ in counts if min(counts[machine, 0], counts[machine, 1]) >= 2}


def _too_few_labels(ensemble: Ensemble, group: str) -> UsageError:
    return UsageError(
        f"{ensemble.fuser} is tuned on labels, and no machine of {group} has two normal and two "
        f"anomalous recordings in the {ensemble.manifest.fusion.tune_on} split. "
        "Without labels, use the fuser `mean`."
    )


class _Tuner:
    def __init__(self, ensemble: Ensemble, group: str, normal: Array) -> None:
        self._ensemble, self._group, self._normal = ensemble, group, normal
        self._seed = derive_seed(ensemble.manifest.seed)

    def fit(self, labelled: Mapping[Machine, _Rows]) -> FittedFuser:
        spec, held = self._ensemble.fuser, ~np.isnan(self._normal)
        calibration = Calibration(
            self._ensemble.names,
            self._normal[held.all(axis=1)],
            tuple(column[mask] for column, mask in zip(self._normal.T, held.T, strict=True)),
            tuple(_joined(machine, own) for machine, own in labelled.items()),
            self._seed,
        )
        with blame(str(spec), f"fitting {self._group}"):
            return FittedFuser(spec, checked_state(spec.make().fit(calibration)))

    def cross_validate(
        self, machine: Machine, own: _Rows, whole: FittedFuser
    ) -> dict[Recording, Fuse]:
        """For each recording, a fuser tuned on the other folds.

        Each fold's fuser has its own scale. A score is therefore turned into its rank among that
        fold's tuning clips, and the rank into the scale of ``whole``, which keeps the order.
        """
        recordings = list(own)
        shuffled = np.random.default_rng(self._seed).permutation(len(own))
        dealt = sorted((recordings[index] for index in shuffled), key=lambda r: r.label or 0)
        scale = np.sort(whole.each(_joined(machine, own).scores, self._group))
        fusers: dict[Recording, Fuse] = {}
        for fold in range(min(_FOLDS, len(dealt))):
            tuning = {r: own[r] for index, r in enumerate(dealt) if index % _FOLDS != fold}
            fuser = self.fit({machine: tuning})
            seen = np.sort(fuser.each(_joined(machine, tuning).scores, self._group))
            quantiles = np.quantile(scale, np.linspace(0, 1, len(seen)))
            fusers |= dict.fromkeys(dealt[fold::_FOLDS], _Rescaled(fuser, seen, quantiles))
        return fusers


def _joined(machine: Machine, rows: _Rows) -> Labelled:
    labels = [np.full(len(scores), recording.label) for recording, scores in rows.items()]
    return Labelled(machine, np.concatenate(list(rows.values())), np.concatenate(labels))
