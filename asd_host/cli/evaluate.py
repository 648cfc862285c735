"""`asd-host evaluate`: official figures from anyone's score files."""

import json
from pathlib import Path

import click


@click.command("evaluate")
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print the figures as in metrics.json.")
@click.option(
    "--ground-truth",
    type=click.Path(path_type=Path),
    metavar="FILE_OR_DIR",
    help="Labels for names that hold none: a list, or an official evaluator's folder.",
)
def command(folder: Path, as_json: bool, ground_truth: Path | None) -> None:
    """Give the official figures for DCASE score files.

    DIR holds anomaly_score_*.csv files, itself or in its subfolders. It may also be one score
    file, or the output folder of a run.
    """
    from asd_host.metrics import evaluate

    metrics = evaluate(folder, ground_truth)
    if as_json:
        click.echo(json.dumps(metrics.to_json(), indent=2))
        for note in metrics.notes:
            click.echo(note, err=True)
    else:
        from asd_host.cli.figures import print_figures

        print_figures(metrics, title="machine")
