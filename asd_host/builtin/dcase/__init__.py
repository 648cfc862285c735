"""DCASE Task 2: the commands `download` and `evaluate`, ground truth and submission files."""

import click

from asd_host import hookimpl
from asd_host.builtin.dcase import download, evaluate

CONTRACT = 1


@hookimpl
def asd_commands() -> list[click.Command]:
    return [download.command, evaluate.command]
