"""AUC and pAUC per machine, per type and overall. All are fractions, and higher is better."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from statistics import fmean, harmonic_mean
from typing import Any

import numpy as np

from asd_host.contract import Array, Machine
from asd_host.metrics.roc import auc_pauc
from asd_host.recordings import Recording
from asd_host.recordings.inventory import machine_order
from asd_host.recordings.names import DOMAINS
from asd_host.wording import listed


@dataclass(frozen=True)
class Areas:
    auc: float
    pauc: float


@dataclass(frozen=True)
class DomainMetrics:
    """A domain's normal recordings against its own anomalies (2021), or against all (later)."""

    domain: str
    auc: float
    pauc: float


@dataclass(frozen=True)
class MachineMetrics:
    """One machine, with its domains pooled. The counts are of the recordings measured."""

    machine: Machine
    auc: float
    pauc: float
    normal: int
    anomalous: int
    domains: tuple[DomainMetrics, ...] = ()


@dataclass(frozen=True)
class TypeMetrics:
    """The means over one type's machines."""

    type: str
    auc: float
    pauc: float


@dataclass(frozen=True)
class Official:
    """The one score that sums up a year's challenge."""

    name: str
    value: float
    year: int


@dataclass(frozen=True)
class Metrics:
    machines: tuple[MachineMetrics, ...]
    types: tuple[TypeMetrics, ...]
    mean: Areas | None
    """Over each type's machines, then over the types. None where no machine has metrics."""
    official: Official | None
    notes: tuple[str, ...] = ()
    partial: bool = False
    """Scores are known to be missing."""

    def to_json(self) -> dict[str, Any]:
        """The content of metrics.json."""
        return {
            "machines": [
                {
                    "machine_type": one.machine.type,
                    "machine_id": one.machine.id,
                    "auc": one.auc,
                    "pauc": one.pauc,
                    "normal": one.normal,
                    "anomalous": one.anomalous,
                    **{f"auc_{part.domain}": part.auc for part in one.domains},
                    **{f"pauc_{part.domain}": part.pauc for part in one.domains},
                }
                for one in self.machines
            ],
            "types": [
                {"machine_type": one.type, "auc": one.auc, "pauc": one.pauc} for one in self.types
            ],
            "mean": asdict(self.mean) if self.mean else {"auc": None, "pauc": None},
            "official": asdict(self.official) if self.official else None,
            "notes": list(self.notes),
        }


def measure(
    recordings: Sequence[Recording], scores: Sequence[float] | Array, year: int | None
) -> Metrics:
    """Measure one score per recording. Unlabelled recordings and NaN scores are left out."""
    values = np.asarray(scores, dtype=np.float64)
    if values.shape != (len(recordings),):
        raise ValueError(f"{len(recordings)} recordings, but scores of shape {values.shape}")
    indices: dict[tuple[str, str], list[int]] = {}
    for index, one in enumerate(recordings):
        if one.label is not None:
            indices.setdefault((one.machine.type, one.machine.id), []).append(index)
    labels = np.array([one.label == 1 for one in recordings])
    domains = np.array([DOMAINS.index(r.domain) if r.domain in DOMAINS else -1 for r in recordings])
    machines, one_sided, notes = [], [], []
    unscored = 0
    for machine in sorted((Machine(*key) for key in indices), key=machine_order):
        labelled = np.array(indices[machine.type, machine.id])
        kept = labelled[~np.isnan(values[labelled])]
        unscored += len(labelled) - len(kept)
        anomalous = int(labels[kept].sum())
        if anomalous in (0, len(kept)):
            one_sided.append(machine)
            continue
        auc, pauc = auc_pauc(values[kept], labels[kept])
        parts = _by_domain(values[kept], labels[kept], domains[kept], year)
        machines.append(
            MachineMetrics(
                machine, float(auc), float(pauc), len(kept) - anomalous, anomalous, parts
            )
        )
    if unscored:
        notes.append(f"The metrics leave out labelled recordings with no score: {unscored:,}.")
    if one_sided:
        notes.append(
            f"No metrics for {listed(one_sided, 20)}: they need scores of both normal and "
            "anomalous recordings."
        )
    if not machines:
        return Metrics((), (), None, None, tuple(notes))
    by_type: dict[str, list[MachineMetrics]] = {}
    for each in machines:
        by_type.setdefault(each.machine.type, []).append(each)
    types = [
        TypeMetrics(kind, fmean(one.auc for one in group), fmean(one.pauc for one in group))
        for kind, group in by_type.items()
    ]
    mean = Areas(fmean(one.auc for one in types), fmean(one.pauc for one in types))
    lacking = [one.machine for one in machines if len(one.domains) < len(DOMAINS)]
    official = None
    if year == 2020:
        official = Official("mean of AUC and pAUC", (mean.auc + mean.pauc) / 2, year)
    elif year is not None and lacking:
        notes.append(f"No official score: it needs both domains of {listed(lacking, 20)}.")
    elif year is not None:
        official = _harmonic(machines, year)
    return Metrics(tuple(machines), tuple(types), mean, official, tuple(notes))


def _by_domain(
    scores: Array, anomalous: Array, domains: Array, year: int | None
) -> tuple[DomainMetrics, ...]:
    parts = []
    for index, domain in enumerate(DOMAINS):
        kept = domains == index if year == 2021 else (domains == index) | anomalous
        if 0 < anomalous[kept].sum() < kept.sum():
            auc, pauc = auc_pauc(scores[kept], anomalous[kept])
            parts.append(DomainMetrics(domain, float(auc), float(pauc)))
    return tuple(parts)


def _harmonic(machines: Sequence[MachineMetrics], year: int) -> Official:
    terms = [part.auc for one in machines for part in one.domains]
    if year == 2021:
        name = "harmonic mean of AUC and pAUC in each domain"
        terms += [part.pauc for one in machines for part in one.domains]
    else:
        name = "harmonic mean of source AUC, target AUC and pAUC"
        terms += [one.pauc for one in machines]
    return Official(name, float(harmonic_mean(terms)), year)
