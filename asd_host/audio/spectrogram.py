"""A clip as a small picture, for people to compare with the normal one."""

import numpy as np

from asd_host.contract import Array
from asd_host.frames import power_spectrogram

ROWS = 128
_MOST_COLUMNS = 320


def spectrogram(samples: Array) -> Array:
    """Levels in dB of full scale, float16 ``(ROWS, columns)``; rows run from 0 Hz to Nyquist."""
    size = 4 * ROWS
    hop = int(np.clip(len(samples) // _MOST_COLUMNS, 64, size))
    power = power_spectrogram(samples, size=size, hop=hop)[:, 1:]
    joined = -(-len(power) // _MOST_COLUMNS)
    cells = power[: len(power) // joined * joined].reshape(-1, joined, ROWS, 2).mean(axis=(1, 3))
    return (10 * np.log10(cells.T * (4 / size) ** 2 + 1e-14)).astype(np.float16)
