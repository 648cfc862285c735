"""The process-wide state that a plugin runs in: thread limits and global random generators."""

import os
import random
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from unittest import mock

import numpy as np
from threadpoolctl import threadpool_limits

_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


@contextmanager
def one_thread() -> Iterator[None]:
    """As in a worker, where rounding never depends on the number of cores."""
    # The variables reach libraries that the plugin has yet to import, and the fresh process.
    with mock.patch.dict(os.environ, dict.fromkeys(_THREAD_VARIABLES, "1")), threadpool_limits(1):
        yield


@contextmanager
def global_generators(seed: int) -> Iterator[list[str]]:
    """Seed the global generators for the block, then put them back.

    When the block ends, the list holds the names of those that it drew from or seeded.
    """
    touched: list[str] = []
    with ExitStack() as stack:
        stack.callback(random.setstate, random.getstate())
        stack.callback(np.random.set_state, np.random.get_state())
        random.seed(seed)
        np.random.seed(seed)
        if torch := sys.modules.get("torch"):
            stack.callback(torch.set_rng_state, torch.get_rng_state())
            torch.default_generator.manual_seed(seed)
        before = _states()
        yield touched
        after = _states()
        touched += [name for name in before if before[name] != after[name]]


def _states() -> dict[str, object]:
    states: dict[str, object] = {
        "random": random.getstate(),
        "numpy.random": [np.asarray(part).tobytes() for part in np.random.get_state()],
    }
    if torch := sys.modules.get("torch"):
        states["torch"] = torch.get_rng_state().tolist()
    return states
