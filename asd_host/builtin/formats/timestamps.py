"""When a WAV file says that it was recorded: GUANO, AudioMoth's comment, or Broadcast WAV."""

import re
from contextlib import suppress
from datetime import datetime, timedelta, timezone
from pathlib import Path

from asd_host.builtin.formats.headers import RIFF
from asd_host.store.stamps import stamp_of

_MOST_CHUNKS, _MOST_BYTES = 64, 1 << 16
_GUANO = re.compile(rb"^\s*Timestamp:\s*(\S+(?: \d[\d:.+-]+)?)", re.MULTILINE)
_AUDIOMOTH = re.compile(
    rb"Recorded at (\d\d:\d\d:\d\d \d\d/\d\d/\d{4}) \(UTC(?:([+-])(\d\d?)(?::(\d\d))?)?\)"
)
_BEXT = re.compile(rb"(\d{4})\D(\d\d)\D(\d\d)(\d\d)\D(\d\d)\D(\d\d)")
_BEXT_DATE = 320  # after the description, the originator and its reference (EBU Tech 3285)


def time_in_metadata(path: Path) -> datetime | None:
    """None also for a file that cannot be read: scoring it gives the cause."""
    chunks = _metadata(path)
    with suppress(ValueError):
        if match := _GUANO.search(chunks.get(b"guan", b"")):
            return _plausible(datetime.fromisoformat(match[1].decode().rstrip("\0")))
    with suppress(ValueError):
        if match := _AUDIOMOTH.search(chunks.get(b"LIST", b"")):
            offset = timedelta(hours=int(match[3] or 0), minutes=int(match[4] or 0))
            zone = timezone(-offset if match[2] == b"-" else offset)
            time = datetime.strptime(match[1].decode(), "%H:%M:%S %d/%m/%Y")
            return _plausible(time.replace(tzinfo=zone))
    with suppress(ValueError):
        if match := _BEXT.match(chunks.get(b"bext", b""), _BEXT_DATE):
            year, month, day, hour, minute, second = map(int, match.groups())
            return _plausible(datetime(year, month, day, hour, minute, second))
    return None


def _plausible(time: datetime) -> datetime:
    if not 1980 < time.year < 2100:
        raise ValueError("a clock that was never set")
    return time


def _metadata(path: Path) -> dict[bytes, bytes]:
    found: dict[bytes, bytes] = {}
    if (stamp := stamp_of(path)) is None or not stamp.size:  # opening a pipe would block
        return found
    with suppress(OSError), path.open("rb") as file:
        if file.read(12)[8:] != b"WAVE":
            return found
        for _ in range(_MOST_CHUNKS):
            if len(head := file.read(RIFF.head_bytes)) < RIFF.head_bytes:
                break
            name, size, start = head[:4], RIFF.size(head), file.tell()
            if name in (b"guan", b"LIST", b"bext"):
                found[name] = found.get(name, b"") + file.read(min(size, _MOST_BYTES))
            file.seek(start + size + size % 2)
    return found
