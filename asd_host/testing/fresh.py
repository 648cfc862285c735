"""A new Python process that imports the plugin, restores its state from HDF5 and uses it."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from asd_host.contract import State
from asd_host.errors import AsdError, PluginError
from asd_host.store import create, read_state, reading, write_state
from asd_host.testing.subject import Subject
from asd_host.testing.trials import trial_of

# Each takes from a third of a second to several seconds to import.
_HEAVY = (
    *("jax", "keras", "librosa", "matplotlib", "numba", "onnxruntime", "pandas", "scipy.signal"),
    *("scipy.stats", "sklearn", "tensorflow", "torch", "transformers"),
)
_MOST_MODULES = 500


@dataclass(frozen=True)
class Fresh:
    imported: list[str]
    """The modules that loading the plugin added."""
    outputs: list[Any]
    failure: str
    """Why there are no outputs, or ''."""


def in_fresh_process(subject: Subject, state: State | None) -> Fresh:
    """Without a ``state``, the process only imports the plugin."""
    with TemporaryDirectory(prefix="asd-check-") as name:
        folder = Path(name)
        if state is not None:
            with create(folder / "state.h5") as file:
                write_state(file, state)
        (folder / "subject.json").write_bytes(subject.model_dump_json().encode())
        process = subprocess.run(
            [sys.executable, "-P", "-c", f"import {__name__} as fresh; fresh.main()", name],
            env={**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            errors="replace",
        )
        failure = f"{process.stderr[-2000:].strip()}\n(exit status {process.returncode})".strip()
        if not (folder / "imported.txt").exists():
            raise PluginError(f"A fresh process could not load the plugin: {failure}")
        imported = (folder / "imported.txt").read_text("utf-8").split()
        if not (folder / "outputs.npz").exists():
            return Fresh(imported, [], failure)
        with np.load(folder / "outputs.npz") as outputs:
            return Fresh(imported, list(outputs.values()), "")


def require_light_import(imported: list[str]) -> None:
    heavy = [name for name in _HEAVY if name in imported]
    if heavy or len(imported) > _MOST_MODULES:
        raise PluginError(
            f"Loading the plugin imports {', '.join(heavy) or f'{len(imported)} modules'}. "
            "Move heavy imports into the methods that use them: a plugin is also loaded just "
            "to read its options."
        )


def main() -> None:
    folder = Path(sys.argv[1])
    subject = Subject.model_validate_json((folder / "subject.json").read_bytes())
    try:
        before = set(sys.modules)
        subject.plugin()
        (folder / "imported.txt").write_text("\n".join(sys.modules.keys() - before), "utf-8")
        if (folder / "state.h5").exists():
            with reading(folder / "state.h5") as file:
                state = read_state(file)
            trial = trial_of(subject)
            np.savez(folder / "outputs.npz", *trial.outputs(state, trial.examples))
    except AsdError as error:
        sys.exit(str(error))
