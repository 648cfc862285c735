"""Frequency bands that are even in the bass and widen in the treble."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from asd_host import Array
from asd_host.frames import power_spectrogram

# Resamplers and codecs roll off above nine tenths of the Nyquist frequency.
_TOP_OF_RATE = 0.45
# Bins 0 and 1 of a Hann-windowed frame hold the recorder's DC offset.
_FIRST_BIN = 2


@dataclass(frozen=True)
class Bands:
    """A band at ``f`` Hz is ``width * (f + knee_hz)`` wide, and at least one bin of the frame.

    All is in seconds and hertz, so a higher sample rate adds bands and leaves the others alone.
    """

    frame_seconds: float
    width: float
    knee_hz: float

    def power(self, samples: Array, rate: int) -> Array:
        """Mean power in each band of frames that overlap by half: ``(frames, bands)``."""
        return self.merge(self.bins(samples, rate), rate)

    def bins(self, samples: Array, rate: int) -> Array:
        """The power spectrogram, ``(frames, bins)``. Sound shorter than a frame is repeated."""
        size = self._size(rate)
        samples = np.resize(samples, size) if len(samples) < size else samples
        return power_spectrogram(samples, size=size, hop=size // 2)

    def merge(self, bins: Array, rate: int) -> Array:
        """Average ``(..., bins)`` into ``(..., bands)``."""
        edges = self.edges(rate)
        sums = np.add.reduceat(bins[..., : edges[-1]], edges[:-1], axis=-1)
        return sums / np.diff(edges).astype(np.float32)

    def hertz(self, rate: int) -> Array:
        """The centre of each band."""
        edges = self.edges(rate)
        return (edges[:-1] + edges[1:] - 1) / 2 * rate / self._size(rate)

    def edges(self, rate: int) -> Array:
        """Each band's first bin, and the bin after the last band."""
        size = self._size(rate)
        return _edges(int(_TOP_OF_RATE * size), self.width, self.knee_hz * size / rate)

    def _size(self, rate: int) -> int:
        from scipy.fft import next_fast_len

        return next_fast_len(max(32, round(self.frame_seconds * rate)), real=True)


@cache
def _edges(top: int, width: float, knee: float) -> Array:
    logarithms = np.arange(np.log(_FIRST_BIN + knee), np.log(top + knee), width)
    return np.unique(np.rint(np.exp(logarithms) - knee).astype(int))
