"""How well scores separate anomalous from normal recordings, by DCASE's rules."""

from asd_host.metrics.roc import auc_pauc, roc_curve
from asd_host.metrics.summary import (
    Areas,
    DomainMetrics,
    MachineMetrics,
    Metrics,
    Official,
    TypeMetrics,
    measure,
)

__all__ = [
    "Areas",
    "DomainMetrics",
    "MachineMetrics",
    "Metrics",
    "Official",
    "TypeMetrics",
    "auc_pauc",
    "measure",
    "roc_curve",
]
