"""The installed and local plugins by name, and what each of them offers."""

import inspect
import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, Literal, TypeAlias

from asd_host.contract import Component, Decoder, Detector, Extractor, Fuser, Options
from asd_host.errors import PluginError, UsageError, suggest
from asd_host.registry.digests import code_of
from asd_host.registry.local import local_code
from asd_host.registry.origins import Group, Origin, import_plugin, installed, loading, offers, only

if TYPE_CHECKING:
    import click

Kind: TypeAlias = Literal["extractor", "detector", "fuser"]
KINDS: dict[Kind, type[Component]] = {"extractor": Extractor, "detector": Detector, "fuser": Fuser}

_SHIPPED_WITH_TORCH = {"autoencoder", "classifier", "discriminative", "pretrained", "semivae"}
SHIPPED = {"exponential", "gmm", "logmel", "phaseshift", "shortterm", *_SHIPPED_WITH_TORCH}
"""The plugins in this project's repository, for the message that says how to install one."""


@dataclass(frozen=True)
class Plugin:
    """A loaded plugin."""

    origin: Origin
    components: tuple[type[Component], ...]
    decoders: tuple[type[Decoder], ...]
    commands: tuple["click.Command", ...]
    loaded_ns: int = field(default_factory=time.time_ns)

    @cached_property
    def code(self) -> str:
        """The digest of its source, as first seen by this process."""
        return self.current_code()

    def current_code(self) -> str:
        """The digest of its source. Raises if that is no longer the code which is running."""
        if self.origin.code:
            return self.origin.code
        code = code_of(self.origin.module)
        for file in code.files.values():
            if self.loaded_ns < file.stat().st_mtime_ns <= time.time_ns():
                raise PluginError(
                    f'{file}, which the plugin "{self.origin.name}" uses, was edited after this '
                    "process imported it. Start Python again."
                )
        return code.digest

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
            raise UsageError(f'plugin "{name}" has no {kind}{others and f", only {others}"}.')
        uses = [self.use(cls) for cls in offered]
        hint = suggest(use, uses) if part else ""
        raise UsageError(f'"{use}" names no single {kind}. Choose from: {", ".join(uses)}.{hint}')


class Registry:
    """The installed plugins, and any local files that are being tried as plugins."""

    def __init__(self, local_files: Sequence[Path] = ()) -> None:
        self._local_files = [Path(file).resolve() for file in local_files]

    @cached_property
    def _local(self) -> list[Origin]:
        origins = []
        for file in self._local_files:
            with loading(origin := Origin(file.stem, file)):
                origins.append(replace(origin, code=local_code(file)))
        return origins

    @cached_property
    def _origins(self) -> dict[str, list[Origin]]:
        origins = {name: list(own) for name, own in installed(Group.COMPONENTS).items()}
        for origin in self._local:
            origins.setdefault(origin.name, []).append(origin)
        return origins

    def names(self) -> list[str]:
        """Those that a manifest can use."""
        return sorted(self._origins)

    def plugin(self, name: str) -> Plugin:
        """The plugin that a manifest means by this name."""
        if name not in self._origins:
            raise UsageError(f'plugin "{name}" is not installed.{self._how_to_get(name)}')
        return load_plugin(only(self._origins[name], "plugin"))

    def any_plugin(self, name: str) -> Plugin:
        """As `plugin`, or else the one that offers this command or reads this suffix."""
        for group in (Group.COMMANDS, Group.DECODERS) if name not in self._origins else ():
            if origins := installed(group).get(name):
                return load_plugin(origins[0])
        return self.plugin(name)

    def decoders(self) -> Mapping[str, Sequence[Origin]]:
        """The plugins that read each suffix. Local files come first, and are loaded to ask."""
        found = dict(installed(Group.DECODERS))
        for origin in self._local:
            for suffix in {s for cls in load_plugin(origin).decoders for s in cls.suffixes}:
                found[suffix] = [origin, *found.get(suffix, ())]
        return found

    def find(self, kind: Kind, use: str) -> type[Component]:
        """The class that ``use: PLUGIN`` or ``use: PLUGIN.NAME`` means."""
        return self.plugin(use.partition(".")[0]).find(kind, use)

    def _how_to_get(self, name: str) -> str:
        if name in SHIPPED:
            shared = " plugins/asd-torch" if name in _SHIPPED_WITH_TORCH else ""
            return f" In a clone of asd-host, run: pip install .{shared} plugins/asd-plugin-{name}"
        return suggest(name, {*self._origins, *SHIPPED}) or (
            " Install its package with pip, from its folder or URL, or try a local file with"
            f" --plugin {name}.py. `asd-host plugins` lists the installed ones."
        )


def kind_of(cls: type[Component]) -> Kind:
    return next(kind for kind, base in KINDS.items() if issubclass(cls, base))


@cache
def load_plugin(origin: Origin) -> Plugin:
    """Import one plugin and call its hooks. Python imports a module once, and so does this."""
    with loading(origin):
        module = import_plugin(origin)
        components = tuple(cls for kind in KINDS for cls in _components(module, kind))
        plugin = Plugin(
            origin, components, _classes(module, "decoder", Decoder), offers(module, "command")
        )
        if not (components or plugin.decoders or plugin.commands):
            raise PluginError("it offers no component. Mark its hooks with @asd_host.hookimpl.")
        return plugin


def _components(module: ModuleType, kind: Kind) -> tuple[type[Component], ...]:
    classes = _classes(module, kind, KINDS[kind])
    for cls in classes:
        if not issubclass(cls.Options, Options):
            raise PluginError(f"{cls.__name__}.Options must derive from asd_host.Options.")
    if len(classes) > 1 and len({cls.name for cls in classes} - {""}) < len(classes):
        raise PluginError(f"each of its {kind}s needs a `name` of its own.")
    return classes


def _classes(module: ModuleType, kind: str, base: type[Component | Decoder]) -> tuple[Any, ...]:
    classes = offers(module, kind)
    for cls in classes:
        if not (isinstance(cls, type) and issubclass(cls, base)):
            raise PluginError(f"asd_{kind}s returned {cls!r}, not a {base.__name__} subclass.")
        if inspect.isabstract(cls):
            raise PluginError(f"{cls.__name__} lacks {', '.join(cls.__abstractmethods__)}().")
    return classes
