"""Whether a clip reached us through a working microphone and the same bandwidth as normal sound."""

from typing import Self

import numpy as np
import pydantic

from asd_host.alarm.events import hertz
from asd_host.alarm.vitals import BANDS, BANDWIDTH, GAPS, LEVEL, MEAN, band_edges
from asd_host.contract import Array

DIGITAL_SILENCE_DB = -130.0  # under the noise of any converter
_DEAD_DB = -85.0  # the last two bits of a 16-bit recorder
_DEAD_DROP_DB = 20.0
_EXTRA_GAPS = 0.25
_SAME_BANDWIDTH = 0.92  # a good resampler keeps 95% of the band
_EMPTY_BAND_DB = 12.0


class Signal(pydantic.BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """What the recording chain delivered for most of the normal clips."""

    rate: int = pydantic.Field(gt=0)
    level_db: float
    gaps: float
    bandwidth_hz: float
    bands_db: tuple[float, ...] = pydantic.Field(min_length=BANDS, max_length=BANDS)

    @classmethod
    def typical(cls, vitals: Array, rate: int) -> Self:
        """From ``(clips, VITALS_SIZE)``. Of two equal halves, the healthier one sets the norm."""
        middle = np.quantile(vitals, 0.5, axis=0, method="higher").tolist()
        return cls(
            rate=rate,
            level_db=middle[LEVEL],
            gaps=float(np.quantile(vitals[:, GAPS], 0.5, method="lower")),
            bandwidth_hz=middle[BANDWIDTH],
            bands_db=tuple(round(level, 1) for level in middle[MEAN]),
        )

    def defect(self, row: Array) -> str | None:
        """Why this clip says nothing about the machine, or None."""
        level, _, gaps, bandwidth = row[: MEAN.start].tolist()
        if level < DIGITAL_SILENCE_DB:
            return "silent: digital silence"
        if gaps > self.gaps + _EXTRA_GAPS:
            return f"silent: {gaps:.0%} of the sound is digital silence"
        if level < _DEAD_DB and level < self.level_db - _DEAD_DROP_DB:
            return f"silent: dead microphone, at {level:.0f} dB of full scale"
        if bandwidth < _SAME_BANDWIDTH * self.bandwidth_hz and self._cut_off(row, bandwidth):
            return f"low bandwidth: {self._ends(bandwidth)}"
        if self.bandwidth_hz < _SAME_BANDWIDTH * bandwidth and self._opened_up(row):
            return f"high bandwidth: {self._ends(bandwidth)}"
        return None

    def _ends(self, bandwidth: float) -> str:
        return f"the sound ends at {hertz(bandwidth)}, normal sound at {hertz(self.bandwidth_hz)}"

    def _cut_off(self, row: Array, bandwidth: float) -> bool:
        """A loud new noise can end in a cliff too, but it leaves the usual sound above it."""
        edges = band_edges(self.rate)
        first = min(int(np.searchsorted(edges, bandwidth)), BANDS - 1)
        last = max(int(np.searchsorted(edges, self.bandwidth_hz)), first + 1)
        loss = (self.bands_db - row[MEAN])[first:last]
        return bool(np.median(loss) > _EMPTY_BAND_DB or edges[-2] < bandwidth)

    def _opened_up(self, row: Array) -> bool:
        """Without the filter the spectrum simply goes on, which a new tone or hiss does not."""
        edges = band_edges(self.rate)
        above = min(int(np.searchsorted(edges, self.bandwidth_hz)), BANDS - 1)
        below = max(above - 2, 0)
        change = row[MEAN] - self.bands_db
        step = row[MEAN][above] - row[MEAN][below]
        return bool(change[above] - max(change[below], 0) > _EMPTY_BAND_DB and abs(step) < 15)
