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
        return self.cut(read_blocks(path, rate=self.rate, channel=self.channel))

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


def choose_rate(rates: Sequence[int]) -> int:
    """The run's rate, from the training recordings' rates."""
    return max(MIN_RATE, min(USUAL_RATE, median_low(rates)))


def choose_clip_seconds(durations: Sequence[float]) -> float:
    """A machine's clip length, from the durations of its training recordings."""
    ordered = sorted(durations)
    usual = median_low(ordered)
    length = usual if usual <= _LONGEST_WHOLE_SECONDS else WINDOW_SECONDS
    # Short enough that four in five recordings give a clip, and that some can be held out.
    length = min(length, 2 * ordered[len(ordered) // 5], sum(ordered) / _FEWEST_CLIPS)
    return max(MIN_CLIP_SECONDS, int(length * 100 + 1e-6) / 100)
