"""The manifest as a JSON Schema for editors, with the installed plugins' options."""

from contextlib import suppress
from typing import Any

from asd_host.errors import PluginError
from asd_host.manifest.schema import Manifest
from asd_host.registry.plugins import Kind, Registry, kind_of

_ENTRIES: dict[Kind, str] = {"extractor": "Use", "detector": "DetectorUse", "fuser": "FuserUse"}


def json_schema(registry: Registry) -> dict[str, Any]:
    """A plugin that fails to load is left out; `asd-host plugins` says why."""
    schema = Manifest.model_json_schema()
    definitions = schema["$defs"]
    for name in registry.names():
        with suppress(PluginError):
            plugin = registry.plugin(name)
            for cls in plugin.components:
                use, kind = plugin.use(cls), kind_of(cls)
                prefix = f"{kind}.{use}."
                options = cls.Options.model_json_schema(ref_template=f"#/$defs/{prefix}{{model}}")
                definitions |= {prefix + k: v for k, v in options.pop("$defs", {}).items()}
                entry = definitions[_ENTRIES[kind]]
                entry["properties"]["use"].setdefault("enum", []).append(use)
                entry.setdefault("allOf", []).append(
                    {
                        "if": {"properties": {"use": {"const": use}}},
                        "then": {"properties": {"options": options}},
                    }
                )
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}
