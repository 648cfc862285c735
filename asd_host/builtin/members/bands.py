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

    def bins(self, samples: Array, rate: int) -> Array:
        """Power in frames that overlap by half, ``(frames, bins)``. Short sound is repeated."""
        size = self._size(rate)
        samples = np.resize(samples, size) if len(samples) < size else samples
        return power_spectrogram(samples, size=size, hop=size // 2)

    def merge(self, spectrum: Array, rate: int) -> Array:
        """Average ``(bins,)`` into ``(bands,)``."""
        edges = self.edges(rate)
        return np.add.reduceat(spectrum[: edges[-1]], edges[:-1]) / np.diff(edges)

    def envelopes(self, samples: Array, rate: int) -> Array:
        """Mean power of each band in each frame, ``(bands, frames)``. For a few dozen bands."""
        bins = self.bins(samples, rate)
        return _averaging(self, rate, bins.shape[1]) @ bins.T

    def hertz(self, rate: int) -> Array:
        """The centre of each band."""
        edges = self.edges(rate)
        return (edges[:-1] + edges[1:] - 1) / 2 * rate / self._size(rate)

    def edges(self, rate: int) -> Array:
        """Each band's first bin, and the bin after the last band."""
        size = self._size(rate)
        return _edges(int(_TOP_OF_RATE * size), self.width, self.knee_hz * size / rate)

    def _size(self, rate: int) -> int:
        """A multiple of 16, which is quick to transform."""
        return 16 * max(2, round(self.frame_seconds * rate / 16))


@cache
def _averaging(bands: Bands, rate: int, bins: int) -> Array:
    """``(bands, bins)``: each bin's weight in its band's mean."""
    edges, index = bands.edges(rate)[:, None], np.arange(bins)
    inside = (edges[:-1] <= index) & (index < edges[1:])
    return (inside / (edges[1:] - edges[:-1])).astype(np.float32)


@cache
def _edges(top: int, width: float, knee: float) -> Array:
    logarithms = np.arange(np.log(_FIRST_BIN + knee), np.log(top + knee), width)
    return np.unique(np.rint(np.exp(logarithms) - knee).astype(int))
