"""What is wrong with which key of a manifest, and what to do. Pydantic's errors are reworded."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, TypeAlias, get_args

from pydantic import BaseModel, ValidationError

from asd_host.errors import suggest

Location: TypeAlias = tuple[str | int, ...]


@dataclass(frozen=True)
class Problem:
    location: Location
    message: str
    line: int | None = None


@dataclass
class Document:
    """A manifest as plain data, with the line of each key where it came from text."""

    data: Any = None
    lines: dict[Location, int] = field(default_factory=dict)
    problems: list[Problem] = field(default_factory=list)

    def line(self, location: Location) -> int:
        """The line of this key, or of the nearest one above it that was written."""
        while location and location not in self.lines:
            location = location[:-1]
        return self.lines.get(location, 1)


def problems_of(
    error: ValidationError, model: type[BaseModel], data: Any, prefix: Location = ()
) -> Iterator[Problem]:
    """One problem per key of ``data``, which failed validation as ``model`` at ``prefix``."""
    by_key: dict[Location, list[Any]] = {}
    for detail in error.errors(include_url=False):
        location = detail["loc"] if detail["type"] == "missing" else _written(detail["loc"], data)
        by_key.setdefault(location, []).append(detail)
    noun = "option" if prefix else "key"
    for location, details in by_key.items():
        first = details[0]
        if first["type"] == "extra_forbidden":
            known = _keys_at(model, location[:-1])
            hint = suggest(str(location[-1]), known) or f" Known: {', '.join(known) or 'none'}."
            message = f"unknown {noun}.{hint}"
        elif first["type"] == "missing":
            message = "is missing."
        elif first["type"] in ("model_type", "dict_type"):
            example = "{use: NAME}" if "use" in _keys_at(model, location) else "key: value"
            message = f"should be a mapping, as in {example}, not {_shown(first['input'])}."
        elif first["type"] in ("value_error", "too_short"):
            message = first["msg"].removeprefix("Value error, ").rstrip(".") + "."
        else:  # a union gives one error for each of its arms
            wanted = dict.fromkeys(d["msg"].removeprefix("Input should be ") for d in details)
            message = f"should be {' or '.join(wanted)}, not {_shown(first['input'])}."
        yield Problem((*prefix, *location), message)


def _written(location: Location, data: Any) -> Location:
    """Drop the steps that pydantic adds for the arms of a union."""
    for depth, step in enumerate(location):
        in_list = isinstance(data, list) and isinstance(step, int)
        if not in_list and not (isinstance(data, dict) and step in data):
            return location[:depth]
        data = data[step]
    return location


def _keys_at(model: Any, location: Location) -> list[str]:
    for step in location:
        fields = getattr(model, "model_fields", {})
        model = fields[step].annotation if step in fields else (get_args(model) or [None])[-1]
    return list(getattr(model, "model_fields", ()))


def _shown(value: Any) -> str:
    text = "nothing" if value is None else repr(value)
    return text if len(text) <= 60 else text[:57] + "..."
