"""Facts about a clip that need no model: level, gaps, bandwidth and a coarse spectrum."""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from asd_host.contract import Array
from asd_host.frames import power_spectrogram

VITALS_REVISION = 2
"""Part of the cache key. Raise it when a row's layout or values change."""

BANDS = 32

# The columns of a row. Levels are in dB relative to a power of 1 (full scale), without DC.
LEVEL = 0
LULL = 1  # level of the quietest quarter of a second
GAPS = 2  # share of the clip, 0 to 1, in which the samples stand still
BANDWIDTH = 3  # Hz: where a filter cuts the spectrum off, or else half the rate
RATE = 4  # samples per second
MEAN = slice(5, 5 + BANDS)  # level in each band
PEAK = slice(MEAN.stop, MEAN.stop + BANDS)  # level in each band in its loudest frame
SPECTRA = slice(MEAN.start, PEAK.stop)
VITALS_SIZE: int = PEAK.stop

DIGITAL_SILENCE_DB = -130.0  # under the noise of any converter

_FRAME = 512
_BINS = _FRAME // 2
_CLIFF_DB = 25.0
_CLIFF_BINS = 12  # 375 Hz at 16 kHz. No sound in air loses 25 dB this fast and never returns.

# In bins: one bin wide at the bottom, where tones are dense, then ever wider. DC is left out.
_EDGES = np.round(np.geomspace(14, _BINS + 14, BANDS + 1) - 13).astype(np.intp)


def measure_vitals(samples: Array, rate: int) -> Array:
    """Map finite ``(samples,)`` to float32 ``(VITALS_SIZE,)``."""
    sound = np.asarray(samples, np.float32)
    if len(sound) < _FRAME:
        sound = np.resize(sound, _FRAME)
    frames = sound[: len(sound) // _FRAME * _FRAME].reshape(-1, _FRAME)
    frames = frames - frames[:, :1]  # exactly zero where the samples stand still, at any offset
    means = frames @ np.full(_FRAME, 1 / _FRAME, np.float32)
    energy = np.maximum(np.vecdot(frames, frames) / _FRAME - means * means, 0)
    block = min(len(energy), max(1, rate // (4 * _FRAME)))

    power = power_spectrogram(sound, size=_FRAME, hop=_FRAME)
    bands = power @ _band_weights()
    spectrum = np.ones(len(power), np.float32) @ power

    row = np.empty(VITALS_SIZE, np.float32)
    row[LEVEL] = _decibels(energy.mean())
    row[LULL] = _decibels(np.convolve(energy, np.full(block, 1 / block), "valid").min())
    row[GAPS] = np.count_nonzero(energy < 10 ** (DIGITAL_SILENCE_DB / 10)) / len(energy)
    row[BANDWIDTH] = _cliff(_decibels(spectrum)) * rate / _FRAME
    row[RATE] = rate
    row[MEAN] = _decibels(spectrum @ _band_weights() / len(power))
    row[PEAK] = _decibels(bands.max(axis=0))
    return row


def band_edges(rate: float) -> Array:
    """The bands' borders in Hz, ``(BANDS + 1,)``."""
    return np.minimum(_EDGES - 0.5, _BINS) * rate / _FRAME


def _cliff(spectrum_db: Array) -> int:
    """The bin at which broadband sound ends for good, or the last bin."""
    # The lowest of a run of bins, so that the flank of a tone is not taken for a cliff.
    before = sliding_window_view(spectrum_db, _CLIFF_BINS).min(axis=1)
    ever_after = np.maximum.accumulate(spectrum_db[::-1])[::-1]
    drop = before[: -_CLIFF_BINS - 4] - ever_after[2 * _CLIFF_BINS - 1 : -4]
    steep = np.flatnonzero(drop >= _CLIFF_DB)
    if not len(steep):
        return _BINS
    return int(np.count_nonzero(ever_after > before[steep[0]] - 10))


@cache
def _band_weights() -> Array:
    """``(bins, BANDS)``, scaled so that the bands' powers add up to the sound's."""
    bins = np.arange(_BINS + 1)[:, None]
    inside = (bins >= _EDGES[:-1]) & (bins < _EDGES[1:])
    return (inside * 2 / (0.375 * _FRAME**2)).astype(np.float32)


def _decibels(power: Array) -> Array:
    return 10 * np.log10(np.maximum(power, 1e-20))
