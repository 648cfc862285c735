"""The signal-quality check: whether a clip has sound, with the bandwidth of the normal clips."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from asd_host.audio.statistics import (
    BANDS,
    BANDWIDTH,
    DIGITAL_SILENCE_DB,
    GAPS,
    LEVEL,
    MEAN,
    RATE,
    band_edges,
)
from asd_host.contract import Array
from asd_host.errors import Cause, Refusal
from asd_host.wording import hertz

_DEAD_DB = -85.0  # the last two bits of a 16-bit recorder
_DEAD_DROP_DB = 20.0
_WHITE_DB = 1.5
_EXTRA_GAPS = 0.25
_SAME_BANDWIDTH = 0.92  # a good resampler keeps 95% of the band
_EMPTY_BAND_DB = 12.0
_SHEER_DB = 40.0
_SMOOTH_DB = 10.0


def silence(row: Array, normal_db: float = -np.inf) -> Refusal | None:
    """Why no microphone can have recorded this clip, or None."""
    level = row.item(LEVEL)
    if level >= _DEAD_DB:
        return None
    if level < DIGITAL_SILENCE_DB:
        return Refusal(Cause.SILENT, "digital silence")
    # A converter's own noise is white. A faint recording of a machine is not.
    density = row[MEAN] - 10 * np.log10(np.diff(band_edges(row.item(RATE))))
    if level < normal_db - _DEAD_DROP_DB or np.ptp(np.percentile(density, [25, 75])) < _WHITE_DB:
        return Refusal(Cause.SILENT, f"dead microphone ({level:.0f} dB of full scale)")
    return None


@dataclass(frozen=True)
class SignalQuality:
    """What microphone, recorder and codec delivered for most of the normal clips."""

    level_db: float
    gaps: float
    bandwidth_hz: float
    bands_db: tuple[float, ...]

    @classmethod
    def fit(cls, statistics: Array) -> Self:
        """From ``(clips, STATISTICS_SIZE)``. Of two equal halves, the healthier one counts."""
        middle = np.quantile(statistics, 0.5, axis=0, method="higher").tolist()
        return cls(
            level_db=middle[LEVEL],
            gaps=float(np.quantile(statistics[:, GAPS], 0.5, method="lower")),
            bandwidth_hz=middle[BANDWIDTH],
            bands_db=tuple(round(level, 1) for level in middle[MEAN]),
        )

    def refusal(self, row: Array) -> Refusal | None:
        """Why this clip says nothing about the machine, or None."""
        if reason := silence(row, self.level_db):
            return reason
        gaps, bandwidth = row.item(GAPS), row.item(BANDWIDTH)
        if gaps > self.gaps + _EXTRA_GAPS:
            return Refusal(Cause.SILENT, f"{gaps:.0%} of the sound is digital silence")
        if bandwidth < _SAME_BANDWIDTH * self.bandwidth_hz and self._cut_off(row):
            return Refusal(Cause.LOW_BANDWIDTH, self._ends(bandwidth))
        if self.bandwidth_hz < _SAME_BANDWIDTH * bandwidth and self._opened_up(row):
            return Refusal(Cause.HIGH_BANDWIDTH, self._ends(bandwidth))
        return None

    def _ends(self, bandwidth: float) -> str:
        return (
            f"the sound ends at {hertz(bandwidth)} and normal sound at {hertz(self.bandwidth_hz)}"
        )

    def _cut_off(self, row: Array) -> bool:
        """Whether the sound is gone above the cut-off, and all there up to it.

        A loud new noise can end in a cut-off too, but it leaves the usual sound above it. Muffled
        sound has faded long before it ends, and has no sheer drop.
        """
        first = _band_above(row, row.item(BANDWIDTH))
        stop = max(_band_above(row, self.bandwidth_hz), first + 1)
        loss = self.bands_db - row[MEAN]
        below = loss[: max(_band_above(row, 0.8 * row.item(BANDWIDTH)) - 1, 1)]
        lost, faded = np.median(loss[first:stop]), below[-1] - np.median(below)
        sheer = stop - first > 2 and lost - max(below[-1], 0) > _SHEER_DB
        return bool(sheer or lost > _EMPTY_BAND_DB > faded)

    def _opened_up(self, row: Array) -> bool:
        """Without the filter the spectrum simply goes on, which a new tone or hiss does not."""
        above = _band_above(row, self.bandwidth_hz)
        below = max(above - 3, 0)
        bands = row[MEAN]
        rise = bands - self.bands_db
        filled = rise[above : above + 3].min() - max(rise[below], 0) > _EMPTY_BAND_DB
        return bool(filled and abs(bands[above] - bands[below]) < _SMOOTH_DB)


def _band_above(row: Array, frequency: float) -> int:
    return min(int(np.searchsorted(band_edges(row.item(RATE)), frequency)), BANDS - 1)
