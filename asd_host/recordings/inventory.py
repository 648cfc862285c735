"""The values that every layout gives, and their order."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeAlias

from asd_host.contract import Machine
from asd_host.errors import Refusal
from asd_host.wording import listed

Split: TypeAlias = Literal["train", "validation", "test"]

NO_MACHINE = Machine("", "")
"""Of a file whose machine is not known."""

_DIGITS = re.compile(r"([0-9]+)")


@dataclass(frozen=True)
class Recording:
    """One audio file, and what its name, its folder or a table says of it."""

    path: Path
    name: str
    """As shown to users: the POSIX path from the data's root. Unique in an inventory."""
    machine: Machine
    split: Split
    label: int | None = None
    """1 for anomalous, 0 for normal, None where unknown."""
    domain: str | None = None
    """DCASE's "source" or "target"."""
    attributes: Mapping[str, str] = field(default_factory=dict, hash=False)


@dataclass(frozen=True)
class Inventory:
    """All that was found under a root."""

    recordings: tuple[Recording, ...]
    """By machine, then by name, with numbers in numeric order."""
    ignored: tuple[str, ...]
    """What was passed over, each with its reason in brackets where that is not obvious."""
    year: int | None
    """The DCASE rules that the names imply: 2020, 2021, 2022, or 2023 for that year and later."""
    notes: tuple[str, ...] = ()
    unreadable: Mapping[str, Refusal] = field(default_factory=dict)
    """Folders that could not be listed, by name. They may hold recordings."""
    from_table: bool = False


@dataclass
class Findings:
    """An inventory in the making. Layouts add to it folder by folder, in order."""

    recordings: list[Recording] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    year: int | None = None
    unreadable: dict[str, Refusal] = field(default_factory=dict)
    left_out: dict[str, list[str]] = field(default_factory=dict)
    """Names by reason. A user may expect these to count, so each reason also gets a note."""

    def leave_out(self, name: str, reason: str) -> None:
        self.left_out.setdefault(reason, []).append(name)

    def reasons(self) -> list[str]:
        return [
            f"Left out {len(names):,} ({reason}): {listed(names)}."
            for reason, names in self.left_out.items()
        ] + [f"{name} {refusal}." for name, refusal in self.unreadable.items()]

    def inventory(self) -> Inventory:
        by_machine: dict[Machine, list[Recording]] = {}
        for recording in self.recordings:
            by_machine.setdefault(recording.machine, []).append(recording)
        recordings = tuple(
            recording
            for machine in sorted(by_machine, key=machine_order)
            for recording in sorted(by_machine[machine], key=lambda one: natural(one.name))
        )
        explained = [f"{name} ({why})" for why, names in self.left_out.items() for name in names]
        notes = (*self.notes, *self.reasons())
        return Inventory(recordings, (*self.ignored, *explained), self.year, notes, self.unreadable)


def natural(text: str) -> tuple[str, str]:
    """A sort key that puts rec2 before rec10, whatever the letter case."""
    parts = _DIGITS.split(text.lower())
    parts[1::2] = [digits.zfill(24) for digits in parts[1::2]]
    return "".join(parts), text


def machine_order(machine: Machine) -> tuple[tuple[str, str], tuple[str, str]]:
    return natural(machine.type), natural(machine.id)
