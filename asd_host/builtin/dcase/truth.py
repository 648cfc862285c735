"""Ground-truth lists: the labels of DCASE's evaluation recordings, published afterwards."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from asd_host.errors import UsageError
from asd_host.recordings import csv_files, names
from asd_host.recordings.csv_files import parse_label
from asd_host.recordings.inventory import Recording

_PER_SECTION = re.compile(r"ground_truth_(.+?)_(?P<style>section|id)_(?P<id>[0-9]+)", re.I)
_LABELS_FOLDER = "ground_truth_data"
_DOMAINS_FOLDER = "ground_truth_domain"
_DOMAINS = {"0": "source", "1": "target", "source": "source", "target": "target"}


@dataclass(frozen=True)
class Fact:
    """What the lists say of one recording."""

    name: str
    label: int | None = None
    domain: str | None = None


@dataclass
class Truth:
    """Facts by machine type and file name, both folded. Type "" is for lists that name no type."""

    source: Path
    facts: dict[tuple[str, str], Fact] = field(default_factory=dict)

    def apply(self, recordings: Sequence[Recording]) -> list[Recording]:
        """Label the recordings that are not for training."""
        result = []
        owners: dict[tuple[str, str], Recording] = {}
        for one in recordings:
            entry = None if one.split == "train" else self._entry(one)
            if entry is None:
                result.append(one)
                continue
            other = owners.setdefault(entry, one)
            if other is not one:
                raise UsageError(
                    f"{self.source} does not say whether its {one.path.name} is {other.name} of "
                    f"{other.machine} or {one.name} of {one.machine}. Names must be unique within "
                    "a machine type, and a line with the type must stand above its rows."
                )
            fact = self.facts[entry]
            if {one.label, fact.label} == {0, 1}:
                raise UsageError(
                    f"{self.source} gives {one.name} the label {fact.label}, but it has the label "
                    f"{one.label}. Is this the list for these recordings?"
                )
            label = one.label if fact.label is None else fact.label
            result.append(replace(one, label=label, domain=fact.domain or one.domain))
        if not owners and any(one.label is None for one in recordings):
            (kind, _), fact = next(iter(self.facts.items()))
            raise UsageError(
                f"{self.source} lists none of the test recordings. It starts with "
                f"{f'{kind} {fact.name}'.strip()}: is it the list for this year and these machines?"
            )
        return result

    def missing(self, recordings: Sequence[Recording]) -> list[str]:
        """What the lists hold beyond these recordings. A machine that is absent is named once."""
        entries = self.entries(recordings)
        present = {(kind, _id(self.facts[kind, file])) for kind, file in entries}
        absent = (
            f"{kind} {fact.name}"
            if (kind, _id(fact)) in present
            else f"all of {kind} {_id(fact) or ''}"
            for (kind, file), fact in self.facts.items()
            if (kind, file) not in entries
        )
        return list(dict.fromkeys(" ".join(name.split()) for name in absent))

    def entries(self, recordings: Sequence[Recording]) -> set[tuple[str, str]]:
        return {entry for entry in map(self._entry, recordings) if entry}

    def _entry(self, recording: Recording) -> tuple[str, str] | None:
        file = _key(recording.path.name)
        entries = ((recording.machine.type.casefold(), file), ("", file))
        return next((entry for entry in entries if entry in self.facts), None)


def read_truth(source: Path, recordings: Sequence[Recording]) -> Truth:
    """Read one list, or the official lists in a folder that are of the recordings' year."""
    if not source.exists():
        raise UsageError(f"{source}: no such file or folder.")
    years: dict[object, list[Path]] = {}
    for path in _lists(source):
        years.setdefault(_year(path), []).append(path)
    truths = [_read_lists(source, paths) for paths in years.values()]
    # Years share some names, so a year counts only where it has recordings that no better one has.
    chosen: list[Path] = []
    covered: set[tuple[str, str]] = set()
    fits = [
        (truth.entries(recordings), paths)
        for truth, paths in zip(truths, years.values(), strict=True)
    ]
    for entries, paths in sorted(fits, key=lambda fit: -len(fit[0])):
        if not chosen or entries - covered or (entries and entries == covered):
            chosen += paths
            covered |= entries
    truth = truths[0] if len(truths) == 1 else _read_lists(source, chosen)
    if not any(fact.label is not None for fact in truth.facts.values()):
        raise UsageError(
            f"{source} gives no labels. Expected a file with rows like id_05_00000000.wav,1 or a "
            f"folder with eval_data_list*.csv, ground_truth_*.csv or {_LABELS_FOLDER}."
        )
    return truth


def _year(path: Path) -> object:
    """Equal for the lists of one year. Each eval_data_list is a whole year's."""
    if not (match := _PER_SECTION.match(path.name)):
        return path
    by_domain = re.search(r"_(source|target)_test", path.name, re.I) is not None
    return match["style"].lower(), by_domain, names.sectioned_year([match["id"]])


def _read_lists(source: Path, paths: Sequence[Path]) -> Truth:
    truth = Truth(source)
    for path in paths:
        _read_list(path, truth, of_domains=False)
        # From 2022, the domains lie beside the labels, in files with the same names.
        folder = path.absolute().parent
        domains = folder.parent / _DOMAINS_FOLDER / path.name
        if folder.name == _DOMAINS_FOLDER:
            raise UsageError(f"{source} holds domains, not labels. Give {_LABELS_FOLDER}.")
        if domains.is_file():
            _read_list(domains, truth, of_domains=True)
    return truth


def _lists(source: Path) -> list[Path]:
    if not source.is_dir():
        return [source]
    folder = source / _LABELS_FOLDER if (source / _LABELS_FOLDER).is_dir() else source
    return [
        path
        for path in sorted(folder.iterdir())
        if path.suffix.lower() in csv_files.SUFFIXES
        and path.name.lower().startswith(("ground_truth", "eval_data_list"))
    ]


def _read_list(path: Path, truth: Truth, *, of_domains: bool) -> None:
    table = csv_files.read_table(path, lambda cells: len(cells) > 1 and bool(_files(cells)))
    for kind, row, columns in _entries(table):
        try:
            fact = _fact(row, columns, of_domains)
        except ValueError as problem:
            raise table.error(row, str(problem)) from None
        entry = (kind.casefold(), _key(fact.name))
        known = truth.facts.get(entry, fact)
        if {known.label, fact.label} == {0, 1}:
            raise table.error(
                row, f"{fact.name} is listed before with the other label. Give one year's lists."
            )
        label = known.label if fact.label is None else fact.label
        truth.facts[entry] = Fact(fact.name, label, fact.domain or known.domain)


def _entries(table: csv_files.Table) -> Iterator[tuple[str, csv_files.Row, dict[str, int]]]:
    """Each recording's machine type and row, and the header's columns if there is a header."""
    columns: dict[str, int] = {}
    blocks: list[tuple[list[str], list[csv_files.Row]]] = [([], [])]
    for row in table.rows:
        if row.is_aside:
            continue
        filled = [cell for cell in row.cells if cell]
        if _files(filled):
            blocks[-1][1].append(row)
        elif len(filled) > 1:
            headings = {csv_files.heading(cell): index for index, cell in enumerate(row.cells)}
            columns = headings if "label" in headings else columns
        elif blocks[-1][1]:
            blocks.append((filled, []))
        else:
            blocks[-1][0].extend(filled)
    blocks = [block for block in blocks if block[1]]
    match = _PER_SECTION.match(table.path.name)
    for lines, rows in blocks:
        # A line of one word is a machine type. A longer one may be just a title.
        kinds = [line for line in lines if re.fullmatch(r"[\w-]+", line)]
        kinds = kinds or (lines if len(blocks) > 1 else [])
        kind = match[1] if match else kinds[-1] if kinds else ""
        for row in rows:
            yield row.cell(columns.get("machinetype")) or kind, row, columns


def _fact(row: csv_files.Row, columns: dict[str, int], of_domains: bool) -> Fact:
    """Read a name and then its labelled name, its label, or both."""
    files = _files(row.cells)
    name = row.cells[files[0]].replace("\\", "/").rpartition("/")[2]
    after = files[-1] + 1
    if of_domains:
        if row.cell(after).lower() not in _DOMAINS:
            raise ValueError(
                f'unknown domain "{row.cell(after)}". Write 0 for source, 1 for target.'
            )
        return Fact(name, None, _DOMAINS[row.cell(after).lower()])
    label = parse_label(row.cell(columns.get("label", after)))
    domain = _DOMAINS.get(row.cell(columns.get("domain")).lower())
    for parsed in filter(None, (names.parse_dcase(row.cells[index]) for index in files[1:])):
        if {label, parsed.label} == {0, 1}:
            raise ValueError(f"the label {label} contradicts the name beside it.")
        label = parsed.label if label is None else label
        domain = domain or parsed.domain
    return Fact(name, label, domain)


def _files(cells: Sequence[str]) -> list[int]:
    return [index for index, cell in enumerate(cells) if names.is_file_name(cell)]


def _key(name: str) -> str:
    """Without the suffix, so that a list of WAV files suits their FLAC copies."""
    folded = names.stem(name).casefold()
    # Some releases add "_test" to names that the lists give without it.
    return folded.replace("_test", "") if folded.startswith("section_") else folded


def _id(fact: Fact) -> str | None:
    parsed = names.parse_dcase(fact.name)
    return parsed.id if parsed else None
