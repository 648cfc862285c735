"""The ``neighbour`` detector."""

from functools import cache, partial

import numpy as np
from pydantic import Field

import asd_host
from asd_host import Clip, Detector, Explanation, State, Training, hookimpl
from asd_host.builtin.members.locating import locate
from asd_host.builtin.members.rare_conditions import fit_rare_conditions, readings
from asd_host.neighbours import CAPACITY, Bank, Metric, variation
from asd_host.pooling import Pooling, pool

CONTRACT = 1


class Neighbour(Detector):
    """Distance from a clip's pooled features to the nearest normal clips."""

    revision = 4
    thread_safe = True

    class Options(asd_host.Options):
        pooling: Pooling = Field(default="mean", description="How frames become one vector.")
        metric: Metric = Field(default="euclidean", description="The distance between vectors.")
        k: int = Field(default=1, ge=1, description="Nearest clips whose distances are averaged.")
        density: bool = Field(
            default=False, description="Allow more distance where normal clips lie far apart."
        )
        whiten: bool = Field(
            default=False, description="Discount the directions in which normal clips vary."
        )
        band: int | None = Field(
            default=None, ge=1, description="Match each run of this many dimensions on its own."
        )
        capacity: int = Field(
            default=CAPACITY, ge=8, description="Most normal clips to keep of each DCASE domain."
        )
        rare_duties: bool = Field(
            default=False, description="Let one recording of an operating condition count as many."
        )
        quantity: str = Field(default="level", description="What an alarm calls the features.")

    options: Options

    def fit(self, training: Training) -> State:
        options = self.options
        vectors, domains = zip(
            *((pool(clip.data, options.pooling), clip.domain) for clip in training.clips),
            strict=True,
        )
        clips = np.stack(vectors)
        bank = Bank.fit(
            clips,
            metric=options.metric,
            k=options.k,
            density=options.density,
            domains=domains,
            whiten=options.whiten,
            band=options.band,
            capacity=options.capacity,
        )
        return {**bank.state, **(fit_rare_conditions(clips)[0] if options.rare_duties else {})}

    def load(self, state: State) -> None:
        self.state = state
        self._bank = Bank.from_state(state)
        self._variation = cache(partial(variation, state["references"]))

    def score(self, clip: Clip) -> float:
        vector = pool(clip.data, self.options.pooling)
        return min(map(self._bank.distance, readings(vector, self.state)))

    def explain(self, clip: Clip) -> Explanation | None:
        if clip.hertz is None:
            return None
        vector = pool(clip.data, self.options.pooling)
        change = vector - self._bank.nearest(vector)
        evidence = change / self._variation()
        # A change that neighbouring bands share is less likely to be chance.
        evidence = np.convolve(evidence, [0.25, 0.5, 0.25])[1:-1]
        return locate(evidence, change, clip.hertz, self.options.quantity)


@hookimpl
def asd_detectors() -> list[type[Detector]]:
    return [Neighbour]
