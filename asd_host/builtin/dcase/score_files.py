"""Metrics from score files, whoever made them."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from asd_host.builtin.dcase.submission import submitted_names
from asd_host.builtin.dcase.truth import read_truth
from asd_host.contract import Machine
from asd_host.errors import UsageError
from asd_host.metrics.summary import Metrics, measure
from asd_host.recordings import Recording, csv_files, names
from asd_host.recordings.csv_files import parse_label
from asd_host.wording import listed

MAX_DEPTH = 4
"""Folders below DIR in which score files are looked for. An entry's package needs three."""

_SCORE_FILE = re.compile(
    # The organisers' baseline puts the year before the type, and its seed after the section.
    r"anomaly_score_(?:DCASE(?P<year>20\d\d)T2)?(?P<type>.+?)_(?P<style>id|section)_(?P<id>[0-9]+)"
    r"(?:_(?P<domain>source|target)_test)?",
    re.I,
)
_YEAR_OF_FOLDER = {"source_test": 2021, "target_test": 2021, "test": 2022}


@dataclass(frozen=True)
class _ScoreFile:
    """One file's rows."""

    path: Path
    recordings: list[Recording]
    lines: list[int]
    scores: list[float]
    year: int | None
    """2022 stands for any year from 2022 on."""
    passed_over: list[int]


def evaluate(source: Path, ground_truth: Path | None = None) -> Metrics:
    """Measure the score files in a folder, or one file, by the rules of the year that they fit."""
    files = [_read(path) for path in _score_files(source)]
    _refuse_repeats(files)
    recordings = [one for file in files for one in file.recordings]
    notes = [
        f"{file.path}: no recording is named in line {listed(file.passed_over)}."
        for file in files
        if file.passed_over
    ]
    missing = _missing_files(files) if source.is_dir() else []
    if ground_truth is not None:
        truth = read_truth(ground_truth, recordings)
        recordings = truth.apply(recordings)
        missing += truth.missing(recordings)
    unlabelled = [f"{one.machine.type} {one.name}" for one in recordings if one.label is None]
    if len(unlabelled) == len(recordings):
        raise UsageError(
            f"The names in {source} hold no labels ({listed(unlabelled, 1)}). "
            "Give the list of labels with --ground-truth."
        )
    if unlabelled:
        advice = "" if ground_truth else " --ground-truth gives labels from a list."
        notes.append(
            f"Left out {len(unlabelled):,} with no label: {listed(unlabelled, 2)}.{advice}"
        )
    scores = [score for file in files for score in file.scores]
    metrics = measure(recordings, scores, _year(files))
    if metrics.mean is None:
        raise UsageError(" ".join([f"{source} gives no metrics.", *metrics.notes, *notes]))
    pairs = zip(recordings, scores, strict=True)
    missing += [one.name for one, score in pairs if one.label is not None and math.isnan(score)]
    if missing:
        notes.append(f"No official score: there are no scores for {listed(missing)}.")
        metrics = replace(metrics, official=None, partial=True)
    return replace(metrics, notes=(*notes, *metrics.notes))


def _missing_files(files: Sequence[_ScoreFile]) -> list[str]:
    """Score files that are not there, although their decisions or a run's index are."""
    expected = set()
    for folder in {file.path.parent for file in files}:
        decisions = (path.name for path in folder.glob("decision_result_*"))
        written = [*decisions, *submitted_names(folder)]
        expected |= {
            folder / name.replace("decision_result_", "anomaly_score_") for name in written
        }
    return sorted(path.name for path in expected if not path.exists())


def _score_files(source: Path) -> list[Path]:
    if not source.exists():
        raise UsageError(f"{source}: no such file or folder.")
    if not source.is_dir():
        return [source]
    found: list[Path] = []
    for depth in range(MAX_DEPTH + 1):
        found += [
            path
            for path in sorted(source.glob("*/" * depth + "*"))
            if path.name.lower().startswith("anomaly_score")
            and path.suffix.lower() in csv_files.SUFFIXES
            and not any(part.startswith(".") for part in path.relative_to(source).parts)
        ]
        if found and depth == 0:
            break
    if not found and (source / "scores.csv").is_file():
        return [source / "scores.csv"]
    if not found:
        raise UsageError(
            f"{source} holds no score files. Their names are like anomaly_score_fan_id_00.csv or "
            "anomaly_score_fan_section_00_test.csv."
        )
    return found


def _read(path: Path) -> _ScoreFile:
    table = csv_files.read_table(path, _is_scored)
    if table.start is None:
        raise UsageError(f"{path} holds no scores. Its rows should be like id_01_00000000.wav,0.25")
    first = table.rows[table.start]
    named = next(index for index, cell in enumerate(first.cells) if names.is_file_name(cell))
    columns = _columns(table.rows[: table.start], named)
    scored = columns.get("score", named + 1 if named + 1 < len(first.cells) else named - 1)
    rows, passed_over = [], []
    for index, row in enumerate(table.rows):
        if row.is_aside:
            continue
        if names.is_file_name(row.cell(named)):
            rows.append(row)
        elif any(map(names.is_file_name, row.cells)):
            raise table.error(row, "this row is not laid out like the others. Write NAME,SCORE.")
        elif index > table.start and any(map(csv_files.is_number, row.cells)):
            passed_over.append(row.line)
    if not rows:
        raise UsageError(f"{path} holds only comments.")
    if len(columns) <= scored + 1:
        _refuse_split_numbers(table, rows, scored)
    match = _SCORE_FILE.match(path.name)
    recordings = [_recording(table, row, named, columns, match) for row in rows]
    lines = [row.line for row in rows]
    year = _year_of(match) if match else _year_of_names(recordings)
    return _ScoreFile(path, recordings, lines, table.numbers(rows, scored), year, passed_over)


def _refuse_split_numbers(
    table: csv_files.Table, rows: Sequence[csv_files.Row], column: int
) -> None:
    """Commas between cells and in numbers too: "10,73" would silently be read as 10."""
    for row in rows:
        text = f"{row.cell(column)},{row.cell(column + 1)}"
        if re.fullmatch(r"[+-]?\d+,\d[\d.eE+-]*", text):
            raise table.error(
                row, f'"{text}" may be one number or two. Use a decimal point, or add a header.'
            )


def _is_scored(cells: Sequence[str]) -> bool:
    named = any(names.is_file_name(cell) and not re.search(r"[\t;|]", cell) for cell in cells)
    return named and any(map(csv_files.is_number, cells))


def _columns(above: Sequence[csv_files.Row], named: int) -> dict[str, int]:
    """The headings of the last row above the scores that names a column of scores, if any."""
    for row in reversed(above):
        headings = {csv_files.heading(cell): index for index, cell in enumerate(row.cells)}
        score = headings.get("score", headings.get("anomalyscore"))
        if score is not None and score != named and row.cell(named):
            return {name: index for name, index in headings.items() if index != score} | {
                "score": score
            }
    return {}


def _recording(
    table: csv_files.Table,
    row: csv_files.Row,
    named: int,
    columns: dict[str, int],
    match: re.Match[str] | None,
) -> Recording:
    name = csv_files.unescaped(row.cell(named)).replace("\\", "/")
    path = Path(name)
    parsed = names.parse_dcase(path.name)
    if "machinetype" in columns:
        kind, number = (row.cell(columns.get(key)) for key in ("machinetype", "machineid"))
        # A spreadsheet saves the id 00 as 0.
        if parsed and number.isdecimal() and number.lstrip("0") == parsed.id.lstrip("0"):
            number = parsed.id
        machine = Machine(csv_files.unescaped(kind), csv_files.unescaped(number))
    else:
        number = parsed.id if parsed else match["id"] if match else ""
        machine = Machine(match["type"] if match else table.path.stem, number)
    try:
        label = parse_label(row.cell(columns.get("label")))
    except ValueError as problem:
        raise table.error(row, str(problem)) from None
    if label is None:
        label = names.path_label(path.parts[:-1], path.name)
    domain = match["domain"].lower() if match and match["domain"] else None
    return Recording(path, name, machine, "test", label, (parsed and parsed.domain) or domain)


def _year_of(match: re.Match[str]) -> int:
    if match["year"]:
        return min(int(match["year"]), 2022)
    if match["style"].lower() == "id":
        return 2020
    return 2021 if match["domain"] else 2022


def _year_of_names(recordings: Sequence[Recording]) -> int | None:
    """For a file with no official name. From 2021 on, only a recording's folder tells the year."""
    years: set[int | None] = set()
    for one in recordings:
        parsed = names.parse_dcase(one.path.name)
        if parsed is None or parsed.id != one.machine.id:
            return None
        years.add(_YEAR_OF_FOLDER.get(one.path.parent.name.lower()) if parsed.sectioned else 2020)
    return years.pop() if len(years) == 1 else None


def _year(files: Sequence[_ScoreFile]) -> int | None:
    for file in files:
        if file.year != files[0].year:
            raise UsageError(
                f"{files[0].path} and {file.path} are named by the rules of different DCASE "
                "years. Evaluate one year at a time."
            )
    if files[0].year != 2022:
        return files[0].year
    return names.sectioned_year({one.machine.id for file in files for one in file.recordings})


def _refuse_repeats(files: Sequence[_ScoreFile]) -> None:
    seen: dict[tuple[Machine, str | None, str], str] = {}
    for file in files:
        for one, line in zip(file.recordings, file.lines, strict=True):
            here = f"{file.path}:{line}"
            earlier = seen.setdefault((one.machine, one.domain, one.name), here)
            if earlier != here:
                raise UsageError(
                    f"{here}: {one.name} was already scored at {earlier}. "
                    "Evaluate one system at a time, with one row for each recording."
                )
