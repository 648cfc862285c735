"""The ``spectrum`` extractors. Each describes a whole clip by one row of dB, whatever its gain."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from asd_host import Array, Extractor, hookimpl
from asd_host.builtin.bands import Bands

CONTRACT = 1

# 60 dB below the average band lies the rounding noise of a 16-bit recording at a usual level.
_FLOOR = 1e-6


class _View(Extractor):
    revision = 2
    bands: ClassVar[Bands]

    def extract(self, samples: Array, rate: int) -> Array:
        return self.describe(samples, rate)[None].astype(np.float32)

    def hertz(self, rate: int) -> Array:
        return self.bands.hertz(rate)

    @abstractmethod
    def describe(self, samples: Array, rate: int) -> Array:
        """dB in each band."""


class Spectrum(_View):
    """Level of the broadband sound in each band, without the tones that move with speed."""

    name = "spectrum"
    bands = Bands(frame_seconds=0.128, width=0.056, knee_hz=500)

    def describe(self, samples: Array, rate: int) -> Array:
        power, edges = self.bands.bins(samples, rate).mean(axis=0), self.bands.edges(rate)
        # A median over 31 bins, spread out in wide bands, passes under the tones among them.
        steps = np.maximum(1, np.diff(edges) / 15)[:, None] * np.arange(-15, 16)
        around = ((edges[:-1] + edges[1:])[:, None] / 2 + steps).astype(int)
        around = np.minimum(np.abs(around - edges[0]) + edges[0], edges[-1])
        floor = np.median(power[around], axis=1)
        return _decibels(floor, _typical(self.bands.merge(power, rate)))


class Detail(_View):
    """Height of each narrow band above its neighbours: the tones and the resonances."""

    name = "detail"
    bands = Bands(frame_seconds=0.128, width=0.0026, knee_hz=1500)

    def describe(self, samples: Array, rate: int) -> Array:
        power = self.bands.merge(self.bands.bins(samples, rate).mean(axis=0), rate)
        level = _decibels(power, _typical(power))
        return level - np.convolve(np.pad(level, 10, "symmetric"), np.full(21, 1 / 21), "valid")


class Peaks(_View):
    """Level of each band in its loudest 32 ms, when the machine stands out from the background."""

    name = "peaks"
    bands = Bands(frame_seconds=0.032, width=0.009, knee_hz=2000)

    def describe(self, samples: Array, rate: int) -> Array:
        power = self.bands.power(samples, rate)
        return _decibels(power.max(axis=0), _typical(power.mean(axis=0)))


class Impacts(_View):
    """How far the loudest fiftieth of the time rises above the median, in each wide band."""

    name = "impacts"
    bands = Bands(frame_seconds=0.016, width=0.106, knee_hz=500)

    def describe(self, samples: Array, rate: int) -> Array:
        power = self.bands.power(samples, rate)
        median, loud = np.quantile(power, [0.5, 0.98], axis=0) + _FLOOR * _typical(power.mean(0))
        # The amplitude that is added to the median, which steady sound keeps above -26 dB.
        return 20 * np.log10(np.sqrt(loud / median) - 0.95)


def _typical(power: Array) -> float:
    """The power of the mean amplitude, which one loud band moves less than it moves the total."""
    return float(np.sqrt(power).mean()) ** 2 + 1e-30


def _decibels(power: Array, reference: float) -> Array:
    return 10 * np.log10(power / reference + _FLOOR)


@hookimpl
def asd_extractors() -> list[type[Extractor]]:
    return [Spectrum, Detail, Peaks, Impacts]
