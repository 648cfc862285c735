"""Telling whether a file is still the one that it was."""

import os
import stat
from pathlib import Path
from typing import NamedTuple

import xxhash

_READ_BYTES = 1 << 20


class Stamp(NamedTuple):
    size: int
    mtime_ns: int
    ctime_ns: int
    inode: int

    @property
    def shows_changes(self) -> bool:
        """False where ctime is no change time: on Windows, and on FAT with its coarse clock."""
        return os.name != "nt" and self.ctime_ns % 10_000_000 != 0


def stamp_of(path: Path | str) -> Stamp | None:
    """None for a file that is missing or is no regular file."""
    try:
        status = os.stat(path)  # noqa: PTH116 (a Path costs more than the call)
    except OSError:
        return None
    if not stat.S_ISREG(status.st_mode):
        return None
    return Stamp(status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino)


def content_digest(path: Path) -> str:
    digest = xxhash.xxh3_128()
    with path.open("rb", buffering=0) as file:
        while block := file.read(_READ_BYTES):
            digest.update(block)
    return digest.hexdigest()
