"""A unit of work, and the trace that it leaves of what it is doing."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO, Generic, TypeVar

from asd_host.registry.guard import blame

T = TypeVar("T")
_RECORD_BYTES = 2048
_STEP = 0.005


class Reporter:
    """A task's progress and current call, kept in a small file that outlives its process."""

    def __init__(
        self, file: BinaryIO | None = None, on_progress: Callable[[float], object] = lambda _: None
    ) -> None:
        """A task in the host's own process needs no file: ``on_progress`` gets its fractions."""
        self._file, self._on_progress = file, on_progress
        self._fraction, self._doing = 0.0, ""

    @contextmanager
    def calling(self, who: object, doing: str) -> Iterator[None]:
        """Around a call into a plugin: it is named if it raises, and if it kills the process."""
        self._doing = f"{who} killed its worker while {doing}"
        self._write()
        with blame(str(who), doing):
            yield
        self._doing = ""
        self._write()

    def advance(self, fraction: float) -> None:
        self._on_progress(fraction)
        if abs(fraction - self._fraction) >= _STEP:
            self._fraction = fraction
            self._write()

    def _write(self) -> None:
        if self._file:
            record = f"{self._fraction:.4f} {self._doing}".encode(errors="replace")
            with suppress(OSError):
                self._file.seek(0)
                self._file.write(record[:_RECORD_BYTES].ljust(_RECORD_BYTES))

    @staticmethod
    def read(path: Path) -> tuple[float, str]:
        """The fraction done, and whom to blame if the worker is dead."""
        try:
            fraction, _, doing = path.read_text("utf-8", "replace").partition(" ")
            return min(1.0, float(fraction)), doing.rstrip()
        except (OSError, ValueError):
            return 0.0, ""


@dataclass(frozen=True)
class Task(Generic[T]):
    work: Callable[[Reporter], T]
    """Must survive pickling, and may be run again after a failure."""
    seconds: float
    """Seconds of sound that it handles: a rough measure of its size."""
    thread_safe: bool
    """All the components that it calls declare that they can run in the host's threads."""

    def run(self, report_file: Path) -> T:
        with report_file.open("wb", buffering=0) as file:
            return self.work(Reporter(file))
