"""Remembering, across restarts, which files have been scored, and each machine's condition."""

import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from asd_host.builtin.watch.notices import Notify
from asd_host.contract import Machine
from asd_host.errors import UsageError
from asd_host.store.stamps import Stamp

_APPLICATION_ID = 0x41534448  # "ASDH", in SQLite's header
_UPGRADES = (
    ["ALTER TABLE scored ADD COLUMN identity", "ALTER TABLE scored ADD COLUMN digest"],
    ["CREATE TABLE conditions (machine PRIMARY KEY, state)"],
)
"""The statements that lead from each ``user_version`` to the next."""


@dataclass(frozen=True)
class Entry:
    """What is known of a scored file. An entry of version 0 has only ``size_and_time``."""

    size_and_time: str
    identity: str | None
    digest: str | None

    @classmethod
    def of(cls, stamp: Stamp, digest: str | None) -> "Entry":
        return cls(str((stamp.size, stamp.mtime_ns)), str((stamp.ctime_ns, stamp.inode)), digest)

    def fits(self, stamp: Stamp) -> bool:
        """Whether the file is, by all that its file system says, the one that was scored."""
        now = self.of(stamp, None)
        return self.size_and_time == now.size_and_time and self.identity in (None, now.identity)


class Ledger:
    """The files already scored, by their path below the folder."""

    def __init__(self, path: Path, notify: Notify) -> None:
        self._path, self._notify = path, notify
        self._unsaved: dict[bytes, Entry] = {}
        self._conditions: dict[str, str] = {}
        self._failing = False
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            self._database = sqlite3.connect(path, timeout=0, isolation_level=None)
            self._open()
        except sqlite3.Error as error:
            busy = error.sqlite_errorcode == sqlite3.SQLITE_BUSY
            cause = "another watch is running on it" if busy else error
            raise UsageError(f"cannot use the state file {path}: {cause}.") from None

    def get(self, name: str) -> Entry | None:
        if entry := self._unsaved.get(key := os.fsencode(name)):
            return entry
        query = "SELECT stamp, identity, digest FROM scored WHERE path = ?"
        row = self._database.execute(query, (key,)).fetchone()
        return Entry(*row) if row else None

    def enter(self, name: str, entry: Entry) -> None:
        self._unsaved[os.fsencode(name)] = entry
        self.save()

    def condition(self, machine: Machine) -> str | None:
        """The state of the machine's tracker."""
        query = "SELECT state FROM conditions WHERE machine = ?"
        row = self._database.execute(query, (_machine_key(machine),)).fetchone()
        return row[0] if row else None

    def stage_condition(self, machine: Machine, state: str) -> None:
        """Saved together with the next file, so that no file counts twice or not at all."""
        self._conditions[_machine_key(machine)] = state

    def save(self) -> None:
        """A full disk stops no alarm: what cannot be saved is kept in memory, and tried again."""
        rows = [(key, e.size_and_time, e.identity, e.digest) for key, e in self._unsaved.items()]
        write = self._database.executemany
        try:
            with self._transaction():
                write("REPLACE INTO scored VALUES (?, ?, ?, ?)", rows)
                write("REPLACE INTO conditions VALUES (?, ?)", self._conditions.items())
        except sqlite3.Error as error:
            if not self._failing:
                self._notify(f"Cannot write {self._path}: {error}. A restart will repeat files.")
            self._failing = True
        else:
            self._unsaved, self._conditions, self._failing = {}, {}, False

    def close(self) -> None:
        self._database.close()

    def _open(self) -> None:
        execute = self._database.execute
        execute("PRAGMA locking_mode = EXCLUSIVE")
        with self._transaction():
            if not self._path.stat().st_size:
                execute(f"PRAGMA application_id = {_APPLICATION_ID}")
                execute("CREATE TABLE scored (path PRIMARY KEY, stamp)")
            (maker,) = execute("PRAGMA application_id").fetchone()
            (version,) = execute("PRAGMA user_version").fetchone()
            usable = maker == _APPLICATION_ID and version <= len(_UPGRADES)
            for number, statements in enumerate(_UPGRADES[version:] if usable else (), version + 1):
                for statement in (*statements, f"PRAGMA user_version = {number}"):
                    execute(statement)
        if not usable:
            self.close()
            by = "a newer asd-host" if maker == _APPLICATION_ID else "another program"
            raise UsageError(f"{self._path} was made by {by}. Choose another state file.")
        # No wait for the disk at each file. A power cut can repeat files, but never skips one.
        execute("PRAGMA journal_mode = WAL")
        execute("PRAGMA synchronous = NORMAL")

    @contextmanager
    def _transaction(self) -> Iterator[None]:
        with self._database:
            self._database.execute("BEGIN EXCLUSIVE")
            yield


def _machine_key(machine: Machine) -> str:
    return json.dumps([machine.type, machine.id])
