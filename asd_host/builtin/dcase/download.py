"""`asd-host download`: fetch a public data set."""

from pathlib import Path

import click

ZENODO = "https://zenodo.org"


@click.command("download")
@click.argument("data_set")
@click.option(
    "--output",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder to unpack into.  [default: ./DATA_SET]",
)
@click.option(
    "--part",
    "parts",
    multiple=True,
    metavar="NAME",
    help="DCASE: development (the default), additional, evaluation, and for 2020 labels. "
    "MIMII: 6_dB (the default), 0_dB, -6_dB. Or all. May be repeated.",
)
@click.option(
    "--type",
    "types",
    multiple=True,
    metavar="NAME",
    help="Only this machine type. May be repeated.",
)
@click.option("--list", "list_only", is_flag=True, help="Show the files and sizes, and stop.")
@click.option(
    "--server", default=ZENODO, show_default=True, metavar="URL", help="Zenodo, or a mirror of it."
)
def command(
    data_set: str,
    output: Path | None,
    parts: tuple[str, ...],
    types: tuple[str, ...],
    list_only: bool,
    server: str,
) -> None:
    """Download and unpack a DCASE or MIMII data set.

    DATA_SET is one of dcase2020 to dcase2025, or mimii. Each file is checked against the checksum
    that its record lists. A second call fetches only what is missing.
    """
    import pooch
    from rich.console import Console
    from rich.filesize import decimal
    from rich.progress import DownloadColumn, Progress, TransferSpeedColumn

    from asd_host.builtin.dcase.catalogue import choose_parts
    from asd_host.builtin.dcase.unpacking import fetch, is_in_place
    from asd_host.builtin.dcase.zenodo import plan

    chosen = choose_parts(data_set, parts)
    planned = plan(chosen, types, server)
    if list_only:
        for one in planned:
            click.echo(f"{one.part.name:<12} {decimal(one.size):>9}  {one.name}")
        click.echo(f"{'in all':<12} {decimal(sum(one.size for one in planned)):>9}")
        return
    output = output or Path(data_set)
    pooch.get_logger().setLevel("WARNING")
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), DownloadColumn(), TransferSpeedColumn())
    for one in planned:
        if is_in_place(one, output):
            click.echo(f"{one.name} is already there.", err=True)
            continue
        click.echo(f"Fetching {one.name} ({decimal(one.size)}).", err=True)
        with Progress(*columns, console=console, disable=not console.is_terminal) as bar:
            task = bar.add_task("", total=one.size)
            kept = fetch(one, output, lambda done: bar.update(task, completed=done))  # noqa: B023
        for name in kept:
            click.echo(f"Kept {name}, which differs from the one in {one.name}.", err=True)
    for record in dict.fromkeys(one.part.record for one in planned):
        click.echo(f"Licence and citation: {ZENODO}/records/{record}", err=True)
    for folder in dict.fromkeys(one.part.folder for one in planned):
        click.echo(output / folder)
