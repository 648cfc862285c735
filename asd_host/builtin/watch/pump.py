"""Reading a stream in a thread, so that the watch stays awake when the stream stalls."""

import io
import queue
import select
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import BinaryIO, Generic, TypeVar, cast

T = TypeVar("T")

_WAKE_SECONDS = 0.1
_AHEAD = 4


class Pump(Generic[T]):
    """The items that ``decode`` makes of a stream, a few ahead of the reader."""

    def __init__(self, stream: BinaryIO, decode: Callable[[BinaryIO], Iterable[T]]) -> None:
        self._closed = threading.Event()
        self._items: queue.Queue[T | BaseException] = queue.Queue(_AHEAD)
        source = cast(BinaryIO, _Interruptible(stream, self._closed))
        threading.Thread(target=self._run, args=(decode, source), daemon=True).start()

    def get(self) -> T | None:
        """The next item, or None if none comes soon. Raises EOFError at the end."""
        try:
            item = self._items.get(timeout=_WAKE_SECONDS)
        except queue.Empty:
            return None
        if isinstance(item, BaseException):
            raise item
        return item

    def close(self) -> None:
        self._closed.set()

    def _run(self, decode: Callable[[BinaryIO], Iterable[T]], source: BinaryIO) -> None:
        try:
            for item in decode(source):
                self._put(item)
            self._put(EOFError())
        except BaseException as error:
            self._put(error)

    def _put(self, item: T | BaseException) -> None:
        while not self._closed.is_set():
            with suppress(queue.Full):
                return self._items.put(item, timeout=_WAKE_SECONDS)
        return None


class _Interruptible:
    """Waits outside the stream's lock: a thread that holds it would keep Python from exiting."""

    def __init__(self, stream: BinaryIO, closed: threading.Event) -> None:
        self._stream, self._closed = stream, closed
        self._read = getattr(stream, "read1", stream.read)
        # Others, such as a decompressor, may hold bytes that their descriptor does not show.
        self._selectable = isinstance(stream, io.BufferedReader | io.RawIOBase)

    def read(self, count: int) -> bytes:
        while not self._closed.is_set():
            try:
                if self._selectable and not select.select([self._stream], [], [], _WAKE_SECONDS)[0]:
                    continue
            except (OSError, ValueError):  # Windows selects only on sockets
                self._selectable = False
            return self._read(count)
        return b""
