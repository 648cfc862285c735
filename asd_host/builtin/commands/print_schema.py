"""`asd-host schema`."""

import json
from pathlib import Path

import click

from asd_host.cli.options import plugin_option


@click.command("schema")
@plugin_option
def command(plugins: tuple[Path, ...]) -> None:
    """Print the manifest's JSON Schema, with the installed plugins' options, for editors."""
    from asd_host.manifest.json_schema import json_schema
    from asd_host.registry.plugins import Registry

    click.echo(json.dumps(json_schema(Registry(plugins)), indent=2))
