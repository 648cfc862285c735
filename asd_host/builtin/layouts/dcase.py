"""The layouts of DCASE Task 2, 2020 to 2025: TYPE/SPLIT/a name that gives the rest."""

from collections.abc import Collection, Sequence
from functools import cache

from asd_host.contract import Machine
from asd_host.errors import UsageError
from asd_host.recordings import names
from asd_host.recordings.inventory import Findings, Recording
from asd_host.recordings.subjects import is_machine
from asd_host.recordings.walk import Folder
from asd_host.wording import listed

SHAPE = "TYPE/train/normal_id_00_00000000.wav or TYPE/train/section_00_source_train_normal_0000.wav"


def read(folders: Sequence[Folder], findings: Findings) -> None:
    examples: dict[int, str] = {}
    first: dict[tuple[str, str, str], str] = {}
    machine = cache(Machine)
    repeated = []
    for folder in folders:
        place = locate(folder)
        if place is None:
            for file in folder.files:
                findings.leave_out(folder.prefix + file, "not in a train or test folder")
            continue
        kind, role, marked = place
        if role == names.SUPPLEMENTAL:
            findings.ignored += [f"{folder.prefix}{file} (supplemental)" for file in folder.files]
            continue
        split = names.SPLITS[role]
        folder_domain = role.removesuffix("_test") if role.endswith("_test") else None
        for file in folder.files:
            name = folder.prefix + file
            parsed = names.parse_dcase(file)
            if parsed is None:
                findings.leave_out(name, "not a DCASE file name")
                continue
            label = parsed.label if marked is None else names.worst([parsed.label, marked])
            if split == "train":
                if label == 1:
                    findings.leave_out(name, names.ANOMALOUS)
                    continue
                label = 0
            if not parsed.sectioned:
                examples.setdefault(2020, name)
            elif folder_domain or (parsed.domain and label is None):
                examples.setdefault(2021, name)
            else:
                examples.setdefault(2022 if role == "test" else 0, name)
            if first.setdefault((kind, split, file), name) != name:
                repeated.append(f"{first[kind, split, file]} and {name}")
            findings.recordings.append(
                Recording(
                    folder.path / file,
                    name,
                    machine(kind, parsed.id),
                    split,
                    label,
                    parsed.domain or folder_domain,
                    names.parse_attributes(parsed.attributes),
                )
            )
    findings.year = _year(examples, {one.machine.id for one in findings.recordings})
    if repeated:
        findings.notes.append(
            f"{len(repeated):,} names occur twice for one machine, as if the data held two copies "
            f"or two years: {listed(repeated, 1)}. All count as recordings."
        )


def locate(folder: Folder) -> tuple[str, str, int | None] | None:
    """A folder's machine type, its role ("train", "source_test", ...) and the label it gives."""
    trail = (*folder.above[-2:], *folder.parts)
    for index in range(len(trail) - 1, 0, -1):
        role = trail[index].lower()
        if role in names.SPLITS or role == names.SUPPLEMENTAL:
            below = trail[index + 1 :]
            # With the split at the top, as in train/fan, the type comes below it.
            at_top = index <= len(folder.above[-2:])
            kinds = [
                name for name in below if at_top and is_machine(name) and not names.folder_id(name)
            ]
            return [*kinds, trail[index - 1]][0], role, names.worst(map(names.folder_label, below))
    return None


def _year(examples: dict[int, str], ids: Collection[str]) -> int | None:
    """``examples`` holds a name for each style seen. Style 0 fits any year from 2021 on."""
    if not examples:
        return None
    styles = sorted(style for style in examples if style or 2020 in examples)
    if len(styles) > 1:
        raise UsageError(
            f"{examples[styles[0]]} and {examples[styles[1]]} are named by the rules of different "
            "DCASE years. Give one year's folders at a time."
        )
    return styles[0] if styles in ([2020], [2021]) else names.sectioned_year(ids)
