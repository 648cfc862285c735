"""The ``rank`` fuser."""

import numpy as np

from asd_host import Array, Calibration, Fuser, State, hookimpl
from asd_host.builtin.members.scaling import bounded, fit_scales

CONTRACT = 1


class Rank(Fuser):
    """Mean of the members' ranks among their held-out normal scores, from 0 to 1 within them.

    Ranks are interpolated between the normal scores and grow logarithmically beyond them, so two
    faults that both exceed every normal clip are still told apart.
    """

    thread_safe = True

    def fit(self, calibration: Calibration) -> State:
        state = {"spread": fit_scales(calibration)["spread"]}
        for member, normal in enumerate(calibration.normal_by_member):
            values, counts = np.unique(bounded(normal), return_counts=True)
            state[f"values_{member}"] = values
            state[f"ranks_{member}"] = (np.cumsum(counts) - counts / 2) / len(normal)
        return state

    def fuse(self, scores: Array) -> float:
        return float(np.mean([self._rank(*pair) for pair in enumerate(bounded(scores))]))

    def _rank(self, member: int, score: float) -> float:
        values, ranks = self.state[f"values_{member}"], self.state[f"ranks_{member}"]
        beyond = (score - np.clip(score, values[0], values[-1])) / self.state["spread"][member]
        # Around one standard deviation, a Gaussian's rank rises by about a quarter per deviation.
        return float(np.interp(score, values, ranks) + np.arcsinh(beyond) / 4)


@hookimpl
def asd_fusers() -> list[type[Fuser]]:
    return [Rank]
