"""`asd-host watch`."""

import io
import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import click

import asd_host
from asd_host.builtin.watch.stopping import stop_on_signals
from asd_host.cli import json_lines, terminal
from asd_host.cli.options import (
    PATH,
    channel_option,
    date_order_option,
    machine_option,
    plugin_option,
)
from asd_host.errors import UsageError

CONTRACT = 1


@click.command("watch")
@click.argument("model_path", metavar="MODEL", type=PATH)
@click.argument("source", type=click.Path(allow_dash=True))
@click.option("--keep-audio", type=PATH, metavar="DIR", help="Keep each event's sound here.")
@click.option(
    "--heartbeat",
    type=click.FloatRange(0),
    default=60.0,
    show_default=True,
    metavar="SECONDS",
    help="Print a heartbeat this often; 0 for none.",
)
@click.option(
    "--timeout",
    type=click.FloatRange(0, min_open=True),
    metavar="SECONDS",
    help="Report `no data` after this long without sound.  [default: 30 for a stream; for a "
    "folder three of its usual intervals, and at least 50]",
)
@click.option("--rate", type=click.IntRange(1), help="Raw PCM: Hz.  [default: the model's]")
@click.option("--channels", type=click.IntRange(1), default=1, help="Raw PCM: how many channels.")
@click.option("--format", default="s16le", show_default=True, help="Raw PCM: the sample format.")
@click.option(
    "--state",
    type=PATH,
    metavar="FILE",
    help="Keep conditions, and a folder's list of scored files, here.",
)
@click.option(
    "--settle",
    type=click.FloatRange(0),
    default=2.0,
    show_default=True,
    help="Folder: seconds without change after which a file is complete.",
)
@click.option("--once", is_flag=True, help="Folder: score what is new, then end.")
@date_order_option
@machine_option
@channel_option
@plugin_option
def command(model_path: Path, source: str, plugins: tuple[Path, ...], **options: Any) -> None:
    """Score a growing folder, or sound on standard input (SOURCE -), and print JSON Lines.

    \b
      arecord -t raw -f S16_LE -r 16000 | asd-host watch pump.h5 - --rate 16000
    """
    from threadpoolctl import threadpool_limits

    from asd_host.pipeline.baseline import expectation

    pcm = {name: options.pop(name) for name in ("rate", "channels", "format")}
    folder = {name: options.pop(name) for name in ("date_order", "settle", "once")}
    if source == "-" and sys.stdin and sys.stdin.isatty():
        raise UsageError("standard input is a terminal. Pipe sound into it, as from arecord.")
    out, unscored = sys.stdout, False

    def handle(verdict: "asd_host.Verdict") -> None:
        nonlocal unscored
        json_lines.print_verdict(verdict, out)
        unscored |= verdict.alarm is None

    def notify(notice: "asd_host.Status | asd_host.Event | asd_host.Heartbeat | str") -> None:
        nonlocal unscored
        if isinstance(notice, str):
            terminal.note(notice)
        elif isinstance(notice, asd_host.Status):
            json_lines.print_status(notice, out)
        elif isinstance(notice, asd_host.Heartbeat):
            json_lines.print_line(out, "heartbeat", **vars(notice))
        else:
            json_lines.print_event(notice, out)
            unscored |= source != "-"  # such as a folder that cannot be read

    # What a plugin prints must not mix with the JSON Lines.
    with stop_on_signals() as stop, redirect_stdout(sys.stderr):
        model = asd_host.load_model(model_path, plugins=plugins)
        threadpool_limits(1)
        terminal.note(expectation(model.machines.values()))
        options |= {"notify": notify, "stop": stop}
        if source != "-":
            asd_host.watch_folder(model, source, handle, **folder, **options)
        else:
            stream = sys.stdin.buffer if sys.stdin else io.BytesIO()
            for event in asd_host.watch_stream(model, stream, **pcm, **options):
                notify(event)
    if unscored:
        sys.exit(asd_host.UnreadableRecording.exit_status)


@asd_host.hookimpl
def asd_commands() -> list[click.Command]:
    return [command]
