"""Remembering, across restarts, which files of a watched folder have been scored."""

import os
import sqlite3
from pathlib import Path
from typing import TypeAlias

from asd_host.errors import UsageError

Stamp: TypeAlias = tuple[int, int]
"""A file's size and mtime."""

_APPLICATION_ID = 0x41534448  # "ASDH", in SQLite's header


class Ledger:
    """The files already scored. It is on disk, so memory does not grow with them."""

    def __init__(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            self._database = sqlite3.connect(path, timeout=0, isolation_level=None)
            self._database.execute("PRAGMA locking_mode = EXCLUSIVE")
            self._database.execute("BEGIN EXCLUSIVE")
            if not path.stat().st_size:
                self._database.execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                self._database.execute("CREATE TABLE scored (path PRIMARY KEY, stamp)")
            (maker,) = self._database.execute("PRAGMA application_id").fetchone()
            self._database.execute("COMMIT")
        except sqlite3.Error as error:
            busy = error.sqlite_errorcode == sqlite3.SQLITE_BUSY
            cause = "another watch is running on it" if busy else error
            raise UsageError(f"cannot use the state file {path}: {cause}.") from None
        if maker != _APPLICATION_ID:
            self.close()
            raise UsageError(f"{path} was not made by asd-host. Choose another state file.")

    def has(self, path: Path, stamp: Stamp) -> bool:
        query = "SELECT 1 FROM scored WHERE path = ? AND stamp = ?"
        return bool(self._database.execute(query, (os.fsencode(path), str(stamp))).fetchone())

    def enter(self, path: Path, stamp: Stamp) -> None:
        self._database.execute("REPLACE INTO scored VALUES (?, ?)", (os.fsencode(path), str(stamp)))

    def close(self) -> None:
        self._database.close()
