"""`asd-host run`."""

from pathlib import Path
from typing import Any

import click

import asd_host
from asd_host.cli import terminal
from asd_host.cli.options import PATH, cache_option, date_order_option, jobs_option, plugin_option


@click.command("run")
@click.argument("manifest", type=PATH)
@click.option("--data", type=PATH, metavar="DIR", help="The recordings, in place of data.root.")
@click.option(
    "--output",
    type=PATH,
    metavar="DIR",
    help="Where the results go.  [default: runs/<manifest's name>]",
)
@date_order_option
@jobs_option
@click.option("--scheduler", metavar="ADDRESS", help="Run the tasks on this Dask cluster.")
@cache_option
@plugin_option
def command(manifest: Path, **options: Any) -> None:
    """Fit, score, fuse and evaluate as a manifest says.

    Writes run.h5, scores.csv, metrics.json and report.html. Finished work is not done again.
    """
    with terminal.progress_bars() as progress:
        run = asd_host.run(manifest, progress=progress, **options)
    terminal.print_run(run)
    terminal.exit_if_unreadable(run.scores, run.model.left_out)
