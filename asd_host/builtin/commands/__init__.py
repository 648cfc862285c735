"""The commands that are one call of the Python API, and those that show what is installed.

`--help` imports all of them, so each leaves its heavy imports until it is called.
"""

import click

from asd_host import hookimpl
from asd_host.builtin.commands import cache, fit, list_plugins, print_schema, run, score, validate

CONTRACT = 1


@hookimpl
def asd_commands() -> list[click.Command]:
    modules = fit, score, run, validate, print_schema, list_plugins, cache
    return [module.command for module in modules]
