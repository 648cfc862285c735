"""`asd-host validate`."""

from collections import Counter
from pathlib import Path

import click

import asd_host
from asd_host.cli import terminal
from asd_host.cli.options import PATH, plugin_option
from asd_host.wording import counted, printable


@click.command("validate")
@click.argument("manifest", type=PATH)
@click.option("--data", type=PATH, metavar="DIR", help="Also check it against these recordings.")
@plugin_option
def command(manifest: Path, data: Path | None, plugins: tuple[Path, ...]) -> None:
    """Check a manifest without opening any audio, and list every problem."""
    ensemble = asd_host.validate(manifest, plugins=plugins)
    lines = [f"{manifest} is valid."]
    for member in ensemble.members:
        reads = member.features or "the waveform"
        repeats = f", {member.repeats} repeats" if member.repeats > 1 else ""
        lines.append(f"  {member.detector} reads {reads}; scope {member.scope}{repeats}")
    lines.append(f"  {ensemble.fuser}; scope {ensemble.manifest.fusion.scope}")
    if data:
        from asd_host.api.runs import find_data
        from asd_host.audio.decoding import Decoders
        from asd_host.pipeline.fitting import check_members
        from asd_host.pipeline.fusion import check_labels
        from asd_host.registry.plugins import Registry

        inventory = find_data(ensemble, manifest, data, Decoders.of(Registry(plugins)))
        machines = sorted({r.machine for r in inventory.recordings if r.split == "train"})
        check_members(ensemble, machines)
        check_labels(ensemble, inventory.recordings)
        splits = Counter(recording.split for recording in inventory.recordings)
        found = ", ".join(f"{count:,} {split}" for split, count in splits.items())
        lines.append(f"  {counted(len(machines), 'machine')}; recordings: {found}")
        for text in inventory.notes:
            terminal.note(f"Note: {text}")
    click.echo("\n".join(map(printable, lines)))
