"""Mean AUC over machines with bootstrap intervals, alone or as a paired difference."""

import csv
from collections import defaultdict
from collections.abc import Mapping
from operator import itemgetter
from pathlib import Path
from typing import TypeAlias

import numpy as np

from asd_host import Array, Machine
from asd_host.metrics import auc_pauc

Scores: TypeAlias = Mapping[Machine, tuple[Array, Array]]
"""Each machine's scores and labels, in the order of its file names."""

_DRAWS = 2000


def read_scores(path: Path, column: str = "score") -> Scores:
    """From a run's scores.csv. Every recording must have a score and a label."""
    rows = defaultdict(list)
    with path.open(newline="", encoding="utf-8-sig") as file:
        for row in sorted(csv.DictReader(file), key=itemgetter("path")):
            machine = Machine(row["machine_type"], row["machine_id"])
            rows[machine].append((float(row[column]), int(row["label"])))
    return {machine: tuple(np.transpose(pairs)) for machine, pairs in rows.items()}


def areas(scores: Scores) -> Array:
    """Mean AUC and mean pAUC."""
    return np.mean([auc_pauc(*pair) for pair in scores.values()], axis=0)


def interval(scores: Scores) -> str:
    return "{:.3f} ({:.2f} to {:.2f})".format(areas(scores)[0], *_middle(_draws(scores)))


def difference(scores: Scores, reference: Scores) -> str:
    """Bold where the interval leaves out 0."""
    for machine, (_, labels) in reference.items():
        if machine not in scores or not np.array_equal(labels, scores[machine][1]):
            raise ValueError(f"the two runs did not score the same recordings of {machine}")
    low, high = _middle(_draws(scores) - _draws(reference))
    change = f"{areas(scores)[0] - areas(reference)[0]:+.3f}"
    return f"{f'**{change}**' if low * high > 0 else change} ({low:+.2f} to {high:+.2f})"


def _middle(draws: Array) -> Array:
    return np.percentile(draws, [2.5, 97.5])


def _draws(scores: Scores) -> Array:
    """Redraw the machines, and each one's normal and faulty clips. Every system gets the same."""
    rng, aucs = np.random.default_rng(0), []
    for machine in sorted(scores):
        values, labels = scores[machine]
        classes = [values[labels == label] for label in (0, 1)]
        drawn = np.hstack([rng.choice(each, (_DRAWS, len(each))) for each in classes])
        aucs.append(auc_pauc(drawn, np.sort(labels))[0])
    machines = rng.integers(len(aucs), size=(len(aucs), _DRAWS))
    return np.take_along_axis(np.array(aucs), machines, axis=0).mean(axis=0)
