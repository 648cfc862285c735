"""The checks of one command."""

from collections.abc import Callable

import click
from click.testing import CliRunner

from asd_host.errors import PluginError
from asd_host.registry.guard import blame
from asd_host.registry.origins import Group, only
from asd_host.testing.entry_points import require_entry_point
from asd_host.testing.fresh import in_fresh_process, require_light_import
from asd_host.testing.subject import Subject


class CommandRules:
    def __init__(self, subject: Subject, command: click.Command) -> None:
        self._subject, self._command = subject, command

    def by_title(self) -> dict[str, Callable[[], None]]:
        return {
            "valid declarations": self._declarations,
            "described options": self._described,
            "light import": self._light,
        }

    def _declarations(self) -> None:
        origin = self._subject.plugin().origin
        only(require_entry_point(Group.COMMANDS, str(self._command.name), origin), "command")

    def _described(self) -> None:
        command = self._command
        if not (command.help or "").strip():
            raise PluginError("Give the command a docstring: `asd-host --help` shows its start.")
        options = [each for each in command.params if isinstance(each, click.Option)]
        if bare := [each.opts[0] for each in options if not (each.help or each.hidden)]:
            raise PluginError(f'Add help="..." to the options: {", ".join(bare)}.')
        with blame(str(command.name), "printing its help"):
            result = CliRunner().invoke(command, ["--help"], catch_exceptions=False)
        if result.exit_code:
            raise PluginError(f"--help fails: {result.output.strip()}")

    def _light(self) -> None:
        require_light_import(in_fresh_process(self._subject, None).imported)
