"""Slaney's mel filter bank, from its formula: importing librosa's takes seconds per process."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from asd_host import Array

# The scale is linear up to a knee, and above it 27 mels span a ratio of 6.4.
_KNEE_HZ = 1000.0
_KNEE_MEL = 15.0
_LOG_STEP = np.log(6.4) / 27
_BANDS_PER_BLOCK = 16


@dataclass(frozen=True, eq=False)
class Bank:
    """Triangular filters of unit area."""

    weights: Array
    """float32 ``(bins, bands)``."""
    hertz: Array
    """Where each triangle peaks, ``(bands,)``."""
    blocks: tuple[tuple[slice, slice], ...]
    """(bins, bands) of the blocks that hold every weight above zero."""

    def apply(self, power: Array) -> Array:
        """``power @ weights``, skipping the seven eighths of the matrix that are zero."""
        mel = np.empty((len(power), len(self.hertz)), power.dtype)
        for bins, bands in self.blocks:
            np.matmul(power[:, bins], self.weights[bins, bands], out=mel[:, bands])
        return mel


@lru_cache(maxsize=16)
def mel_bank(rate: int, n_fft: int, n_mels: int, fmin: float, fmax: float) -> Bank:
    """``n_mels`` filters between ``fmin`` and ``fmax`` hertz, over the bins of a real FFT."""
    edges = _to_hertz(np.linspace(_to_mel(fmin), _to_mel(fmax), n_mels + 2))
    low, peak, high = edges[:-2], edges[1:-1], edges[2:]
    hertz = np.fft.rfftfreq(n_fft, 1 / rate)[:, None]
    triangles = np.minimum((hertz - low) / (peak - low), (high - hertz) / (high - peak))
    weights = (triangles.clip(min=0) * 2 / (high - low)).astype(np.float32)

    blocks = []
    for first in range(0, n_mels, _BANDS_PER_BLOCK):
        bands = slice(first, first + _BANDS_PER_BLOCK)
        start, stop = np.searchsorted(hertz[:, 0], [low[first], high[bands][-1]])
        blocks.append((slice(start, stop), bands))
    return Bank(weights, peak, tuple(blocks))


def _to_mel(hertz: float) -> float:
    if hertz < _KNEE_HZ:
        return hertz * _KNEE_MEL / _KNEE_HZ
    return _KNEE_MEL + np.log(hertz / _KNEE_HZ) / _LOG_STEP


def _to_hertz(mels: Array) -> Array:
    above = _KNEE_HZ * np.exp((mels - _KNEE_MEL) * _LOG_STEP)
    return np.where(mels < _KNEE_MEL, mels * _KNEE_HZ / _KNEE_MEL, above)
