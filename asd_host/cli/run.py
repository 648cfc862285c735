from pathlib import Path
from typing import Any

import click

import asd_host
from asd_host.cli import terminal
from asd_host.cli.options import PATH, cache_option, jobs_option, plugin_option


@click.command("run")
@click.argument("manifest", type=PATH)
@click.option("--data", type=PATH, metavar="DIR", help="The recordings, in place of data.root.")
@click.option("--output", type=PATH, metavar="DIR", help="[default: runs/<manifest's name>]")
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
    print_run(run)
    terminal.exit_if_unreadable(run.scores, run.model.left_out)


def print_run(run: "asd_host.Run") -> None:
    from asd_host.cli.figures import print_figures
    from asd_host.evaluation import TUNED

    terminal.print_model_notes(run.model)
    terminal.print_unscored(run.scores)
    metrics = run.metrics
    members = metrics.members if len(metrics.members) > 1 else {}
    print_figures(metrics.fused, members)
    if metrics.in_sample and (mean := metrics.in_sample.mean):
        click.echo("The fused figures above are cross-validated.")
        click.echo(f"In sample: AUC {mean.auc:.3f}, pAUC {mean.pauc:.3f}; {TUNED}.")
    click.echo(terminal.summary(run.scores))
    done = ", ".join(f"{stage} {count}" for stage, count in run.work.items())
    terminal.note(f"Tasks not found in the cache: {done}.")
    click.echo(f"Results are in {click.format_filename(run.output)}; open report.html there.")
