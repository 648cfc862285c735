"""Finding the samples again after a recorder without a header was restarted in mid-sample.

The high bytes of sound move little from frame to frame, and the low bytes much. After a slip,
that profile is rotated.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from asd_host.builtin.formats.pcm import Pcm
from asd_host.contract import Array

_WINDOW = 256
"""Frames over which a profile is taken. That of random bytes then has an error of 4%."""
_MARGIN = 4
"""Frames dropped on either side of a slip, whose place is known only to a frame or two."""
# Tuned on simulated machines, tones and noise at all levels. Logarithms of mean steps:
_CHANGED, _MATCHES = 1.0, 0.15
"""A profile has slipped if it moved so far, and a rotation leaves only this fraction of that."""
_SMOOTHER = 0.5
"""Or if the top byte is noise, and another byte is smoother by this much."""
_DISTINCT_STEPS = 24
"""Noise takes at least so many sizes of step in a window. A loud steady tone takes a few."""


def realigned(pieces: Iterable[bytes], pcm: Pcm) -> Iterator[bytes]:
    """Yield whole frames of a little-endian stream, without the few around each slip."""
    size, data, given = pcm.frame_bytes, b"", 0
    for piece in pieces:
        data, searched = data + piece, 0
        steps = pcm.steps(data)
        while slip := _slip(steps, pcm, searched):
            searched, shift = slip
            start = max(0, searched - _MARGIN) * size
            end = (searched + _MARGIN) * size + shift
            data, given = data[:start] + data[end:], min(given, max(start, given - end + start))
            given += -given % size
            steps = pcm.steps(data)
        end = min(len(data) // size, _trusted(steps, pcm, given // size)) * size
        if end > given:
            yield data[given:end]
            given = end
        old = max(0, given - (3 * _WINDOW + 1) * size)
        data, given = data[old:], given - old
    if (end := len(data) // size * size) > given:
        yield data[given:end]


def _trusted(steps: Array, pcm: Pcm, given: int) -> int:
    """Frames that need not wait. A sudden jump waits for a window to show what it was."""
    first = max(given - 1, len(steps) - _WINDOW - 2 * _MARGIN, _WINDOW // 4)
    if first < len(steps):
        tops = steps[max(0, first - _WINDOW) :, pcm.sample_bytes - 1 :: pcm.sample_bytes]
        before, recent = np.split(tops, [min(first, _WINDOW)])
        jumps = np.flatnonzero((recent > 2 * before.max(axis=0).astype(int) + 1).any(axis=1))
        if jumps.size:
            return first + int(jumps[0]) + 1 - _MARGIN
    return len(steps) + 1


def _slip(steps: Array, pcm: Pcm, searched: int) -> tuple[int, int] | None:
    """The frame of the first slip after ``searched``, and the bytes to drop."""
    width, count = pcm.sample_bytes, len(steps) // _WINDOW
    if width == 1 or not count:
        return None
    origin = len(steps) - count * _WINDOW  # The last window ends with the newest frame.
    windows = steps[origin:].reshape(count, -1, width)
    means = np.ones(windows.shape[1], "f4") @ windows.astype("f4") / windows.shape[1]
    profiles = np.log1p(means)
    # The window just before may hold the slip itself.
    earlier = profiles[np.maximum(np.arange(count) - 2, 0)]
    rotations = (np.arange(width)[:, None] + np.arange(width)) % width
    distances = np.abs(profiles[:, rotations] - earlier[:, None]).sum(axis=2)
    rotated = (distances[:, 0] > _CHANGED) & (distances.min(axis=1) < _MATCHES * distances[:, 0])
    # A byte that never moves is the padding of loud sound, not the top of quiet sound.
    gains = np.where(means > 0, profiles[:, -1:] - profiles, 0)
    noisy = gains.max(axis=1) > _SMOOTHER
    for index in np.flatnonzero(rotated | noisy).tolist():
        start = origin + index * _WINDOW
        if searched and start < searched:
            continue
        if not rotated[index] and len(np.unique(windows[index, :, -1])) < _DISTINCT_STEPS:
            continue
        shift = int(distances[index].argmin())
        if not rotated[index] and gains[index, shift - 1] <= _SMOOTHER:
            shift = int(gains[index].argmax()) + 1
        first = max(searched, start - 2 * _WINDOW)
        return _locate(steps[first : start + _WINDOW], first, profiles[index], shift)
    return None


def _locate(steps: Array, first: int, profile: Array, shift: int) -> tuple[int, int]:
    """The frame from which ``steps`` have ``profile``, and the shift that keeps the channels."""
    width, size = len(profile), steps.shape[1]
    levels = np.log1p(steps, dtype="f4")
    evidence = levels @ np.tile(profile - np.roll(profile, -shift), size // width)
    frame = int(np.append(0, evidence).cumsum().argmin())
    if 0 < frame < len(levels):
        before, after = levels[:frame].mean(axis=0), levels[frame:].mean(axis=0)
        shift = min(range(shift, size, width), key=lambda s: abs(np.roll(after, -s) - before).sum())
    return first + frame + 1, shift
