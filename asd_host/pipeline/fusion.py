"""Fitting the fuser. One that needs labels never scores the clips that it was tuned on."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from asd_host.contract import Array, Calibration, Fuser, Labelled, Machine, State
from asd_host.errors import UsageError
from asd_host.guard import blame, checked_score, checked_state
from asd_host.manifest import Ensemble, Spec
from asd_host.pipeline.fitting import derive_seed
from asd_host.pipeline.training import groups
from asd_host.recordings import Recording
from asd_host.verdicts import Heard

_FOLDS = 5


class Fusing:
    """One fuser with its state loaded."""

    def __init__(self, spec: Spec[Fuser], state: State) -> None:
        self.state = state
        self._who, self._fuser = str(spec), spec.make()
        with blame(self._who, "loading its state"):
            self._fuser.load(state)

    def __call__(self, members: Array, where: str) -> Array:
        """``(clips, members)`` to ``(clips,)``. A clip that a member did not score stays NaN."""
        members = members.view()
        members.flags.writeable = False
        with blame(self._who, f"fusing {where}"):
            gaps = np.isnan(members.sum(axis=1)).tolist()
            return np.array(
                [
                    np.nan if gap else checked_score(self._fuser.fuse(row))
                    for row, gap in zip(members, gaps, strict=True)
                ]
            )


@dataclass(frozen=True)
class Fusion:
    fusers: dict[Machine, Fusing] = field(default_factory=dict)
    """What the model keeps."""
    in_sample: dict[Machine, Fusing] = field(default_factory=dict)
    """Tuned on the very test clips that they would score."""
    out_of_fold: dict[str, Array] = field(default_factory=dict)
    """Clip scores by recording name, where a machine's labels had to be split into folds."""

    def scores(self, heard: Heard) -> Array:
        name, machine = heard.recording.name, heard.recording.machine
        if name in self.out_of_fold:
            return self.out_of_fold[name]
        return self.fusers[machine](heard.members, name)


def check_labels(ensemble: Ensemble, recordings: Sequence[Recording]) -> None:
    """Refuse, before any training, data on which a fuser that needs labels cannot be tuned."""
    settings = ensemble.manifest.fusion
    if not ensemble.fuser.cls.needs_labels:
        return
    tuning = [each for each in recordings if each.split == settings.tune_on]
    usable = _tunable(tuning)
    trained = {each.machine for each in recordings if each.split == "train"}
    for name, machines in groups(trained, settings.scope or "all"):
        if not usable.intersection(machines):
            raise _too_few_labels(ensemble, name)


def fit_fusion(
    ensemble: Ensemble, normal: Mapping[Machine, Array], heard: Sequence[Heard]
) -> Fusion:
    """``normal`` is ``(clips, members)``, with NaN where a member did not hold a clip out."""
    settings, fusion = ensemble.manifest.fusion, Fusion()
    for name, machines in groups(normal, settings.scope or "all"):
        tuner = _Tuner(ensemble, name, np.concatenate([normal[machine] for machine in machines]))
        labelled = _labelled(ensemble, machines, heard)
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
    ensemble: Ensemble, machines: Sequence[Machine], heard: Sequence[Heard]
) -> dict[Machine, list[Heard]]:
    if not ensemble.fuser.cls.needs_labels:
        return {}
    found: dict[Machine, list[Heard]] = {machine: [] for machine in machines}
    for each in heard:
        recording = each.recording
        tunes = recording.split == ensemble.manifest.fusion.tune_on and recording.label is not None
        if tunes and recording.machine in found and not np.isnan(each.members).all():
            found[recording.machine].append(each)
    return {m: own for m, own in found.items() if _tunable([each.recording for each in own])}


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

    def fit(self, labelled: Mapping[Machine, Sequence[Heard]]) -> Fusing:
        spec, held = self._ensemble.fuser, ~np.isnan(self._normal)
        calibration = Calibration(
            self._ensemble.names,
            self._normal[held.all(axis=1)],
            tuple(column[mask] for column, mask in zip(self._normal.T, held.T, strict=True)),
            tuple(_rows(machine, own) for machine, own in labelled.items()),
            self._seed,
        )
        with blame(str(spec), f"fitting {self._group}"):
            return Fusing(spec, checked_state(spec.make().fit(calibration)))

    def cross_validate(
        self, machine: Machine, own: Sequence[Heard], whole: Fusing
    ) -> dict[str, Array]:
        """Score each recording with a fuser tuned on the other folds.

        Each fold's fuser has its own scale. A score is therefore turned into its rank among that
        fold's tuning clips, and the rank into the scale of ``whole``, which keeps the order.
        """
        shuffled = np.random.default_rng(self._seed).permutation(len(own))
        dealt = sorted((own[index] for index in shuffled), key=lambda h: h.recording.label or 0)
        scale = np.sort(whole(_rows(machine, own).scores, self._group))
        scores = {}
        for fold in range(min(_FOLDS, len(dealt))):
            tuning = [each for index, each in enumerate(dealt) if index % _FOLDS != fold]
            fuser = self.fit({machine: tuning})
            seen = np.sort(fuser(_rows(machine, tuning).scores, self._group))
            quantiles = np.quantile(scale, np.linspace(0, 1, len(seen)))
            for each in dealt[fold::_FOLDS]:
                name = each.recording.name
                scores[name] = np.interp(fuser(each.members, name), seen, quantiles)
        return scores


def _rows(machine: Machine, heard: Sequence[Heard]) -> Labelled:
    scores = np.concatenate([each.members for each in heard])
    labels = np.concatenate([np.full(len(each.members), each.recording.label) for each in heard])
    scored = ~np.isnan(scores).any(axis=1)
    return Labelled(machine, scores[scored], labels[scored])
