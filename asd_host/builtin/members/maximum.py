"""The ``max`` fuser."""

from asd_host import Array, Calibration, Fuser, State, hookimpl
from asd_host.builtin.members.scaling import fit_scales, scaled

CONTRACT = 1


class Maximum(Fuser):
    """The highest member, in standard deviations above its held-out normal scores."""

    thread_safe = True

    def fit(self, calibration: Calibration) -> State:
        return fit_scales(calibration)

    def fuse(self, scores: Array) -> float:
        return float(scaled(scores, self.state).max())


@hookimpl
def asd_fusers() -> list[type[Fuser]]:
    return [Maximum]
