"""Finding what is new below a folder, at a cost that does not grow with what is old.

A poll lists only the folders whose time has changed, among the recently active ones and a slice of
the others. A slow sweep goes over all files, for those that were changed in place.
"""

import time
from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from asd_host.recordings.inventory import natural
from asd_host.recordings.walk import Identity, Listing, folder_identity, list_folder

_ACTIVE_FOLDERS = 64
_PER_POLL = 200
"""Quiet folders, and old files, that one poll looks at."""
_COARSEST_CLOCK_NS = 2_000_000_000  # FAT's
_MOST_LISTING_TIME = 0.1
"""A folder of very many files is listed no more often than takes this share of the time."""


@dataclass
class Changes:
    """Paths are text, below the root and with forward slashes."""

    files: list[str] = field(default_factory=list)
    """Recordings that were not there before, in order."""
    passed_over: dict[str, str] = field(default_factory=dict)
    """With the cause."""
    unreadable: dict[str, str] = field(default_factory=dict)
    """Folders that have become so, with the cause. The root is ""."""


@dataclass
class _Folder:
    identity: Identity | None = None
    changed_ns: tuple[int, int] | None = None
    names: frozenset[str] = frozenset()
    """Of all that is in it but folders."""
    not_before: float = 0.0
    error: str | None = None


class Scanner:
    def __init__(self, root: Path, suffixes: frozenset[str]) -> None:
        self._root, self._suffixes = root, suffixes
        self._folders = {"": _Folder()}
        self._covered = {folder_identity(parent): "/" for parent in root.resolve().parents}
        self._active: deque[str] = deque(maxlen=_ACTIVE_FOLDERS)
        self._rota: Iterator[str] = iter(())
        self._sweep: Iterator[str] = iter(())

    def poll(self) -> Changes:
        changes = Changes()
        if not (quiet := list(islice(self._rota, _PER_POLL))):
            self._rota = iter(list(self._folders))
            quiet = list(islice(self._rota, _PER_POLL))
        waiting = deque(dict.fromkeys(["", *self._active, *quiet]))
        while waiting:
            if listing := self._list(prefix := waiting.popleft(), changes):
                self._note(prefix, listing, changes, waiting)
        changes.files.sort(key=natural)
        return changes

    def old_files(self) -> list[str]:
        """The next few recordings of an endless round."""
        if not (names := list(islice(self._sweep, _PER_POLL))):
            self._sweep = self._all_names()
            names = list(islice(self._sweep, _PER_POLL))
        return [name for name in names if name]

    def _all_names(self) -> Iterator[str]:
        for prefix, folder in list(self._folders.items()):
            folder.changed_ns = None  # on some shares a folder's time never changes
            yield ""
            for name in folder.names:
                is_recording = name[name.rfind(".") :].lower() in self._suffixes
                yield prefix + name if is_recording and not name.startswith(".") else ""

    def _list(self, prefix: str, changes: Changes) -> Listing | None:
        """A folder's content, if it may have changed."""
        folder, path = self._folders.get(prefix), self._root / prefix
        if folder is None or (began := time.monotonic()) < folder.not_before:
            return None
        try:
            status = path.stat()
            if (times := (status.st_mtime_ns, status.st_ctime_ns)) == folder.changed_ns:
                return None
            identity = folder_identity(path)
            if prefix and self._covered.setdefault(identity, prefix) != prefix:
                if not folder.error:
                    changes.passed_over[prefix] = folder.error = "a link to a covered folder"
                return None
            listing = list_folder(path, self._suffixes)
        except OSError as error:
            self._fail(prefix, folder, error, changes)
            return None
        self._covered[identity], folder.identity, folder.error = prefix, identity, None
        # A second change within the same tick of the file system's clock would not show.
        recent = abs(time.time_ns() - status.st_mtime_ns) < _COARSEST_CLOCK_NS
        folder.changed_ns = None if recent else times
        folder.not_before = began + (time.monotonic() - began) / _MOST_LISTING_TIME
        return listing

    def _fail(self, prefix: str, folder: _Folder, error: OSError, changes: Changes) -> None:
        gone = isinstance(error, FileNotFoundError | NotADirectoryError)
        if gone and folder.identity:
            self._covered.pop(folder.identity, None)
        if gone and prefix:  # old days' folders are cleared away
            del self._folders[prefix]
            return
        if not folder.error:
            cause = "it is gone" if gone else f"it cannot be read: {error.strerror}"
            changes.unreadable[prefix] = cause
        self._folders[prefix] = _Folder(error=error.strerror or str(error))

    def _note(self, prefix: str, listing: Listing, changes: Changes, waiting: deque[str]) -> None:
        folder = self._folders[prefix]
        names = frozenset([*listing.files, *listing.passed_over])
        if new := names - folder.names:
            changes.files += [prefix + name for name in new if name not in listing.passed_over]
            changes.passed_over |= {
                prefix + name: why for name, why in listing.passed_over.items() if name in new
            }
            if prefix not in self._active:
                self._active.append(prefix)
        folder.names = names
        # Links come last, so that a folder is found under its real name.
        for names_below, add in (
            (listing.folders, waiting.appendleft),
            (listing.links, waiting.append),
        ):
            for name in names_below:
                if (below := f"{prefix}{name}/") not in self._folders:
                    self._folders[below] = _Folder()
                    self._active.append(below)
                    add(below)
