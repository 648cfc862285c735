"""A pipe's bytes, divided into parts wherever a recorder starts again with a header."""

import os
import select
import time
from typing import BinaryIO

from asd_host.builtin.formats.signatures import Signature, broken_off, find_signature, undecided
from asd_host.errors import Cause, UnreadableRecording

_READ_BYTES = 1 << 16
_POLL_SECONDS = 0.01


class Pipe:
    """Reads like a stream that ends with the current part, until ``next_part`` is called."""

    def __init__(self, stream: BinaryIO) -> None:
        self.container: str | None = None
        """That of the current part. None for a start without a header."""
        self.failure: UnreadableRecording | None = None
        """Why the stream could not be read on. The bytes that came before are still given."""
        self._stream, self._ended = stream, False
        self._ready = bytearray()  # Known to be of this part.
        self._rest = b""  # Not yet known to be.
        self._length = 0  # Bytes of this part before the rest.
        self._current: Signature | None = None
        self._next: Signature | None = None

    def peek(self, count: int, position: int = 0) -> bytes:
        """Wait for ``count`` bytes from ``position`` on. There are fewer where the part ends."""
        while len(self._ready) < position + count and self._advance():
            pass
        return bytes(self._ready[position : position + count])

    def read(self, count: int = _READ_BYTES) -> bytes:
        """Wait for one byte, and take as many as have come, up to ``count``."""
        self.peek(1)
        data = bytes(self._ready[:count])
        del self._ready[:count]
        return data

    def skip(self, count: int) -> None:
        while count and (data := self.read(min(count, _READ_BYTES))):
            count -= len(data)

    def unread(self, data: bytes) -> None:
        self._ready[:0] = data

    def next_part(self) -> bool:
        """Drop what is left of this part. False at the end of the stream."""
        while self.read():
            pass
        if self._next is None:
            return False
        self._current, self._next = self._next, None
        self.container = self._current.container
        self._length = 0
        self._release(len(self._current.template))
        return True

    def _advance(self) -> bool:
        """Make more bytes ready. False where the part has no more."""
        while self._next is None:
            found = find_signature(self._rest)
            while found and found.is_inside(self.container, self._length + found.offset):
                found = find_signature(self._rest, found.offset + 1)
            if found:
                # A recorder may have died within the first bytes of its header.
                before = self._rest[: found.offset]
                known = (found, self._current or found)
                broken = max(broken_off(before), *(s.false_start(before) for s in known))
                self._release(found.offset - broken)
                self._rest, self._next = self._rest[broken:], found
                return True
            if count := len(self._rest) - (broken_off if self._ended else undecided)(self._rest):
                self._release(count)
                return True
            if self._ended:
                break
            data = self._receive()
            self._rest, self._ended = self._rest + data, not data
        return False

    def _release(self, count: int) -> None:
        self._ready += self._rest[:count]
        self._rest, self._length = self._rest[count:], self._length + count

    def _receive(self) -> bytes:
        """Wait for bytes. There are none at the end, or after a failure."""
        while True:
            try:
                if (data := self._attempt()) is not None:
                    return data
            except (BlockingIOError, InterruptedError):
                pass
            except (OSError, ValueError) as error:
                reason = getattr(error, "strerror", None) or error
                self.failure = UnreadableRecording(f"the input failed: {reason}", Cause.CUT_OFF)
                return b""
            self._wait()

    def _attempt(self) -> bytes | None:
        """None where a non-blocking stream has nothing yet."""
        # A buffered stream's read waits for all that is asked; read1 returns what has come.
        if not hasattr(self._stream, "read1"):
            return self._stream.read(_READ_BYTES)
        data = self._stream.read1(_READ_BYTES)
        if data != b"" or self._blocks():
            return data
        return self._stream.read(1)  # Only read tells "nothing yet" from the end.

    def _blocks(self) -> bool:
        try:
            return os.get_blocking(self._stream.fileno())
        except (AttributeError, OSError):
            return False

    def _wait(self) -> None:
        try:
            # With a time limit, since closing the stream does not wake a select.
            select.select([self._stream], [], [], 10 * _POLL_SECONDS)
        except (OSError, TypeError, ValueError):
            time.sleep(_POLL_SECONDS)
