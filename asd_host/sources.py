"""Digests of source code, so that neither an edit nor an upgrade is served stale results."""

import re
from collections.abc import Iterable
from functools import cache
from importlib.util import find_spec
from pathlib import Path

import xxhash

# What lies between a recording's bytes and a member's cached score, besides the plugins.
_HOST_PARTS = (
    *("audio/*.py", "clips.py", "alarm/vitals.py", "frames.py", "pooling.py", "neighbours.py"),
    *("store/hdf5.py", "pipeline/extraction.py", "pipeline/features.py", "pipeline/feeding.py"),
    *("pipeline/training.py", "pipeline/fitting.py", "pipeline/scoring.py", "alarm/grouping.py"),
)
_FAMILY_IMPORT = re.compile(rb"^\s*(?:from|import) (asd_\w+)", re.MULTILINE)


@cache
def host_code() -> str:
    host = Path(__file__).parent
    return xxhash.xxh3_128_hexdigest(
        _text(file for part in _HOST_PARTS for file in host.glob(part))
    )


def plugin_code(file: Path, in_package: bool) -> str:
    """Of a plugin's module or folder, and of the ``asd_`` packages that it builds on."""
    text = _text(file.parent.rglob("*.py") if in_package else [file])
    for name in sorted(set(_FAMILY_IMPORT.findall(text)) - {b"asd_host"}):
        if (spec := find_spec(name.decode())) and spec.submodule_search_locations:
            text += _text(Path(spec.submodule_search_locations[0]).rglob("*.py"))
    return xxhash.xxh3_128_hexdigest(text)


def _text(files: Iterable[Path]) -> bytes:
    return b"".join(file.read_bytes() for file in sorted(files))
