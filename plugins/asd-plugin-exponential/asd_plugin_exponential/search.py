"""The random grid search of section 4.2, with all settings ranked at once."""

from collections.abc import Sequence

import numpy as np

from asd_host import Array, Labelled
from asd_host.metrics import auc_pauc
from asd_plugin_exponential.equation import Usual, fused

# Terms in hand at once: settings times clips times members.
_BLOCK_TERMS = 1 << 16


def draw_settings(
    lambdas: Sequence[float], temperatures: Sequence[float], *, count: int, useful: Array, seed: int
) -> tuple[Array, Array]:
    """Lambdas and temperatures from the grids, each ``(count, members)``.

    Only the members marked in ``useful`` get a lambda above 0, and in each setting one does.
    """
    random = np.random.default_rng(seed)
    shape = (count, len(useful))
    drawn = random.choice(lambdas, shape) * useful
    empty = np.flatnonzero(~drawn.any(axis=1))
    revived = random.choice(np.flatnonzero(useful), len(empty))
    drawn[empty, revived] = random.choice([value for value in lambdas if value > 0], len(empty))
    return drawn, random.choice(temperatures, shape)


def objective(
    machines: Sequence[Labelled], lambdas: Array, temperatures: Array, usual: Usual
) -> Array:
    """Each setting's mean of AUC and pAUC over the machines, ``(settings,)``."""
    total = np.zeros(len(lambdas))
    for machine in machines:
        step = max(1, _BLOCK_TERMS // machine.scores.size)
        for first in range(0, len(lambdas), step):
            block = slice(first, first + step)
            scores = fused(machine.scores, lambdas[block], temperatures[block], usual)
            auc, pauc = auc_pauc(scores, machine.labels)
            total[block] += auc + pauc
    return total / (2 * len(machines))
