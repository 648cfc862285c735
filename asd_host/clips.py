"""Cutting a recording or a stream into clips."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median_low

import numpy as np

from asd_host.audio import read_blocks
from asd_host.contract import Array
from asd_host.errors import UnreadableRecording
from asd_host.manifest.schema import MIN_CLIP_SECONDS, MIN_RATE

USUAL_RATE = 16_000
WINDOW_SECONDS = 5.0
"""The clip length for long recordings."""
_LONGEST_WHOLE_SECONDS = 20.0
_FEWEST_CLIPS = 4
_SHORT = 0.95
"""A recording under this share of a clip scores measurably higher for its shortness alone."""


@dataclass(frozen=True, eq=False)
class Span:
    """A clip before anything is computed from it."""

    start: float
    end: float
    """Seconds from the beginning of the recording."""
    samples: Array

    @property
    def flat(self) -> bool:
        """Digital silence, which no plugin is asked about."""
        return self.samples[0] == self.samples[-1] and not np.ptp(self.samples)


@dataclass(frozen=True)
class Cutting:
    """How one machine's sound becomes clips."""

    rate: int
    channel: int
    clip_seconds: float

    def read(self, path: Path) -> Iterator[Span]:
        return self.recording(read_blocks(path, rate=self.rate, channel=self.channel))

    def recording(self, blocks: Iterable[Array]) -> Iterator[Span]:
        """As `cut`, but a short recording is followed by its two halves, for `as_if_whole`."""
        for span in self.cut(blocks):
            yield span
            if is_short(span.end, self.clip_seconds):
                middle = len(span.samples) // 2
                yield self._span(0, span.samples[:middle])
                yield self._span(middle, span.samples[middle:])

    def cut(self, blocks: Iterable[Array]) -> Iterator[Span]:
        """Sound of 0.5 to 1.5 clip lengths is one clip. Longer sound gives adjoining windows.

        Where over a tenth of a window is left, one more ends with the sound, overlapping the last.
        """
        length = round(self.clip_seconds * self.rate)
        held = np.empty(0, np.float32)  # from sample `origin`: the last window and all after it
        origin = done = 0
        for block in blocks:
            held = np.concatenate([held, block]) if len(held) else block
            total = origin + len(held)
            while total > 1.5 * length and done + length <= total:
                held, origin, done = held[done - origin :], done, done + length
                yield self._span(origin, held[:length])
        total = origin + len(held)
        if 2 * total < length:
            raise UnreadableRecording(
                f"too short: {total / self.rate:.3g} s, where clips of {self.clip_seconds:.3g} s "
                f"need at least {self.clip_seconds / 2:.3g} s"
            )
        if not done:
            yield self._span(0, held)
        elif 10 * (total - done) > length:
            yield self._span(total - length, held[-length:])

    def _span(self, start: int, samples: Array) -> Span:
        samples = samples.view()
        samples.flags.writeable = False
        return Span(start / self.rate, (start + len(samples)) / self.rate, samples)


def is_short(seconds: float, clip_seconds: float) -> bool:
    return seconds < _SHORT * clip_seconds


def as_if_whole(scores: Array, share: float, usual: float) -> float:
    """The score that a recording of ``share`` of a clip would have had at full length.

    Less sound gives noisier features, which lie further from normal ones and scatter more, both
    by the root of the length. ``scores`` are the recording's and its halves'. The halves show how
    much halving adds, as in the jackknife; ``usual`` is the median score of normal clips.
    """
    halving = np.fmax(np.fmin(*scores[1:]) + np.fmax(*scores[1:]) - 2 * scores[0], 0) / 2
    unbiased = scores[0] - halving * (1 - share**0.5) / (2**0.5 - 1)
    return float(usual + (unbiased - usual) * share**0.5)


def choose_rate(rates_by_machine: Iterable[Sequence[int]]) -> int:
    """The run's rate, from the training recordings' rates. No machine loses sound to another."""
    return max(MIN_RATE, min(USUAL_RATE, max(map(median_low, rates_by_machine))))


def choose_clip_seconds(durations: Sequence[float]) -> float:
    """A machine's clip length. Its recordings count by their duration, so a stray one does not."""
    ordered = np.sort(durations)
    total = np.cumsum(ordered)
    shortest, usual = ordered[np.searchsorted(total, total[-1] * np.array([0.05, 0.5]))]
    length = usual if usual <= _LONGEST_WHOLE_SECONDS else WINDOW_SECONDS
    # Short enough that nearly all the sound gives clips, and that some can be held out.
    length = min(length, 2 * shortest, total[-1] / _FEWEST_CLIPS)
    return max(MIN_CLIP_SECONDS, int(length * 100 + 1e-6) / 100)
