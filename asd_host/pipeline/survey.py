"""What each recording holds: a digest of its bytes, its rate and its length."""

import os
import stat
import time
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import xxhash

from asd_host.audio import read_header
from asd_host.errors import DamagedFile, UnreadableRecording
from asd_host.recordings import Recording
from asd_host.sources import host_code
from asd_host.store import Cache, key_of
from asd_host.workers import Progress

# A file changed twice within one tick of its file system's clock keeps its stamp; FAT's is 2 s.
_SETTLED_NS = 2_000_000_000
_READ_BYTES = 1 << 20
_FILES_PER_THREAD = 128


@dataclass(frozen=True)
class Source:
    """A recording and the facts about its file."""

    recording: Recording
    digest: str = ""
    rate: int = 0
    seconds: float = 0.0
    stamp: tuple[int, ...] = ()
    """Size, mtime, ctime and inode when the digest was taken."""
    problem: str | None = None
    """Why the file cannot be read, in which case nothing else is known."""


def stamp_of(recording: Recording) -> tuple[int, ...]:
    """Empty for a file that is missing or is no regular file."""
    try:
        status = recording.path.stat()
    except OSError:
        return ()
    if not stat.S_ISREG(status.st_mode):
        return ()
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns, status.st_ino


def survey(recordings: Sequence[Recording], cache: Cache, progress: Progress) -> list[Source]:
    """One Source for each recording, in order. Unchanged files are not opened."""
    folders: dict[str, dict[str, int]] = defaultdict(dict)
    for index, recording in enumerate(recordings):
        folder, name = os.path.split(recording.path)
        folders[folder][name] = index
    known: dict[int, list[Any]] = {}
    memories = {folder: _recall(cache, folder) for folder in folders}
    for folder, names in folders.items():
        known |= {
            i: memories[folder][name] for name, i in names.items() if name in memories[folder]
        }

    sources: dict[int, Source] = {}
    for index, recording in enumerate(recordings):
        if index in known and tuple(known[index][3]) == (stamp := stamp_of(recording)):
            digest, rate, seconds, _ = known[index]
            sources[index] = Source(recording, digest, rate, seconds, stamp)
    settled = time.time_ns() - _SETTLED_NS
    new = [index for index in range(len(recordings)) if index not in sources]
    fresh = dict(zip(new, _inspect_all([recordings[i] for i in new], progress), strict=True))
    for folder, names in folders.items():
        learned = {
            name: [source.digest, source.rate, source.seconds, source.stamp]
            for name, index in names.items()
            if (source := fresh.get(index)) and source.stamp and source.stamp[2] < settled
        }
        if learned:
            cache.put("digests", _memory_key(folder), {"files": memories[folder] | learned})
    sources |= fresh
    return [sources[index] for index in range(len(recordings))]


def _memory_key(folder: str) -> str:
    return key_of(os.path.realpath(folder), host_code())


def _recall(cache: Cache, folder: str) -> dict[str, list[Any]]:
    with suppress(DamagedFile):
        return cache.get("digests", _memory_key(folder))["files"]
    return {}


def _inspect_all(recordings: list[Recording], progress: Progress) -> list[Source]:
    step = _FILES_PER_THREAD
    chunks = [recordings[first : first + step] for first in range(0, len(recordings), step)]
    sources: list[Source] = []
    threads = ThreadPoolExecutor(2)  # one waits for the disk while the other computes
    try:
        for chunk in threads.map(lambda chunk: [_inspect(each) for each in chunk], chunks):
            sources += chunk
            progress("Reading", len(sources), len(recordings))
    finally:
        threads.shutdown(cancel_futures=True)
    return sources


def _inspect(recording: Recording) -> Source:
    stamp = stamp_of(recording)
    digest = xxhash.xxh3_128()
    try:
        header = read_header(recording.path)
        with recording.path.open("rb", buffering=0) as file:
            while block := file.read(_READ_BYTES):
                digest.update(block)
    except UnreadableRecording as error:
        return Source(recording, problem=str(error))
    except OSError as error:
        return Source(recording, problem=f"cannot be opened: {error.strerror}")
    return Source(recording, digest.hexdigest(), header.rate, header.seconds, stamp)
