"""A model's test of its own hearing: changes of known size, planted in held-out normal sound."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from asd_host.contract import Array
from asd_host.pipeline.alarm import Hearing, Planted, Reading
from asd_host.pipeline.events import Kind

SIZES_DB = (-40.0, -31.0, -22.0, -13.0, -4.0, 5.0)
"""The added sound's power, relative to the clip's."""

_TONES = (0.043, 0.107, 0.231)  # of the sample rate: 690, 1,710 and 3,700 Hz at 16 kHz
_HISS = (0.25, 0.42)
_KNOCKS_PER_SECOND, _RING, _DECAY_SECONDS = 4.0, 0.16, 0.003


def plant(samples: Array, rate: int, number: int) -> Iterator[tuple[Planted, Array]]:
    """The ``number``-th chosen clip, with each change at each size."""
    time = np.arange(len(samples))
    lines = np.fft.rfft(np.random.default_rng(number).standard_normal(len(samples), np.float32))
    low, high = (round(edge * len(samples)) for edge in _HISS)
    lines[:low] = lines[high:] = 0
    since = (time + rate // 16) % round(rate / _KNOCKS_PER_SECOND)
    changes = {
        "tone": np.sin(2 * np.pi * _TONES[number % len(_TONES)] * time),
        "hiss": np.fft.irfft(lines, len(samples)),
        "knock": np.sin(2 * np.pi * _RING * since) * np.exp(-since / (_DECAY_SECONDS * rate)),
    }
    for name, change in changes.items():
        unit = (change * (samples.std() / change.std())).astype(np.float32)
        for size in SIZES_DB:
            yield Planted(number, name, size), samples + np.float32(10 ** (size / 20)) * unit


def measure_hearing(
    planted: Sequence[Planted], readings: Sequence[Reading]
) -> Mapping[str, Hearing]:
    """For each change, the median over the clips of the least size that is reported."""
    if 2 * sum(reading.kind is Kind.STOPPED for reading in readings) > len(readings):
        return {}  # the first fit was of the machine standing still
    excess: dict[str, dict[int, list[float]]] = {}
    for each, reading in zip(planted, readings, strict=True):
        excess.setdefault(each.change, {}).setdefault(each.clip, []).append(reading.excess)
    sizes = sorted({each.size_db for each in planted})
    found = {}
    for change, by_clip in excess.items():
        least = sorted(_least(sizes, own) for own in by_clip.values())[len(by_clip) // 2]
        found[change] = Hearing(
            min(max(least, sizes[0]), sizes[-1]), sizes[0] < least <= sizes[-1], least <= sizes[-1]
        )
    return found


def _least(sizes: Sequence[float], excess: Sequence[float]) -> float:
    """Where the excess passes 1 for good. It grows about exponentially between two sizes."""
    missed = [index for index, value in enumerate(excess) if not value > 1]
    if not missed or missed[-1] == len(sizes) - 1:
        return np.inf if missed else -np.inf
    around = slice(missed[-1], missed[-1] + 2)
    return float(np.interp(0, np.log(np.fmax(excess[around], 0.1)), sizes[around]))
