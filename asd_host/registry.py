"""Finding plugins by entry point, and loading only the ones that are asked for."""

import inspect
import sys
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from importlib import import_module, metadata, util
from pathlib import Path
from types import ModuleType
from typing import Literal, TypeAlias

import pluggy

from asd_host import contract
from asd_host.contract import Component, Detector, Extractor, Fuser
from asd_host.errors import PluginError, UsageError, suggest
from asd_host.sources import plugin_code

GROUP = "asd_host"
Kind: TypeAlias = Literal["extractor", "detector", "fuser"]
KINDS: dict[Kind, type[Component]] = {"extractor": Extractor, "detector": Detector, "fuser": Fuser}

# The plugins in this project's own repository, for the message that says how to install one.
_OURS_WITH_TORCH = {"autoencoder", "classifier", "discriminative", "pretrained", "semivae"}
_OURS = {"exponential", "gmm", "logmel", "phaseshift", "shortterm", *_OURS_WITH_TORCH}


@dataclass(frozen=True)
class Origin:
    """Where a plugin's code is: an installed module, or a file named on the command line."""

    name: str
    module: str | Path
    distribution: str = "local file"
    version: str = ""

    @property
    def builtin(self) -> bool:
        return self.distribution == "asd-host"


@dataclass(frozen=True)
class Plugin:
    """A loaded plugin."""

    origin: Origin
    components: tuple[type[Component], ...]
    code: str
    """A digest of its source, so that editing a plugin never serves stale results."""

    def of_kind(self, kind: Kind) -> list[type[Component]]:
        return [cls for cls in self.components if issubclass(cls, KINDS[kind])]

    def use(self, cls: type[Component]) -> str:
        """What a manifest says to get this class."""
        name = self.origin.name
        alone = len(self.of_kind(kind_of(cls))) == 1
        return name if alone or cls.name == name else f"{name}.{cls.name}"

    def find(self, kind: Kind, use: str) -> type[Component]:
        name, _, part = use.partition(".")
        offered = self.of_kind(kind)
        for cls in offered:
            if cls.name == (part or name) or (not part and len(offered) == 1):
                return cls
        if not offered:
            others = " and ".join(sorted({f"{kind_of(cls)}s" for cls in self.components}))
            raise UsageError(f'plugin "{name}" has no {kind}, only {others}.')
        uses = [self.use(cls) for cls in offered]
        hint = suggest(use, uses) if part else ""
        raise UsageError(f'"{use}" names no single {kind}. Choose from: {", ".join(uses)}.{hint}')


class Registry:
    """The installed plugins, and any local files that are being tried as plugins."""

    def __init__(self, local_files: Sequence[Path] = ()) -> None:
        self._local_files = [Path(file).resolve() for file in local_files]

    @cached_property
    def _origins(self) -> dict[str, list[Origin]]:
        origins = defaultdict(list)
        details: dict[object, tuple[str, str]] = {}
        for point in metadata.entry_points(group=GROUP):
            if point.dist and point.dist not in details:
                about = point.dist.metadata
                details[point.dist] = about["Name"], about["Version"]
            origins[point.name].append(Origin(point.name, point.value, *details[point.dist]))
        for file in self._local_files:
            origins[file.stem].append(Origin(file.stem, file))
        return dict(origins)

    def names(self) -> list[str]:
        return sorted(self._origins)

    def origin(self, name: str) -> Origin:
        if name not in self._origins:
            raise UsageError(f'plugin "{name}" is not installed.{self._how_to_get(name)}')
        first, *others = self._origins[name]
        if others:
            claims = " and ".join(f"{o.distribution} ({o.module})" for o in (first, *others))
            raise PluginError(f'the plugin name "{name}" is claimed by {claims}. Keep only one.')
        return first

    def plugin(self, name: str) -> Plugin:
        return load_plugin(self.origin(name))

    def find(self, kind: Kind, use: str) -> type[Component]:
        """The class that ``use: PLUGIN`` or ``use: PLUGIN.NAME`` means."""
        return self.plugin(use.partition(".")[0]).find(kind, use)

    def _how_to_get(self, name: str) -> str:
        if name in _OURS:
            shared = " plugins/asd-torch" if name in _OURS_WITH_TORCH else ""
            return f" In a clone of asd-host, run: pip install .{shared} plugins/asd-plugin-{name}"
        return suggest(name, {*self._origins, *_OURS}) or (
            " Install its package with pip, from its folder or URL, or try a local file with"
            f" --plugin {name}.py. `asd-host plugins` lists the installed ones."
        )


def kind_of(cls: type[Component]) -> Kind:
    return next(kind for kind, base in KINDS.items() if issubclass(cls, base))


@cache
def load_plugin(origin: Origin) -> Plugin:
    """Import one plugin and call its hooks. Python imports a module once, and so does this."""
    try:
        module = _import(origin)
        wanted = getattr(module, "CONTRACT", contract.CONTRACT)
        if wanted != contract.CONTRACT:
            raise PluginError(
                f"it is written for plugin contract {wanted}, and this asd-host has contract "
                f"{contract.CONTRACT}. Upgrade the older of the two."
            )
        code = plugin_code(Path(inspect.getfile(module)), bool(module.__package__))
        return Plugin(origin, _call_hooks(module), code)
    except (Exception, SystemExit) as error:
        cause = error if isinstance(error, PluginError) else f"{type(error).__name__}: {error}"
        raise PluginError(
            f'plugin "{origin.name}" ({origin.distribution}) failed to load: {cause}'
        ) from error


def _import(origin: Origin) -> ModuleType:
    if isinstance(origin.module, str):
        return import_module(origin.module)
    spec = util.spec_from_file_location(f"asd_local_{origin.name}", origin.module)
    if spec is None:
        raise PluginError(f"{origin.module} is not a .py file.")
    module = sys.modules[spec.name] = util.module_from_spec(spec)
    # Compiled from source: cached bytecode can miss an edit made within the same second.
    exec(compile(origin.module.read_bytes(), origin.module, "exec"), vars(module))
    return module


def _call_hooks(module: ModuleType) -> tuple[type[Component], ...]:
    manager = pluggy.PluginManager(GROUP)
    manager.add_hookspecs(contract)
    manager.register(module)
    manager.check_pending()
    components: list[type[Component]] = []
    for kind, base in KINDS.items():
        classes = [cls for found in getattr(manager.hook, f"asd_{kind}s")() for cls in found]
        for cls in classes:
            if not (isinstance(cls, type) and issubclass(cls, base)):
                raise PluginError(f"asd_{kind}s returned {cls!r}, not a {base.__name__} subclass.")
            if inspect.isabstract(cls):
                raise PluginError(f"{cls.__name__} lacks {', '.join(cls.__abstractmethods__)}().")
            if not issubclass(cls.Options, contract.Options):
                raise PluginError(f"{cls.__name__}.Options must derive from asd_host.Options.")
        if len(classes) > 1 and len({cls.name for cls in classes} - {""}) < len(classes):
            raise PluginError(f"each of its {kind}s needs a `name` of its own.")
        components += classes
    if not components:
        raise PluginError("it offers no component. Mark its hooks with @asd_host.hookimpl.")
    return tuple(components)
