"""The one place that reads users' CSV files, as people and spreadsheets save them."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from asd_host.audio.decoding import installed_suffixes
from asd_host.errors import UsageError
from asd_host.recordings.names import LABELS
from asd_host.wording import printable

SUFFIXES = frozenset({".csv", ".tsv"})
MAX_BYTES = 64 * 2**20
MAX_LINES = 1_000_000
SEPARATORS = "\t;|,"
"""Of two that fit equally, the earlier wins: a comma is often a decimal mark."""
_HEAD = 100
"""Lines in which the first row of a table is looked for."""

_NUMBER = {
    ".": re.compile(r"[+-]?((\d+|[1-9]\d{0,2}(,\d{3})+)(\.\d*)?|\.\d+)(e[+-]?\d+)?", re.I),
    ",": re.compile(r"[+-]?((\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d*)?|,\d+)(e[+-]?\d+)?", re.I),
}
_THOUSANDS_GAP = re.compile(r"(?<=\d)[ '\N{RIGHT SINGLE QUOTATION MARK}](?=\d{3}(?!\d))")
_NOT_FINITE = re.compile(r"[+-]?(nan|inf|infinity)", re.I)
_LABELS = {**LABELS, "true": 1, "false": 0}
_ZERO_OR_ONE = re.compile(r"([01])([.,]0+)?(e[+-]?0+)?")
_SUMMARIES = frozenset({"total", "sum", "average", "mean"})
_MISSING = frozenset({"", "-", "na", "n/a", "#n/a", "null", "none"})


@dataclass(frozen=True, slots=True)
class Row:
    """One row that is not empty. Its cells are trimmed, and the last one is not empty."""

    line: int
    cells: tuple[str, ...]

    def cell(self, column: int | None) -> str:
        """The text in a column, or "" where the row is shorter or the table has no such column."""
        return self.cells[column] if column is not None and column < len(self.cells) else ""

    @property
    def is_aside(self) -> bool:
        """Whether this is a comment, a spreadsheet's totals, or the fence around pasted text."""
        first = next(filter(None, self.cells))
        if first.startswith(("#", "```")):
            # A file may be called "#3 pump.wav".
            return Path(first).suffix.lower() not in installed_suffixes() or first.startswith("# ")
        return heading(self.cells[0]) in _SUMMARIES


@dataclass(frozen=True)
class Table:
    """A file's rows, titles and header included."""

    path: Path
    rows: tuple[Row, ...]
    start: int | None
    """Index of the first row that the caller recognised, if any."""

    def error(self, row: Row, problem: str) -> UsageError:
        return UsageError(f"{self.path}:{row.line}: {printable(problem)}")

    def numbers(self, rows: Sequence[Row], column: int) -> list[float]:
        """Read one column with one decimal mark throughout. A cell with no value gives NaN."""
        texts = [_digits(row.cell(column)) for row in rows]
        marks = set(_NUMBER)
        for row, text in zip(rows, texts, strict=True):
            if is_missing(text) or _NOT_FINITE.fullmatch(text):
                continue
            if not is_number(text):
                raise self.error(row, f'"{text}" is not a number. Write it like 1234.5.')
            marks = {mark for mark in marks if _NUMBER[mark].fullmatch(text)}
            if not marks:
                raise self.error(
                    row, f'"{text}" has another decimal mark than the rows above. Use one.'
                )
        if len(marks) > 1:
            for row, text in zip(rows, texts, strict=True):
                if "," in text:
                    raise self.error(
                        row,
                        f'"{text}" can be read as {text.replace(",", ".")} or as '
                        f"{text.replace(',', '')}. Use a decimal point and no thousands separator.",
                    )
        plain = str.maketrans({",": None} if "." in marks else {".": None, ",": "."})
        return [float("nan" if is_missing(text) else text.translate(plain)) for text in texts]


def is_missing(text: str) -> bool:
    """Whether a cell says that it has no value."""
    return text.lower() in _MISSING


def is_number(text: str) -> bool:
    """Whether a cell is a finite number, with either decimal mark."""
    text = _digits(text)
    return any(pattern.fullmatch(text) for pattern in _NUMBER.values())


def unescaped(text: str) -> str:
    """Without the apostrophe that keeps a spreadsheet from running "-6_dB" as a formula."""
    return re.sub(r"^'(?= *[=+@-])", "", text)


def word(text: str) -> str:
    """A keyword or a name however it was typed: in any case or width, or with a full stop."""
    return unicodedata.normalize("NFKC", text).casefold().removesuffix(".")


def heading(text: str) -> str:
    """A column's name however it was typed: "Machine ID" and "machineId" give "machineid"."""
    return re.sub(r"[\s_.:#*-]+", "", word(text))


def parse_label(text: str) -> int | None:
    """Read a label's cell, or raise ValueError."""
    typed = word(text)
    if is_missing(typed) or typed in ("unknown", "?", "nan"):
        return None
    if number := _ZERO_OR_ONE.fullmatch(typed):
        return int(number[1])
    if typed not in _LABELS:
        raise ValueError(
            f'unknown label "{text}". Write normal or 0, anomaly or 1, or leave it empty.'
        )
    return _LABELS[typed]


def read_table(path: Path, recognise: Callable[[Sequence[str]], bool]) -> Table:
    """Read a CSV file with the separator under which ``recognise`` accepts the most rows.

    The caller knows what its header or its rows look like, which tells the separator more surely
    than counting characters does: titles, paths and decimals all hold commas.
    """
    text = _read_text(path)
    head = "".join(islice(io.StringIO(text, newline=""), _HEAD))

    def recognised(separator: str) -> int:
        try:
            return sum(recognise(row.cells) for row in _split(path, head, separator, strict=False))
        except UsageError:
            return 0

    rows = _split(path, text, max(SEPARATORS, key=recognised), strict=True)
    start = next((index for index, row in enumerate(rows) if recognise(row.cells)), None)
    return Table(path, rows, start)


def _digits(text: str) -> str:
    plain = unicodedata.normalize("NFKC", text).replace("\N{MINUS SIGN}", "-")
    return _THOUSANDS_GAP.sub("", plain)


def _read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"{path}: cannot be read: {error.strerror}.") from error
    if len(data) > MAX_BYTES or max(data.count(b"\n"), data.count(b"\r")) > MAX_LINES:
        raise UsageError(
            f"{path}: a table may have {MAX_BYTES >> 20} MiB and {MAX_LINES:,} lines at most. "
            "Split it."
        )
    try:
        return data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UsageError(
            f'{path}:{line}: this is not UTF-8 text. Save the file as "CSV UTF-8".'
        ) from error


def _split(path: Path, text: str, separator: str, *, strict: bool) -> tuple[Row, ...]:
    lines = (line.rstrip() + "\n" for line in io.StringIO(text, newline=""))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)
    rows = []
    line = 1
    try:
        for raw in reader:
            cells = [cell.strip() for cell in raw]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                rows.append(Row(line, tuple(cells)))
            line = reader.line_num + 1
    except csv.Error as error:
        raise UsageError(
            f"{path}:{line}: not valid CSV ({error}). Look for an unmatched quotation mark."
        ) from error
    return tuple(rows)
