"""The table layout: a CSV file with a row for each recording."""

import os
import posixpath
import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import lru_cache
from pathlib import Path

from asd_host.contract import Machine
from asd_host.errors import UsageError, suggest
from asd_host.recordings import csv_files, names
from asd_host.recordings.inventory import Findings, Recording, Split
from asd_host.recordings.walk import absolute, prefix_from
from asd_host.wording import listed

MAX_PROBLEMS = 10
_COLUMNS = {
    **dict.fromkeys(("path", "file", "filename", "filepath", "recording"), "path"),
    **dict.fromkeys(("machine", "machinename"), "machine"),
    "machinetype": "machine_type",
    "machineid": "machine_id",
    "split": "split",
    "label": "label",
    "domain": "domain",
}


def tables_in(folder: Path) -> list[Path]:
    return sorted(
        path
        for path in folder.iterdir()
        if path.suffix.lower() in csv_files.SUFFIXES and not path.name.startswith((".", "~$"))
    )


def locate(root: Path) -> Path:
    """The table itself, given the table or a folder with exactly one."""
    if not root.is_dir():
        return root
    found = tables_in(root)
    found = [path for path in found if path.name != "scores.csv"] or found  # a run's own output
    if len(found) > 1:
        raise UsageError(f"{root} holds several tables: {listed(p.name for p in found)}. Name one.")
    return found[0]


def read(paths: Sequence[Path], findings: Findings) -> None:
    """Add the rows of some tables. Recordings are named from the first table's folder."""
    base = absolute(paths[0]).parent
    seen: dict[str, tuple[int, Recording]] = {}
    spellings: dict[str, str] = {}
    for path in paths:
        table = csv_files.read_table(path, _is_header)
        columns, header, rows = _columns(table)
        folder = absolute(path).parent
        problems = []
        for row in rows:
            if row.cells == header.cells or _is_aside(row, columns):
                continue
            cells = {name: row.cell(column) for name, column in columns.items()}
            try:
                recording = _recording(cells, folder, base, spellings)
                line, earlier = seen.setdefault(recording.name, (row.line, recording))
                if earlier != recording:
                    raise ValueError(f"line {line} says something else of {recording.name}.")
            except ValueError as problem:
                problems.append(str(table.error(row, str(problem))))
                if len(problems) == MAX_PROBLEMS:
                    break
                continue
            if earlier is not recording:
                findings.leave_out(recording.name, "listed again")
            elif recording.split == "train" and recording.label == 1:
                findings.leave_out(recording.name, names.ANOMALOUS)
            else:
                findings.recordings.append(recording)
        if problems:
            raise UsageError("\n".join(problems))
    if findings.recordings and not any(one.path.exists() for one in findings.recordings):
        raise UsageError(
            f"{paths[0]}: none of its recordings exists, for example "
            f"{findings.recordings[0].path}. A relative path starts at the table's folder."
        )


def _is_aside(row: csv_files.Row, columns: Mapping[str, int]) -> bool:
    """A machine in the first column may be called "#2"."""
    return row.is_aside and not (columns["path"] and names.is_file_name(row.cell(columns["path"])))


def _is_header(cells: Sequence[str]) -> bool:
    return any(_COLUMNS.get(csv_files.heading(cell)) == "path" for cell in cells)


def _columns(
    table: csv_files.Table,
) -> tuple[dict[str, int], csv_files.Row, Sequence[csv_files.Row]]:
    if table.start is None:
        raise UsageError(
            f'{table.path}: no header with a "path" column. The first row should be: '
            "path,machine,split,label"
        )
    header = table.rows[table.start]
    headings = [csv_files.heading(cell) for cell in header.cells]
    columns: dict[str, int] = {}
    for index, heading in enumerate(headings):
        name = _COLUMNS.get(heading)
        if name is None or (heading != name and name in headings):
            continue
        if columns.setdefault(name, index) != index:
            raise table.error(header, f'two columns give the "{name}". Keep one.')
    # A misspelt "split" or "label" would send test recordings, or faults, into training.
    absent = [name for name in ("split", "label") if name not in columns]
    if not columns.keys() & {"machine", "machine_type", "machine_id"}:
        absent.append("machine")
    for cell, heading in zip(header.cells, headings, strict=True):
        if heading not in _COLUMNS and (hint := suggest(heading, absent)):
            raise table.error(header, f'unknown column "{cell}".{hint}')
    return columns, header, table.rows[table.start + 1 :]


def _recording(
    cells: Mapping[str, str], folder: Path, base: Path, spellings: dict[str, str]
) -> Recording:
    if not cells["path"]:
        raise ValueError("the path is empty.")
    directory, file = posixpath.split(_spelling(cells["path"], folder))
    parent, prefix = _directory(directory, folder, base)
    label = csv_files.parse_label(cells.get("label", ""))
    split = _split(cells)
    if split == "train" and label is None:
        label = names.worst([names.file_label(file), names.LABELS.get(parent.name.lower()), 0])
    elif "label" not in cells:
        label = names.path_label(parent.parts[1:], file)
    domain = csv_files.word(cells.get("domain", ""))
    if domain not in names.DOMAINS and not csv_files.is_missing(domain):
        raise ValueError(f'unknown domain "{domain}". Write source or target, or leave it empty.')
    machine = _machine(cells, base.name or "machine", spellings)
    return Recording(
        parent / file,
        prefix + file,
        machine,
        split,
        label,
        domain if domain in names.DOMAINS else None,
    )


def _spelling(text: str, folder: Path) -> str:
    """The first spelling that exists: as typed, with Windows' slashes turned, or as macOS saves."""
    if "\0" in text:
        raise ValueError("the path holds a null character.")
    turned = text.replace("\\", "/")
    spellings = dict.fromkeys(
        [text, turned, unicodedata.normalize("NFC", turned), unicodedata.normalize("NFD", turned)]
    )
    if len(spellings) > 1:
        turned = next((one for one in spellings if os.path.lexists(folder / one)), turned)
    return turned


@lru_cache(maxsize=1024)
def _directory(text: str, folder: Path, base: Path) -> tuple[Path, str]:
    """Where a row's folder is, and what its recordings' names start with."""
    path = absolute(folder / (Path(text).expanduser() if text.split("/")[0] == "~" else text))
    return path, prefix_from(base, path)


def _split(cells: Mapping[str, str]) -> Split:
    text = cells.get("split", "train")
    if csv_files.word(text) not in names.SPLITS:
        problem = f'unknown split "{text}"' if text else "the split is empty"
        raise ValueError(f"{problem}. Write train, validation or test.")
    return names.SPLITS[csv_files.word(text)]


def _machine(cells: Mapping[str, str], default: str, spellings: dict[str, str]) -> Machine:
    kind, number = cells.get("machine_type"), cells.get("machine_id")
    whole = cells.get("machine")
    if whole is not None and kind is None and number is None:
        kind, _, number = (part.strip() for part in whole.partition("/"))
    elif kind is None:
        kind = default if whole is None else whole
    elif number is None:
        number = whole
    if not kind:
        raise ValueError("the machine is empty. Fill it in on every row.")
    if re.search(r"[\x00-\x1f\x7f]", kind + (number or "")):
        raise ValueError("the machine's name holds a line break or another control character.")
    # "Pump 1" and "pump 1" are one machine, under the spelling that came first.
    kind, number = (
        spellings.setdefault(csv_files.word(text), text) for text in (kind, number or "")
    )
    return Machine(kind, number)
