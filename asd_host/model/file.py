"""Opening a model file. It may come from a stranger: it runs no code and reads no other file."""

import weakref
from collections.abc import Container, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Self

import h5py
import numpy as np

from asd_host.contract import Machine, State
from asd_host.errors import AsdError, UsageError
from asd_host.manifest import Ensemble, Manifest, wire
from asd_host.model.migrations import migrate
from asd_host.model.schema import FORMAT_ATTRIBUTE, FORMAT_VERSION, MARK_ATTRIBUTE, Contents
from asd_host.registry.plugins import Registry
from asd_host.store import read_state
from asd_host.store.hdf5 import damage_named, subgroup

RUN_FILE = "run.h5"


class ModelFile:
    """Stays open, so that a model replaced on disk does not change under a running `watch`."""

    def __init__(self, path: Path) -> None:
        self.path = path = path / RUN_FILE if path.is_dir() else path
        if not path.is_file():
            raise UsageError(f"no model at {path}. `asd-host fit` makes one.")
        if not h5py.is_hdf5(path):
            raise UsageError(f"{path} is not a model. The model comes first, then the sound.")
        self.resolved, self.location = path.resolve(), path.absolute()
        opened = ExitStack()
        self.close = weakref.finalize(self, opened.close)
        # Through a Python file: opened by name, it would clash with the user's own h5py.File.
        stream = opened.enter_context(path.open("rb"))
        with damage_named(path):
            self._file = opened.enter_context(h5py.File(stream, "r", rdcc_nbytes=0))
            version = self._file.attrs.get(FORMAT_ATTRIBUTE)
            if MARK_ATTRIBUTE not in self._file.attrs or not isinstance(version, np.integer):
                raise UsageError(f"{path} is an HDF5 file, but not an asd-host model.")
            if version > FORMAT_VERSION:
                raise UsageError(
                    f"{path} has model format {version}, newer than this asd-host's format "
                    f"{FORMAT_VERSION}. Upgrade asd-host."
                )
            self._version = int(version)
            self.contents = Contents.model_validate(self.state("contents"))
            self.manifest = Manifest.model_validate(self.contents.manifest)
            self.members = names = list(self.manifest.detectors)
            for entry in self.contents.machines:
                fitted = all(len(fits) == len(names) and all(fits) for fits in entry.fits)
                if list(entry.members) != names or not fitted:
                    raise ValueError(f"the members of {entry.type} are not the manifest's")
        self.id = self.contents.id[:12]
        self.machines = {Machine(e.type, e.id): e for e in self.contents.machines}
        self.unlearned = [Machine(entry.type, entry.id) for entry in self.contents.unlearned]
        self._index = {machine: index for index, machine in enumerate(self.machines)}

    @classmethod
    def again(cls, path: Path, model_id: str) -> Self:
        """Open a model that was open before, here or in another process."""
        if (file := cls(path)).contents.id != model_id:
            raise AsdError(f"{path} has been replaced by another model. Load it again.")
        return file

    def state(self, *names: object) -> State:
        """The content of a group, in the current format."""
        if not self.close.alive:  # scores may outlive their model's `with` block
            return self.again(self.resolved, self.contents.id).state(*names)
        with damage_named(self.path):
            return migrate(self._version, self._read)([*map(str, names)], None)

    def _read(self, group: Sequence[str], only: Container[str] | None) -> State:
        return read_state(subgroup(self._file, *group), only)

    def machine_state(self, machine: Machine, name: str) -> State:
        return self.state("machines", self._index[machine], name)

    def ensemble(self, registry: Registry) -> Ensemble:
        """The model's manifest, wired to plugins that still compute what they did at the fit."""
        where = f"the model {self.path} cannot be used here"
        ensemble = wire(self.contents.manifest, registry, where).fingerprinted()
        for spec in ensemble.specs:
            with damage_named(self.path):
                then = self.contents.components[f"{spec.kind} {spec.name}"]
            if then.revision != spec.cls.revision:
                raise UsageError(
                    f"{where}: {spec} was fitted at revision {then.revision} ({then.distribution} "
                    f"{then.version}), and the installed one has revision {spec.cls.revision}. "
                    "Install that version, or fit again."
                )
            if then.fingerprint != spec.fingerprint:
                raise UsageError(
                    f"{where}: {spec} was fitted with {then.fingerprint}, and now has "
                    f"{spec.fingerprint}. Restore the former, or fit again."
                )
        return ensemble
