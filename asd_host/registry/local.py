"""Importing a file that is tried as a plugin, together with the files beside it."""

import sys
from contextlib import suppress
from importlib import invalidate_caches, util
from pathlib import Path
from types import ModuleType

from asd_host.errors import PluginError
from asd_host.registry.digests import HOST, code_of

_added: list[str] = []
"""The folders that were put on ``sys.path`` here."""


def local_code(file: Path) -> str:
    """Make the file's siblings importable, and return the digest of all the code that it uses."""
    # After the libraries, so that a sibling called signal.py or click.py hides none of them, and
    # before the folders of earlier local plugins, whose siblings may have the same names.
    folder = str(file.parent)
    if folder in _added or folder not in sys.path:
        _added[:] = dict.fromkeys([folder, *_added])
        sys.path[:] = [*(entry for entry in sys.path if entry not in _added), *_added]
    invalidate_caches()
    return code_of(file).digest


def import_file(file: Path, digest: str) -> ModuleType:
    """Run the file and its siblings from source, in place of any earlier version of them."""
    if local_code(file) != digest:
        raise PluginError("it was edited during the run. Run again.")
    for name, sibling in code_of(file).files.items():
        if name and name.partition(".")[0] != HOST and sibling.is_relative_to(file.parent):
            sys.modules.pop(name, None)
            with suppress(OSError):  # cached bytecode misses an edit within the same second
                Path(util.cache_from_source(str(sibling))).unlink()
    spec = util.spec_from_file_location(f"asd_local_{file.stem}", file)
    if spec is None:
        raise PluginError(f"{file} is not a .py file.")
    module = sys.modules[spec.name] = util.module_from_spec(spec)
    exec(compile(file.read_bytes(), file, "exec"), vars(module))
    return module
