"""Ground-truth lists: the labels of DCASE's evaluation recordings, published afterwards."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from asd_host import tables
from asd_host.errors import UsageError
from asd_host.recordings import names
from asd_host.recordings.inventory import Recording
from asd_host.recordings.table import parse_label

_PER_SECTION = re.compile(r"ground_truth_(.+?)_(?:section|id)_[0-9]+", re.I)
_NAME_COLUMNS = frozenset({"path", "file", "filename", "name", "recording"})


@dataclass(frozen=True)
class Fact:
    """What the lists say of one recording."""

    label: int | None = None
    domain: str | None = None


@dataclass
class Truth:
    """Facts by machine type and file name. Type "" holds those of lists that name no type."""

    source: Path
    facts: dict[tuple[str, str], Fact] = field(default_factory=dict)

    def apply(self, recordings: Sequence[Recording]) -> list[Recording]:
        """Label the recordings that are not for training. At least one must be listed."""
        result = []
        owners: dict[str, str] = {}
        matched = False
        for recording in recordings:
            kind, file = recording.machine.type, key(recording.path.name)
            fact = self.facts.get((kind.casefold(), file))
            if recording.split != "train" and fact is None and (fact := self.facts.get(("", file))):
                if owners.setdefault(file, kind) != kind:
                    raise UsageError(
                        f"{self.source} does not say whether its {recording.path.name} is of "
                        f"{owners[file]} or of {kind}. Put a line with the type above its rows."
                    )
            if recording.split == "train" or fact is None:
                result.append(recording)
                continue
            matched = True
            if {recording.label, fact.label} == {0, 1}:
                raise UsageError(
                    f"{self.source} gives {recording.name} the label {fact.label}, against its "
                    "name. Is it the list for these recordings?"
                )
            label = recording.label if fact.label is None else fact.label
            result.append(replace(recording, label=label, domain=fact.domain or recording.domain))
        if not matched:
            kind, file = next(iter(self.facts))
            raise UsageError(
                f"{self.source} lists none of the test recordings. It starts with "
                f"{f'{kind} {file}'.strip()}: is it the list for this year and these machines?"
            )
        return result


def key(name: str) -> str:
    """A file's name without folder, suffix or case, so that a list of WAV files suits FLAC."""
    return names.stem(name.replace("\\", "/").rpartition("/")[2]).casefold().removesuffix("_test")


def read_truth(source: Path) -> Truth:
    """Read one list, or the official lists in and below a folder."""
    truth = Truth(source)
    for path in _lists(source):
        _read_list(path, truth)
    if not any(fact.label is not None for fact in truth.facts.values()):
        raise UsageError(
            f"{source} gives no labels. Expected rows like id_05_00000000.wav,1 in a file, or a "
            "folder with eval_data_list*.csv or ground_truth_*.csv."
        )
    return truth


def _lists(source: Path) -> list[Path]:
    if not source.is_dir():
        found = [source]
    else:
        found = [
            path
            for path in sorted([*source.glob("*"), *source.glob("*/*")])
            if path.suffix.lower() in tables.SUFFIXES
            and path.name.lower().startswith(("ground_truth", "eval_data_list"))
        ]
    # From 2022, the domains lie beside the labels, in files with the same names.
    twins = [
        twin
        for path in found
        if path.resolve().parent.name == "ground_truth_data"
        and (twin := path.resolve().parent.with_name("ground_truth_domain") / path.name).is_file()
    ]
    return list({path.resolve(): path for path in twins + found}.values())


def _read_list(path: Path, truth: Truth) -> None:
    table = tables.read_table(path, _is_entry)
    match = _PER_SECTION.match(path.name)
    kind = match[1] if match else ""
    of_domains = path.resolve().parent.name == "ground_truth_domain"
    for index, row in enumerate(table.rows):
        cells = [cell for cell in row.cells if cell]
        if len(cells) == 1 and not names.parse_dcase(cells[0]):
            if not match and re.fullmatch(r"[\w-]+", cells[0]):
                kind = cells[0]
            continue
        if any(tables.heading(cell) in _NAME_COLUMNS for cell in cells):
            continue
        if table.start is not None and index < table.start and not names.parse_dcase(cells[0]):
            continue
        try:
            fact = _fact(cells[1:], of_domains)
        except ValueError as problem:
            raise table.error(row, str(problem)) from None
        known = truth.facts.get((kind.casefold(), key(cells[0])), Fact())
        if {known.label, fact.label} == {0, 1}:
            raise table.error(
                row, f"{cells[0]} is listed before with the other label. Give one year's lists."
            )
        truth.facts[kind.casefold(), key(cells[0])] = Fact(
            known.label if fact.label is None else fact.label, fact.domain or known.domain
        )


def _is_entry(cells: Sequence[str]) -> bool:
    filled = [cell for cell in cells if cell]
    try:
        return _fact(filled[1:], False).label is not None
    except ValueError:
        return False


def _fact(cells: Sequence[str], of_domains: bool) -> Fact:
    """Read what follows the file's name: [its labelled name,] [label[, domain]]."""
    original = names.parse_dcase(cells[0]) if cells else None
    values = cells[1:] if original else cells
    if of_domains:
        values = ["", *values]
    if not values and not original:
        raise ValueError("the label is missing. Write 0 for normal or 1 for anomalous.")
    label = parse_label(values[0]) if values else None
    domain = values[1].lower() if len(values) > 1 else ""
    domain = {"0": "source", "1": "target"}.get(domain, domain)
    if original:
        label = original.label if label is None else label
        domain = original.domain or domain
    return Fact(label, domain if domain in names.DOMAINS else None)
