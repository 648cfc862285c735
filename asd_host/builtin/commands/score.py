"""`asd-host score`."""

import sys
from pathlib import Path
from typing import Any

import click

import asd_host
from asd_host.cli import json_lines, terminal
from asd_host.cli.options import (
    PATH,
    channel_option,
    date_order_option,
    jobs_option,
    machine_option,
    plugin_option,
)
from asd_host.errors import UsageError
from asd_host.wording import ignored_files


@click.command("score")
@click.argument("model_path", metavar="MODEL", type=PATH)
@click.argument("paths", metavar="PATH...", type=PATH, nargs=-1, required=True)
@click.option("--csv", type=PATH, metavar="FILE", help="Write a row for each recording.")
@click.option("--report", type=PATH, metavar="FILE", help="Write an HTML report.")
@click.option("--json", is_flag=True, help="Print JSON Lines, as `watch` does.")
@date_order_option
@machine_option
@channel_option
@jobs_option
@plugin_option
def command(
    model_path: Path,
    paths: tuple[Path, ...],
    csv: Path | None,
    report: Path | None,
    json: bool,
    plugins: tuple[Path, ...],
    **options: Any,
) -> None:
    """Score recordings, or folders of them, and say what changed in each alarm."""
    from asd_host.api.outputs import claim
    from asd_host.pipeline.baseline import expectation

    model = asd_host.load_model(model_path, plugins=plugins)
    for path, kind in (csv, "scores"), (report, "report"):
        if path and path.name == "-":
            raise UsageError("--csv and --report take a file. --json prints to standard output.")
        if path:
            claim(path, kind)
    with terminal.progress_bars() as progress:
        scores = model.score(*paths, progress=progress, **options)
    for index, verdict in enumerate(scores):
        if json:
            json_lines.print_verdict(verdict, sys.stdout)
        else:
            terminal.print_verdict(verdict)
        for change in scores.changes.get(index, ()):
            if json:
                json_lines.print_status(change, sys.stdout)
            elif change.previous:
                terminal.print_status(change)
    for text in [*scores.notes, *([ignored_files(scores.ignored)] if scores.ignored else [])]:
        terminal.note(text)
    click.echo(f"{terminal.summary(scores)} Model {model.id}.", err=json)
    if scored := {verdict.machine for verdict in scores if verdict.machine in model.machines}:
        click.echo(expectation(model.machines[machine] for machine in scored), err=json)
    for status in () if json else scores.conditions.values():
        terminal.print_status(status, final=True)
    # Last, so that a full disk costs no alarm.
    if csv:
        scores.write_csv(csv)
    if report:
        scores.write_report(report)
    terminal.exit_if_unreadable(scores)
