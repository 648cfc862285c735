"""`asd-host fit`."""

import shlex
from pathlib import Path
from typing import Any

import click

import asd_host
from asd_host.cli import terminal
from asd_host.cli.options import (
    PATH,
    cache_option,
    channel_option,
    jobs_option,
    machine_option,
    plugin_option,
)
from asd_host.wording import counted, duration, printable


@click.command("fit")
@click.argument("normal", metavar="DIR", type=PATH)
@click.option(
    "--output", "-o", type=PATH, metavar="MODEL", required=True, help="The file to write."
)
@click.option(
    "--false-alarm-rate",
    type=float,
    metavar="P",
    help="The fraction of normal clips that may alarm.  [default: 0.01]",
)
@click.option("--manifest", type=PATH, metavar="M", help="Use these members, not the default ones.")
@click.option(
    "--layout",
    type=click.Choice(["single", "folders", "dcase", "mimii", "table"], case_sensitive=False),
    help="single: all is one machine. folders: a folder for each.  [default: from the names]",
)
@click.option("--add", type=PATH, metavar="MODEL", help="Add DIR to what this model knows.")
@machine_option
@click.option("--new-machine", metavar="NAME", help="With --add: DIR is a machine that it lacks.")
@click.option("--replace", is_flag=True, help="With --add: DIR's machines forget their old sound.")
@channel_option
@jobs_option
@cache_option
@plugin_option
def command(normal: Path, output: Path, **options: Any) -> None:
    """Learn a machine's normal sound from the recordings in DIR."""
    with terminal.progress_bars() as progress:
        model = asd_host.fit(normal, output, progress=progress, **options)
    terminal.print_model_notes(model)
    for machine, baseline in model.machines.items():
        click.echo(
            f"Learned {printable(str(machine))} from {counted(baseline.recordings, 'recording')} "
            f"({duration(baseline.seconds)}, {baseline.clips:,} clips of "
            f"{baseline.clip_seconds:g} s). Threshold {baseline.alarm.threshold:.2f}."
        )
    click.echo(terminal.expectation(model, model.machines))
    click.echo(f"Model {model.id}.")
    click.echo(
        f"Next: asd-host score {printable(shlex.quote(str(output)))} PATH --report report.html"
    )
    terminal.exit_if_unreadable((), model.left_out)
