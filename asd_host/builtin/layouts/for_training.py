"""The normal recordings in whatever a user gives to `fit`."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

from asd_host.audio.decoding import Decoders
from asd_host.builtin.layouts import dcase, folders, mimii, table
from asd_host.builtin.layouts.finding import find_recordings, misfit
from asd_host.contract import Machine
from asd_host.errors import UsageError, suggest
from asd_host.recordings import csv_files, names
from asd_host.recordings.inventory import Findings, Inventory, Recording, machine_order
from asd_host.recordings.kept_names import is_kept
from asd_host.recordings.subjects import subject
from asd_host.recordings.walk import Folder, absolute, walk
from asd_host.wording import listed

_LAYOUTS = ("single", "folders", "dcase", "mimii", "table")
_NOT_FOR_TRAINING = "in a test, validation or supplemental folder"


def find_normal(
    folder: Path, layout: str | None = None, decoders: Decoders | None = None, *, kept: bool = False
) -> Inventory:
    """List the normal recordings in a folder, a table or one file, all for training.

    With no ``layout``, the names of the files and folders decide how many machines there are, and
    a note says how they were read. The layout "single" makes everything one machine. With
    ``kept``, the sound that `watch` kept counts as normal, whatever its event was.
    """
    if layout is not None and layout not in _LAYOUTS:
        raise UsageError(
            f'Unknown layout "{layout}".{suggest(layout, _LAYOUTS)} '
            f"Choose from {', '.join(_LAYOUTS)}."
        )
    if not folder.exists():
        raise UsageError(f"{folder}: no such file or folder.")
    if layout == "table" or (folder.is_file() and folder.suffix.lower() in csv_files.SUFFIXES):
        return _training_rows(folder)
    findings = Findings()
    if folder.is_dir():
        everything = walk(folder, findings, decoders)
        if not everything and layout is None and len(table.tables_in(folder)) == 1:
            return _training_rows(folder)
    else:
        above = absolute(folder).parts[1:-1] or ("machine",)
        everything = [Folder(folder.parent, above, (), "", (folder.name,))]
    if not everything:
        raise misfit(folder, layout or "folders", everything, findings)
    tree = _normal_only(everything, findings, kept)
    if not tree:
        advice = "If they are normal, rename them, or list them in a table with the label normal."
        raise UsageError(
            " ".join([f"{folder} holds no normal recordings.", *findings.reasons(), advice])
        )
    layout = layout or _guess(tree)
    if layout == "dcase":
        _by_dcase_names(tree, findings)
    elif layout == "mimii":
        findings.recordings += [one for group in mimii.gather(tree, findings) for one in group]
    elif layout == "folders":
        unsplit = folders.gather(tree, findings)
        findings.recordings += [one for group in unsplit.values() for one in group]
    elif layout == "single" or folder.is_file():
        name = folders.root_name(tree[0]) if folder.is_dir() else folder.stem
        _add(tree, [name] * len(tree), findings)
    else:
        _by_subfolders(tree, findings)
    if not findings.recordings:
        raise misfit(folder, layout or "folders", tree, findings)
    return findings.inventory()


def _training_rows(path: Path) -> Inventory:
    inventory = find_recordings(path, "table")
    findings = Findings(ignored=list(inventory.ignored), notes=list(inventory.notes))
    for one in inventory.recordings:
        if one.split == "train":
            findings.recordings.append(one)
        else:
            findings.leave_out(one.name, "its split is not train")
    if not findings.recordings:
        raise UsageError(f'{path} has no row whose split is "train".')
    return replace(findings.inventory(), from_table=True)


def _normal_only(tree: Sequence[Folder], findings: Findings, kept: bool) -> list[Folder]:
    normal = []
    for folder in tree:
        roles = [part.lower() for part in folder.parts]
        held = any(
            names.SPLITS.get(role, "train") != "train" or role == names.SUPPLEMENTAL
            for role in roles
        )
        marked = names.worst(map(names.folder_label, folder.parts))
        if marked is None:
            # The root's own name counts only as a bare word: "anomaly-project" is no label.
            marked = names.LABELS.get(folder.above[-1].lower())
        in_dcase_test = names.SPLITS.get(folder.above[-1].lower()) == "test"
        files = []
        for file in folder.files:
            label = names.file_label(file)
            if kept and is_kept(file):
                files.append(file)
            elif held:
                findings.leave_out(folder.prefix + file, _NOT_FOR_TRAINING)
            elif marked or label == 1:
                findings.leave_out(folder.prefix + file, names.ANOMALOUS)
            elif in_dcase_test and label is None and names.parse_dcase(file):
                findings.leave_out(folder.prefix + file, "an unlabelled DCASE test recording")
            else:
                files.append(file)
        if files:
            normal.append(replace(folder, files=tuple(files)))
    return normal


def _guess(tree: Sequence[Folder]) -> str | None:
    half = sum(len(folder.files) for folder in tree) / 2
    if sum(len(folder.files) for folder in tree if mimii.locate(folder)) > half:
        return "mimii"
    named = sum(names.parse_dcase(file) is not None for folder in tree for file in folder.files)
    return "dcase" if named > half else None


def _by_dcase_names(tree: Sequence[Folder], findings: Findings) -> None:
    """Unlike the dcase layout of a run, this also takes files copied out of their train folder."""
    sectioned = False
    for folder, owner in zip(tree, _owners(tree), strict=True):
        place = dcase.locate(folder)
        kind = place[0] if place else owner
        parsed = [names.parse_dcase(file) for file in folder.files]
        ids = {one.id for one in parsed if one}
        for file, one in zip(folder.files, parsed, strict=True):
            if one is None and len(ids) != 1:
                findings.leave_out(folder.prefix + file, "its name gives no machine id")
                continue
            one = one or names.DcaseName(next(iter(ids)), sectioned=False)
            sectioned |= one.sectioned
            findings.recordings.append(
                Recording(
                    folder.path / file,
                    folder.prefix + file,
                    Machine(kind, one.id),
                    "train",
                    0,
                    one.domain,
                    names.parse_attributes(one.attributes),
                )
            )
    machines = sorted({one.machine for one in findings.recordings}, key=machine_order)
    findings.year = names.sectioned_year([one.id for one in machines]) if sectioned else 2020
    if len(machines) > 1:
        findings.notes.append(
            f"The DCASE file names give {len(machines)} machines: {listed(machines)}. "
            "If they are one machine, use --layout single."
        )


def _by_subfolders(tree: Sequence[Folder], findings: Findings) -> None:
    owners = _owners(tree)
    _add(tree, owners, findings)
    machines = list(dict.fromkeys(owners))
    subfolders = list(dict.fromkeys(folder.parts[0] for folder in tree if folder.parts))
    if len(machines) > 1:
        findings.notes.append(
            f"Took the subfolders as {len(machines)} machines: {listed(machines)}. "
            "If they are one machine, use --layout single."
        )
    elif len(subfolders) > 1:
        findings.notes.append(
            f"Took the subfolders {listed(subfolders)} as one machine. "
            "If each is a machine, use --layout folders."
        )


def _owners(tree: Sequence[Folder]) -> list[str]:
    """Each folder's machine: the first name that tells it from the others, if all have one."""
    trails = [list(filter(None, map(subject, folder.parts))) for folder in tree]
    levels = (set(level) for level in zip(*trails, strict=False))
    shared = len(list(takewhile(lambda level: len(level) == 1, levels)))
    if all(len(trail) > shared for trail in trails):
        return [trail[shared] for trail in trails]
    return [folders.root_name(tree[0])] * len(tree)


def _add(tree: Sequence[Folder], owners: Sequence[str], findings: Findings) -> None:
    for folder, owner in zip(tree, owners, strict=True):
        machine = Machine(owner, "")
        findings.recordings += [
            Recording(folder.path / file, folder.prefix + file, machine, "train", 0)
            for file in folder.files
        ]
