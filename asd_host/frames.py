"""Cutting sound and features into overlapping frames. Public, so that plugins need not redo it."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from asd_host.contract import Array

# Samples transformed at once: few enough that a block's spectra stay in the processor's cache.
_BLOCK_SAMPLES = 1 << 16


def power_spectrogram(samples: Array, *, size: int, hop: int) -> Array:
    """Squared magnitude of Hann-windowed frames, unscaled: float32 ``(frames, size // 2 + 1)``.

    Frames start at sample 0 and are never padded; sound shorter than ``size`` raises ValueError.
    """
    if len(samples) < size:
        raise ValueError(f"{len(samples)} samples are fewer than one frame of {size}")
    shape = (len(samples) - size) // hop + 1, size
    # As sliding_window_view, whose checks cost as much as the transforms of twenty frames.
    frames = np.ndarray(shape, "f4", np.ascontiguousarray(samples, "f4"), strides=(4 * hop, 4))
    power = np.empty((len(frames), size // 2 + 1), np.float32)
    step = max(1, _BLOCK_SAMPLES // size)
    for first in range(0, len(frames), step):
        # Without a norm, numpy takes nearly twice as long over float32. The window undoes it.
        spectra = np.fft.rfft(frames[first : first + step] * _window(size), norm="forward")
        squares = spectra.view(np.float32)
        np.square(squares, out=squares)
        np.add(squares[:, 0::2], squares[:, 1::2], out=power[first : first + step])
    return power


def stack_frames(features: Array, count: int) -> Array:
    """Join each ``count`` consecutive frames: ``(frames - count + 1, count * dims)``, a view.

    A clip with fewer frames is repeated until it fills one stack.
    """
    dims = features.shape[1]
    flat = np.resize(features, count * dims) if len(features) < count else features.reshape(-1)
    return sliding_window_view(flat, count * dims)[::dims]


@cache
def _window(size: int) -> Array:
    return (size * np.hanning(size + 1)[:-1]).astype(np.float32)
