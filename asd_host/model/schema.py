"""What a model file says of itself. docs/architecture.md describes the whole layout.

These classes are the file's, and nothing runs on them. A change here needs a step in
``migrations``; the classes that run can be renamed freely.
"""

from itertools import pairwise
from typing import Annotated, Any, Self

import pydantic
from pydantic import Field

from asd_host.audio.statistics import BANDS
from asd_host.manifest.schema import (
    MAX_CLIP_SECONDS,
    MAX_MODEL_RATE,
    MIN_CLIP_SECONDS,
    MIN_MODEL_RATE,
)

FORMAT_VERSION = 2
FORMAT_ATTRIBUTE = "format_version"
MARK_ATTRIBUTE = "asd_host"
FIRST_BYTES = "asd-host model, in HDF5\n"
"""In HDF5's user block, so that the file is known as ours even when damaged or locked."""

Finite = Annotated[float, Field(allow_inf_nan=False)]


class Entry(pydantic.BaseModel, frozen=True, extra="forbid", defer_build=True):
    pass


class ComponentEntry(Entry, frozen=True):
    distribution: str
    version: str
    revision: int
    fingerprint: str


class FitEntry(Entry, frozen=True):
    """Its state is in the group ``/fits/N``, where N is its place in the list."""

    member: str
    group: str
    seed: int
    notes: tuple[str, ...]
    curves: dict[str, tuple[float, ...]]


class SignalEntry(Entry, frozen=True):
    """The median signal statistics of the normal clips."""

    level_db: Finite
    gaps: Finite
    clipped: Finite
    repeated: Finite
    bandwidth_hz: Finite
    bands_db: tuple[Finite, ...] = Field(min_length=BANDS, max_length=BANDS)


class ProfileEntry(Entry, frozen=True):
    """The levels and the mean spectra of a group of normal clips that sound alike."""

    level_db: Finite
    lowest_db: Finite
    highest_db: Finite
    spectra_db: tuple[Finite, ...] = Field(min_length=2 * BANDS, max_length=2 * BANDS)
    threshold_offset: Finite = Field(ge=0)


class TailEntry(Entry, frozen=True):
    """A rising curve from score to negative log p-value."""

    scores: tuple[Finite, ...] = Field(min_length=2)
    neg_log_p: tuple[Finite, ...]
    clips: int = Field(ge=1)
    autocorrelation_time: Finite = Field(ge=1)

    @pydantic.model_validator(mode="after")
    def _rises(self) -> Self:
        steps = [*pairwise(self.scores), *pairwise(self.neg_log_p)]
        if len(self.scores) != len(self.neg_log_p) or any(a >= b for a, b in steps):
            raise ValueError("scores and neg_log_p must rise together")
        return self


class AlarmEntry(Entry, frozen=True):
    false_alarm_rate: float = Field(gt=0, lt=1)
    tail: TailEntry
    signal: SignalEntry
    profiles: tuple[ProfileEntry, ...] = Field(min_length=1, max_length=16)
    level_margin_db: Finite
    shape_tolerance_db: Finite
    notes: tuple[str, ...]


class MemberEntry(Entry, frozen=True):
    """Of one member's held-out normal scores."""

    mean: Finite
    std: Finite


class NameEntry(Entry, frozen=True):
    type: str
    id: str


class MachineEntry(NameEntry, frozen=True):
    """Its arrays are in the group ``/machines/N``."""

    clip_seconds: float = Field(ge=MIN_CLIP_SECONDS, le=MAX_CLIP_SECONDS)
    recordings: int
    clips: int
    seconds: Finite
    outliers: tuple[str, ...]
    median_score: Finite
    members: dict[str, MemberEntry]
    fits: tuple[tuple[int, ...], ...]
    """For each member, its repeats."""
    alarm: AlarmEntry


class TrainingClipEntry(Entry, frozen=True):
    """An item of ``clips`` in the group ``/machines/N/training``."""

    name: str
    domain: str | None
    attributes: dict[str, str]
    confirmed: bool


class Contents(Entry, frozen=True):
    id: str
    """Tells this model from any other that was or will be under the same file name."""
    versions: dict[str, str]
    manifest: dict[str, Any]
    components: dict[str, ComponentEntry]
    """By "KIND NAME"."""
    rate: int = Field(ge=MIN_MODEL_RATE, le=MAX_MODEL_RATE)
    machines: tuple[MachineEntry, ...] = Field(min_length=1)
    unlearned: tuple[NameEntry, ...]
    """Known by name only, so that their sound is not taken for another machine's."""
    fits: tuple[FitEntry, ...]
    notes: tuple[str, ...]
    left_out: dict[str, str]
    """The reason, by name, for each training recording that could not be used."""
    keeps_training: bool
