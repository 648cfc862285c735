"""The names under which `watch` keeps events' sound, which say whose sound it is."""

import re
import secrets
import time
from collections.abc import Sequence

from asd_host.contract import Machine

_KEPT = re.compile(r"\d{8}-\d{6}-[0-9a-f]{4}_(?:(?P<machine>[^@]*)@)?.*_\d+s_[a-z]+\.wav", re.S)


def watch_prefix() -> str:
    """In every name of one watch, so that no file of another watch or program is replaced."""
    return f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"


def kept_name(prefix: str, machine: Machine, source: str, start: float, kind: str) -> str:
    return f"{prefix}_{_slug(machine)}@{source[:40]}_{start:.0f}s_{kind}.wav"


def is_kept(name: str) -> bool:
    return _KEPT.fullmatch(name) is not None


def kept_machines(name: str, machines: Sequence[Machine]) -> list[Machine] | None:
    """Those of ``machines`` that a kept file's name fits, or None if it names no machine."""
    if not (match := _KEPT.fullmatch(name)) or match["machine"] is None:
        return None
    return [machine for machine in machines if _slug(machine) == match["machine"]]


def _slug(machine: Machine) -> str:
    return re.sub(r"[^\w.-]", "~", str(machine))[-30:]
