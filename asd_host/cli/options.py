"""Options that several commands share."""

from pathlib import Path

import click

PATH = click.Path(path_type=Path)

plugin_option = click.option(
    "--plugin",
    "plugins",
    metavar="FILE.py",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="Try a local file as a plugin, named after the file.",
)
jobs_option = click.option(
    "--jobs",
    type=click.IntRange(0, 1024),
    metavar="N",
    help="Workers; 0 works inside this process, for a debugger.  [default: all cores]",
)
cache_option = click.option(
    "--cache",
    type=PATH,
    metavar="DIR",
    help="Where finished work is kept.  [default: see `asd-host cache`]",
)
machine_option = click.option(
    "--machine", metavar="NAME", help="Which of the model's machines made the sound."
)
channel_option = click.option(
    "--channel", type=click.IntRange(1), metavar="N", help="The channel to use, counting from 1."
)
date_order_option = click.option(
    "--date-order",
    type=click.Choice(["ymd", "dmy", "mdy"], case_sensitive=False),
    help="How to read an ambiguous date in a name, such as 03-04-2026.",
)
