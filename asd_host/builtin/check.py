"""`asd-host check`."""

from pathlib import Path
from textwrap import indent
from typing import Any

import click

from asd_host import hookimpl
from asd_host.cli.options import plugin_option
from asd_host.errors import AsdError, UsageError

CONTRACT = 1


@click.command("check")
@click.argument("name")
@click.option(
    "--options", "text", metavar="YAML", default="", help="Such as '{epochs: 3, batch: 64}'."
)
@click.option(
    "--features",
    metavar="NAME",
    help="The extractor that feeds a detector.  [default: a log spectrum of 128 bands]",
)
@click.option(
    "--sample",
    "samples",
    metavar="FILE",
    multiple=True,
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A recording for a decoder to read. May be repeated.",
)
@plugin_option
def command(
    name: str, text: str, features: str | None, samples: tuple[Path, ...], plugins: tuple[Path, ...]
) -> None:
    """Test a plugin against the contract.

    NAME is a plugin, PLUGIN.NAME for one of its components, a command or a decoder's suffix. The
    checks use small simulated sounds, so they say nothing of accuracy. The exit status is 1 if any
    fails.
    """
    from asd_host.testing import CheckFailed, checks

    if name.endswith(".py"):
        raise UsageError(f"to check a file, run: asd-host check {Path(name).stem} --plugin {name}")
    suite = checks(
        name.lower(), _options(text), features=features, local_files=plugins, samples=samples
    )

    heading, failed, printed = "", 0, set[str]()
    for check in suite:
        if heading != (heading := f"{check.kind} {check.use}"):
            click.secho(heading, bold=True)
            printed.clear()
        try:
            check()
        except CheckFailed as failure:
            failed += 1
            again = str(failure) in printed
            printed.add(str(failure))
            click.echo(f"  {click.style('FAIL', fg='red')}  {check.title}{' (as above)' * again}")
            if not again:
                click.echo(indent(str(failure), " " * 10))
        else:
            click.echo(f"  {click.style('ok', fg='green')}    {check.title}")
    if failed:
        raise AsdError(f"{failed} of {len(suite)} checks failed.")
    click.echo(f"All {len(suite)} checks passed.")
    if not samples and any(check.kind == "decoder" for check in suite):
        click.echo("No file was decoded. Give one with --sample to check that too.")


def _options(text: str) -> dict[str, Any]:
    from asd_host.manifest.parsing import Unparsable, parse

    try:
        document = parse(text.encode(errors="surrogateescape"))
    except Unparsable as error:
        raise UsageError(f"--options: {error.problem.message}") from None
    for problem in document.problems:
        raise UsageError(f"--options: {problem.location[-1]}: {problem.message}")
    if not isinstance(document.data, dict | None):
        raise UsageError("--options: write a mapping, with a space after each colon: '{epochs: 3}'")
    return document.data or {}


@hookimpl
def asd_commands() -> list[click.Command]:
    return [command]
