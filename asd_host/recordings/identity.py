"""Which of a model's machines a file belongs to."""

import os
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from asd_host.contract import Machine
from asd_host.errors import UsageError, suggest
from asd_host.recordings import names
from asd_host.recordings.inventory import Recording
from asd_host.recordings.kept_names import kept_machines
from asd_host.recordings.subjects import subject
from asd_host.recordings.walk import absolute
from asd_host.wording import listed

_LISTED = 20


def identify(path: Path, machines: Sequence[Machine], machine: Machine | None = None) -> Recording:
    """Describe a file to score. Its machine is ``machine``, or the one that its path names.

    Only the path as it was typed names a machine: the working folder's name does not.
    """
    parsed = names.parse_dcase(path.name)
    label = names.path_label(absolute(path).parts[1:-1], path.name)
    if machine is None:
        trail = typed_folders(path)
        number = parsed.id if parsed else next(filter(None, map(names.folder_id, trail[-2:])), None)
        machine = _kept_machine(path, machines) or _machine(path, trail, number, machines)
    return Recording(path, str(path), machine, "test", label, parsed.domain if parsed else None)


def typed_folders(path: Path) -> tuple[str, ...]:
    parts = Path(os.path.normpath(path)).parts[bool(path.anchor) : -1]
    return tuple(part for part in parts if part != "..")


def is_named(path: Path, machines: Sequence[Machine]) -> bool:
    """Whether the path bears the type of one of ``machines``."""
    return bool(_types_named({one.type for one in machines}, typed_folders(path), path.stem))


def same_machine(one: Machine, other: Machine) -> bool:
    return _fold(one.type) == _fold(other.type) and (
        one.id == other.id or _same_id(one.id, other.id)
    )


def parse_machine(text: str, machines: Sequence[Machine]) -> Machine:
    """Read "fan/00", or "fan" or "00" where that leaves one machine."""
    kind, _, number = (_fold(part.strip()) for part in text.strip("/").rpartition("/"))
    bare = re.sub(r"^(id|section)_", "", number)
    readings = (
        [one for one in machines if str(one) == text],
        [one for one in machines if _fold(str(one)) == _fold(text.strip("/"))],
        [one for one in machines if not kind and _fold(one.type) == number],
        [one for one in machines if kind in ("", _fold(one.type)) and _same_id(one.id, bare)],
    )
    found = next(filter(None, readings), [])
    if len(found) == 1:
        return found[0]
    if found:
        raise UsageError(f'"{text}" fits several machines: {listed(found, _LISTED)}. Name one.')
    raise UsageError(
        f'The model has no machine "{text}".{suggest(text, map(str, machines))} '
        f"It has {listed(machines, _LISTED)}."
    )


def _kept_machine(path: Path, machines: Sequence[Machine]) -> Machine | None:
    """The machine in the name that `watch` gave a file."""
    if (kept := kept_machines(path.name, machines)) is not None and len(kept) != 1:
        raise _ask(path, "its name is not that of one of the model's machines", machines)
    return kept[0] if kept else None


def _machine(
    path: Path, trail: Sequence[str], number: str | None, machines: Sequence[Machine]
) -> Machine:
    types = {one.type for one in machines}
    candidates = list(machines)
    if kinds := _types_named(types, trail, path.stem):
        if len(kinds) > 1:
            raise _ask(path, f"its path names {' and '.join(sorted(kinds))}", machines)
        candidates = [one for one in machines if one.type in kinds]
    elif len(types) > 1:
        raise _ask(path, "its path does not say which machine it is from", machines)
    if other := _other_type(absolute(path), types):
        raise _ask(path, f"it lies in the folder of another machine type, {other}", machines)
    if number is not None and any(one.id.isdecimal() for one in candidates):
        candidates = [one for one in candidates if _same_id(one.id, number)]
        if not candidates:
            raise _ask(path, f"it is from machine id {number}, which the model lacks", machines)
    elif len(candidates) > 1:
        # A number in a file's name is more often a counter than an id.
        ids = {one.id for one in candidates if one.id}
        named = _named(ids, trail[-2:], "") or _named(
            {one for one in ids if not one.isdecimal()}, (), path.stem
        )
        candidates = [one for one in candidates if one.id in named]
    if len(candidates) != 1:
        raise _ask(path, "its path does not say which machine it is from", machines)
    return candidates[0]


def _types_named(types: set[str], trail: Sequence[str], stem: str) -> set[str]:
    """Every type that a folder bears or the file's name holds."""
    named = _named(types, (), stem).union(
        *(_named(types, trail[max(0, end - 2) : end], "") for end in range(1, len(trail) + 1))
    )
    return _longest(named)


def _named(known: set[str], trail: Sequence[str], stem: str) -> set[str]:
    """The known names that the nearest folder bears, or else that the file's name holds."""
    for index in reversed(range(len(trail))):
        folder = trail[index]
        if folder in known:
            return {folder}
        forms = {_fold(folder), _fold(subject(folder))}
        if index:
            forms.add(_fold(names.levelled(trail[index - 1], folder)))
        if found := {name for name in known if _fold(name) in forms}:
            return found
    return _longest({name for name in known if _holds(stem, name)})


def _holds(text: str, name: str) -> bool:
    """Whether the name stands in the text as whole words."""
    return re.search(rf"(?<![^\W_]){re.escape(_fold(name))}(?![^\W_])", _fold(text)) is not None


def _longest(found: set[str]) -> set[str]:
    """Without the names that are only a part of another, as "pump" is of "pump-1"."""
    return {one for one in found if not any(one != other and _holds(other, one) for other in found)}


def _other_type(whole: Path, types: set[str]) -> str | None:
    """The type of a data set's file that lies beside one of the model's types and is not one."""
    for below in list(whole.parents)[:2]:
        if below.name.lower() in names.SPLITS or names.folder_id(below.name):
            own = below.parent
            if _named(types, own.parts[-2:], ""):
                return None
            if any((own.parent / kind / below.name).is_dir() for kind in types):
                return own.name
    return None


def _same_id(one: str, other: str) -> bool:
    if one.isdecimal() and other.isdecimal():
        return one.lstrip("0") == other.lstrip("0")
    return bool(one) and _fold(one) == _fold(other)


def _fold(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


def _ask(path: Path, reason: str, machines: Sequence[Machine]) -> UsageError:
    return UsageError(
        f"{path}: {reason}. The model knows {listed(machines, _LISTED)}. "
        f"Choose with --machine, for example --machine {machines[0]}."
    )
