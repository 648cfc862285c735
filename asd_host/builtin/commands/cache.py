"""`asd-host cache`."""

from contextlib import suppress
from pathlib import Path

import click

from asd_host.cli.options import cache_option


@click.command("cache")
@click.option("--clear", is_flag=True, help="Delete it all. Models and results are not touched.")
@cache_option
def command(clear: bool, cache: Path | None) -> None:
    """Show where finished work is kept and how large it is, or clear it."""
    from asd_host.store.cache import NAMESPACES, Cache

    store = Cache.at(cache)
    click.echo(click.format_filename(store.folder))
    total = 0
    for namespace in NAMESPACES:
        sizes = []
        for path in list(store.files(namespace)):
            with suppress(FileNotFoundError):  # a run may be renaming it
                sizes.append(path.stat().st_size)
                if clear:
                    path.unlink()
        total += sum(sizes)
        click.echo(f"  {namespace:<9}{len(sizes):>8,} files {sum(sizes) / 1e6:>10,.1f} MB")
    click.echo(f"{'Cleared' if clear else 'In all'}: {total / 1e6:,.1f} MB")
