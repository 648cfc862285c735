"""`asd-host evaluate`: official metrics from anyone's score files."""

import json
import sys
from pathlib import Path

import click

from asd_host.errors import UnreadableRecording


@click.command("evaluate")
@click.argument("folder", metavar="DIR", type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print the metrics as in metrics.json.")
@click.option(
    "--ground-truth",
    type=click.Path(path_type=Path),
    metavar="FILE_OR_DIR",
    help="Labels for names that hold none: a list, or an official evaluator's folder.",
)
def command(folder: Path, as_json: bool, ground_truth: Path | None) -> None:
    """Give the official metrics for DCASE score files.

    DIR holds anomaly_score_*.csv files, itself or in its subfolders. It may also be one score
    file, or the output folder of a run.
    """
    from asd_host.builtin.dcase.score_files import evaluate

    metrics = evaluate(folder, ground_truth)
    if as_json:
        click.echo(json.dumps(metrics.to_json(), indent=2))
        for note in metrics.notes:
            click.echo(note, err=True)
    else:
        from asd_host.cli.metrics_table import print_metrics

        print_metrics(metrics, title="machine")
    if metrics.partial:
        sys.exit(UnreadableRecording.exit_status)
