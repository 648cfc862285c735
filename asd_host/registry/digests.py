"""Digests of source code for cache keys, so that no edit or upgrade is served stale results.

A digest covers a module and all that it imports, at any depth, except the standard library and
other people's installed distributions. It is taken from syntax trees without docstrings, so
comments and layout do not count. No module is imported to take it.
"""

import ast
import sys
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.machinery import ModuleSpec, PathFinder
from importlib.util import resolve_name
from pathlib import Path
from typing import Any

import xxhash

HOST = "asd_host"
_FAMILY = "asd_"


@dataclass(frozen=True)
class Code:
    digest: str
    files: Mapping[str, Path]
    """By module name, which is "" for a local file."""


@dataclass(frozen=True)
class _Syntax:
    digest: str
    imports: tuple[str, ...]
    """Dotted names, perhaps relative, of which some are no modules but names within one."""


@cache
def host_code(module: str) -> str:
    """The digest of one of the host's modules, which do not change under a running process."""
    return code_of(module).digest


def code_of(root: str | Path) -> Code:
    """Of a module, by its name, or of a local file."""
    files: dict[str, Path] = {}
    digests = []
    own = root.partition(".")[0] if isinstance(root, str) else ""
    waiting = [root] if isinstance(root, str) else [""]
    seen = set(waiting)
    while waiting:
        name = waiting.pop()
        locate = _host_file if name.startswith(f"{HOST}.") else _file
        file = locate(name, own) if name else Path(root)
        if file is None:
            continue
        files[name], syntax = file, _syntax(file.read_bytes())
        digests.append(f"{name} {syntax.digest}")
        needed = set(_needed(name, file, syntax))
        if name == root and own != HOST:  # a plugin may import its own modules by computed names
            needed.update(_package_modules(name, file))
        waiting += needed - seen
        seen |= needed
    return Code(xxhash.xxh3_128_hexdigest("\n".join(sorted(digests)).encode()), files)


def _needed(name: str, file: Path, syntax: _Syntax) -> Iterator[str]:
    package = name if file.stem == "__init__" else name.rpartition(".")[0]
    # Importing a module runs the packages above it. The host's only pass names on.
    if not name.startswith(f"{HOST}.") and "." in name:
        yield name.rpartition(".")[0]
    for imported in syntax.imports:
        with suppress(ImportError):  # a relative import outside a package
            yield resolve_name(imported, package)


def _package_modules(name: str, file: Path) -> Iterator[str]:
    package = name if file.stem == "__init__" else name.rpartition(".")[0]
    for module in file.parent.rglob("*.py") if package else ():
        parts = module.relative_to(file.parent).with_suffix("").parts
        yield ".".join([package, *parts]).removesuffix(".__init__")


def _file(name: str, own: str) -> Path | None:
    """A module's file, unless there is no such module or it is a library's."""
    top, *rest = name.split(".")
    if top in sys.stdlib_module_names:
        return None
    # Not util.find_spec, which answers with whatever has been imported under this name.
    spec = next(filter(None, (finder.find_spec(top, None) for finder in sys.meta_path)), None)
    if spec is None or (top != own and not top.startswith(_FAMILY) and _is_library(spec)):
        return None
    for part in rest:
        folders = list(spec.submodule_search_locations or ())
        if (spec := PathFinder.find_spec(f"{spec.name}.{part}", folders)) is None:
            return None
    return Path(spec.origin) if spec.origin and spec.has_location else None


_host_file = cache(_file)


def _is_library(spec: ModuleSpec) -> bool:
    places = list(spec.submodule_search_locations or [spec.origin or ""])
    return all(_holds_distributions(Path(place).parent) for place in places)


@cache
def _holds_distributions(folder: Path) -> bool:
    """True of site-packages and its like, and false of an editable install's source."""
    return any(folder.glob("*.dist-info"))


@cache
def _syntax(source: bytes) -> _Syntax:
    try:
        tree = ast.parse(source)
    except (SyntaxError, ValueError):  # compiled, or broken: importing it will say which
        return _Syntax(xxhash.xxh3_128_hexdigest(source), ())
    # As ast.dump, at a third of its cost. A list's length keeps the flat form unambiguous.
    tokens: list[object] = []
    imports: list[str] = []
    nodes: list[Any] = [tree]
    for node in nodes:
        kind = type(node)
        if kind is list:
            if node and isinstance(node[0], ast.stmt):
                node = [statement for statement in node if not _is_inert(statement)]
            tokens.append(len(node))
            nodes += node
        elif kind is ast.Name:  # a third of all nodes
            tokens.append((node.id,))
        elif kind.__module__ == "builtins":
            tokens.append(node)
        else:
            tokens.append(kind.__name__)
            nodes += map(vars(node).get, kind._fields)
            if kind is ast.Import or kind is ast.ImportFrom:
                imports += _imported(node)
    return _Syntax(xxhash.xxh3_128_hexdigest(ascii(tokens).encode()), tuple(imports))


def _is_inert(node: object) -> bool:
    """Whether a statement never acts: a docstring, or imports for a type checker."""
    if isinstance(node, ast.Expr):
        return isinstance(node.value, ast.Constant)
    return (
        isinstance(node, ast.If)
        and getattr(node.test, "id", "") == "TYPE_CHECKING"
        and not node.orelse
    )


def _imported(node: ast.Import | ast.ImportFrom) -> list[str]:
    if isinstance(node, ast.Import):
        return [alias.name for alias in node.names]
    module = "." * node.level + (node.module or "")
    return [module, *(module + "." * bool(node.module) + alias.name for alias in node.names)]
