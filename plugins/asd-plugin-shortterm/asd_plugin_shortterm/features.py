"""The features themselves. Each line does for all frames what pyAudioAnalysis does for one."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from asd_host import Array
from asd_plugin_shortterm.tables import Tables

NAMES = (
    *("zcr", "energy", "energy_entropy"),
    *("spectral_centroid", "spectral_spread", "spectral_entropy"),
    *("spectral_flux", "spectral_rolloff"),
    *(f"mfcc_{number}" for number in range(1, 14)),
    *(f"chroma_{number}" for number in range(1, 13)),
    "chroma_std",
    *("mean", "max", "min", "variance"),
)
"""The columns, in the order of the paper's table 1."""

_EPSILON = 2.0**-52
_ENTROPY_PARTS = 10
_ROLLOFF = 0.9
# Samples of frames in hand at once, few enough that their spectra stay in the processor's cache.
_BLOCK_SAMPLES = 1 << 15


def short_term_features(samples: Array, tables: Tables, *, window: int, step: int) -> Array:
    """Map ``(samples,)``, at least a window of them, to float32 ``(frames, 38)``."""
    # pyAudioAnalysis takes any input for 16-bit integers, which decides what its 1e-10 is worth.
    sound = samples.astype(np.float64)
    offset = sound.mean()
    sound -= offset
    peak = max(sound.max(), -sound.min()) + 1e-10 * 2**15
    sound /= peak

    frames = sliding_window_view(sound, window)[::step]
    features = np.empty((len(frames), len(NAMES)))
    count = max(8, _BLOCK_SAMPLES // window)
    for first in range(0, len(frames), count):
        # One frame early, since spectral flux compares each frame with the one before.
        early = min(first, 1)
        block = frames[first - early : first + count]
        features[first : first + count, :34] = _normalised_features(block, tables)[early:]

    raw = sliding_window_view(samples, window)[::step]
    mean, energy = np.einsum("ij->i", frames) / window, features[:, 1]
    features[:, 34] = mean * peak + offset
    features[:, 35] = raw.max(axis=1)
    features[:, 36] = raw.min(axis=1)
    features[:, 37] = (energy - mean**2).clip(min=0) * peak**2
    return features.astype(np.float32)


def _normalised_features(frames: Array, tables: Tables) -> Array:
    from scipy.fft import dct, rfft

    window = frames.shape[1]
    bins = window // 2
    magnitude = np.abs(rfft(frames)[:, :bins])
    magnitude *= 1 / bins
    power = np.square(magnitude)

    signs = (frames > 0).view(np.int8) - (frames < 0).view(np.int8)
    crossings = np.abs(signs[:, 1:] - signs[:, :-1]).sum(axis=1, dtype=np.int32) / 2
    energy = np.vecdot(frames, frames)
    chroma = power @ tables.chroma
    running_power = np.cumsum(power, axis=1, out=power)
    total_power = running_power[:, -1:]

    position = np.arange(1, bins + 1) / bins
    total = magnitude.sum(axis=1, keepdims=True)
    centroid = _ratio(magnitude @ position, total[:, 0])
    spread = np.sqrt((_ratio(magnitude @ position**2, total[:, 0]) - centroid**2).clip(min=0))

    shape = magnitude * (1 / (total + bins * _EPSILON))
    change = shape[1:] - shape[:-1]
    cepstrum = dct(np.log10(magnitude @ tables.mel + _EPSILON), norm="ortho")
    chroma = _ratio(chroma, total_power)

    return np.column_stack(
        [
            crossings / (window - 1),
            energy / window,
            _entropy(frames, energy),
            centroid,
            spread,
            _entropy(magnitude, total_power[:, 0]),
            np.append(0, np.vecdot(change, change)),
            (running_power > _ROLLOFF * total_power - _EPSILON).argmax(axis=1) / bins,
            cepstrum[:, :13],
            chroma,
            chroma.std(axis=1),
        ]
    )


def _entropy(rows: Array, energy: Array) -> Array:
    """Bits of entropy in how each row's energy falls into ten equal parts."""
    length = rows.shape[1] // _ENTROPY_PARTS
    parts = rows[:, : length * _ENTROPY_PARTS].reshape(len(rows), _ENTROPY_PARTS, length)
    shares = np.vecdot(parts, parts) / (energy[:, None] + _EPSILON)
    return -np.vecdot(shares, np.log2(shares + _EPSILON))


def _ratio(part: Array, whole: Array) -> Array:
    """``part / whole``, and 0 in silence."""
    return part / np.where(whole > 0, whole, 1)
