"""From a root and the name of its layout to an inventory."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, TypeAlias

from asd_host.audio.decoding import Decoders
from asd_host.builtin.layouts import dcase, folders, mimii, table
from asd_host.errors import UsageError, suggest
from asd_host.recordings import csv_files, names
from asd_host.recordings.inventory import Findings, Inventory
from asd_host.recordings.walk import Folder, prefix_from, walk
from asd_host.wording import listed

Layout: TypeAlias = Literal["dcase", "mimii", "folders", "table"]

_READERS = {"dcase": dcase.read, "mimii": mimii.read, "folders": folders.read}
_SHAPES = {
    "dcase": dcase.SHAPE,
    "mimii": mimii.SHAPE,
    "folders": folders.SHAPE,
    "table": "a CSV file with the columns path, machine, split and label",
}


def find_recordings(
    root: Path,
    layout: Layout,
    *,
    extra: Sequence[Path] = (),
    types: Sequence[str] = (),
    decoders: Decoders | None = None,
) -> Inventory:
    """List the recordings under ``root`` and the ``extra`` roots, which share one layout.

    ``types`` keeps only those machine types.
    """
    findings = Findings()
    roots = [root, *extra]
    for one in roots:
        if not one.exists():
            raise UsageError(f"{one}: no such file or folder.")
    if layout == "table":
        for one in roots:
            if one.is_dir() and not table.tables_in(one):
                raise misfit(one, layout, walk(one, findings, decoders), findings)
        table.read([table.locate(one) for one in roots], findings)
        if not findings.recordings:
            raise UsageError(" ".join([f"{root} lists no recordings.", *findings.reasons()]))
    else:
        _read_trees(roots, layout, findings, decoders)
    if types:
        _keep_types(root, types, findings)
    return findings.inventory()


def likely_layout(tree: Sequence[Folder]) -> Layout:
    """The layout that most of a tree's files fit."""
    half = sum(len(folder.files) for folder in tree) / 2
    named = sum(
        names.parse_dcase(file) is not None
        for folder in tree
        if dcase.locate(folder)
        for file in folder.files
    )
    if named > half:
        return "dcase"
    raw = sum(len(folder.files) for folder in tree if mimii.locate(folder))
    return "mimii" if raw > half else "folders"


def misfit(root: Path, layout: str, tree: Sequence[Folder], findings: Findings) -> UsageError:
    """Say what a root holds instead of recordings in this layout, and what would fit."""
    if not tree:
        message = f"{root} holds no recordings."
        if findings.ignored:
            message += f" Passed over: {listed(findings.ignored)}."
        if any(name.lower().endswith(".zip") for name in findings.ignored):
            message += " Unpack the zip files first."
        if layout != "table" and table.tables_in(root):
            message += " To take the recordings from a CSV file, use the table layout."
        return UsageError(" ".join([message, *findings.reasons()]))
    fitting = likely_layout(tree)
    if fitting == layout:
        return UsageError(" ".join([f"{root} holds no usable recordings.", *findings.reasons()]))
    count = sum(len(folder.files) for folder in tree)
    return UsageError(
        f"{root} is not in the {layout} layout, which is {_SHAPES[layout]}. It holds {count:,} "
        f"audio files, such as {tree[0].prefix}{tree[0].files[0]}. Use `layout: {fitting}`."
    )


def _read_trees(
    roots: Sequence[Path], layout: Layout, findings: Findings, decoders: Decoders | None
) -> None:
    trees = []
    unique: dict[Path, Folder] = {}
    for root in roots:
        if root.suffix.lower() in csv_files.SUFFIXES and root.is_file():
            raise UsageError(f"{root} is a table, not a {layout} folder. Use `layout: table`.")
        tree = walk(root, findings, decoders, prefix_from(roots[0], root))
        if not tree:
            raise misfit(root, layout, tree, findings)
        trees.append(tree)
        for folder in tree:
            unique.setdefault(folder.path.resolve(), folder)
    _READERS[layout](list(unique.values()), findings)
    used = {one.name.rpartition("/")[0] for one in findings.recordings}
    for root, tree in zip(roots, trees, strict=True):
        if not any(unique[folder.path.resolve()].prefix[:-1] in used for folder in tree):
            raise misfit(root, layout, tree, findings)


def _keep_types(root: Path, types: Sequence[str], findings: Findings) -> None:
    present = {one.machine.type.casefold(): one.machine.type for one in findings.recordings}
    for kind in types:
        if kind.casefold() not in present:
            raise UsageError(
                f'{root} has no machine type "{kind}".{suggest(kind, present.values())} '
                f"It has {listed(sorted(present.values()), 20)}."
            )
    wanted = {kind.casefold() for kind in types}
    findings.recordings = [r for r in findings.recordings if r.machine.type.casefold() in wanted]
