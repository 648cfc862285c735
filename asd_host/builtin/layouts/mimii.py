"""Raw MIMII: TYPE/id_NN/normal and TYPE/id_NN/abnormal, with no split of its own."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from asd_host.contract import Machine
from asd_host.recordings import names
from asd_host.recordings.inventory import Findings, Recording, natural
from asd_host.recordings.walk import Folder

SHAPE = "TYPE/id_00/normal/*.wav and TYPE/id_00/abnormal/*.wav"
SPLIT_RULE = (
    "each machine's first normal recordings, as many as it has anomalous ones and at most half, "
    "are tested with those; the rest train"
)


def read(folders: Sequence[Folder], findings: Findings) -> None:
    for recordings in gather(folders, findings):
        findings.recordings += split_by_label(recordings)
    if findings.recordings:
        findings.notes.append(f"MIMII has no split of its own: {SPLIT_RULE}.")


def gather(folders: Sequence[Folder], findings: Findings) -> list[list[Recording]]:
    """Each machine's labelled recordings, not yet split."""
    places = {folder.prefix: locate(folder) for folder in folders}
    copies = Counter(machine for _, machine in {place[:2] for place in places.values() if place})
    several_levels = any(count > 1 for count in copies.values())
    by_machine: dict[Machine, list[Recording]] = {}
    for folder in folders:
        place = places[folder.prefix]
        if place is None:
            for file in folder.files:
                findings.leave_out(folder.prefix + file, "not in id_NN/normal or id_NN/abnormal")
            continue
        level, machine, label = place
        if several_levels:
            machine = Machine(names.levelled(level, machine.type), machine.id)
        by_machine.setdefault(machine, []).extend(
            Recording(
                folder.path / file,
                folder.prefix + file,
                machine,
                "train",
                label or names.file_label(file) or 0,
            )
            for file in folder.files
        )
    return list(by_machine.values())


def locate(folder: Folder) -> tuple[str, Machine, int] | None:
    """The name of the folder above the type (MIMII's noise level), the machine and the label."""
    trail = ("", "", "", *folder.above, *folder.parts)
    level, kind, id_folder, last = trail[-4:]
    number, label = names.folder_id(id_folder), names.LABELS.get(last.lower())
    if number is None or label is None:
        return None
    return level, Machine(kind or "machine", number), label


def split_by_label(recordings: Sequence[Recording]) -> list[Recording]:
    """Split one machine's recordings by ``SPLIT_RULE``, which is the MIMII baseline's."""
    normal = sorted((one for one in recordings if one.label != 1), key=lambda r: natural(r.name))
    anomalous = [one for one in recordings if one.label == 1]
    tested = min(len(anomalous), len(normal) // 2)
    return [replace(one, split="test") for one in anomalous + normal[:tested]] + normal[tested:]
