"""`asd-host plugins`."""

import inspect
import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

from asd_host.cli import load_command
from asd_host.cli.options import plugin_option
from asd_host.errors import PluginError
from asd_host.registry.origins import Group, installed

if TYPE_CHECKING:
    from asd_host.registry.plugins import Plugin, Registry


@click.command("plugins")
@click.argument("name", required=False)
@plugin_option
def command(name: str | None, plugins: tuple[Path, ...]) -> None:
    """List the installed plugins, or show one's components and options."""
    from asd_host.registry.plugins import Registry

    registry = Registry(plugins)
    if name:
        _show(registry.any_plugin(name.lower().partition(".")[0]))
    else:
        _list(registry)


def _list(registry: "Registry") -> None:
    from asd_host.audio.decoding import Decoders
    from asd_host.registry.plugins import kind_of, load_plugin

    rows, failures = [("name", "kind", "from", "")], []

    @contextmanager
    def noting(name: str) -> Iterator[None]:
        try:
            yield
        except PluginError as error:
            failures.append(f"{name}: {error}")

    for name in registry.names():
        with noting(name):
            plugin = registry.plugin(name)
            source = plugin.origin.distribution
            rows += [(plugin.use(c), kind_of(c), source, _summary(c)) for c in plugin.components]
    for origin in Decoders.of().origins:
        with noting(origin.name):
            decoders = load_plugin(origin).decoders
            rows += [
                (c.suffixes[0], "decoder", origin.distribution, _summary(c))
                for c in decoders
                if c.suffixes
            ]
    for name, (origin, *_) in sorted(installed(Group.COMMANDS).items()):
        with noting(name):
            rows.append(
                (name, "command", origin.distribution, load_command(name).get_short_help_str(80))
            )
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())
    for failure in failures:
        click.echo(failure)


def _show(plugin: "Plugin") -> None:
    from asd_host.contract import Detector, Fuser
    from asd_host.registry.plugins import kind_of

    origin = plugin.origin
    click.echo(f"{origin.name}: {origin.distribution} {origin.version} ({origin.module})")
    for cls in plugin.components:
        facts = [kind_of(cls), f"revision {cls.revision}"]
        if issubclass(cls, Detector):
            facts += [f"reads {cls.reads}", f"scope {cls.scope}", f"holdout {cls.holdout}"]
            facts += ["needs other machines"] * cls.needs_negatives
        if issubclass(cls, Fuser):
            facts += [f"scope {cls.scope}", *["needs labels"] * cls.needs_labels]
        facts += ["thread-safe"] * cls.thread_safe
        click.echo(f"\nuse: {plugin.use(cls)}  ({', '.join(facts)})\n  {_summary(cls)}")
        for option, field in cls.Options.model_json_schema().get("properties", {}).items():
            default = json.dumps(field["default"]) if "default" in field else "(no default)"
            choices = f"  [{' | '.join(map(str, field['enum']))}]" if "enum" in field else ""
            click.echo(f"  {option}: {default}{choices}")
            indent = " " * 6
            click.echo(click.wrap_text(field.get("description", ""), 96, indent, indent))
    for decoder in plugin.decoders:
        click.echo(f"\ndecoder: .{' .'.join(decoder.suffixes)}\n  {_summary(decoder)}")
    for offered in plugin.commands:
        click.echo(f"\ncommand: asd-host {offered.name}\n  {offered.get_short_help_str(96)}")


def _summary(cls: type) -> str:
    return inspect.cleandoc(cls.__doc__ or "").partition("\n")[0]
