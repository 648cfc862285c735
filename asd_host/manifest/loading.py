"""Checking a whole manifest against the schema and the plugins, before any audio opens."""

import json
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from asd_host.contract import Component, Detector, Fuser
from asd_host.errors import AsdError, UsageError, suggest
from asd_host.manifest.ensemble import Ensemble, Member, Spec
from asd_host.manifest.problems import Document, Location, Problem, problems_of
from asd_host.manifest.schema import FuserUse, Manifest
from asd_host.registry.guard import blame
from asd_host.registry.plugins import Kind, Registry

FIXED_COLUMNS = ("path", "machine_type", "machine_id", "label", "score", "alarm", "status")
"""The columns of scores.csv that come before the members', and so cannot name a member."""


def load_manifest(path: Path, registry: Registry) -> Ensemble:
    """Raises one UsageError that lists every problem, each with its line."""
    from asd_host.manifest.parsing import MAX_BYTES, Unparsable, parse  # a model needs no YAML

    try:
        with path.open("rb") as file:
            document = parse(file.read(MAX_BYTES + 1))
    except OSError as error:
        raise UsageError(f"cannot read the manifest {path}: {error.strerror}.") from None
    except Unparsable as error:
        document = Document(problems=[error.problem])
        raise UsageError(_listing(str(path), document)) from None
    return _checked(document, registry, str(path))


def wire(data: dict[str, Any], registry: Registry, where: str) -> Ensemble:
    """The same for a manifest that has no text: a model's, or one built in Python."""
    return _checked(Document(data), registry, where)


def _checked(document: Document, registry: Registry, where: str) -> Ensemble:
    data = document.data
    if not isinstance(data, dict):
        raise UsageError(f"{where}: a manifest is a mapping with at least the key `detectors`.")
    try:
        manifest = Manifest.model_validate(data)
    except ValidationError as error:
        document.problems += problems_of(error, Manifest, data)
    wiring = _Wiring(data, registry, document.problems)
    if document.problems:
        raise UsageError(_listing(where, document))
    return wiring.ensemble(manifest)


def _listing(where: str, document: Document) -> str:
    rows = []
    for problem in document.problems:
        line = problem.line or (document.line(problem.location) if document.lines else 0)
        key = ".".join(map(str, problem.location))
        parts = [f"{where}:{line}" if line else where, key, problem.message]
        rows.append((line, ": ".join(filter(None, parts))))
    listing = "\n".join(text for _, text in sorted(rows))
    return f"{len(rows)} problems in the manifest\n{listing}" if len(rows) > 1 else listing


class _Wiring:
    """Works on the unchecked data, so that a slip in the structure hides no other problem."""

    def __init__(self, data: dict[str, Any], registry: Registry, problems: list[Problem]) -> None:
        self._registry, self._problems = registry, problems
        self._specs: dict[Location, Spec[Any]] = {}
        self._reads: dict[str, str] = {}
        features, detectors = _mapping(data.get("features")), _mapping(data.get("detectors"))
        for name, entry in features.items():
            self._component("extractor", ("features", name), entry)
        for name, entry in detectors.items():
            if name.casefold() in FIXED_COLUMNS or not name.strip():
                self._say(("detectors", name), "cannot name a column of scores.csv. Rename it.")
            cls = self._component("detector", ("detectors", name), entry)
            if cls and issubclass(cls, Detector):
                self._connect(name, cls, entry.get("features"), list(features))
        fusion = _mapping(data.get("fusion"))
        fusion = fusion | {"use": fusion.get("use") or FuserUse().use}
        cls = self._component("fuser", ("fusion",), fusion)
        if cls and issubclass(cls, Fuser):
            self._check_fuser(cls, fusion.get("tune_on"), list(detectors))

    def ensemble(self, manifest: Manifest) -> Ensemble:
        resolved = manifest.model_dump(mode="json")
        for (section, *name), spec in self._specs.items():
            entry = resolved[str(section)][name[0]] if name else resolved[str(section)]
            entry["options"] = json.loads(spec.options)
            if spec.kind != "extractor":
                entry["scope"] = entry["scope"] or spec.cls.scope
            if spec.kind == "detector":
                entry["features"] = self._reads.get(spec.name)
        members = tuple(
            Member(
                self._specs["detectors", name],
                self._specs.get(("features", entry["features"])),
                entry["repeats"],
                entry["scope"],
            )
            for name, entry in resolved["detectors"].items()
        )
        return Ensemble(Manifest.model_validate(resolved), members, self._specs["fusion",])

    def _say(self, location: Location, message: str) -> None:
        self._problems.append(Problem(location, message))

    def _component(self, kind: Kind, location: Location, entry: Any) -> type[Component] | None:
        if not isinstance(_mapping(entry).get("use"), str | int | float):
            return None
        use = str(entry["use"]).lower()
        try:
            plugin = self._registry.plugin(use.partition(".")[0])
            cls = plugin.find(kind, use)
        except AsdError as error:
            self._say((*location, "use"), str(error))
            return None
        given = _mapping(entry.get("options"))
        try:
            options = cls.Options.model_validate(given).model_dump_json(by_alias=True)
        except ValidationError as error:
            self._problems += problems_of(error, cls.Options, given, (*location, "options"))
        else:
            name = use if kind == "fuser" else str(location[-1])
            self._specs[location] = Spec(kind, use, options, plugin.origin, name)
        return cls

    def _connect(self, name: str, cls: type[Detector], wanted: Any, known: list[str]) -> None:
        location = ("detectors", name, "features")
        if cls.reads == "waveform":
            if wanted is not None:
                self._say(location, "this detector reads the waveform. Remove `features`.")
        elif wanted is None and len(known) == 1:
            self._reads[name] = known[0]
        elif str(wanted) in known:
            self._reads[name] = str(wanted)
        else:
            choice = f" Choose from: {', '.join(known)}." if known else " Add one under `features`."
            if wanted is None:
                self._say(location, f"this detector reads features, and none is named.{choice}")
            else:
                self._say(
                    location, f'no features "{wanted}".{suggest(str(wanted), known) or choice}'
                )

    def _check_fuser(self, cls: type[Fuser], tune_on: Any, members: list[str]) -> None:
        if cls.needs_labels and tune_on is None:
            self._say(("fusion",), "this fuser needs labels. Add `tune_on: test` or `validation`.")
        if members and ("fusion",) in self._specs:
            spec = self._specs["fusion",]
            with blame(str(spec), "checking the members"):
                try:
                    spec.make().check(members)
                except (ValueError, AsdError) as error:
                    self._say(("fusion", "options"), str(error))


def _mapping(value: Any) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}
