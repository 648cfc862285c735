"""`asd-host demo`."""

import tempfile
from pathlib import Path

import click

import asd_host
from asd_host.builtin import DEFAULT_MANIFEST
from asd_host.cli import terminal
from asd_host.cli.options import PATH, jobs_option

CONTRACT = 1


@click.command("demo")
@click.option(
    "--output",
    type=PATH,
    default="asd-demo",
    metavar="DIR",
    show_default=True,
    help="Where the results go.",
)
@click.option("--seed", type=click.IntRange(0), default=0, help="Another seed, other sounds.")
@jobs_option
def command(output: Path, seed: int, jobs: int | None) -> None:
    """Do the whole job on simulated machines: learn, score, alarm and report."""
    from asd_host.simulation import write_dataset

    with tempfile.TemporaryDirectory() as scratch, terminal.progress_bars() as progress:
        data, cache = Path(scratch, "simulated"), Path(scratch, "cache")
        write_dataset(data, train=40, normal=12, faulty=12, seconds=5, seed=seed)
        run = asd_host.run(
            DEFAULT_MANIFEST, data=data, output=output, jobs=jobs, cache=cache, progress=progress
        )
    click.echo("Simulated machines: this shows the tool at work, and is no evidence of accuracy.\n")
    for verdict in {v.machine: v for v in run.scores if v.alarm and v.recording.label}.values():
        terminal.print_verdict(verdict)
    click.echo()
    terminal.print_run(run)
    click.echo("On your own machine: asd-host fit FOLDER --output machine.h5")


@asd_host.hookimpl
def asd_commands() -> list[click.Command]:
    return [command]
