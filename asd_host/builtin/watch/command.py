"""`asd-host watch`."""

import signal
import sys
import threading
from contextlib import redirect_stdout
from functools import partial
from pathlib import Path
from typing import Any, TextIO

import click

import asd_host
from asd_host.cli import terminal
from asd_host.cli.options import PATH, channel_option, machine_option, plugin_option
from asd_host.errors import UsageError

CONTRACT = 1


@click.command("watch")
@click.argument("model_path", metavar="MODEL", type=PATH)
@click.argument("source", type=click.Path(allow_dash=True))
@click.option("--keep-audio", type=PATH, metavar="DIR", help="Keep each event's sound here.")
@click.option("--rate", type=click.IntRange(1), help="Raw PCM: Hz.  [default: the model's]")
@click.option("--channels", type=click.IntRange(1), default=1, help="Raw PCM: how many channels.")
@click.option("--format", default="s16le", show_default=True, help="Raw PCM: the sample format.")
@click.option("--state", type=PATH, metavar="FILE", help="Folder: the list of scored files.")
@click.option(
    "--settle",
    type=click.FloatRange(0),
    default=2.0,
    show_default=True,
    help="Folder: seconds without change after which a file is complete.",
)
@click.option("--once", is_flag=True, help="Folder: score what is new, then end.")
@machine_option
@channel_option
@plugin_option
def command(model_path: Path, source: str, plugins: tuple[Path, ...], **options: Any) -> None:
    """Score a growing folder, or PCM on standard input (SOURCE -), and print JSON Lines.

    \b
      arecord -f S16_LE -r 16000 | asd-host watch pump.h5 -
    """
    from threadpoolctl import threadpool_limits

    pcm = {name: options.pop(name) for name in ("rate", "channels", "format")}
    folder = {name: options.pop(name) for name in ("state", "settle", "once")}
    model = asd_host.load_model(model_path, plugins=plugins)
    threadpool_limits(1)
    terminal.note(terminal.expectation(model, model.machines))
    out = sys.stdout
    # What a plugin prints must not mix with the JSON Lines.
    click.get_current_context().with_resource(redirect_stdout(sys.stderr))
    if source != "-":
        _follow_folder(model, source, out, **folder, **options)
        return
    if sys.stdin.isatty():
        raise UsageError("standard input is a terminal. Pipe PCM into it, as from arecord.")
    machine = model.machine(options["machine"])
    for event in asd_host.watch_stream(model, sys.stdin.buffer, **pcm, **options):
        terminal.print_event_json(event, "-", machine, out)


def _follow_folder(model: "asd_host.Model", folder: str, out: TextIO, **options: Any) -> None:
    unscored: list[asd_host.Verdict] = []

    def handle(verdict: "asd_host.Verdict") -> None:
        terminal.print_verdict_json(verdict, out)
        if verdict.alarm is None:
            unscored[:] = [verdict]

    # A stop between printing a verdict and entering it would repeat it after a restart.
    stop = threading.Event()
    for number in signal.SIGINT, signal.SIGTERM:
        before = signal.signal(number, lambda *_: stop.set())
        click.get_current_context().call_on_close(partial(signal.signal, number, before))
    asd_host.watch_folder(model, folder, handle, stop=stop, **options)
    if stop.is_set():
        raise KeyboardInterrupt
    terminal.exit_if_unreadable(unscored)


@asd_host.hookimpl
def asd_commands() -> list[click.Command]:
    return [command]
