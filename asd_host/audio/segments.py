"""Cutting a recording or a stream into clips."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median_low

import numpy as np

from asd_host.audio.decoding import Decoders
from asd_host.audio.reading import read_blocks, read_span
from asd_host.audio.repeats import LONGEST_BUFFER_SECONDS
from asd_host.audio.statistics import signal_statistics
from asd_host.contract import Array
from asd_host.errors import Cause, UnreadableRecording
from asd_host.manifest.schema import MIN_CLIP_SECONDS, MIN_MODEL_RATE

USUAL_RATE = 16_000
WINDOW_SECONDS = 5.0
"""The clip length for long recordings."""
_LONGEST_WHOLE_SECONDS = 20.0
_FEWEST_CLIPS = 6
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
    short: bool
    context: Array
    """The samples, after up to ``LONGEST_BUFFER_SECONDS`` of the sound before them."""

    def statistics(self, rate: int) -> Array:
        return signal_statistics(self.samples, rate, self.context)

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
        """A whole recording's clips. One of under half a clip is refused."""
        windows = Windows(self)
        for block in blocks:
            yield from windows.push(block)
        if 2 * round(windows.position * self.rate) < round(self.clip_seconds * self.rate):
            raise UnreadableRecording(
                f"{windows.position:.3g} s, where clips of {self.clip_seconds:.3g} s "
                f"need at least {self.clip_seconds / 2:.3g} s",
                Cause.TOO_SHORT,
            )
        yield from windows.finish()


class Windows:
    """Sound of 0.5 to 1.5 clip lengths is one clip. Longer sound gives adjoining windows.

    Where over a tenth of a window is left, one more ends with the sound, overlapping the last.
    """

    def __init__(self, segmenter: Segmenter, start: float = 0.0) -> None:
        """``start`` is the time of the first sample, in seconds."""
        self._rate, self._start = segmenter.rate, start
        self._length = round(segmenter.clip_seconds * segmenter.rate)
        self._context = round(LONGEST_BUFFER_SECONDS * segmenter.rate)
        self._held: list[Array] = []  # from sample `_origin` on
        self._origin = self._done = self._total = 0

    @property
    def position(self) -> float:
        """The time after the last sample."""
        return self._start + self._total / self._rate

    def push(self, block: Array) -> list[Segment]:
        self._held.append(block)
        self._total += len(block)
        segments = []
        while self._total > 1.5 * self._length and self._done + self._length <= self._total:
            segments.append(self._segment(self._done, self._done + self._length))
            self._done += self._length
        return segments

    def finish(self) -> list[Segment]:
        if not self._done:
            return [self._segment(0, self._total)] if 2 * self._total >= self._length else []
        if 10 * (self._total - self._done) > self._length:
            return [self._segment(self._total - self._length, self._total)]
        return []

    def _segment(self, first: int, stop: int) -> Segment:
        held = np.concatenate(self._held) if len(self._held) > 1 else self._held[0]
        origin = max(0, first - self._context)
        self._held, self._origin = [held[origin - self._origin :]], origin
        context = self._held[0][: stop - origin]
        context.flags.writeable = False
        start, end = (self._start + sample / self._rate for sample in (first, stop))
        short = stop - first < _SHORT * self._length
        return Segment(start, end, context[first - origin :], short, context)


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
