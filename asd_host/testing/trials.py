"""Calling each kind of component as the host does, on inputs made here."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, cast

import numpy as np

from asd_host.contract import (
    Array,
    Calibration,
    Clip,
    Labelled,
    Learner,
    Machine,
    State,
    Training,
)
from asd_host.manifest.schema import MIN_CLIP_SECONDS
from asd_host.registry.guard import (
    Breach,
    blame,
    checked_explanation,
    checked_features,
    checked_score,
    checked_state,
)
from asd_host.registry.plugins import Kind, Registry
from asd_host.testing import sounds
from asd_host.testing.subject import Subject
from asd_host.testing.surroundings import global_generators

EXAMPLES = 6
"""Normal inputs in a run, and then as many faulty ones."""
MEMBERS = ("a", "b", "c")

_SEED = 2**32 - 1
_SECONDS = 2.0
_TRAINING_SECONDS = (2.0, 2.0, 1.5, 2.0, 2.0, 2.5, 2.0, 2.0)
_SHORTEST_SECONDS = MIN_CLIP_SECONDS / 2


@dataclass(frozen=True, eq=False)
class Attempt:
    """One fit, and what a new instance then made of each example."""

    state: State
    outputs: list[Any]
    touched: list[str]
    """The global random generators that it used."""
    wrote: bool
    """Whether it changed an array that it was given, as torch can even if that is read-only."""


@dataclass
class Trial(ABC):
    """One component, with what its checks share."""

    subject: Subject
    _lent: list[tuple[Array, Array]] = field(default_factory=list)
    _runs: dict[int, Attempt | Exception] = field(default_factory=dict)

    verb: ClassVar[str]

    @cached_property
    def cls(self) -> Any:
        return self.subject.plugin().find(cast(Kind, self.subject.kind), self.subject.use)

    @cached_property
    def examples(self) -> list[Array]:
        return [
            self.example(index, faulty) for faulty in (False, True) for index in range(EXAMPLES)
        ]

    def run(self, number: int = 0) -> Attempt:
        """Runs differ only in the state of the global generators. Each is made once."""
        if number not in self._runs:
            try:
                self._runs[number] = self._run(number)
            except Exception as error:
                self._runs[number] = error
        if isinstance(run := self._runs[number], Exception):
            raise run
        return run

    def outputs(self, state: State, inputs: Sequence[Array], what: str = "a clip") -> list[Any]:
        """Load ``state`` into a new instance, and give it each input in turn."""
        component = self.make()
        if isinstance(component, Learner):
            with blame(self.cls.__name__, "loading its state"):
                component.load(checked_state({k: _copy(v) for k, v in state.items()}))
        with blame(self.cls.__name__, f"{self.verb} {what}"):
            return [self.apply(component, self.lend(array)) for array in inputs]

    def make(self) -> Any:
        with blame(self.cls.__name__, "being created"):
            return self.cls(self.cls.Options.model_validate(json.loads(self.subject.options)))

    def lend(self, array: Array) -> Array:
        """A read-only copy, which is later compared with the original."""
        copy = array.copy()
        copy.flags.writeable = False
        self._lent.append((array, copy))
        return copy

    @abstractmethod
    def example(self, index: int, faulty: bool) -> Array: ...

    @abstractmethod
    def apply(self, component: Any, array: Array) -> Any: ...

    def fit(self) -> State:
        return {}

    def suspicion(self, outputs: Sequence[Any]) -> Array:
        """One number for each example, higher where the component takes it for faulty."""
        return np.array(outputs)

    def _run(self, number: int) -> Attempt:
        self._lent.clear()
        with global_generators(1000 + number) as touched:
            state = self.fit()
            outputs = self.outputs(state, self.examples)
        wrote = any(not np.array_equal(*pair) for pair in self._lent)
        self._lent.clear()
        return Attempt(state, outputs, touched, wrote)


class SoundTrial(Trial):
    """A component that is given sound, or features of it."""

    def example(self, index: int, faulty: bool) -> Array:
        take = len(_TRAINING_SECONDS) + index
        if faulty:
            return self.as_input(sounds.faulty_sound(take, _SECONDS))
        return self.as_input(sounds.normal_sound(sounds.MACHINES[0], take, _SECONDS))

    def as_input(self, samples: Array) -> Array:
        return samples

    def silent(self) -> Mapping[str, Array]:
        silence = np.zeros(round(_SECONDS * sounds.RATE), np.float32)
        dropout = sounds.normal_sound(sounds.MACHINES[0], 0, _SECONDS)
        dropout[len(dropout) // 2 :] = 0
        return {
            "silence": self.as_input(silence),
            "a clip that falls silent": self.as_input(dropout),
        }

    def short(self) -> Mapping[str, Array]:
        sound = sounds.normal_sound(sounds.MACHINES[0], 0, _SHORTEST_SECONDS)
        return {f"a clip of {_SHORTEST_SECONDS} s": self.as_input(sound)}


class ExtractorTrial(SoundTrial):
    verb = "extracting from"
    _dims: int | None = None

    def apply(self, component: Any, array: Array) -> Array:
        features = checked_features(component.extract(array, sounds.RATE), self._dims)
        self._dims = features.shape[1]
        hertz = component.hertz(sounds.RATE)
        if hertz is not None and not (
            np.shape(hertz) == (self._dims,) and np.isfinite(hertz).all()
        ):
            raise Breach(
                f"hertz returned shape {np.shape(hertz)}. Return one finite frequency for each of "
                f"the {self._dims} dims, or None."
            )
        if not isinstance(component.fingerprint(), str):
            raise Breach("fingerprint must return text.")
        return features

    def suspicion(self, outputs: Sequence[Array]) -> Array:
        """Distance to the nearest other normal example, with every dimension on one scale."""
        pooled = np.array([[*f.mean(axis=0), *f.std(axis=0)] for f in outputs], np.float64)
        pooled /= np.where(pooled.std(axis=0) > 0, pooled.std(axis=0), 1)
        distances = np.linalg.norm(pooled[:, None] - pooled[:EXAMPLES], axis=2)
        np.fill_diagonal(distances[:EXAMPLES], np.inf)
        return distances.min(axis=1)


class DetectorTrial(SoundTrial):
    verb = "scoring"

    def as_input(self, samples: Array) -> Array:
        if self.cls.reads == "waveform":
            return samples
        if self._extractor is None:
            return sounds.log_spectrum(samples)
        with blame(str(self.subject.features), "extracting from a clip"):
            return checked_features(self._extractor.extract(samples, sounds.RATE))

    def short(self) -> Mapping[str, Array]:
        if self.cls.reads == "waveform" or self._extractor:
            return super().short()
        return {**super().short(), "features of one frame": self.examples[0][:1]}

    def fit(self) -> State:
        first = sounds.MACHINES[0]
        scopes = {"machine": [first], "type": [m for m in sounds.MACHINES if m.type == first.type]}
        inside = scopes.get(self.cls.scope, list(sounds.MACHINES))
        outside = [m for m in sounds.MACHINES if m not in inside and self.cls.needs_negatives]
        training = Training(self._clips(inside), self._clips(outside), _SEED)
        detector = self.make()
        with blame(self.cls.__name__, "checking three machine types of two machines each"):
            detector.check(sounds.MACHINES)
        with blame(self.cls.__name__, "fitting on clips of 1.5 to 2.5 s"):
            return checked_state(detector.fit(training))

    def apply(self, component: Any, array: Array) -> float:
        clip = self._clip(sounds.MACHINES[0], array)
        score = checked_score(component.score(clip))
        if explanation := checked_explanation(component.explain(clip)):
            if not 0 <= explanation.low_hz <= explanation.high_hz <= sounds.RATE / 2:
                raise Breach(
                    f"explain gave {explanation}. Keep 0 <= low_hz <= high_hz <= rate / 2."
                )
            if explanation.span and not 0 <= explanation.span[0] <= explanation.span[1] <= 1:
                raise Breach(
                    f"explain gave {explanation}. A span is two rising fractions of the clip."
                )
        return score

    @cached_property
    def _extractor(self) -> Any:
        use = self.subject.features
        return Registry(self.subject.local_files).find("extractor", use)() if use else None

    def _clips(self, machines: Sequence[Machine]) -> tuple[Clip, ...]:
        return tuple(
            self._clip(
                machine, self.lend(self.as_input(sounds.normal_sound(machine, take, seconds)))
            )
            for machine in machines
            for take, seconds in enumerate(_TRAINING_SECONDS)
        )

    def _clip(self, machine: Machine, data: Array) -> Clip:
        if self.cls.reads == "waveform":
            return Clip(machine, sounds.RATE, data)
        hertz = self._extractor.hertz(sounds.RATE) if self._extractor else sounds.HERTZ
        return Clip(machine, sounds.RATE, data, hertz)


class FuserTrial(Trial):
    verb = "fusing"

    # Like a reconstruction error, a negated probability and a negated log-likelihood.
    _CENTRES = (10.0, -0.5, -400.0)
    _SPREADS = (1.0, 0.01, 30.0)

    def example(self, index: int, faulty: bool) -> Array:
        deviations = np.random.default_rng([index, faulty]).standard_normal(len(MEMBERS))
        return self._CENTRES + (deviations + 8 * faulty) * self._SPREADS

    def apply(self, component: Any, array: Array) -> float:
        return checked_score(component.fuse(array))

    def outputs(self, state: State, inputs: Sequence[Array], what: str = "a row") -> list[Any]:
        return super().outputs(state, inputs, what)

    def fit(
        self, what: str = "three members", gains: Sequence[float] = (1, 1, 1), clips: int = 20
    ) -> State:
        """``gains`` multiply each member's scores, so that 0 makes a member constant."""
        random = np.random.default_rng(0)

        def scores(labels: Array) -> Array:
            deviations = random.standard_normal((len(labels), len(MEMBERS))) + 8 * labels[:, None]
            return self.lend((self._CENTRES + deviations * self._SPREADS) * gains)

        held_out, labels = scores(np.zeros(2 * clips)), np.arange(20) % 2
        # A cross-fitted member has more held-out scores than one that holds out a split.
        by_member = (held_out[:, 0], held_out[:clips, 1], held_out[:, 2])
        labelled = tuple(
            Labelled(machine, scores(labels), self.lend(labels))
            for machine in sounds.MACHINES[: 1 if self.cls.scope == "machine" else 2]
            if self.cls.needs_labels
        )
        fuser = self.make()
        with blame(self.cls.__name__, f"checking the members {', '.join(MEMBERS)}"):
            fuser.check(MEMBERS)
        with blame(self.cls.__name__, f"fitting on {what}"):
            calibration = Calibration(MEMBERS, held_out[:clips], by_member, labelled, _SEED)
            return checked_state(fuser.fit(calibration))


def trial_of(subject: Subject) -> Trial:
    if subject.kind == "extractor":
        return ExtractorTrial(subject)
    return DetectorTrial(subject) if subject.kind == "detector" else FuserTrial(subject)


def _copy(value: Any) -> Any:
    return value.copy() if isinstance(value, np.ndarray) else value
