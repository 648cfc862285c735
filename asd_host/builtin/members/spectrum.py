"""The ``spectrum`` extractors. Each describes a whole clip by one row of dB, whatever its gain."""

from abc import abstractmethod
from functools import cache
from typing import ClassVar

import numpy as np

from asd_host import Array, Extractor, hookimpl
from asd_host.builtin.members.bands import Bands

CONTRACT = 1

# 60 dB below the average band lies the rounding noise of a 16-bit recording at a usual level.
_FLOOR = 1e-6
_MEDIAN_STEPS = 15
_NARROW = Bands(frame_seconds=0.128, width=0.0026, knee_hz=1500)


class _MeanSpectrum:
    """Mean power in each bin of the long frames. Kept for the next feature of the same clip."""

    def __init__(self) -> None:
        self._last: tuple[Array, int, Array] = (np.empty(0), 0, np.empty(0))

    def __call__(self, samples: Array, rate: int) -> Array:
        known, known_rate, power = self._last
        if rate != known_rate or not np.array_equal(samples, known):
            power = _NARROW.bins(samples, rate).mean(axis=0)
            self._last = (samples.copy(), rate, power)
        return power


_mean_spectrum = _MeanSpectrum()


class _ClipFeature(Extractor):
    revision = 3
    thread_safe = True
    bands: ClassVar[Bands]

    def extract(self, samples: Array, rate: int) -> Array:
        return self.describe(samples, rate)[None].astype(np.float32)

    def hertz(self, rate: int) -> Array:
        return self.bands.hertz(rate)

    @abstractmethod
    def describe(self, samples: Array, rate: int) -> Array:
        """dB in each band."""


class Spectrum(_ClipFeature):
    """Level of the broadband sound in each band, without the tones that move with speed."""

    name = "spectrum"
    bands = Bands(_NARROW.frame_seconds, width=0.056, knee_hz=500)

    def describe(self, samples: Array, rate: int) -> Array:
        power = _mean_spectrum(samples, rate)
        # The median of the bins around a band passes under the tones among them.
        floor = np.sort(power[_around(self.bands, rate)])[:, _MEDIAN_STEPS]
        return _decibels(floor, _typical(self.bands.merge(power, rate)))


class Detail(_ClipFeature):
    """Height of each narrow band above its neighbours: the tones and the resonances."""

    name = "detail"
    bands = _NARROW

    def describe(self, samples: Array, rate: int) -> Array:
        power = self.bands.merge(_mean_spectrum(samples, rate), rate)
        level = _decibels(power, _typical(power))
        return level - np.convolve(np.pad(level, 10, "symmetric"), np.full(21, 1 / 21), "valid")


class Peaks(_ClipFeature):
    """Level of each frequency in its loudest 32 ms, when the machine stands out most."""

    name = "peaks"
    bands = Bands(frame_seconds=0.032, width=0.009, knee_hz=2000)

    def describe(self, samples: Array, rate: int) -> Array:
        bins, merge = self.bands.bins(samples, rate), self.bands.merge
        return _decibels(merge(bins.max(axis=0), rate), _typical(merge(bins.mean(axis=0), rate)))


class Impacts(_ClipFeature):
    """How far the loudest fiftieth of the time rises above the median, in each wide band."""

    name = "impacts"
    bands = Bands(frame_seconds=0.016, width=0.106, knee_hz=500)

    def describe(self, samples: Array, rate: int) -> Array:
        power = np.sort(self.bands.envelopes(samples, rate))
        ranks = np.array([0.5, 0.98]) * (power.shape[1] - 1)
        below, above = power.T[np.floor(ranks).astype(int)], power.T[np.ceil(ranks).astype(int)]
        quantiles = below + (above - below) * (ranks % 1)[:, None]  # np.quantile is far slower
        median, loud = quantiles + _FLOOR * _typical(power.mean(axis=1))
        # The amplitude that is added to the median, which steady sound keeps above -26 dB.
        return 20 * np.log10(np.sqrt(loud / median) - 0.95)


@cache
def _around(bands: Bands, rate: int) -> Array:
    """The bins up to ``_MEDIAN_STEPS`` steps from each band's centre, longer in wide bands."""
    edges = bands.edges(rate)
    steps = np.maximum(1, np.diff(edges) / _MEDIAN_STEPS)[:, None] * np.arange(
        -_MEDIAN_STEPS, _MEDIAN_STEPS + 1
    )
    around = ((edges[:-1] + edges[1:])[:, None] / 2 + steps).astype(int)
    return np.minimum(np.abs(around - edges[0]) + edges[0], edges[-1])


def _typical(power: Array) -> float:
    """The power of the mean amplitude, which one loud band moves less than it moves the total."""
    return float(np.sqrt(power).mean()) ** 2 + 1e-30


def _decibels(power: Array, reference: float) -> Array:
    return 10 * np.log10(power / reference + _FLOOR)


@hookimpl
def asd_extractors() -> list[type[Extractor]]:
    return [Spectrum, Detail, Peaks, Impacts]
