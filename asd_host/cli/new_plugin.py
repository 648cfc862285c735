"""`asd-host new-plugin`."""

from pathlib import Path
from typing import Literal

import click


@click.command("new-plugin")
@click.argument("name")
@click.option(
    "--kind",
    type=click.Choice(["detector", "extractor", "fuser"], case_sensitive=False),
    default="detector",
    show_default=True,
    help="What the example is.",
)
def command(name: str, kind: Literal["detector", "extractor", "fuser"]) -> None:
    """Start a plugin of your own.

    Writes the package asd-plugin-NAME in the current folder, with a working example, a test and a
    manifest.
    """
    from asd_host.scaffold import write_plugin

    folder = write_plugin(name, kind, Path())
    click.echo(f"Wrote the {kind} {folder}. Next:\n")
    click.echo(f"  pip install --no-deps -e ./{folder}")
    click.echo(f"  asd-host check {name}")
    click.echo(f"  asd-host run {folder}/manifest.yaml --data DIR --output runs/{name}")
