import inspect
import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from asd_host.cli.options import plugin_option
from asd_host.contract import Component, Detector, Fuser
from asd_host.errors import PluginError

if TYPE_CHECKING:
    from asd_host.registry import Plugin, Registry


@click.command("plugins")
@click.argument("name", required=False)
@plugin_option
def command(name: str | None, plugins: tuple[Path, ...]) -> None:
    """List the installed plugins, or show one's components and options."""
    from asd_host.registry import Registry

    registry = Registry(plugins)
    if name:
        _show(registry.plugin(name.lower().partition(".")[0]))
    else:
        _list(registry)


def _list(registry: "Registry") -> None:
    from asd_host.registry import kind_of

    rows, failures = [("use", "kind", "from", "")], []
    for name in registry.names():
        try:
            plugin = registry.plugin(name)
        except PluginError as error:
            failures.append(f"{name}: {error}")
            continue
        for cls in plugin.components:
            rows.append((plugin.use(cls), kind_of(cls), plugin.origin.distribution, _summary(cls)))
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())
    for failure in failures:
        click.echo(failure)


def _show(plugin: "Plugin") -> None:
    from asd_host.registry import kind_of

    origin = plugin.origin
    click.echo(f"{origin.name}: {origin.distribution} {origin.version} ({origin.module})")
    for cls in plugin.components:
        facts = [kind_of(cls), f"revision {cls.revision}"]
        if issubclass(cls, Detector):
            facts += [f"reads {cls.reads}", f"scope {cls.scope}", f"holdout {cls.holdout}"]
            facts += ["needs other machines"] * cls.needs_negatives
        if issubclass(cls, Fuser):
            facts += [f"scope {cls.scope}", *["needs labels"] * cls.needs_labels]
        click.echo(f"\nuse: {plugin.use(cls)}  ({', '.join(facts)})\n  {_summary(cls)}")
        for option, field in cls.Options.model_json_schema().get("properties", {}).items():
            default = json.dumps(field["default"]) if "default" in field else "(no default)"
            choices = f"  [{' | '.join(map(str, field['enum']))}]" if "enum" in field else ""
            click.echo(f"  {option}: {default}{choices}")
            indent = " " * 6
            click.echo(click.wrap_text(field.get("description", ""), 96, indent, indent))


def _summary(cls: type[Component]) -> str:
    return inspect.cleandoc(cls.__doc__ or "").partition("\n")[0]
