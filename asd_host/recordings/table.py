"""The table layout: a CSV file with a row for each recording."""

import os
import unicodedata
from collections.abc import Mapping, Sequence
from pathlib import Path

from asd_host import tables
from asd_host.contract import Machine
from asd_host.errors import UsageError, suggest
from asd_host.recordings import names
from asd_host.recordings.inventory import Findings, Recording, Split, some
from asd_host.recordings.walk import absolute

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
_LABELS: Mapping[str, int] = {
    **names.LABELS,
    **dict.fromkeys(("1", "1.0", "1,0", "true"), 1),
    **dict.fromkeys(("0", "0.0", "0,0", "false"), 0),
}


def tables_in(folder: Path) -> list[Path]:
    return sorted(
        path
        for path in folder.iterdir()
        if path.suffix.lower() in tables.SUFFIXES and not path.name.startswith((".", "~$"))
    )


def locate(root: Path) -> Path:
    """The table itself, given the table or a folder with exactly one."""
    if not root.is_dir():
        return root
    found = tables_in(root)
    if len(found) > 1:
        raise UsageError(f"{root} holds several tables: {some(p.name for p in found)}. Name one.")
    return found[0]


def read(paths: Sequence[Path], findings: Findings) -> None:
    """Add the rows of some tables. Recordings are named from the first table's folder."""
    base = absolute(paths[0]).parent
    listed: dict[str, tuple[int, Recording]] = {}
    spellings: dict[str, str] = {}
    for path in paths:
        table = tables.read_table(path, _is_header)
        columns, header, rows = _columns(table)
        folder = absolute(path).parent
        problems = []
        for row in rows:
            if row.cells == header.cells:
                continue
            cells = {name: row.cell(column) for name, column in columns.items()}
            if len(row.cells) == 1 and row.cells[0].startswith("#") and len(columns) > 1:
                continue
            try:
                recording = _recording(cells, folder, base, spellings)
                line, earlier = listed.setdefault(recording.name, (row.line, recording))
                if earlier != recording:
                    raise ValueError(f"line {line} says something else of {recording.name}.")
            except ValueError as problem:
                problems.append(f"{path}:{row.line}: {problem}")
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


def parse_label(text: str) -> int | None:
    """Read a label's cell, or raise ValueError."""
    if tables.is_missing(text) or text.lower() in ("unknown", "?", "nan"):
        return None
    if text.lower() not in _LABELS:
        raise ValueError(
            f'unknown label "{text}". Write normal or 0, anomaly or 1, or leave it empty.'
        )
    return _LABELS[text.lower()]


def _is_header(cells: Sequence[str]) -> bool:
    return any(_COLUMNS.get(tables.heading(cell)) == "path" for cell in cells)


def _columns(table: tables.Table) -> tuple[dict[str, int], tables.Row, Sequence[tables.Row]]:
    if table.start is None:
        raise UsageError(
            f'{table.path}: no header with a "path" column. The first row should be: '
            "path,machine,split,label"
        )
    header = table.rows[table.start]
    headings = [tables.heading(cell) for cell in header.cells]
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
    path = _path(cells["path"], folder)
    label = parse_label(cells.get("label", ""))
    split = _split(cells)
    if split == "train" and label is None:
        label = names.worst(
            [names.file_label(path.name), names.LABELS.get(path.parent.name.lower()), 0]
        )
    domain = cells.get("domain", "").lower()
    if domain not in names.DOMAINS and not tables.is_missing(domain):
        raise ValueError(f'unknown domain "{domain}". Write source or target, or leave it empty.')
    name = Path(os.path.relpath(path, base)).as_posix()
    machine = _machine(cells, base.name or "machine", spellings)
    return Recording(path, name, machine, split, label, domain if domain in names.DOMAINS else None)


def _path(text: str, folder: Path) -> Path:
    """The first spelling that exists: as typed, with Windows' slashes turned, or as macOS saves."""
    if "\0" in text:
        raise ValueError("the path holds a null character.")
    turned = text.replace("\\", "/")
    spellings = dict.fromkeys(
        [text, turned, unicodedata.normalize("NFC", turned), unicodedata.normalize("NFD", turned)]
    )
    if len(spellings) > 1:
        turned = next((one for one in spellings if os.path.lexists(folder / one)), turned)
    return absolute(folder / (Path(turned).expanduser() if turned.startswith("~/") else turned))


def _split(cells: Mapping[str, str]) -> Split:
    text = cells.get("split", "train")
    if text.lower() not in names.SPLITS:
        problem = f'unknown split "{text}"' if text else "the split is empty"
        raise ValueError(f"{problem}. Write train, validation or test.")
    return names.SPLITS[text.lower()]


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
    # "Pump 1" and "pump 1" are one machine, under the spelling that came first.
    kind, number = (
        spellings.setdefault(unicodedata.normalize("NFKC", text).casefold(), text)
        for text in (kind, number or "")
    )
    return Machine(kind, number)
