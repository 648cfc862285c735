"""Signal statistics, which need no model: level, a coarse spectrum and signs of a bad signal."""

from functools import cache

import numpy as np

from asd_host.audio.repeats import repeated_share
from asd_host.contract import Array
from asd_host.frames import power_spectrogram

BANDS = 32

# The columns of a row, which models store. Levels are in dB of full scale, without DC.
LEVEL = 0
GAPS = 1  # share of the clip, 0 to 1, in which the samples stand still
BANDWIDTH = 2  # Hz: where a filter cuts the spectrum off, or else half the rate
RATE = 3  # samples per second
MEAN = slice(4, 4 + BANDS)  # level in each band
PEAK = slice(MEAN.stop, MEAN.stop + BANDS)  # level in each band in its loudest frame
CLIPPED = PEAK.stop  # share of the samples that rest at a limit
REPEATED = PEAK.stop + 1  # share of the clip that is a copy of earlier sound
STATISTICS_SIZE: int = PEAK.stop + 2

DIGITAL_SILENCE_DB = -130.0  # under the noise of any converter

_FRAME = 512
_BINS = _FRAME // 2

# A cut-off is a loss of 25 dB within a quarter of an octave, which no higher bin makes good.
# Filters do that, and sound in air does not. Below 1.5 kHz the bins are too wide to tell.
_CUTOFF_DB = 25.0
_LOWEST_CUTOFF_HZ = 1500
_CANDIDATES = np.arange(24, _BINS - 12)
_PASSBANDS = _CANDIDATES - np.arange(24)[:, None]
_STOPBANDS = np.minimum(_CANDIDATES + np.clip(_CANDIDATES // 5, 8, 26), _BINS - 4)

# In bins: one bin wide at the bottom, where tones are dense, then ever wider. An offset leaks
# into bins 0 and 1, which are left out.
_EDGES = np.round(np.geomspace(14, _BINS + 13, BANDS + 1) - 12).astype(np.intp)


def signal_statistics(samples: Array, rate: int, context: Array | None = None) -> Array:
    """Map finite ``(samples,)`` to float32 ``(STATISTICS_SIZE,)``.

    ``context`` is earlier sound followed by the samples.
    """
    sound = np.asarray(samples, np.float32)
    context = sound if context is None else context
    repeated = repeated_share(context, len(context) - len(sound), rate)
    if len(sound) < _FRAME:
        sound = np.resize(sound, _FRAME)
    frames = sound[: len(sound) // _FRAME * _FRAME].reshape(-1, _FRAME)
    frames = frames - frames[:, :1]  # exactly zero where the samples stand still, at any offset
    means = frames @ np.full(_FRAME, 1 / _FRAME, np.float32)
    energy = np.maximum(np.vecdot(frames, frames) / _FRAME - means * means, 0)

    power = power_spectrogram(sound, size=_FRAME, hop=_FRAME)
    bands = power @ _band_weights()
    spectrum = np.ones(len(power), np.float32) @ power

    row = np.empty(STATISTICS_SIZE, np.float32)
    row[LEVEL] = _decibels(energy.mean())
    row[GAPS] = np.count_nonzero(energy < 10 ** (DIGITAL_SILENCE_DB / 10)) / len(energy)
    row[BANDWIDTH] = _cutoff_bin(_decibels(spectrum), rate) * rate / _FRAME
    row[RATE] = rate
    row[MEAN] = _decibels(spectrum @ _band_weights() / len(power))
    row[PEAK] = _decibels(bands.max(axis=0))
    row[CLIPPED] = _clipped_share(sound)
    row[REPEATED] = repeated
    return row


def band_edges(rate: float) -> Array:
    """The bands' borders in Hz, ``(BANDS + 1,)``."""
    return np.minimum(_EDGES - 0.5, _BINS) * rate / _FRAME


def _clipped_share(sound: Array) -> float:
    """Clipping leaves samples that tie at the extremes or, once resampled, ring at full scale."""
    low, high = float(sound.min()), float(sound.max())
    # Sound in physical units passes 1 freely, and with far higher peaks than ringing gives.
    if 0.99 <= max(high, -low) <= 1.5:
        low, high = max(low, -0.99), min(high, 0.99)
    return (np.count_nonzero(sound <= low) + np.count_nonzero(sound >= high)) / len(sound)


def _cutoff_bin(spectrum_db: Array, rate: int) -> int:
    """The bin at which broadband sound ends for good, or the last bin."""
    # The lowest of a run of bins, so that the flank of a tone is not taken for a cut-off.
    before = spectrum_db[_PASSBANDS].min(axis=0)
    ever_after = np.maximum.accumulate(spectrum_db[::-1])[::-1]
    steep = before - ever_after[_STOPBANDS] >= _CUTOFF_DB
    steep &= _CANDIDATES * (rate / _FRAME) >= _LOWEST_CUTOFF_HZ
    if not steep.any():
        return _BINS
    # The first, since the rounding noise above it may end in a cut-off of its own.
    return int(np.count_nonzero(ever_after > before[steep.argmax()] - 10))


@cache
def _band_weights() -> Array:
    """``(bins, BANDS)``, scaled so that the bands' powers add up to that of the sound in them."""
    bins = np.arange(_BINS + 1)[:, None]
    inside = (bins >= _EDGES[:-1]) & (bins < _EDGES[1:])
    return (inside * 2 / (0.375 * _FRAME**2)).astype(np.float32)


def _decibels(power: Array) -> Array:
    return 10 * np.log10(np.maximum(power, 1e-20))


def density_db(bands_db: Array, rate: float) -> Array:
    """The bands' levels as power for each hertz."""
    return bands_db - 10 * np.log10(np.diff(band_edges(rate)))
