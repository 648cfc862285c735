"""Replacing the impossible samples of a float stream."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from asd_host.audio.mono import MAX_MAGNITUDE
from asd_host.contract import Array

LONGEST_MENDED = 128
"""Samples in a row. A longer run becomes zeros."""
_CONTEXT, _ORDER = 512, 32
"""Samples before a gap from which the sound is modelled, and the order of that model."""
_OVER_FULL_SCALE, _OVER_NEIGHBOURS = 4, 30
"""A sample that is so many times both is a fault of the data: sound in pascals or in unscaled
integers also exceeds full scale, but not alone."""
_NEIGHBOURS = 64
"""On each side. So many good samples are waited for after a bad one."""


def mended(blocks: Iterable[Array]) -> Iterator[Array]:
    """Yield float32 samples, all finite. Only the surroundings of a bad sample are held back."""
    past = held = np.empty(0, np.float32)
    silenced = False
    for block in blocks:
        if not held.size and np.abs(block).max() <= _OVER_FULL_SCALE:
            samples, silenced = block.astype(np.float32, copy=False), False
        else:
            samples, held, silenced = _mend(past, np.concatenate([held, block]), silenced, False)
        if samples.size:
            past = np.concatenate([past, samples[-_CONTEXT:]])[-_CONTEXT:]
            yield samples
    if held.size:
        yield _mend(past, held, silenced, True)[0]


def _mend(past: Array, new: Array, silenced: bool, last: bool) -> tuple[Array, Array, bool]:
    """The samples that can be given, those that must wait, and whether the given end silenced."""
    with np.errstate(invalid="ignore"):  # Random bytes make signalling NaNs.
        samples = np.concatenate([past, new], dtype=np.float64)
        bad = ~(np.abs(samples) <= MAX_MAGNITUDE)
    samples[bad] = 0
    bad[len(past) :] |= _spikes(samples)[len(past) :]
    samples[bad] = 0
    starts, ends = np.flatnonzero(np.diff(bad, prepend=False, append=False)).reshape(-1, 2).T
    long = (ends - starts > LONGEST_MENDED) | (silenced & (starts == len(past)))
    waiting = ~long & (ends > len(samples) - _NEIGHBOURS) & (not last)
    stop = int(starts[waiting].min(initial=len(samples)))
    for start, end in zip(starts[long], ends[long], strict=True):
        bad[start:end] = False
    if bad.any() and not bad.all():
        samples[bad] = np.interp(np.flatnonzero(bad), np.flatnonzero(~bad), samples[~bad])
        while (gaps := np.flatnonzero(bad[:stop])).size:
            around = slice(max(0, gaps[0] - _CONTEXT), gaps[0] + LONGEST_MENDED + _NEIGHBOURS)
            _interpolate(samples[around], bad[around])
            bad[gaps[0] : gaps[0] + LONGEST_MENDED] = False
    given = samples[len(past) : stop].astype(np.float32)
    return given, new[stop - len(past) :], bool((long & (ends == stop)).any())


def _spikes(samples: Array) -> Array:
    sizes = np.abs(samples)
    spikes = sizes > max(_OVER_FULL_SCALE, _OVER_NEIGHBOURS * np.median(sizes[-_CONTEXT:]))
    if spikes.any():
        around = sliding_window_view(np.pad(sizes, _NEIGHBOURS), 2 * _NEIGHBOURS + 1)[spikes]
        spikes[spikes] = sizes[spikes] > _OVER_NEIGHBOURS * np.quantile(around, 0.75, axis=1)
    return spikes


def _interpolate(samples: Array, bad: Array) -> None:
    """Set the bad samples to what an autoregressive model of the others finds least surprising.

    A straight line would leave a click in any tone above a few hundred hertz.
    """
    if len(samples) <= _ORDER:
        return
    rows = sliding_window_view(samples, _ORDER + 1)
    rows = rows[~sliding_window_view(bad, _ORDER + 1).any(axis=1)]
    if len(rows) < 3 * _ORDER or not rows.any():
        return
    gram = rows.T @ rows
    ridge = 1e-9 * np.trace(gram) * np.eye(_ORDER)
    taps = np.append(-np.linalg.solve(gram[:-1, :-1] + ridge, gram[:-1, -1]), 1)
    lags = np.flatnonzero(bad) - np.arange(len(samples) - _ORDER)[:, None]
    effect = np.where((lags >= 0) & (lags <= _ORDER), taps[lags.clip(0, _ORDER)], 0)
    errors = np.correlate(samples, taps)
    normal = effect.T @ effect + 1e-9 * np.eye(effect.shape[1])
    limit = np.abs(samples).max()
    samples[bad] = (samples[bad] - np.linalg.solve(normal, effect.T @ errors)).clip(-limit, limit)
