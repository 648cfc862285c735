"""Printing AUC and pAUC as tables."""

from collections.abc import Mapping, Sequence
from types import MappingProxyType

import click
from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from asd_host.metrics import Metrics
from asd_host.wording import printable

_NUMBER = len("0.000")
_GAP = 2
_NO_VALUE = "-"

_Key = tuple[str, str, str]
"""A row: its kind ("machine", "type" or "mean"), machine type and machine id."""


def print_metrics(
    fused: Metrics, members: Mapping[str, Metrics] = MappingProxyType({}), *, title: str = "fused"
) -> None:
    """Print the metrics per machine, per type and overall, then the members' beside them.

    Tables go to standard output and notes to standard error. Members that do not fit the width
    continue in a further table, so no number is ever cut.
    """
    console = Console(markup=False, highlight=False, emoji=False)
    if fused.mean is not None:
        rows = _rows(fused)
        _print(console, printable(title), rows, _own_columns(fused))
        if fused.official:
            rules = f"{fused.official.year}{' on' if fused.official.year >= 2023 else ''}"
            click.echo(f"DCASE {rules}, {fused.official.name}: {fused.official.value:.4f}")
        if members:
            systems = [(title, fused), *members.items()]
            for heading, metric in (("AUC", "auc"), ("pAUC", "pauc")):
                console.print()
                _print(
                    console,
                    heading,
                    rows,
                    [(printable(n), _column(m, metric)) for n, m in systems],
                )
    for note in fused.notes:
        click.echo(note, err=True)


def _rows(metrics: Metrics) -> dict[_Key, str]:
    rows: dict[_Key, str] = {}
    for kind in metrics.types:
        machines = [one.machine for one in metrics.machines if one.machine.type == kind.type]
        rows |= {("machine", one.type, one.id): str(one) for one in machines}
        if len(machines) > 1 and len(metrics.types) > 1:
            rows["type", kind.type, ""] = f"{kind.type} mean"
    if len(metrics.machines) > 1:
        rows["mean", "", ""] = "mean"
    return rows


def _column(metrics: Metrics, metric: str) -> dict[_Key, str]:
    found: dict[_Key, object] = {
        **{("machine", one.machine.type, one.machine.id): one for one in metrics.machines},
        **{("type", one.type, ""): one for one in metrics.types},
        ("mean", "", ""): metrics.mean,
    }
    return {key: f"{getattr(one, metric):.3f}" for key, one in found.items() if one}


def _own_columns(metrics: Metrics) -> list[tuple[str, dict[_Key, str]]]:
    columns = {"AUC": _column(metrics, "auc"), "pAUC": _column(metrics, "pauc")}
    paucs_count = metrics.official is not None and metrics.official.year == 2021
    for one in metrics.machines:
        key = ("machine", one.machine.type, one.machine.id)
        cells = {"normal": str(one.normal), "anomalous": str(one.anomalous)}
        for part in one.domains:
            cells[f"{part.domain}\nAUC"] = f"{part.auc:.3f}"
            if paucs_count:
                cells[f"{part.domain}\npAUC"] = f"{part.pauc:.3f}"
        for heading, cell in cells.items():
            columns.setdefault(heading, {})[key] = cell
    return list(columns.items())


def _print(
    console: Console,
    corner: str,
    rows: Mapping[_Key, str],
    columns: Sequence[tuple[str, Mapping[_Key, str]]],
) -> None:
    """Print the columns in as many tables as the width needs, each led by the first column."""
    labels = {key: printable(label) for key, label in rows.items()}
    margin = max(map(cell_len, [corner, *labels.values()]))
    widths = [
        _GAP + max(_NUMBER, *map(cell_len, [*heading.split("\n"), *cells.values()]))
        for heading, cells in columns
    ]
    pages = [[0]]
    for index in range(1, len(columns)):
        needed = margin + sum(widths[one] for one in pages[-1]) + widths[index]
        if needed > console.width and len(pages[-1]) > 1:
            pages.append([0])
        pages[-1].append(index)
    for page in pages:
        table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0, 0, 1))
        table.add_column(Text(corner), no_wrap=True)
        for index in page:
            table.add_column(Text(columns[index][0]), justify="right", no_wrap=True)
        for key, label in labels.items():
            absent = _NO_VALUE if key[0] == "machine" else ""
            cells = [columns[index][1].get(key, absent) for index in page]
            table.add_row(Text(label), *cells, style=None if key[0] == "machine" else "bold")
        if page is not pages[0]:
            console.print()
        # A console of the table's own width: rich would shorten cells to fit a narrower one.
        Console(width=margin + sum(widths[index] for index in page) + _GAP).print(table)
