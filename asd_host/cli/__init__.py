"""The command line. Each command comes from a plugin, imported only when it is called or listed."""

import io
import sys
from typing import Any

import click

from asd_host.errors import AsdError, PluginError, suggest
from asd_host.registry.origins import Group, import_plugin, installed, loading, offers, only

INTERRUPTED = 130


def load_command(name: str) -> click.Command:
    """The installed command of this name. Raises PluginError if its plugin is broken."""
    origin = only(installed(Group.COMMANDS)[name], "command")
    with loading(origin):
        for command in offers(import_plugin(origin), "command"):
            if not isinstance(command, click.Command):
                raise PluginError(f"asd_commands returned {command!r}, not a click command.")
            if command.name == name:
                return command
        raise PluginError(f'asd_commands returned no command named "{name}".')


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(installed(Group.COMMANDS))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in (known := installed(Group.COMMANDS)):
            if not ctx.resilient_parsing and not cmd_name.startswith("-"):
                ctx.fail(f'No such command "{cmd_name}".{suggest(cmd_name, known)}')
            return None
        try:
            return load_command(cmd_name)
        except PluginError as error:
            return _broken(cmd_name, error)

    def invoke(self, ctx: click.Context) -> Any:
        """The one place where expected failures become a message. Bugs keep their traceback."""
        if isinstance(sys.stdout, io.TextIOWrapper):  # a name may lie outside its encoding
            sys.stdout.reconfigure(errors="backslashreplace")
        try:
            return super().invoke(ctx)
        except AsdError as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(error.exit_status)
        except BrokenPipeError:
            raise  # click ends quietly on this one
        except OSError as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(AsdError.exit_status)
        except KeyboardInterrupt:
            click.echo("Interrupted.", err=True)
            ctx.exit(INTERRUPTED)


def _broken(name: str, error: PluginError) -> click.Command:
    """Stands in the list for a command that cannot be loaded, and gives the cause when called."""

    def fail() -> None:
        raise error

    return click.Command(
        name,
        {"ignore_unknown_options": True, "allow_extra_args": True},
        callback=fail,
        help="Cannot be loaded. Call it to see why.",
        add_help_option=False,
    )


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="asd-host")
def main() -> None:
    """Learn a machine's normal sound, and raise an alarm when the sound changes.

    Start with `asd-host demo`, or `asd-host fit FOLDER --output MODEL` on your own recordings.
    """
