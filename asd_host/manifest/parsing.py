"""YAML text to plain data, with the line of every key.

PyYAML's own loader reads ``1e-3`` as text, ``010`` as 8 and ``no`` as False, keeps the last of two
equal keys, and expands aliases without limit. So only its parser is used, and a scalar is a number
or a truth value only where it plainly looks like one.
"""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from asd_host.manifest.problems import Document, Location, Problem

MAX_BYTES = 256 << 10
MAX_DEPTH = 20
MAX_VALUES = 20_000
"""After aliases are expanded."""

_INTEGER = re.compile(r"[-+]?(0|[1-9][0-9]{0,30})")
_FLOAT = re.compile(r"[-+]?([0-9]+\.[0-9]*|\.[0-9]+|[0-9]+(?=[eE]))([eE][-+]?[0-9]+)?")
# A manifest copied from a web page or a mail is often spaced with no-break spaces.
_PASTED_SPACES = re.compile(rb"(?<![^\s:,-])(\xc2\xa0)+")
_WORDS = {"": None, "~": None, "null": None, "true": True, "false": False}


class Unparsable(Exception):
    def __init__(self, message: str, line: int | None = None) -> None:
        self.problem = Problem((), message, line)


def parse(text: bytes) -> Document:
    if len(text) > MAX_BYTES:
        raise Unparsable(f"larger than the limit of {MAX_BYTES >> 10} KiB for a manifest.")
    text = _PASTED_SPACES.sub(lambda spaces: b" " * (len(spaces[0]) // 2), text)
    try:
        return _Builder(yaml.parse(text, yaml.SafeLoader)).document()
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        message = ", ".join(filter(None, [error.context, error.problem]))
        if r"'\t'" in message:
            message = "a tab. YAML is indented and spaced with spaces"
        elif "double-quoted" in message:
            message += ". Put a path with backslashes in single quotes"
        raise Unparsable(f"not valid YAML: {message}.", mark.line + 1 if mark else None) from None
    except yaml.reader.ReaderError as error:
        raise Unparsable(f"not UTF-8 text ({error.reason}). Save it as UTF-8.") from None


class _Builder:
    def __init__(self, events: Iterator[Any]) -> None:
        self._events = events
        self._document = Document()
        self._anchors: dict[str, tuple[Any, int, int]] = {}
        self._values = 0
        self._deepest = 0

    def document(self) -> Document:
        for event in self._events:
            if isinstance(event, yaml.NodeEvent):
                value = self._node(event, ())
                if value is not None and self._document.data is not None:
                    raise Unparsable("a second YAML document starts here.", _line(event))
                self._document.data = self._document.data if value is None else value
        return self._document

    def _node(self, event: Any, location: Location) -> Any:
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self._anchors:
                raise Unparsable(f"*{event.anchor} has no finished anchor above it.", _line(event))
            value, size, depth = self._anchors[event.anchor]
            self._count(size, len(location) + depth, event)
            return value
        if event.tag:
            raise Unparsable(f"a manifest takes no YAML tags: {event.tag}", _line(event))
        before, outer_deepest, self._deepest = self._values, self._deepest, 0
        self._count(1, len(location), event)
        if isinstance(event, yaml.ScalarEvent):
            value = event.value if event.style else _plain(event.value)
            if value is not None and (location[:1] == ("data",) or _names_features(location)):
                value = event.value  # the folder 2024.10 is not the folder 2024.1
        elif isinstance(event, yaml.SequenceStartEvent):
            value = self._sequence(location)
        else:
            value = self._mapping(location)
        if event.anchor:
            depth = self._deepest - len(location)
            self._anchors[event.anchor] = value, self._values - before, depth
        self._deepest = max(self._deepest, outer_deepest)
        return value

    def _sequence(self, location: Location) -> list[Any]:
        items: list[Any] = []
        while not isinstance(event := next(self._events), yaml.SequenceEndEvent):
            self._document.lines[*location, len(items)] = _line(event)
            items.append(self._node(event, (*location, len(items))))
        return items

    def _mapping(self, location: Location) -> dict[str, Any]:
        items: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        while not isinstance(key := next(self._events), yaml.MappingEndEvent):
            if not isinstance(key, yaml.ScalarEvent):
                raise Unparsable("a key must be a plain name.", _line(key))
            here = (*location, key.value)
            value = self._node(next(self._events), here)
            if key.value == "<<":
                for part in value if isinstance(value, list) else [value]:
                    if not isinstance(part, dict):
                        raise Unparsable("<< merges mappings only.", _line(key))
                    merged = part | merged
            elif key.value in items:
                message = f"given twice, first on line {self._document.lines[here]}. Keep one."
                self._document.problems.append(Problem(here, message, _line(key)))
            else:
                items[key.value], self._document.lines[here] = value, _line(key)
        return merged | items

    def _count(self, values: int, depth: int, event: Any) -> None:
        self._values += values
        self._deepest = max(self._deepest, depth)
        if depth > MAX_DEPTH:
            raise Unparsable(f"nested deeper than the limit of {MAX_DEPTH} levels.", _line(event))
        if self._values > MAX_VALUES:
            raise Unparsable(
                f"over the limit of {MAX_VALUES:,} values, with aliases expanded.", _line(event)
            )


def _line(event: Any) -> int:
    return event.start_mark.line + 1


def _names_features(location: Location) -> bool:
    return len(location) == 3 and location[::2] == ("detectors", "features")


def _plain(text: str) -> Any:
    if _INTEGER.fullmatch(text):
        return int(text)
    if _FLOAT.fullmatch(text):
        return float(text)
    return _WORDS.get(text.lower(), text)
