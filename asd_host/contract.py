"""The plugin contract: four base classes, and the values that they exchange with the host.

A plugin is a module, named by an entry point, with any of the hooks ``asd_extractors``,
``asd_detectors``, ``asd_fusers`` and ``asd_decoders``, which return classes, and ``asd_commands``,
which returns click commands. The host makes the instances, seeds them, stores what they learn and
checks what they return. Import heavy libraries inside methods: a plugin is also imported just to
read its options.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from typing import Any, BinaryIO, ClassVar, Literal, TypeAlias

import pydantic
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

State: TypeAlias = Mapping[str, Any]
"""What a fit learned. Each value is a numeric array or plain JSON data; nothing is pickled."""

Scope: TypeAlias = Literal["machine", "type", "all"]
"""One model for each machine, one for each machine type, or one for all."""


@dataclass(frozen=True, order=True)
class Machine:
    """One physical machine. In DCASE 2021 and later, a section."""

    type: str
    id: str

    def __str__(self) -> str:
        return f"{self.type}/{self.id}" if self.id else self.type


@dataclass(frozen=True, eq=False)
class Clip:
    """A segment of a recording, as a detector sees it: no label and no path."""

    machine: Machine
    rate: int
    """Samples per second of the sound."""
    data: Array
    """Read-only float32: ``(samples,)`` of waveform, full scale 1, or ``(frames, dims)``."""
    hertz: Array | None = None
    """Centre frequency of each feature dimension, where the extractor gives one."""
    domain: str | None = None
    """DCASE's "source" or "target". Training clips only."""
    attributes: Mapping[str, str] = field(default_factory=dict)
    """DCASE's attributes, such as ``{"vel": "8"}``. Training clips only."""


@dataclass(frozen=True, eq=False)
class Training:
    """What a detector learns from, and how it reports back while it does."""

    clips: Sequence[Clip]
    """Normal clips in recording order. Read from disk on demand: go through them in order."""
    negatives: Sequence[Clip] = ()
    """Normal clips of the machines outside this model's scope, for ``needs_negatives``."""
    seed: int = 0
    """The only source of randomness, below 2**32."""
    progress: Callable[[int, int], None] = lambda done, total: None
    """Call with (steps done, steps in all) during long work."""
    note: Callable[[str], None] = lambda text: None
    """Tell the user something about this fit. Printed, and kept in the run."""
    curve: Callable[[str, Sequence[float]], None] = lambda name, values: None
    """Keep a named value per epoch in the run. The report plots it."""


@dataclass(frozen=True)
class Explanation:
    """Where a clip differs most from normal sound, and by how much."""

    low_hz: float
    high_hz: float
    change_db: float
    """Positive where the clip has more of ``quantity`` than normal sound has."""
    quantity: str = "level"
    """What changed, as a noun phrase: "level", "peak level", "modulation at 30 Hz"."""
    span: tuple[float, float] | None = None
    """When, as fractions of the clip from 0 to 1. None is the whole clip."""


@dataclass(frozen=True, eq=False)
class Labelled:
    """One machine's labelled clips, for a fuser that declares ``needs_labels``."""

    machine: Machine
    scores: Array
    """Raw member scores, ``(clips, members)``."""
    labels: Array
    """``(clips,)``: 1 for anomalous, 0 for normal. Both occur."""


@dataclass(frozen=True, eq=False)
class Calibration:
    """What a fuser learns from."""

    members: tuple[str, ...]
    """The members' names in the manifest, in the order of every row of scores."""
    normal: Array
    """Held-out normal scores, ``(clips, members)``: the clips that every member held out."""
    normal_by_member: tuple[Array, ...]
    """All of each member's held-out normal scores. Cross-fitted members have more than others."""
    labelled: tuple[Labelled, ...] = ()
    seed: int = 0


class Options(pydantic.BaseModel):
    """Base of a component's options: frozen, and strict about unknown keys."""

    model_config = pydantic.ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Component(ABC):
    """What extractors, detectors and fusers share. The docstring's first line is shown to users."""

    name: ClassVar[str] = ""
    """Needed where a plugin has several of a kind: a manifest says ``use: PLUGIN.NAME``."""
    revision: ClassVar[int] = 1
    """Part of the cache key and of saved models. Raise it when results or state change."""
    thread_safe: ClassVar[bool] = False
    """True lets small jobs run it in the host's threads, which saves starting a process.

    It must then change no global state, print nothing, and call no library that can crash.
    """

    class Options(Options):
        """A component with options declares its own nested class, and ``options: Options``."""

    options: Any

    def __init__(self, options: pydantic.BaseModel | None = None) -> None:
        self.options = self.Options() if options is None else options


class Extractor(Component):
    """Turns samples into features. It learns nothing."""

    @abstractmethod
    def extract(self, samples: Array, rate: int) -> Array:
        """Map read-only float32 ``(samples,)`` to finite float32 ``(frames, dims)``."""

    def hertz(self, rate: int) -> Array | None:
        """Centre frequency of each dimension, ``(dims,)``, if the dimensions are bands."""
        return None

    def fingerprint(self) -> str:
        """Identify anything outside the options that the features depend on, such as weights."""
        return ""


class Learner(Component):
    """A component with fitted state. The host fits one instance and loads the state into others."""

    scope: ClassVar[Scope] = "machine"
    """The default scope. A manifest can choose another."""

    state: State

    def load(self, state: State) -> None:
        """Take what ``fit`` returned. Override to build a network or an index from it once."""
        self.state = state


class Detector(Learner):
    """Scores a clip: higher is more anomalous."""

    reads: ClassVar[Literal["waveform", "features"]] = "features"
    holdout: ClassVar[Literal["cross-fit", "split"]] = "cross-fit"
    """How held-out normal scores are made: by up to ten more fits, or by one fit on fewer clips."""
    needs_negatives: ClassVar[bool] = False

    def check(self, machines: Sequence[Machine]) -> None:
        """Raise ValueError, before any training, if this cannot work on the run's machines."""

    def fit(self, training: Training) -> State:
        """Learn from normal clips. A detector with nothing to learn leaves this out."""
        return {}

    @abstractmethod
    def score(self, clip: Clip) -> float:
        """A finite score that depends on the loaded state and on this clip, and on nothing else."""

    def explain(self, clip: Clip) -> Explanation | None:
        """Say where in frequency and time the score comes from."""
        return None


class Fuser(Learner):
    """Turns one clip's raw member scores into one score: higher is more anomalous."""

    needs_labels: ClassVar[bool] = False

    def check(self, members: Sequence[str]) -> None:
        """Raise ValueError, before any audio opens, if the options do not suit these members."""

    def fit(self, calibration: Calibration) -> State:
        """Learn how to weigh the members."""
        return {}

    @abstractmethod
    def fuse(self, scores: Array) -> float:
        """Map float64 ``(members,)`` to a finite score."""


@dataclass(frozen=True)
class Header:
    """What a recording says of itself, before it is decoded."""

    rate: int
    channels: int
    seconds: float
    """Exact for WAV and FLAC. A compressed file's may be an estimate."""
    closed: bool = True
    """False where the writer has not entered the length, and may still be writing."""


@dataclass(frozen=True)
class Sound:
    """An open recording."""

    header: Header
    blocks: Callable[[int, int], Iterator[Array]]
    """Called once, with the first frame and the frames wanted in a block; it runs to the end.

    A block is ``(frames, channels)``, never empty: floats with full scale 1, or integers that
    fill their type. The host converts only the channel that it needs.
    """


class Decoder(ABC):
    """Reads a file format. Each file gets a new instance, in any thread."""

    suffixes: ClassVar[Sequence[str]] = ()
    """The suffixes of its files, in lower case and without the dot."""

    @abstractmethod
    def open(self, file: BinaryIO, resources: ExitStack) -> Sound | None:
        """Open a seekable file, or return None if its content is in another format.

        Raise UnreadableRecording, here or from ``blocks``, if it cannot be read whole. What is
        entered into ``resources`` is closed with the file.
        """
