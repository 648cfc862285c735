"""The files of a new plugin, from the templates and the default manifest."""

import math
import re
import shutil
from importlib import resources, util
from pathlib import Path
from string import Template
from typing import Any

import yaml

from asd_host.builtin import DEFAULT_MANIFEST
from asd_host.errors import UsageError
from asd_host.manifest import wire
from asd_host.manifest.loading import FIXED_COLUMNS
from asd_host.manifest.parsing import parse
from asd_host.registry.hookspecs import CONTRACT
from asd_host.registry.origins import Group, installed
from asd_host.registry.plugins import SHIPPED, Registry

_NAME = re.compile(r"[a-z][a-z0-9]*([-_][a-z0-9]+)*")
_LONGEST_NAME = 40
_PREFIX = "asd-plugin-"
_GROUPS = {
    "command": (Group.COMMANDS, "the command's name"),
    "decoder": (Group.DECODERS, "a suffix of the files that it reads; add a line for each"),
}


def write_plugin(name: str, kind: str, parent: Path) -> Path:
    """Write the folder ``asd-plugin-NAME`` inside ``parent``, whole or not at all."""
    group, meaning = _GROUPS.get(kind, (Group.COMPONENTS, "what a manifest says after `use:`"))
    _check_name(name, group)
    module = _module(name)
    values = {
        "name": name,
        "kind": kind,
        "module": module,
        "cls": "".join(word.capitalize() for word in re.split("[-_]", f"{name}-{kind}")),
        "contract": CONTRACT,
        "group": group,
        "meaning": meaning,
        "library": "click>=8.2" if kind == "command" else "pydantic>=2.9",
        "steps": "\n".join(next_steps(name, kind, "")),
    }
    templates = {
        "pyproject.toml": "pyproject.toml",
        "README.md": "README.md",
        f"{module}/__init__.py": f"{kind}.py",
        f"tests/test_{module}.py": "test_decoder.py" if kind == "decoder" else "test.py",
    }
    if group is Group.COMPONENTS:
        manifest = _manifest(name, kind)
        text = yaml.safe_dump(manifest, sort_keys=False, default_flow_style=None, width=100)
        values["manifest"], templates["manifest.yaml"] = text.rstrip(), "manifest.yaml"
    texts = {file: _template(source).substitute(values) for file, source in templates.items()}
    if kind == "decoder":
        samples = "".join(f"{math.sin(n / 5) / 2:.4f}\n" for n in range(2000))
        texts[f"tests/sample.{name}"] = f"# rate 8000\n{samples}"

    folder = parent / f"{_PREFIX}{name}"
    try:
        folder.mkdir()
    except FileExistsError:
        raise UsageError(f"{folder} exists already. Move it, or choose another name.") from None
    try:
        for file, text in {**texts, f"{module}/py.typed": ""}.items():
            (folder / file).parent.mkdir(exist_ok=True)
            (folder / file).write_text(text, "utf-8")
    except BaseException:
        shutil.rmtree(folder, ignore_errors=True)
        raise
    return folder


def next_steps(name: str, kind: str, folder: str) -> list[str]:
    """The commands that try an installed package, whose folder is typed as ``folder``."""
    if kind == "command":
        return [f"asd-host check {name}", f"asd-host {name} --help"]
    if kind == "decoder":
        return [f"asd-host check {name} --sample {folder}tests/sample.{name}"]
    return [
        f"asd-host check {name}",
        f"asd-host run {folder}manifest.yaml --data DIR --output runs/{name}",
    ]


def _check_name(name: str, group: Group) -> None:
    tidy = re.sub("[^a-z0-9]+", "-", name.lower()).strip("-")
    if tidy.startswith(_PREFIX) or not _is_valid(name):
        tidy = tidy.removeprefix(_PREFIX)
        raise UsageError(
            f'"{name}" cannot name a plugin. Use up to {_LONGEST_NAME} lower-case letters, digits '
            f'and hyphens, starting with a letter, without "{_PREFIX}".'
            + (f' Try "{tidy}".' if _is_valid(tidy) else "")
        )
    taken = {
        _module(other) for other in (*installed(Group.COMPONENTS), *installed(group), *SHIPPED)
    }
    if _module(name) in taken or util.find_spec(_module(name)):
        raise UsageError(f'there is already a plugin named "{name}". Choose another name.')


def _is_valid(name: str) -> bool:
    return len(name) <= _LONGEST_NAME and bool(_NAME.fullmatch(name))


def _module(name: str) -> str:
    return f"{_PREFIX}{name}".replace("-", "_")


def _template(name: str) -> Template:
    return Template((resources.files(__package__) / "templates" / f"{name}.in").read_text("utf-8"))


def _manifest(name: str, kind: str) -> dict[str, Any]:
    """The default manifest, with the new component beside the built-in ones."""
    manifest = parse(DEFAULT_MANIFEST.read_bytes()).data
    features, detectors = manifest.setdefault("features", {}), manifest["detectors"]
    key = f"my_{name}" if name in {*features, *detectors, *FIXED_COLUMNS} else name
    if kind == "fuser":
        manifest["fusion"] = {"use": name}
    elif kind == "detector":
        detectors[key] = {"use": name}
    else:
        # With a second extractor, every member has to say which one it reads.
        for member in wire(manifest, Registry(), str(DEFAULT_MANIFEST)).members:
            if member.features:
                detectors[member.name]["features"] = member.features.name
        features[key] = {"use": name}
        detectors[key] = {"use": "neighbour", "features": key}
    return manifest
