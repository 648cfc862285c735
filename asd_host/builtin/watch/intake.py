"""Which file of a watched folder is to be scored next: new in content, settled and whole."""

import os
import time
from collections import deque
from collections.abc import Callable, Container, Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from asd_host.audio import read_header
from asd_host.audio.decoding import Decoders
from asd_host.builtin.watch.ledger import Entry, Ledger
from asd_host.builtin.watch.notices import Notify
from asd_host.builtin.watch.pending import Pending, PendingFiles
from asd_host.builtin.watch.recorded import RecordingTimes
from asd_host.builtin.watch.scanner import Changes, Scanner
from asd_host.errors import Cause, UnreadableRecording
from asd_host.pipeline.verdicts import Verdict
from asd_host.store.stamps import Stamp, content_digest, stamp_of
from asd_host.wording import counted, duration, listed

POLL_SECONDS = 0.5
_UNFINISHED_PATIENCE = 15
"""A file that looks unfinished is given this many times ``settle`` to grow."""
_MENDABLE = (Cause.UNKNOWN_MACHINE, Cause.CANNOT_OPEN, Cause.DECODER_FAILED)
_RECENT_FILES = 32
_REREAD_BYTES_PER_SECOND = 1 << 20


@dataclass(frozen=True)
class Ready:
    """A file to score now. Pass it to ``accepts`` with its verdict."""

    path: Path
    file: Pending
    digest: str | None


class Intake:
    def __init__(
        self,
        folder: Path,
        decoders: Decoders,
        ledger: Ledger,
        times: RecordingTimes,
        settle: float,
        notify: Notify,
        lose: Callable[[str, str], object],
        patience: Callable[[str], float],
    ) -> None:
        """``lose`` takes a path below the folder and why its sound is lost, and ``patience``
        says how long such a file may go on changing.
        """
        self._folder, self._decoders, self._ledger, self._settle = folder, decoders, ledger, settle
        self._notify, self._lose, self._patience = notify, lose, patience
        self._times, self._scanner = times, Scanner(folder, decoders.suffixes)
        self._pending = PendingFiles(settle)
        self._failed: dict[str, Stamp] = {}  # for a cause that a restart or a new model may mend
        self._recent: deque[str] = deque(maxlen=_RECENT_FILES)
        self._others: dict[str, tuple[str, Stamp | None, float]] = {}
        self._vanished: list[Pending] = []
        self._arrivals: deque[tuple[int, float]] = deque(maxlen=10_000)  # inode and time
        self._reread_after = 0.0

    def __len__(self) -> int:
        return len(self._pending) + len(self._vanished)

    def start(self) -> dict[str, Stamp]:
        """The first look. Returns all the recordings that are there, scored or not."""
        changes = self._scanner.poll()
        stamps = self._stamps(changes.files)
        self._queue(stamps, arriving=False)
        self._name_others(_passed_over(changes, stamps))
        self._unreadable(changes.unreadable)
        return stamps

    def poll(self) -> None:
        changes, old = self._scanner.poll(), self._scanner.old_files()
        self._unreadable(changes.unreadable)
        stamps = self._stamps([*changes.files, *self._recent, *old])
        now = time.monotonic()
        self._arrivals += ((stamps[name].inode, now) for name in changes.files if name in stamps)
        self._queue(stamps)
        self._reread({name: stamps[name] for name in old if name in stamps})
        for file in self._vanished:
            renamed = any(i == file.stamp.inode and t > file.found for i, t in self._arrivals)
            if not renamed and not (self._folder / file.name).exists():
                self._lose(file.name, f"{file.name} was deleted before it was scored")
        self._vanished.clear()
        self._follow_others(
            _passed_over(changes, stamps.keys() | {n for n in changes.files if n in self._pending})
        )

    def retry_failed(self) -> None:
        failed, self._failed = self._failed, {}
        self._queue(self._stamps(failed), arriving=False)

    def next(self) -> Ready | None:
        """The next file to score, or None if none is ready yet."""
        while file := self._pending.next_due():
            path = self._folder / file.name
            if (stamp := stamp_of(path)) is None:
                self._pending.remove(file)
                self._vanished.append(file)  # or renamed, as the next poll will show
            elif stamp != file.stamp:
                self._changed(file, stamp)
            elif self._is_young(file) and not self._looks_whole(path):
                self._pending.retry(file, POLL_SECONDS)
            else:
                digest, known = _digest(path), self._ledger.get(_key(file.name))
                ready = Ready(path, file, digest)
                if not (digest and known and known.digest == digest):
                    return ready
                self.enter(ready, None)  # only its time or permissions have changed
        return None

    def accepts(self, ready: Ready, verdict: Verdict) -> bool:
        """Whether the verdict is on the whole file. If not, the file will come again."""
        file, stamp = ready.file, stamp_of(ready.path)
        if stamp and stamp != file.stamp:
            self._changed(file, stamp)
        elif verdict.refusal and not stamp:
            self._pending.retry(file, 0)
        elif verdict.refusal and verdict.refusal.cause is Cause.CUT_OFF and self._is_young(file):
            self._pending.retry(file, max(POLL_SECONDS, self._settle))
        else:
            return True
        return False

    def enter(self, ready: Ready, verdict: Verdict | None) -> None:
        file = ready.file
        self._pending.remove(file)
        self._recent.append(file.name)
        if verdict and verdict.refusal and verdict.refusal.cause in _MENDABLE:
            self._failed[file.name] = file.stamp
        else:
            self._ledger.enter(_key(file.name), Entry.of(file.stamp, ready.digest))

    def _stamps(self, names: Iterable[str]) -> dict[str, Stamp]:
        root = f"{self._folder}{os.sep}"
        unseen = (name for name in names if name not in self._pending)
        return {name: stamp for name in unseen if (stamp := stamp_of(root + name))}

    def _queue(self, stamps: dict[str, Stamp], *, arriving: bool = True) -> None:
        new = {}
        for name, stamp in stamps.items():
            entry = self._ledger.get(_key(name))
            if not (entry and entry.fits(stamp)):
                if self._failed.get(name) != stamp:
                    new[name] = stamp
            elif entry.identity is None:  # trusted, and from now on followed like the others
                self._ledger.enter(_key(name), Entry.of(stamp, None))
        self._pending.add(new, self._times.of(new, arriving=arriving))

    def _reread(self, stamps: dict[str, Stamp]) -> None:
        """Slowly take the digests that old entries lack, and check those that stamps cannot."""
        for name, stamp in stamps.items():
            if time.monotonic() < self._reread_after:
                return
            entry = None if name in self._pending else self._ledger.get(_key(name))
            if entry and entry.fits(stamp) and not (entry.digest and stamp.shows_changes):
                seconds = stamp.size / _REREAD_BYTES_PER_SECOND
                self._reread_after = (
                    max(self._reread_after, time.monotonic() - POLL_SECONDS) + seconds
                )
                digest = _digest(self._folder / name)
                if not entry.digest:
                    self._ledger.enter(_key(name), Entry.of(stamp, digest))
                elif digest != entry.digest:
                    self._pending.add({name: stamp}, self._times.of({name: stamp}, arriving=True))

    def _changed(self, file: Pending, stamp: Stamp) -> None:
        file.stamp, file.unchanged_since = stamp, time.monotonic()
        self._pending.retry(file, self._settle or POLL_SECONDS)
        waited = file.unchanged_since - file.found
        if not file.reported and not file.in_backlog and waited > self._patience(file.name):
            file.reported = True
            self._lose(file.name, f"{file.name} has not stopped changing for {duration(waited)}")

    def _is_young(self, file: Pending) -> bool:
        return time.monotonic() - file.unchanged_since < _UNFINISHED_PATIENCE * self._settle

    def _looks_whole(self, path: Path) -> bool:
        with suppress(UnreadableRecording):
            return read_header(path, decoders=self._decoders).closed
        return False

    def _unreadable(self, folders: dict[str, str]) -> None:
        for prefix, cause in folders.items():
            self._lose(prefix, f"the folder {self._folder / prefix}: {cause}")

    def _follow_others(self, found: dict[str, str]) -> None:
        """Name what is no recording once it has settled: it may be a recording's partial file."""
        now, settled = time.monotonic(), {}
        self._others |= {name: (why, None, now) for name, why in found.items()}
        for name, (why, stamp, since) in list(self._others.items())[:1000]:
            del self._others[name]
            if not os.path.lexists(path := self._folder / name):
                continue
            if (current := stamp_of(path)) != stamp:
                self._others[name] = why, current, now
            elif now - since < self._settle:
                self._others[name] = why, stamp, since
            else:
                settled[name] = why
        self._name_others(settled)

    def _name_others(self, others: dict[str, str]) -> None:
        for cause in dict.fromkeys(others.values()):
            names = sorted(name for name, why in others.items() if why == cause)
            self._notify(
                f"Passed over {counted(len(names), 'file')} ({cause}): {listed(names, 50)}"
            )


def _passed_over(changes: Changes, found: Container[str]) -> dict[str, str]:
    lost = (name for name in changes.files if name not in found)
    return changes.passed_over | dict.fromkeys(lost, "a broken link, or not permitted")


def _key(name: str) -> str:
    return name.replace("/", os.sep)


def _digest(path: Path) -> str | None:
    with suppress(OSError):  # scoring it will give the cause
        return content_digest(path)
    return None
