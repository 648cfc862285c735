"""The signal-quality check: whether a clip came through a working microphone and recorder."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from asd_host.audio.statistics import (
    BANDS,
    BANDWIDTH,
    CLIPPED,
    DIGITAL_SILENCE_DB,
    GAPS,
    LEVEL,
    MEAN,
    RATE,
    REPEATED,
    band_edges,
    density_db,
)
from asd_host.contract import Array
from asd_host.errors import Cause, Refusal
from asd_host.wording import hertz

_DEAD_DB = -85.0  # the last two bits of a 16-bit recorder
_DEAD_DROP_DB = 20.0
_WHITE_DB = 1.5
_EXTRA_GAPS = 0.25
_EXTRA_REPEATS = 0.2
_EXTRA_CLIPPING = 0.02  # noise that is clipped at 2.3 standard deviations, with 0.3% distortion
_STOP_DB = 15.0
_MISSING_DB = 6.0
_SAME_BANDWIDTH = 0.92  # a good resampler keeps 95% of the band
_EMPTY_BAND_DB = 12.0
_SHEER_DB = 40.0
_SMOOTH_DB = 10.0


def is_white(bands_db: Array, rate: float, *, pure: bool = False) -> bool:
    """Whether most bands have one power density. If ``pure``, no band stands out either."""
    density = np.sort(density_db(bands_db, rate))
    low, high = density[BANDS // 4], density[-1 - BANDS // 4]
    return bool(high - low < _WHITE_DB and not (pure and density[-1] - high > _WHITE_DB))


def silence(row: Array, normal_db: float = -np.inf) -> Refusal | None:
    """Why no microphone can have recorded this clip, or None."""
    level = row.item(LEVEL)
    if level >= _DEAD_DB:
        return None
    if level < DIGITAL_SILENCE_DB:
        return Refusal(Cause.SILENT, "digital silence")
    # A converter's own noise is white. A faint recording of a machine is not.
    if level < normal_db - _DEAD_DROP_DB or is_white(row[MEAN], row.item(RATE)):
        return Refusal(Cause.SILENT, f"dead microphone ({level:.0f} dB of full scale)")
    return None


@dataclass(frozen=True)
class SignalQuality:
    """What microphone, recorder and codec delivered for most of the normal clips."""

    level_db: float
    gaps: float
    clipped: float
    repeated: float
    bandwidth_hz: float
    bands_db: tuple[float, ...]

    @classmethod
    def fit(cls, statistics: Array) -> Self:
        """From ``(clips, STATISTICS_SIZE)``. Of two equal halves, the healthier one counts."""
        ordered, count = np.sort(statistics, axis=0), len(statistics)
        middle = ordered[count // 2].tolist()
        gaps, clipped, repeated = ordered[(count - 1) // 2, [GAPS, CLIPPED, REPEATED]].tolist()
        return cls(
            level_db=middle[LEVEL],
            gaps=gaps,
            clipped=clipped,
            repeated=repeated,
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
        if (clipped := row.item(CLIPPED)) > 2 * self.clipped + _EXTRA_CLIPPING:
            return Refusal(Cause.CLIPPED, f"{clipped:.0%} of the samples are at the input's limit")
        if row.item(REPEATED) > self.repeated + _EXTRA_REPEATS:
            return Refusal(Cause.FROZEN, "the same stretch of sound is repeated")
        if self._only_noise(row):
            return Refusal(Cause.SILENT, "only white noise, as from an open input")
        if bandwidth < _SAME_BANDWIDTH * self.bandwidth_hz and self._cut_off(row):
            return Refusal(Cause.LOW_BANDWIDTH, self._ends(bandwidth))
        if self.bandwidth_hz < _SAME_BANDWIDTH * bandwidth and self._opened_up(row):
            return Refusal(Cause.HIGH_BANDWIDTH, self._ends(bandwidth))
        return None

    def notes(self, rate: int) -> Iterator[str]:
        """What is wrong with the normal sound itself."""
        if self.clipped > _EXTRA_CLIPPING:
            yield (
                f"The normal sound is mostly clipped: {self.clipped:.0%} of its samples are at the "
                "input's limit, which hides faults. Lower the gain and record again."
            )
        elif self.repeated > _EXTRA_REPEATS:
            yield (
                "The normal sound is mostly frozen: one stretch is repeated exactly, which no real "
                "machine does. Restart the recorder or its driver, and record again."
            )
        if is_white(np.array(self.bands_db), rate, pure=True):
            yield (
                "The normal sound is only white noise, as from an open input. Check that the "
                "microphone is connected and selected, and record again."
            )
        if self.bandwidth_hz < 0.9 * rate / 2:
            yield (
                f"The normal sound ends at {hertz(self.bandwidth_hz)}, where a codec or a lower "
                "sample rate cut it off. Faults above that cannot be detected, and sound of "
                "another bandwidth gets no score."
            )

    def _only_noise(self, row: Array) -> bool:
        """White noise in place of the machine. A leak's hiss would come on top of its sound."""
        if (self.bands_db - row[MEAN]).max() < _MISSING_DB:
            return False
        rate = row.item(RATE)
        return (
            row.item(LEVEL) > self.level_db - _STOP_DB  # far quieter is a stop's background
            and is_white(row[MEAN], rate)
            and not is_white(np.array(self.bands_db), rate)
        )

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
