"""The table of contents of a model file. docs/architecture.md describes the whole layout."""

from typing import Any

import pydantic

from asd_host.contract import Machine
from asd_host.manifest.schema import MAX_RATE, MIN_RATE
from asd_host.verdicts import Norms

FORMAT_VERSION = 1
FORMAT_ATTRIBUTE = "format_version"
MARK_ATTRIBUTE = "asd_host"
FIRST_BYTES = "asd-host model, in HDF5\n"
"""In HDF5's user block, so that the file is known as ours even when damaged or locked."""


class Entry(pydantic.BaseModel, frozen=True, extra="forbid"):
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


class MachineEntry(Entry, frozen=True):
    """Its arrays are in the group ``/machines/N``."""

    norms: Norms
    fits: tuple[tuple[int, ...], ...]
    """For each member, its repeats."""


class Contents(Entry, frozen=True):
    id: str
    """Tells this model from any other that was or will be under the same file name."""
    versions: dict[str, str]
    manifest: dict[str, Any]
    components: dict[str, ComponentEntry]
    """By "KIND NAME"."""
    rate: int = pydantic.Field(ge=MIN_RATE, le=MAX_RATE)
    machines: tuple[MachineEntry, ...] = pydantic.Field(min_length=1)
    unlearned: tuple[Machine, ...]
    """Known by name only, so that their sound is not taken for another machine's."""
    fits: tuple[FitEntry, ...]
    notes: tuple[str, ...]
    left_out: dict[str, str]
    """The reason, by name, for each training recording that could not be used."""
    keeps_training: bool
