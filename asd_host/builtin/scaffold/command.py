"""`asd-host new-plugin`."""

from pathlib import Path

import click

from asd_host import hookimpl

CONTRACT = 1


@click.command("new-plugin")
@click.argument("name")
@click.option(
    "--kind",
    type=click.Choice(
        ["detector", "extractor", "fuser", "command", "decoder"], case_sensitive=False
    ),
    default="detector",
    show_default=True,
    help="What the example is.",
)
def command(name: str, kind: str) -> None:
    """Start a plugin of your own.

    Writes the package asd-plugin-NAME in the current folder, with a working example and a test.
    """
    from asd_host.builtin.scaffold.package import next_steps, write_plugin

    folder = write_plugin(name, kind, Path())
    click.echo(f"Wrote the {kind} {folder}. Next:\n")
    click.echo(f"  pip install --no-deps -e ./{folder}")
    for step in next_steps(name, kind, f"{folder}/"):
        click.echo(f"  {step}")


@hookimpl
def asd_commands() -> list[click.Command]:
    return [command]
