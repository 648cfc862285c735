"""One folder per machine, holding train and test folders or just recordings."""

from collections.abc import Sequence

from asd_host.builtin.layouts import mimii
from asd_host.contract import Machine
from asd_host.recordings import names
from asd_host.recordings.inventory import Findings, Recording
from asd_host.recordings.subjects import is_machine
from asd_host.recordings.walk import Folder
from asd_host.wording import listed

SHAPE = "MACHINE/train/*.wav and MACHINE/test/*.wav, or MACHINE/*.wav"


def read(folders: Sequence[Folder], findings: Findings) -> None:
    unsplit = gather(folders, findings)
    tested = {one.machine for one in findings.recordings if one.split == "test"}
    divided = []
    for machine, recordings in unsplit.items():
        if machine not in tested and any(one.label == 1 for one in recordings):
            divided.append(machine)
            findings.recordings += mimii.split_by_label(recordings)
            continue
        for one in recordings:
            if one.label == 1:
                findings.leave_out(one.name, names.ANOMALOUS)
            else:
                findings.recordings.append(one)
    if divided:
        findings.notes.append(
            f"{listed(divided)}: anomalous recordings and no test folder, so {mimii.SPLIT_RULE}."
        )
    ids: dict[Machine, set[str]] = {}
    for one in findings.recordings:
        if parsed := names.parse_dcase(one.path.name):
            ids.setdefault(one.machine, set()).add(parsed.id)
    if pooled := [machine for machine, found in ids.items() if len(found) > 1]:
        findings.notes.append(
            f"{listed(pooled)}: the file names give several machine ids, taken here as one "
            "machine. Use `layout: dcase` for a model of each."
        )
    if folders and all(map(mimii.locate, folders)):
        findings.notes.append("This looks like MIMII. Use `layout: mimii` for a model of each id.")


def gather(folders: Sequence[Folder], findings: Findings) -> dict[Machine, list[Recording]]:
    """Add the recordings whose folders give a split. Return the others, by machine."""
    with_machines = {folder.above for folder in folders if not all(map(_is_role, folder.parts[:1]))}
    unsplit: dict[Machine, list[Recording]] = {}
    for folder in folders:
        owner = _owner(folder)
        if not folder.parts and folder.above in with_machines:
            for file in folder.files:
                findings.leave_out(folder.prefix + file, "not in a machine's folder")
            continue
        machine = Machine(root_name(folder) if owner is None else folder.parts[owner], "")
        rest = [part.lower() for index, part in enumerate(folder.parts) if index != owner]
        splits = [names.SPLITS[part] for part in rest if part in names.SPLITS]
        marked = names.worst(
            names.folder_label(part) for index, part in enumerate(folder.parts) if index != owner
        )
        for file in folder.files:
            name = folder.prefix + file
            split = splits[-1] if splits else "train"
            label = names.worst([marked, names.file_label(file)])
            if split == "train":
                label = label or 0
            recording = Recording(folder.path / file, name, machine, split, label)
            if not splits:
                unsplit.setdefault(machine, []).append(recording)
            elif split == "train" and label == 1:
                findings.leave_out(name, names.ANOMALOUS)
            else:
                findings.recordings.append(recording)
    return unsplit


def root_name(folder: Folder) -> str:
    """The name for a machine that is the whole root: "pump" for pump/ and for pump/train/."""
    last = folder.above[-1]
    return next((name for name in reversed(folder.above) if not _is_role(name)), last)


def _owner(folder: Folder) -> int | None:
    """Which part names the machine. It may stand below the split, as in train/pump1."""
    if folder.parts and not _is_role(folder.parts[0]):
        return 0
    return next((index for index, part in enumerate(folder.parts) if is_machine(part)), None)


def _is_role(name: str) -> bool:
    return name.lower() in names.SPLITS or name.lower() in names.LABELS
