"""Calling extractors, detectors and fusers on one clip, wherever that clip comes from."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from asd_host.audio.segments import NO_DATA, ClipData
from asd_host.contract import Array, Clip, Detector, Explanation, Extractor, Fuser, Machine, State
from asd_host.manifest.ensemble import Spec
from asd_host.registry.guard import blame, checked_explanation, checked_features, checked_score
from asd_host.workers.task import Reporter

_EXPLAINED_ABOVE = 0.7
"""A quantile of normal scores. Chosen to spare a run most calls of ``explain`` on normal clips."""


def place(name: str, start: float) -> str:
    """A clip, as messages name it."""
    return f"{name} at {start:.0f} s" if start else name


def hertz_of(spec: Spec[Extractor] | None, rate: int, reporter: Reporter) -> Array | None:
    if spec is None:
        return None
    with reporter.calling(spec, "giving its frequencies"):
        hertz = spec.make().hertz(rate)
        return None if hertz is None else np.asarray(hertz, float)


def explanation_cutoff(held_out: Array) -> float:
    """The score up to which a member has nothing to explain, from its own held-out scores."""
    scores = np.sort(held_out[~np.isnan(held_out)])
    return float(scores[int(_EXPLAINED_ABOVE * (len(scores) - 1))])


class FeatureExtractor:
    """One extractor at work."""

    def __init__(self, spec: Spec[Extractor], rate: int, reporter: Reporter) -> None:
        self._spec, self._rate, self._reporter = spec, rate, reporter
        self._extractor = spec.make()
        self._dims: int | None = None

    def __call__(self, waveform: ClipData, where: str) -> ClipData:
        with self._reporter.calling(self._spec, f"extracting from {where}"):
            whole = self._extract(waveform.whole)
            return ClipData(whole, tuple(map(self._extract, waveform.halves)))

    def _extract(self, samples: Array) -> Array:
        if not samples.size:
            return NO_DATA
        features = checked_features(self._extractor.extract(samples, self._rate), self._dims)
        self._dims = features.shape[1]
        return features


@dataclass(frozen=True, slots=True)
class MemberScore:
    """The mean over a member's repeats; NaN for digital silence."""

    whole: float
    halves: tuple[float, ...] = ()


class MemberScorer:
    """One member with its repeats loaded."""

    def __init__(
        self,
        spec: Spec[Detector],
        states: Iterable[State],
        rate: int,
        hertz: Array | None,
        reporter: Reporter,
        cutoff: float = np.inf,
    ) -> None:
        """``cutoff`` is the member's `explanation_cutoff`."""
        self._spec, self._rate, self._hertz = spec, rate, hertz
        self._reporter, self._cutoff = reporter, cutoff
        self._repeats: list[Detector] = []
        for state in states:
            self._repeats.append(spec.make())
            with reporter.calling(spec, "loading its state"):
                self._repeats[-1].load(state)

    def score(self, machine: Machine, data: ClipData, where: str) -> MemberScore:
        with self._reporter.calling(self._spec, f"scoring {where}"):
            whole = self._score(machine, data.whole)
            return MemberScore(whole, tuple(self._score(machine, half) for half in data.halves))

    def explain(
        self, machine: Machine, data: ClipData, score: float, where: str
    ) -> Explanation | None:
        if not score > self._cutoff:
            return None
        clip = Clip(machine, self._rate, data.whole, self._hertz)
        with self._reporter.calling(self._spec, f"explaining {where}"):
            return checked_explanation(self._repeats[0].explain(clip))

    def _score(self, machine: Machine, data: Array) -> float:
        if not data.size:
            return np.nan
        clip = Clip(machine, self._rate, data, self._hertz)
        return sum(checked_score(each.score(clip)) for each in self._repeats) / len(self._repeats)


class FittedFuser:
    """One fuser with its state loaded."""

    def __init__(self, spec: Spec[Fuser], state: State) -> None:
        self.state = state
        self._who, self._fuser = str(spec), spec.make()
        with blame(self._who, "loading its state"):
            self._fuser.load(state)

    def __call__(self, members: Array, where: str) -> float:
        """``(members,)`` to one score; NaN where a member has none."""
        if any(map(math.isnan, members.tolist())):
            return math.nan
        members = members.view()
        members.flags.writeable = False
        with blame(self._who, f"fusing {where}"):
            return checked_score(self._fuser.fuse(members))

    def each(self, rows: Array, where: str) -> Array:
        """``(clips, members)`` to ``(clips,)``."""
        return np.array([self(row, where) for row in rows])
