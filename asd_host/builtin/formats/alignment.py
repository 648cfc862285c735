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
_MARGIN = 8
"""Frames dropped on either side of a slip, whose place is known only to a few frames."""
# Tuned on simulated machines, tones and noise at all levels. Logarithms of mean steps:
_CHANGED, _MATCHES = 1.0, 0.25
"""A profile has slipped if it moved so far, and a rotation leaves only this fraction of that."""
_SMOOTHER = 0.5
"""Or if the top byte is noise, and another byte is smoother by this much."""
_EXACT = 0.02
"""The fraction that is left of a steady tone, which may then be all that there is."""
_NOISE_STEPS, _SOUND_STEPS, _TONE_STEPS = 16, 6, 3
"""Different sizes of step that a byte takes at least. Those of a square wave or of a tone with a
short period take few, and any profile by chance."""


def realigned(pieces: Iterable[bytes], pcm: Pcm) -> Iterator[bytes]:
    """Yield whole frames of a little-endian stream, without the few around each slip."""
    size, data, given = pcm.frame_bytes, b"", 0
    for piece in pieces:
        data, searched = data + piece, 0
        steps = pcm.steps(data)
        while slip := _slip(data, steps, pcm, searched):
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
        jumps = np.flatnonzero((recent > 1.5 * before.max(axis=0)).any(axis=1))
        if jumps.size:
            return first + int(jumps[0]) + 1 - _MARGIN
    return len(steps) + 1


def _slip(data: bytes, steps: Array, pcm: Pcm, searched: int) -> tuple[int, int] | None:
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
        window, shift = windows[index], int(distances[index].argmin())
        exact = distances[index, shift] < _EXACT * distances[index, 0]
        fewest = _TONE_STEPS if exact else _SOUND_STEPS
        if not (
            rotated[index]
            and _is_varied(window, fewest)
            and _is_varied(windows[max(0, index - 2)], fewest)
        ):
            shift = int(gains[index].argmax()) + 1
            content = data[start * pcm.frame_bytes : (start + _WINDOW) * pcm.frame_bytes]
            if not (
                noisy[index] and (_is_noise(window, shift) or _is_quiet(content, width, shift))
            ):
                continue
        first = max(searched, start - 2 * _WINDOW)
        return _locate(steps[first : start + _WINDOW], first, profiles[index], shift)
    return None


def _is_varied(window: Array, fewest: int) -> bool:
    """Whether the roughest byte moves as in sound, throughout the window."""
    quarters = window[:, window.sum(axis=0).argmax()].reshape(4, -1)
    return all(np.median(part) and len(np.unique(part)) >= fewest for part in quarters)


def _is_noise(window: Array, shift: int) -> bool:
    """Whether throughout the window the top byte is noise, and the top after ``shift`` is not."""
    quarters = window.reshape(4, -1, window.shape[1])
    means = quarters.mean(axis=1)
    tops = means[:, shift - 1]
    smoother = tops.all() and (np.log1p(means[:, -1]) - np.log1p(tops) > _SMOOTHER).all()
    return smoother and all(len(np.unique(part[:, -1])) >= _NOISE_STEPS for part in quarters)


def _is_quiet(data: bytes, width: int, shift: int) -> bool:
    """Whether after ``shift`` every top byte only repeats the sign, and that often changes."""
    values = np.frombuffer(data, np.int8)[shift : shift - width].reshape(-1, width)
    signs, next_bytes = values[:, -1], values[:, -2]
    changes = np.count_nonzero(np.diff(signs)) >= _WINDOW // 32
    return (
        bool(changes) and np.array_equal(signs, next_bytes >> 7) and len(np.unique(next_bytes)) > 3
    )


def _locate(steps: Array, first: int, profile: Array, shift: int) -> tuple[int, int]:
    """The frame of the slip in ``steps``, and the shift that restores what came before it."""
    width, size = len(profile), steps.shape[1]
    levels = np.log1p(steps, dtype="f4")
    contrast = np.tile(profile - np.roll(profile, -shift), size // width)
    for _ in range(2):  # The first profile may be of a window that the slip divides.
        frame = int(np.append(0, levels @ contrast).cumsum().argmin())
        if not _WINDOW // 8 < frame < len(levels):
            break
        before, after = levels[:frame].mean(axis=0), levels[frame:].mean(axis=0)
        # Whole samples are also tried: they tell the channels apart, if these differ.
        shifts = [s for s in range(size) if s % width]
        shift = min(shifts, key=lambda s: np.square(np.roll(after, -s) - before).sum())
        contrast = after - np.roll(after, -shift)
    return first + frame + 1, shift
