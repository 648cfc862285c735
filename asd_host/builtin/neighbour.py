"""The ``neighbour`` detector."""

import numpy as np
from pydantic import Field

import asd_host
from asd_host import Clip, Detector, Explanation, State, Training, hookimpl
from asd_host.neighbours import Bank, Metric
from asd_host.pooling import Pooling, pool

CONTRACT = 1


class Neighbour(Detector):
    """Distance from a clip's pooled features to the nearest normal clips."""

    class Options(asd_host.Options):
        pooling: Pooling = Field(default="mean", description="How frames become one vector.")
        metric: Metric = Field(default="euclidean", description="The distance between vectors.")
        k: int = Field(default=1, ge=1, description="Nearest clips whose distances are averaged.")
        density: bool = Field(
            default=False, description="Allow more distance where normal clips lie far apart."
        )

    options: Options

    def fit(self, training: Training) -> State:
        options = self.options
        vectors = np.stack([pool(clip.data, options.pooling) for clip in training.clips])
        return Bank.fit(vectors, metric=options.metric, k=options.k, density=options.density).state

    def load(self, state: State) -> None:
        self._bank = Bank.from_state(state)

    def score(self, clip: Clip) -> float:
        return self._bank.distance(pool(clip.data, self.options.pooling))

    def explain(self, clip: Clip) -> Explanation | None:
        if clip.hertz is None:
            return None
        changes = pool(clip.data, self.options.pooling) - self._bank.references
        change = changes[np.linalg.norm(changes, axis=1).argmin()]
        band = int(np.abs(change).argmax())
        low, high = clip.hertz[np.clip([band - 1, band + 1], 0, len(change) - 1)]
        return Explanation(float(low), float(high), float(change[band]))


@hookimpl
def asd_detectors() -> list[type[Detector]]:
    return [Neighbour]
