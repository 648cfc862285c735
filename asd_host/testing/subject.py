"""Which component is on trial, in a form that another process can rebuild."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from asd_host.contract import Component
from asd_host.errors import UsageError, suggest
from asd_host.manifest.problems import problems_of
from asd_host.registry.plugins import Kind, Plugin, Registry, kind_of


class Subject(BaseModel, frozen=True):
    kind: Kind | Literal["decoder", "command"]
    use: str
    """The plugin's name, and after a dot the component's where that is needed."""
    options: str = "{}"
    """As JSON, which is how a run hands options to its workers."""
    features: str | None = None
    local_files: tuple[Path, ...]

    def plugin(self) -> Plugin:
        return Registry(self.local_files).any_plugin(self.use.partition(".")[0])


def subjects(
    name: str, options: Mapping[str, Any], features: str | None, local_files: Sequence[Path]
) -> list[Subject]:
    """The components that ``PLUGIN`` or ``PLUGIN.NAME`` means, each with the options it knows."""
    registry = Registry(local_files)
    plugin_name, _, part = name.partition(".")
    plugin = registry.any_plugin(plugin_name)
    classes = [cls for cls in plugin.components if not part or cls.name == part]
    if part and not classes:
        uses = sorted({plugin.use(cls) for cls in plugin.components})
        raise UsageError(f'"{name}" names no component. Choose from: {", ".join(uses)}.')
    if features:
        registry.find("extractor", features)

    known = {key for cls in classes for key in _option_names(cls)}
    for key in options:
        if key not in known:
            hint = suggest(key, known) or f" It has: {', '.join(sorted(known)) or 'none'}."
            raise UsageError(f'{name} has no option "{key}".{hint}')
    return [
        Subject(
            kind=kind_of(cls),
            use=plugin.use(cls),
            options=_checked_options(cls, plugin.use(cls), options),
            features=features,
            local_files=tuple(Path(file).resolve() for file in local_files),
        )
        for cls in classes
    ]


def _option_names(cls: type[Component]) -> set[str]:
    return {field.alias or name for name, field in cls.Options.model_fields.items()}


def _checked_options(cls: type[Component], use: str, options: Mapping[str, Any]) -> str:
    own = {key: value for key, value in options.items() if key in _option_names(cls)}
    try:
        return cls.Options.model_validate(own).model_dump_json(by_alias=True)
    except ValidationError as error:
        problems = problems_of(error, cls.Options, own, ("options",))
        lines = (f"{use}: {'.'.join(map(str, p.location))}: {p.message}" for p in problems)
        raise UsageError("\n".join(lines)) from None
