"""When a recording was made, from its name. An ambiguous date is never guessed."""

import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone
from pathlib import PurePath
from typing import Literal, TypeAlias, get_args

from asd_host.recordings import names

DateOrder: TypeAlias = Literal["ymd", "dmy", "mdy"]
DATE_ORDERS: tuple[DateOrder, ...] = get_args(DateOrder)

_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH = rf"(?:{'|'.join(_MONTHS)})[a-z]*"
_YEAR = r"(?:19[89]|20\d)\d"
_CLOCK = (
    r"(?P<hour>\d\d?(?=[-_.:h])|\d\d)(?P<mark>[-_.:h]?)(?P<minute>\d\d)"
    r"(?:(?:(?P=mark)|m)(?P<second>\d\d)s?(?:[.,_]?\d{3}(?:\d{3})?)?|m)?"
    r"(?: ?(?P<half>[ap]m)(?![a-z]))?"
    r"(?P<zone>Z(?![a-z])|[_ ]?UTC(?:[-+]\d\d?(?::?\d\d)?)?|[+](?:0\d|1[0-4])(?::?[034][05])?"
    r"|-(?:0\d|1[0-2]):[034][05]|(?<=:\d\d)-(?:0\d|1[0-2])[034][05])?"
    r"(?!\d)(?(second)|(?![a-z]))"  # 1500rpm is no time
)
_BETWEEN = r"[-_ .,(T/$]{1,3}|[-_ ]at[-_ ]|[-_ /][a-z]+\d*[-_](?=\d\d?[-_.:h]\d\d|\d{6})|(?<=\d{6})"
_THEN_CLOCK = rf"(?:(?:{_BETWEEN}){_CLOCK})"
_CLOCK_FIRST = rf"(?<!\d)(\d\d[-.:]\d\d[-.:]\d\d)[_ ]({_YEAR}-?\d\d-?\d\d)(?![-_ T]?\d)"
_DATES: list[tuple[str, tuple[DateOrder, ...]]] = [
    (rf"({_YEAR})[-_./ ](\d\d?|{_MONTH})[-_./ ](\d\d?)(?:{_THEN_CLOCK}|(?!\d))", ("ymd",)),
    (rf"({_YEAR})(\d\d)(\d\d)(?:{_THEN_CLOCK}|(?!\d))", ("ymd",)),
    (rf"(\d\d?)[-_. ]?({_MONTH})[-_. ]?({_YEAR})(?:{_THEN_CLOCK}|(?!\d))", ("dmy",)),
    (rf"(?<![a-z])({_MONTH})[-_. ]?(\d\d?),?[-_. ]({_YEAR})(?:{_THEN_CLOCK}|(?!\d))", ("mdy",)),
    (rf"(\d\d?)[-_.](\d\d?)[-_.]({_YEAR})(?:{_THEN_CLOCK}|(?!\d))", ("dmy", "mdy")),
    # Without a time of day, these would be counters.
    (rf"(\d\d)(\d\d)({_YEAR}){_THEN_CLOCK}", ("dmy", "mdy")),
    (rf"(\d\d)[-.]?(\d\d)[-.]?(\d\d)(?=[-_ T]){_THEN_CLOCK}", DATE_ORDERS),
]
_SINCE_1970 = re.compile(r"(?<![\d.A-Za-z])(1[4-9]\d{8})(?:\d{3})?(?!\d)")
_AUDIOMOTH_HEX = re.compile(r"(?=.*[A-F])[5-7][0-9A-F]{7}")
_FOLDERS = 3


@dataclass(frozen=True)
class NamedTime:
    """The time that a name gives under each order of day, month and year that it allows."""

    readings: dict[DateOrder, datetime]
    whole: bool = True
    """False for a date without a time of day."""
    counted: bool = False
    """The date is followed by a number that cannot be a time of day."""

    def under(self, order: DateOrder | None) -> datetime | None:
        """None where that leaves it open."""
        times = set(self.readings.values())
        return times.pop() if len(times) == 1 else self.readings.get(order) if order else None


def time_in_name(path: PurePath) -> NamedTime | None:
    """From a file's name, or from its folders' date and a time of day in its name."""
    stem = re.sub(_CLOCK_FIRST, r"\2_\1", unicodedata.normalize("NFKC", names.stem(path.name)))
    if names.parse_dcase(path.name) or not re.search(r"\d", stem):
        return None
    if found := _dated(stem):
        return found
    if match := _SINCE_1970.search(stem):
        return NamedTime({"ymd": datetime.fromtimestamp(int(match[1]), UTC)})
    if _AUDIOMOTH_HEX.fullmatch(stem):
        return NamedTime({"ymd": datetime.fromtimestamp(int(stem, 16), UTC)})
    # A counter such as 0001 would pass for a time of day, so only one with marks counts.
    if re.search(r"(?<!\d)\d\d[-_.:h]\d\d(?!\d)|(?<!\d)(?!000)\d{6}(?!\d)", stem):
        found = _dated("/".join([*path.parts[-1 - _FOLDERS : -1], stem]))
    return found if found and found.whole else None


def _dated(text: str) -> NamedTime | None:
    """The longest stretch that is a date: its end can look like the start of another."""
    found = []
    for pattern, orders in _DATES:
        for match in re.finditer(rf"(?<!\d){pattern}", text, re.I):
            readings, clock = {}, _clock(match)
            for order in orders:
                with suppress(ValueError):
                    readings[order] = _date(dict(zip(order, match.groups(), strict=False)), clock)
            if readings and (clock or len(orders) < 3):
                found.append(
                    (
                        len(match[0]),
                        NamedTime(readings, bool(clock), bool(match["hour"] and not clock)),
                    )
                )
    return max(found, key=lambda pair: pair[0])[1] if found else None


def _date(parts: dict[str, str], clock: tuple[int, int, int, timezone | None] | None) -> datetime:
    year, month = int(parts["y"]), parts["m"]
    number = int(month) if month.isdecimal() else _MONTHS.index(month[:3].lower()) + 1
    hour, minute, second, zone = clock or (0, 0, 0, None)
    return datetime(
        year + 2000 * (year < 100), number, int(parts["d"]), hour, minute, second, 0, zone
    )


def _clock(match: re.Match[str]) -> tuple[int, int, int, timezone | None] | None:
    if not match["hour"]:
        return None
    hour, minute, second = int(match["hour"]), int(match["minute"]), int(match["second"] or 0)
    if match["half"]:
        hour = hour % 12 + 12 * (match["half"].lower() == "pm")
    if hour > 23 or minute > 59 or second > 59:
        return None
    zone = None
    if match["zone"]:
        digits = re.sub(r"\D", "", match["zone"])
        hours, minutes = divmod(int(digits), 100) if digits[2:] else (int(digits or 0), 0)
        offset = timedelta(hours=hours % 24, minutes=minutes % 60)
        zone = timezone(-offset if "-" in match["zone"] else offset)
    return hour, minute, second, zone
