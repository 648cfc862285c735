"""What a model file says of itself. docs/architecture.md describes the whole layout.

These classes are the file's, and nothing runs on them. A change here needs a step in
``migrations``; the classes that run can be renamed freely.
"""

from typing import Annotated, Any

import pydantic
from pydantic import Field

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


class HearingEntry(Entry, frozen=True):
    """The least size at which a planted change was reported."""

    size_db: Finite
    exact: bool
    detected: bool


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
    fits: tuple[tuple[tuple[int, ...], ...], ...] = Field(min_length=1)
    """For each generation and member, its repeats."""
    hearing: dict[str, HearingEntry]


class TrainingClipEntry(Entry, frozen=True):
    """An item of ``clips`` in the group ``/machines/N/training``."""

    name: str
    domain: str | None
    attributes: dict[str, str]
    addition: int = Field(ge=0)


class PlantedEntry(Entry, frozen=True):
    """An item of ``planted`` in the same group. ``clip`` indexes the list ``parents`` there."""

    clip: int = Field(ge=0)
    change: str
    size_db: Finite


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
