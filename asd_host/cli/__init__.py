"""The command line. Each command is a module here, imported only when it is called or listed."""

from importlib import import_module
from typing import Any

import click

from asd_host.errors import AsdError

COMMANDS = (
    "fit",
    "score",
    "watch",
    "run",
    "evaluate",
    "download",
    "demo",
    "validate",
    "schema",
    "plugins",
    "check",
    "new-plugin",
    "cache",
)
INTERRUPTED = 130


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return import_module(f"{__name__}.{cmd_name.replace('-', '_')}").command

    def invoke(self, ctx: click.Context) -> Any:
        """The one place where expected failures become a message. Bugs keep their traceback."""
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


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="asd-host")
def main() -> None:
    """Learn a machine's normal sound, and raise an alarm when the sound changes.

    Start with `asd-host demo`, or `asd-host fit FOLDER --output MODEL` on your own recordings.
    """
