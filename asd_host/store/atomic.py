"""Writing a file so that a kill, a full disk or a reader never meets half of it."""

import os
import secrets
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from asd_host.errors import AsdError, UsageError

_PARTIAL = ".asd-partial"
_ABANDONED_SECONDS = 24 * 3600


@contextmanager
def replacing(path: Path, *, durable: bool = True) -> Iterator[Path]:
    """Give a temporary name beside ``path``, and rename it to ``path`` if the block succeeds.

    ``durable`` flushes to the disk first. The cache leaves that out: its files carry checksums
    and can be made again.
    """
    partial = _partial_in(path.parent)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield partial
        if durable:
            with partial.open("r+b") as file:
                os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error
        raise AsdError(f"cannot write {path}: {cause}") from error
    finally:
        with suppress(OSError):
            partial.unlink()


def require_writable(folder: Path) -> None:
    """Raise OSError if no file can be made. On Windows, ``tempfile`` would retry for ever."""
    (probe := _partial_in(folder)).touch(exist_ok=False)
    probe.unlink()


def _partial_in(folder: Path) -> Path:
    return folder / f".{secrets.token_hex(8)}{_PARTIAL}"


def partial_files(folder: Path) -> list[Path]:
    return list(folder.glob(f".*{_PARTIAL}"))


def remove_abandoned(folder: Path) -> None:
    """Delete what killed runs left behind, sparing what a live one is still writing."""
    for partial in partial_files(folder):
        with suppress(OSError):
            if time.time() - partial.stat().st_mtime > _ABANDONED_SECONDS:
                partial.unlink()


def not_ours(path: Path) -> UsageError:
    """The refusal to replace what another program, or a person, has made."""
    what = "is a folder" if path.is_dir() else "was not made by asd-host, so it is not replaced"
    return UsageError(f"{path} {what}. Move it, or choose another name for the output.")
