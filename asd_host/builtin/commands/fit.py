"""`asd-host fit`."""

import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import click

import asd_host
from asd_host.cli import terminal
from asd_host.cli.options import (
    PATH,
    cache_option,
    channel_option,
    date_order_option,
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
@click.option(
    "--false-incidents-per-year",
    type=float,
    metavar="N",
    help="The budget of false incidents for each machine.  [default: 1]",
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
@date_order_option
@channel_option
@jobs_option
@cache_option
@plugin_option
def command(normal: Path, output: Path, **options: Any) -> None:
    """Learn a machine's normal sound from the recordings in DIR."""
    from asd_host.pipeline.baseline import expectation

    before = {}
    if options["add"]:
        with asd_host.load_model(options["add"]) as earlier:
            before = {machine: each.hearing for machine, each in earlier.machines.items()}
    with terminal.progress_bars() as progress:
        model = asd_host.fit(normal, output, progress=progress, **options)
    terminal.print_model_notes(model)
    for machine, baseline in model.machines.items():
        click.echo(
            f"Learned {printable(str(machine))} from {counted(baseline.recordings, 'recording')} "
            f"({duration(baseline.seconds)}, {baseline.clips:,} clips of "
            f"{baseline.clip_seconds:g} s). Threshold {baseline.alarm.threshold:.2f}."
        )
        if before.get(machine) and baseline.hearing:
            click.echo(f"  Before, it would report {_sizes(before[machine])}.")
        click.echo(
            f"  It would report {_sizes(baseline.hearing)}, relative to the normal sound."
            if baseline.hearing
            else "  Its hearing cannot be measured: the earlier model has no planted clips of it."
        )
    click.echo(expectation(model.machines.values()))
    click.echo(f"Model {model.id}.")
    click.echo(
        f"Next: asd-host score {printable(shlex.quote(str(output)))} PATH --report report.html"
    )
    terminal.exit_if_unreadable((), model.left_out)


def _sizes(hearing: Mapping[str, object]) -> str:
    return ", ".join(f"a {change} of {size}" for change, size in hearing.items())
