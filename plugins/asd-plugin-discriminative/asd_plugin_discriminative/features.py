"""The two features of a clip that the network reads."""

from dataclasses import dataclass

import numpy as np

from asd_host import Array
from asd_host.frames import power_spectrogram

BINS, BANDS = 2048, 128
"""Equal parts of the range up to half the rate, in the spectrum and in the spectrogram."""
FRAMES = 64
"""Frames that the spectrogram branch sees at once: 2 s at 16 kHz."""

# Power per sample, 20 dB below the rounding noise of 16 bits.
_FLOOR = 1e-12


@dataclass(frozen=True, eq=False)
class Features:
    """Decibels as float16, which holds them to 0.04 dB. Neither depends on the clip's length."""

    spectrum: Array
    """``(BINS,)``, averaged over the whole clip."""
    spectrogram: Array
    """``(frames, BANDS)``."""

    @classmethod
    def of(cls, samples: Array, rate: int) -> "Features":
        size = frame_size(rate)
        fine = _power(samples, 4 * size).mean(axis=0)
        return cls(_decibels(fine, BINS), _decibels(_power(samples, size), BANDS))

    def shortened(self, frames: int, random: np.random.Generator) -> "Features":
        """With one stretch of at most ``frames`` frames, and the whole clip's spectrum."""
        first = random.integers(max(0, len(self.spectrogram) - frames) + 1)
        return Features(self.spectrum, self.spectrogram[first : first + frames].copy())

    def window(self, first: int, tempo: float = 1.0) -> Array:
        """``(FRAMES, BANDS)`` played at ``tempo``. A clip that ends too soon starts again."""
        frames = first + (np.arange(FRAMES) * tempo).astype(int)
        return self.spectrogram.take(frames, axis=0, mode="wrap")

    def windows(self) -> Array:
        """``(windows, FRAMES, BANDS)``, covering the clip and overlapping by at least half."""
        last = max(0, len(self.spectrogram) - FRAMES)
        firsts = np.linspace(0, last, 1 - (-2 * last // FRAMES)).astype(int)
        return np.stack([self.window(first) for first in firsts])


def frame_size(rate: int) -> int:
    """Samples in a frame of the spectrogram: 64 ms at 16 kHz, and about that at higher rates."""
    return BINS // 2 * max(1, round(rate / 16000))


def _power(samples: Array, size: int) -> Array:
    """``(frames, size // 2)`` without 0 Hz, scaled so that white noise gives its variance."""
    filled = np.resize(samples, size) if len(samples) < size else samples
    return power_spectrogram(filled, size=size, hop=size // 2)[:, 1:] * np.float32(8 / 3 / size)


def _decibels(power: Array, parts: int) -> Array:
    width = power.shape[-1] // parts
    means = sum(power[..., offset::width] for offset in range(width)) / width
    return (10 * np.log10(means + _FLOOR)).astype(np.float16)
