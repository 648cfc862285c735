"""Cutting a recording or a stream into clips."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median_low

import numpy as np

from asd_host.audio.decoding import Decoders
from asd_host.audio.reading import read_blocks, read_span
from asd_host.contract import Array
from asd_host.errors import Cause, UnreadableRecording
from asd_host.manifest.schema import MIN_CLIP_SECONDS, MIN_MODEL_RATE

USUAL_RATE = 16_000
WINDOW_SECONDS = 5.0
"""The clip length for long recordings."""
_LONGEST_WHOLE_SECONDS = 20.0
_FEWEST_CLIPS = 4
_SHORT = 0.95
"""A recording under this share of a clip scores measurably higher for its shortness alone."""


NO_DATA = np.empty((0, 0), np.float32)
"""Stands for digital silence, which no plugin is asked about."""


@dataclass(frozen=True, eq=False)
class ClipData:
    """A clip's samples, or one extractor's features of them."""

    whole: Array
    halves: tuple[Array, ...] = ()
    """The same of its two halves, where it is a short recording that needs a length correction."""


@dataclass(frozen=True, eq=False)
class Segment:
    """A clip before anything is computed from it."""

    start: float
    end: float
    """Seconds from the beginning of the recording."""
    samples: Array
    short: bool = False

    def waveform(self) -> ClipData:
        middle = len(self.samples) // 2
        halves = (self.samples[:middle], self.samples[middle:]) if self.short else ()
        return ClipData(_unless_silent(self.samples), tuple(map(_unless_silent, halves)))


@dataclass(frozen=True)
class Segmenter:
    """How one machine's sound becomes clips."""

    rate: int
    channel: int
    clip_seconds: float

    def read(self, path: Path, decoders: Decoders) -> Iterator[Segment]:
        return self.cut(read_blocks(path, rate=self.rate, channel=self.channel, decoders=decoders))

    def read_span(self, path: Path, start: float, end: float, decoders: Decoders) -> Array:
        return read_span(
            path, rate=self.rate, channel=self.channel, start=start, end=end, decoders=decoders
        )

    def cut(self, blocks: Iterable[Array]) -> Iterator[Segment]:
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
                yield self._segment(origin, held[:length])
        total = origin + len(held)
        if 2 * total < length:
            raise UnreadableRecording(
                f"{total / self.rate:.3g} s, where clips of {self.clip_seconds:.3g} s "
                f"need at least {self.clip_seconds / 2:.3g} s",
                Cause.TOO_SHORT,
            )
        if not done:
            yield self._segment(0, held)
        elif 10 * (total - done) > length:
            yield self._segment(total - length, held[-length:])

    def _segment(self, start: int, samples: Array) -> Segment:
        samples = samples.view()
        samples.flags.writeable = False
        end = (start + len(samples)) / self.rate
        return Segment(start / self.rate, end, samples, end < _SHORT * self.clip_seconds)


def _unless_silent(samples: Array) -> Array:
    return NO_DATA if samples[0] == samples[-1] and not np.ptp(samples) else samples


def choose_rate(rates_by_machine: Iterable[Sequence[int]]) -> int:
    """The run's rate, from the training recordings' rates. No machine loses sound to another."""
    return max(MIN_MODEL_RATE, min(USUAL_RATE, max(map(median_low, rates_by_machine))))


def choose_clip_seconds(durations: Sequence[float]) -> float:
    """A machine's clip length. Its recordings count by their duration, so a stray one does not."""
    ordered = np.sort(durations)
    total = np.cumsum(ordered)
    shortest, usual = ordered[np.searchsorted(total, total[-1] * np.array([0.05, 0.5]))]
    length = usual if usual <= _LONGEST_WHOLE_SECONDS else WINDOW_SECONDS
    # Short enough that nearly all the sound gives clips, and that some can be held out.
    length = min(length, 2 * shortest, total[-1] / _FEWEST_CLIPS)
    return max(MIN_CLIP_SECONDS, int(length * 100 + 1e-6) / 100)
