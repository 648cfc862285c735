"""Where plugins' code is, and calling its hooks. Cheap to import: `--help` goes through it."""

import sys
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from enum import StrEnum
from functools import cache, lru_cache
from importlib import import_module, metadata
from pathlib import Path
from types import ModuleType
from typing import Any

import pluggy

from asd_host.errors import PluginError
from asd_host.registry import hookspecs


class Group(StrEnum):
    """The entry-point groups. An entry point's name says when its module is needed."""

    COMPONENTS = "asd_host"
    """The name is what a manifest says after ``use:``."""
    COMMANDS = "asd_host.commands"
    """The name is the command's."""
    DECODERS = "asd_host.decoders"
    """The name is a file suffix, without its dot."""


@dataclass(frozen=True)
class Origin:
    """A plugin's code: an installed module, or a file named on the command line."""

    name: str
    module: str | Path
    distribution: str = "local file"
    version: str = ""
    code: str = ""
    """A local file's digest, so that it is loaded again after an edit."""


def installed(group: Group) -> Mapping[str, Sequence[Origin]]:
    """The entry points of a group, by name. Nothing is imported."""
    stamps = []
    for folder in sys.path:  # installing a package changes its folder's mtime
        with suppress(OSError):
            stamps.append((folder, folder and Path(folder).stat().st_mtime_ns))
    return _scan(tuple(stamps))[group]


def only(origins: Sequence[Origin], what: str) -> Origin:
    """The one origin of a name. ``what`` is "plugin" or "command"."""
    if len(origins) > 1:
        claims = " and ".join(f"{o.distribution} ({o.module})" for o in origins)
        raise PluginError(
            f'the {what} name "{origins[0].name}" is claimed by {claims}. Keep only one.'
        )
    return origins[0]


@contextmanager
def loading(origin: Origin) -> Iterator[None]:
    """Turn any failure of the block into a PluginError that names the plugin."""
    try:
        yield
    except (Exception, SystemExit) as error:
        cause = error if isinstance(error, PluginError) else f"{type(error).__name__}: {error}"
        raise PluginError(
            f'plugin "{origin.name}" ({origin.distribution}) failed to load: {cause}'
        ) from error


def import_plugin(origin: Origin) -> ModuleType:
    if isinstance(origin.module, Path):
        from asd_host.registry.local import import_file

        module = import_file(origin.module, origin.code)
    else:
        module = import_module(origin.module)
    if (wanted := getattr(module, "CONTRACT", hookspecs.CONTRACT)) != hookspecs.CONTRACT:
        raise PluginError(
            f"it is written for plugin contract {wanted}, and this asd-host has contract "
            f"{hookspecs.CONTRACT}. Upgrade the older of the two."
        )
    return module


@cache
def offers(module: ModuleType, kind: str) -> tuple[Any, ...]:
    """What a module returns from the hook ``asd_KINDs``."""
    manager = pluggy.PluginManager("asd_host")
    manager.add_hookspecs(hookspecs)
    manager.register(module)
    manager.check_pending()
    return tuple(item for found in getattr(manager.hook, f"asd_{kind}s")() for item in found)


@lru_cache(maxsize=1)
def _scan(path_stamps: object) -> dict[Group, dict[str, list[Origin]]]:
    points = metadata.entry_points()
    found = {}
    details: dict[object, tuple[str, str]] = {}
    for group in Group:
        origins = defaultdict(list)
        for point in points.select(group=group):
            if point.dist and point.dist not in details:
                about = point.dist.metadata
                details[point.dist] = about["Name"], about["Version"]
            origins[point.name].append(Origin(point.name, point.value, *details[point.dist]))
        found[group] = dict(origins)
    return found
