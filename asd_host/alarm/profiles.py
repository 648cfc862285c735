"""The levels and spectra of normal sound, and how a clip stands against the nearest of them."""

from typing import Literal, Self

import numpy as np
import pydantic

from asd_host.alarm.vitals import LEVEL, LULL, MEAN, VITALS_SIZE, band_edges
from asd_host.contract import Array, Explanation


class Profiles(pydantic.BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """Vitals of normal clips."""

    rate: int
    low_db: float
    high_db: float
    lull_db: float
    typical: tuple[float, ...] = pydantic.Field(min_length=VITALS_SIZE, max_length=VITALS_SIZE)

    @classmethod
    def fit(cls, vitals: Array, rate: int) -> Self:
        return cls(
            rate=rate,
            low_db=float(vitals[:, LEVEL].min()),
            high_db=float(vitals[:, LEVEL].max()),
            lull_db=float(vitals[:, LULL].min()),
            typical=np.median(vitals, axis=0).tolist(),
        )

    def state(self, row: Array, suspect: bool) -> Literal["level", "stopped"] | None:
        level = float(row[LEVEL])
        if level < self.low_db - 15:
            return "stopped"
        return None if suspect or self.low_db - 4 < level < self.high_db + 4 else "level"

    def interrupted(self, row: Array) -> bool:
        return float(row[LULL]) < self.lull_db - 3

    def level_change(self, row: Array) -> Explanation:
        return Explanation(0, self.rate / 2, float(row[LEVEL]) - self.typical[LEVEL])

    def band_change(self, row: Array) -> Explanation:
        change = row[MEAN] - self.typical[MEAN]
        band = int(np.abs(change).argmax())
        edges = band_edges(self.rate).tolist()
        return Explanation(edges[band], edges[band + 1], float(change[band]))
