"""Which machine each recording that is added to a model belongs to, or a question about it."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from asd_host.contract import Machine
from asd_host.errors import UsageError
from asd_host.recordings import Recording, identify, parse_machine
from asd_host.recordings.identity import is_named, same_machine, typed_folders
from asd_host.recordings.kept_names import kept_machines
from asd_host.recordings.subjects import is_equipment, is_machine
from asd_host.wording import listed


def assign_machines(
    found: Sequence[Recording],
    known: Sequence[Machine],
    *,
    stated: bool,
    machine: str | None,
    new_machine: str | None,
) -> list[Recording]:
    """``found`` has the layout's machines. ``stated`` says that the user chose that layout."""
    groups = list(dict.fromkeys(recording.machine for recording in found))
    matches = {
        group: next((one for one in known if same_machine(one, group)), None) for group in groups
    }
    if machine or new_machine:
        chosen = parse_machine(machine, known) if machine else _new(str(new_machine), known)
        _refuse_several(found, known, [*filter(None, matches.values())], stated)
        return [replace(recording, machine=chosen) for recording in found]

    def assign(recording: Recording) -> Machine:
        group, path = recording.machine, recording.path
        if kept_machines(path.name, known) is None:
            # A layout names a machine after a folder, but that may lie above the typed path.
            inside = group.type in recording.name.split("/")[:-1]
            typed = inside or group.type in typed_folders(path)
            if (match := matches[group]) and (typed or stated):
                return match
            if (stated or any(matches.values())) and (inside or len(groups) > 1):
                return group
            if not is_named(path, known):
                _refuse_doubt(recording, known, groups if inside else [group] * typed)
        return identify(path, known).machine

    return [replace(recording, machine=assign(recording)) for recording in found]


def _new(name: str, known: Sequence[Machine]) -> Machine:
    kind, _, number = (part.strip() for part in name.partition("/"))
    if not kind or not name.isprintable():
        raise UsageError(f'"{name}" cannot name a machine.')
    if any(same_machine(Machine(kind, number), one) for one in known):
        raise UsageError(
            f"the model already has {name}. Add to it with --machine, or start it anew with "
            "--machine and --replace."
        )
    return Machine(kind, number)


def _refuse_several(
    found: Sequence[Recording], known: Sequence[Machine], matched: Sequence[Machine], stated: bool
) -> None:
    """One name for all is refused where the recordings are plainly of several machines."""
    kept = {one for r in found for one in kept_machines(r.path.name, known) or ()}
    groups = {recording.machine for recording in found}
    several = kept if len(kept) > 1 else groups if stated or matched else set()
    if len(several) > 1:
        raise UsageError(
            f"the recordings are of several machines: {listed(sorted(several))}. Name no machine, "
            "or give one machine's folder, or use --layout single if they are one."
        )


def _refuse_doubt(recording: Recording, known: Sequence[Machine], named: list[Machine]) -> None:
    """The path names none of the model's machines. Does it name another one?"""
    path: Path = recording.path
    names = [one.type for one in named if is_machine(one.type)]
    several = len(set(names)) > 1
    other = [name for name in (*names, path.stem) if is_equipment(name)]
    if several or (other and any(is_equipment(one.type) for one in known)):
        raise UsageError(
            f"{path}: {listed(dict.fromkeys(names if several else other))} may be other machines "
            f"than the model's {listed(known)}. If the sound is of {known[0]}, add --machine "
            f"{known[0]}. For a new machine add --new-machine NAME, and for one in each folder "
            "--layout folders."
        )
