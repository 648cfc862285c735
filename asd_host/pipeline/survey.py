"""What each recording holds: a digest of its bytes, its rate and its length."""

import os
import time
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from asd_host.audio.decoding import Decoders
from asd_host.errors import Cause, DamagedFile, Refusal, UnreadableRecording
from asd_host.recordings.inventory import Recording
from asd_host.registry.digests import code_of, host_code
from asd_host.registry.plugins import load_plugin
from asd_host.store import Cache, key_of
from asd_host.store.stamps import Stamp, content_digest, stamp_of
from asd_host.workers.stage import Progress

# A file changed twice within one tick of its file system's clock keeps its stamp; FAT's is 2 s.
_SETTLED_NS = 2_000_000_000
_FILES_PER_THREAD = 128
_REMEMBERED = ("digest", "decoder", "rate", "seconds", "stamp")


@dataclass(frozen=True)
class Source:
    """A recording and the facts about its file."""

    recording: Recording
    digest: str = ""
    decoder: str = ""
    """The digest of the code that decodes it."""
    rate: int = 0
    seconds: float = 0.0
    stamp: Stamp | None = None
    """As it was when the digest was taken."""
    refusal: Refusal | None = None
    """Why the file cannot be read, in which case nothing else is known."""


def survey(
    recordings: Sequence[Recording], decoders: Decoders, cache: Cache, progress: Progress
) -> list[Source]:
    """One Source for each recording, in order. Unchanged files are not opened."""
    code = [host_code(__name__), *(o.code or code_of(o.module).digest for o in decoders.origins)]
    places = [os.path.split(recording.path) for recording in recordings]
    keys = {folder: key_of(os.path.realpath(folder), code) for folder in {f for f, _ in places}}
    remembered = {folder: _recall(cache, key) for folder, key in keys.items()}

    sources: dict[int, Source] = {}
    for index, (recording, (folder, name)) in enumerate(zip(recordings, places, strict=True)):
        facts = remembered[folder].get(name)
        if facts and (stamp := Stamp(*facts["stamp"])) == stamp_of(recording.path):
            sources[index] = replace(Source(recording, **facts), stamp=stamp)
    settled = time.time_ns() - _SETTLED_NS
    new = [index for index in range(len(recordings)) if index not in sources]
    inspected = _inspect_all([recordings[index] for index in new], decoders, progress)
    learned: dict[str, dict[str, Any]] = defaultdict(dict)
    for index, source in zip(new, inspected, strict=True):
        sources[index] = source
        if source.stamp and source.stamp.ctime_ns < settled:
            folder, name = places[index]
            learned[folder][name] = {fact: getattr(source, fact) for fact in _REMEMBERED}
    for folder, files in learned.items():
        cache.put("digests", keys[folder], {"files": remembered[folder] | files})
    return [sources[index] for index in range(len(recordings))]


def _recall(cache: Cache, key: str) -> dict[str, dict[str, Any]]:
    with suppress(DamagedFile):
        return cache.get("digests", key)["files"]
    return {}


def _inspect_all(
    recordings: list[Recording], decoders: Decoders, progress: Progress
) -> list[Source]:
    step = _FILES_PER_THREAD
    chunks = [recordings[first : first + step] for first in range(0, len(recordings), step)]
    sources: list[Source] = []
    threads = ThreadPoolExecutor(2)  # one waits for the disk while the other computes
    try:
        for chunk in threads.map(
            lambda chunk: [_inspect(each, decoders) for each in chunk], chunks
        ):
            sources += chunk
            progress("Reading", len(sources), len(recordings))
    finally:
        threads.shutdown(cancel_futures=True)
    return sources


def _inspect(recording: Recording, decoders: Decoders) -> Source:
    stamp = stamp_of(recording.path)
    try:
        with decoders.open(recording.path) as sound:
            header, decoder = sound.header, load_plugin(sound.origin).code
        digest = content_digest(recording.path)
    except UnreadableRecording as error:
        return Source(recording, refusal=error.refusal)
    except OSError as error:
        return Source(recording, refusal=Refusal(Cause.CANNOT_OPEN, str(error.strerror)))
    return Source(recording, digest, decoder, header.rate, header.seconds, stamp)
