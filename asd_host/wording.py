"""Counts, lists, times and users' names, as messages and reports write them."""

from collections.abc import Iterable, Sequence


def listed(things: Iterable[object], most: int = 5) -> str:
    names = [str(thing) for thing in things]
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}" + ("" if count == 1 else "s")


def clock(seconds: float) -> str:
    """A place in a recording: "0:07", "12:30" or "1:02:30"."""
    minutes, rest = divmod(round(seconds), 60)
    hours, minutes = divmod(minutes, 60)
    return f"{hours}:{minutes:02}:{rest:02}" if hours else f"{minutes}:{rest:02}"


def duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.3g} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def printable(text: str) -> str:
    """A file's name may hold a terminal's escape codes, or bytes that are not text."""
    return "".join(character if character.isprintable() else "?" for character in text)


def hertz(frequency: float) -> str:
    """Write a frequency as "450 Hz" or "3.2 kHz"."""
    return f"{frequency:.0f} Hz" if frequency < 999.5 else f"{frequency / 1000:.1f} kHz"


def ignored_files(names: Sequence[str]) -> str:
    """A name is followed by its cause in brackets, unless that is the usual one."""
    return (
        f"Ignored {counted(len(names), 'file')} (hidden, or no recording by its suffix, unless "
        f"noted): {listed(names, 20)}"
    )
