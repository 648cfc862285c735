"""How well scores separate anomalous from normal recordings, by DCASE's rules."""

from asd_host.metrics.evaluation import evaluate
from asd_host.metrics.figures import (
    DomainFigures,
    Figures,
    MachineFigures,
    Metrics,
    Official,
    TypeFigures,
    measure,
)
from asd_host.metrics.roc import auc_pauc, roc_curve
from asd_host.metrics.submission import submission_files

__all__ = [
    "DomainFigures",
    "Figures",
    "MachineFigures",
    "Metrics",
    "Official",
    "TypeFigures",
    "auc_pauc",
    "evaluate",
    "measure",
    "roc_curve",
    "submission_files",
]
