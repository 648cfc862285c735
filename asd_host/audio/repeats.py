"""Finding sound that is a copy of the sound before it, as from a driver that repeats its buffer.

A machine repeats its tones, but never its noise. Resampling leaves a copy a fraction of a sample
off, so copies are found by the signs of the slopes and confirmed by magnitude spectra.
"""

import numpy as np

from asd_host.contract import Array

LONGEST_BUFFER_SECONDS = 5.1
"""Twice the largest buffers of ALSA and PulseAudio, and more."""

_WORDS = 2  # of 64 signs in a probe
_MOST_WRONG_SIGNS = 32  # of 128. The best match in 5 s of unrelated noise has about 39 wrong.
_FRAME, _FRAMES = 256, 8
_WINDOW = np.hanning(_FRAME).astype(np.float32)
# In a copy, over this share of the bins agree within 2%. In real machine sound, at most 0.27 do.
_AGREEING_BINS = 0.35


def repeated_share(sound: Array, first: int, rate: int) -> float:
    """The share of ``sound[first:]``, from 0 to 1, that repeats earlier ``sound``."""
    if len(sound) < 2 * _FRAME:
        return 0.0
    signs = np.packbits(sound[2:] > sound[:-2])
    words = np.ndarray(len(signs) - 7, ">u8", signs, strides=1).astype(np.uint64)
    reach = int(LONGEST_BUFFER_SECONDS * rate) // 8
    ends = first + (len(sound) - first) // 4, len(sound)  # a freeze may end or begin in the clip
    lags = {_best_lag(signs, words, end // 8 - 8 * _WORDS - 3, reach) for end in ends}
    return max((_copied(sound, first, lag) for lag in lags if lag), default=0.0)


def _best_lag(signs: Array, words: Array, at: int, reach: int) -> int:
    """Samples back to the best match of the signs from byte ``at`` on, or 0 if there is none."""
    earliest = max(0, at - reach)
    if at - earliest < 4:
        return 0
    probe = int.from_bytes(signs[at : at + 8 * _WORDS + 1].tobytes())
    wrong = np.zeros((8, at - 2 - earliest), np.uint8)
    for word in range(_WORDS):
        shifted = [(probe >> 64 * (_WORDS - 1 - word) + 8 - bit) % 2**64 for bit in range(8)]
        candidates = words[earliest + 8 * word : at - 2 + 8 * word]
        wrong += np.bitwise_count(candidates ^ np.array(shifted, np.uint64)[:, None])
    bit, byte = divmod(int(wrong.argmin()), wrong.shape[1])
    return 8 * (at - earliest - byte) + bit if wrong[bit, byte] <= _MOST_WRONG_SIGNS else 0


def _copied(sound: Array, first: int, lag: int) -> float:
    """The share of evenly spaced frames that have the spectrum of the sound ``lag`` earlier."""
    if max(first, lag) > len(sound) - _FRAME:
        return 0.0
    starts = np.linspace(max(first, lag), len(sound) - _FRAME, _FRAMES).astype(int)
    frames = sound[np.stack([starts, starts - lag])[..., None] + np.arange(_FRAME)]
    now, then = np.abs(np.fft.rfft((frames - frames[..., :1]) * _WINDOW))
    audible = now > 1e-5 * now.max(axis=1, keepdims=True)  # a tone's rounding errors repeat too
    agreeing = (audible & (np.abs(now - then) < 0.02 * now)).mean(axis=1)
    return float((agreeing > _AGREEING_BINS).mean())
