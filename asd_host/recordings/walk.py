"""Finding the audio files below a folder."""

import os
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from asd_host.audio.decoding import Decoders
from asd_host.errors import UsageError
from asd_host.recordings.inventory import Findings, natural

MAX_ENTRIES = 2_000_000
_SYSTEM_FOLDERS = frozenset(
    {"__macosx", "$recycle.bin", "system volume information", "@eadir", "lost+found"}
)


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


def walk(
    root: Path, findings: Findings, decoders: Decoders | None = None, prefix: str = ""
) -> list[Folder]:
    """List the folders with audio at or below ``root``, and add the rest to ``findings``."""
    if not root.is_dir():
        raise UsageError(f"{root}: {'not a folder' if root.exists() else 'no such folder'}.")
    suffixes = (decoders or Decoders.of()).suffixes
    above = absolute(root).parts[1:] or ("machine",)
    # A link to a folder above the root would bring in all of the root's neighbours.
    seen = {_identity(parent) for parent in root.resolve().parents}
    waiting: deque[tuple[Path, tuple[str, ...]]] = deque([(root, ())])
    folders = []
    count = 0
    while waiting:
        path, parts = waiting.popleft()
        here = prefix + "".join(f"{part}/" for part in parts)
        try:
            identity = _identity(path)
            if identity in seen and parts:
                findings.ignored.append(f"{here} (a link to a folder that is already covered)")
                continue
            seen.add(identity)
            with os.scandir(path) as scan:
                entries = sorted(scan, key=lambda entry: entry.name)
        except OSError as error:
            if not parts:
                raise UsageError(f"{root}: cannot be read: {error.strerror}.") from error
            findings.leave_out(here, f"folder cannot be read: {error.strerror}")
            continue
        count += len(entries)
        if count > MAX_ENTRIES:
            raise UsageError(f"{root} holds over {MAX_ENTRIES:,} files. Name a folder below it.")
        files = []
        for entry in entries:
            name = entry.name
            if name.startswith(".") or name.lower() in _SYSTEM_FOLDERS:
                findings.ignored.append(here + name)
            elif _is_folder(entry):
                # Links wait until last, so that a folder is found under its real name.
                add = waiting.append if entry.is_symlink() else waiting.appendleft
                add((path / name, (*parts, name)))
            elif name[name.rfind(".") :].lower() in suffixes and _is_file(entry):
                files.append(name)
            else:
                findings.ignored.append(here + name)
        if files:
            folders.append(Folder(path, above, parts, here, tuple(files)))
    return sorted(folders, key=lambda folder: natural(folder.prefix))


def find_files(
    paths: Sequence[Path], decoders: Decoders | None = None
) -> tuple[list[Path], list[str]]:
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
    return list(found.values()), list(findings.inventory().ignored)


def _identity(path: Path) -> tuple[int, int] | Path:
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
