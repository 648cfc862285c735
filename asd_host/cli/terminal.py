"""Progress, notes and verdicts, as the commands print them."""

import math
import sys
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, redirect_stdout
from typing import TYPE_CHECKING, Any

import click

from asd_host.errors import UnreadableRecording
from asd_host.wording import clock, counted, printable

if TYPE_CHECKING:
    from asd_host import Model, Run, Status, Verdict
    from asd_host.workers import Progress

_QUIET_SECONDS = 1.0
_LOG_EVERY_SECONDS = 15.0
_MOST_LISTED = 20


@contextmanager
def progress_bars() -> Iterator["Progress"]:
    """Bars on a terminal, an occasional line in a log, and nothing for short work."""
    began = logged = time.monotonic()
    bars: Any = None
    tasks: dict[str, Any] = {}

    def show(stage: str, done: float, total: int) -> None:
        nonlocal bars, logged
        now = time.monotonic()
        if not sys.stderr.isatty():
            if now - logged >= _LOG_EVERY_SECONDS:
                logged = now
                note(f"{stage}: {done / total:.0%}")
        elif now - began >= _QUIET_SECONDS:
            if bars is None:
                from rich.console import Console
                from rich.progress import Progress as Bars

                bars = Bars(console=Console(stderr=True), transient=True, redirect_stdout=False)
                bars.start()
            if stage not in tasks:
                tasks[stage] = bars.add_task(stage)
            bars.update(tasks[stage], completed=done, total=total)

    try:
        with redirect_stdout(sys.stderr):  # what a plugin prints must not mix with results
            yield show
    finally:
        if bars is not None:
            bars.stop()


def note(text: str) -> None:
    click.echo(printable(text), err=True)


def print_model_notes(model: "Model") -> None:
    for text in model.notes:
        note(f"Note: {text}")
    _note_some(f"Not learned: {name}: {cause}" for name, cause in model.left_out.items())


def print_unscored(verdicts: Sequence["Verdict"]) -> None:
    _note_some(f"No score: {v.recording.name}: {v.status}" for v in verdicts if v.alarm is None)


def summary(verdicts: Sequence["Verdict"]) -> str:
    unscored = sum(verdict.alarm is None for verdict in verdicts)
    alarms = sum(bool(verdict.alarm) for verdict in verdicts)
    text = f"Scored {counted(len(verdicts) - unscored, 'recording')}: {counted(alarms, 'alarm')}."
    return text + (f" {unscored:,} more could not be scored." if unscored else "")


def exit_if_unreadable(verdicts: Sequence["Verdict"], left_out: Iterable[str] = ()) -> None:
    if any(left_out) or any(verdict.alarm is None for verdict in verdicts):
        sys.exit(UnreadableRecording.exit_status)


def print_verdict(verdict: "Verdict") -> None:
    name = printable(verdict.recording.name)
    if verdict.alarm is None:
        click.echo(
            f"{click.style('NO SCORE', fg='yellow')}        {name}: {printable(verdict.status)}"
        )
        return
    word = click.style("ALARM ", fg="red", bold=True) if verdict.alarm else "normal"
    word = "stopped" if verdict.kind and not verdict.alarm else word
    basis = (
        "not by score" if math.isnan(verdict.threshold) else f"threshold {verdict.threshold:.2f}"
    )
    width = 14 - len(click.unstyle(word))
    click.echo(f"{word} {verdict.score:{width}.2f} {name}  ({basis})")
    for event in verdict.events:
        click.echo(f"{'':16}{clock(event.start)}-{clock(event.end)}  {printable(str(event))}")


def print_status(status: "Status", *, final: bool = False) -> None:
    when = f"{status.since:%Y-%m-%d %H:%M:%S}"
    machine = printable(str(status.machine))
    line = f"{machine}, since {when}" if final else f"{'':16}{machine}, from {when}"
    colour = {"warning": "yellow", "alarm": "red"}.get(status.condition)
    click.echo(f"{line}: {click.style(printable(str(status)), fg=colour)}")


def _note_some(lines: Iterable[str]) -> None:
    every = list(lines)
    for line in every[:_MOST_LISTED]:
        note(line)
    if len(every) > _MOST_LISTED:
        note(f"... and {len(every) - _MOST_LISTED:,} more.")


def print_run(run: "Run") -> None:
    from asd_host.cli.metrics_table import print_metrics
    from asd_host.metrics.evaluation import TUNED

    print_model_notes(run.model)
    print_unscored(run.scores)
    metrics = run.metrics
    members = metrics.members if len(metrics.members) > 1 else {}
    print_metrics(metrics.fused, members)
    if metrics.in_sample and (mean := metrics.in_sample.mean):
        click.echo("The fused metrics above are cross-validated.")
        click.echo(f"In sample: AUC {mean.auc:.3f}, pAUC {mean.pauc:.3f}; {TUNED}.")
    for text in run.scores.notes:
        note(text)
    click.echo(summary(run.scores))
    for status in run.scores.conditions.values():
        print_status(status, final=True)
    done = ", ".join(f"{stage} {count}" for stage, count in run.work.items())
    note(f"Tasks not found in the cache: {done}.")
    click.echo(f"Results are in {click.format_filename(run.output)}; open report.html there.")
