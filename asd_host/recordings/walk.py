"""Finding the audio files below a folder."""

import os
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypeAlias

from asd_host.audio.decoding import Decoders
from asd_host.errors import Cause, Refusal, UsageError
from asd_host.recordings.inventory import Findings, Inventory, natural

MAX_ENTRIES = 2_000_000
_SYSTEM_FOLDERS = frozenset(
    {"__macosx", "$recycle.bin", "system volume information", "@eadir", "lost+found"}
)
_SPECIAL = "a pipe or a device"

Identity: TypeAlias = tuple[int, int] | Path


@dataclass(frozen=True)
class Listing:
    """The names in one folder, in no order."""

    files: list[str] = field(default_factory=list)
    """The recordings."""
    folders: list[str] = field(default_factory=list)
    links: list[str] = field(default_factory=list)
    """To folders."""
    passed_over: dict[str, str] = field(default_factory=dict)
    """With the cause."""


@dataclass(frozen=True)
class Folder:
    """A folder that holds audio files itself."""

    path: Path
    above: tuple[str, ...]
    """The names of the folders down to the root, whose own name comes last."""
    parts: tuple[str, ...]
    """The names of the folders from below the root down to this one."""
    prefix: str
    """What goes before a file's name to make its recording's name."""
    files: tuple[str, ...]


def absolute(path: Path) -> Path:
    """Without "..", and with links kept: a link's name is the one that the user chose."""
    return Path(os.path.normpath(path.absolute()))


def prefix_from(base: Path, folder: Path) -> str:
    """What the names of a folder's recordings start with, seen from ``base``: "../eval_data/"."""
    try:
        step = Path(os.path.relpath(absolute(folder), absolute(base)))
    except ValueError:  # on another Windows drive
        step = absolute(folder)
    return f"{step.as_posix()}/" if step.parts else ""


def list_folder(path: Path, suffixes: frozenset[str]) -> Listing:
    listing = Listing()
    with os.scandir(path) as entries:
        for entry in entries:
            name = entry.name
            if name.startswith(".") or name.lower() in _SYSTEM_FOLDERS:
                listing.passed_over[name] = "hidden"
            elif _is_folder(entry):
                (listing.links if entry.is_symlink() else listing.folders).append(name)
            elif name[name.rfind(".") :].lower() not in suffixes:
                listing.passed_over[name] = "no recording by its suffix"
            elif _is_file(entry):
                listing.files.append(name)
            else:
                listing.passed_over[name] = _SPECIAL
    return listing


def walk(
    root: Path, findings: Findings, decoders: Decoders | None = None, prefix: str = ""
) -> list[Folder]:
    """List the folders with audio at or below ``root``, and add the rest to ``findings``."""
    if not root.is_dir():
        raise UsageError(f"{root}: {'not a folder' if root.exists() else 'no such folder'}.")
    suffixes = (decoders or Decoders.of()).suffixes
    above = absolute(root).parts[1:] or ("machine",)
    # A link to a folder above the root would bring in all of the root's neighbours.
    seen = {folder_identity(parent) for parent in root.resolve().parents}
    waiting: deque[tuple[Path, tuple[str, ...]]] = deque([(root, ())])
    folders = []
    count = 0
    while waiting:
        path, parts = waiting.popleft()
        here = prefix + "".join(f"{part}/" for part in parts)
        try:
            identity = folder_identity(path)
            if identity in seen and parts:
                findings.ignored.append(f"{here} (a link to a folder that is already covered)")
                continue
            seen.add(identity)
            listing = list_folder(path, suffixes)
        except OSError as error:
            if not parts:
                raise UsageError(f"{root}: cannot be read: {error.strerror}.") from error
            findings.unreadable[here] = Refusal(Cause.CANNOT_OPEN, f"a folder: {error.strerror}")
            continue
        count += len(listing.files) + len(listing.passed_over) + len(listing.folders)
        if count > MAX_ENTRIES:
            raise UsageError(f"{root} holds over {MAX_ENTRIES:,} files. Name a folder below it.")
        findings.ignored += [
            here + name + f" ({cause})" * (cause == _SPECIAL)
            for name, cause in sorted(listing.passed_over.items())
        ]
        waiting.extendleft((path / name, (*parts, name)) for name in sorted(listing.folders))
        # Links wait until last, so that a folder is found under its real name.
        waiting.extend((path / name, (*parts, name)) for name in sorted(listing.links))
        if listing.files:
            folders.append(Folder(path, above, parts, here, tuple(sorted(listing.files))))
    return sorted(folders, key=lambda folder: natural(folder.prefix))


def find_files(
    paths: Sequence[Path], decoders: Decoders | None = None
) -> tuple[list[Path], Inventory]:
    """The files named and the audio files below the folders named, and what was passed over.

    A file that is named is taken whatever its suffix. One that is reached twice counts once.
    """
    findings = Findings()
    found: dict[tuple[Path, str], Path] = {}
    for path in paths:
        if not path.exists():
            raise UsageError(f"{path}: no such file or folder.")
        if not path.is_dir():
            found.setdefault((path.parent.resolve(), path.name), path)
            continue
        for folder in walk(path, findings, decoders, path.as_posix().rstrip("/") + "/"):
            real = folder.path.resolve()
            for name in sorted(folder.files, key=natural):
                found.setdefault((real, name), folder.path / name)
    return list(found.values()), findings.inventory()


def folder_identity(path: Path) -> Identity:
    status = path.stat()
    return (status.st_dev, status.st_ino) if status.st_ino else path.resolve()


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # a link that leads to itself
        return False


def _is_file(entry: os.DirEntry[str]) -> bool:
    """A pipe would block its reader. A broken link counts, so that it is reported as unreadable."""
    try:
        return entry.is_file() or (entry.is_symlink() and not Path(entry.path).exists())
    except OSError:
        return True
