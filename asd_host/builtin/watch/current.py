"""The model that a watch uses, which follows the file at its path."""

from collections.abc import Sequence
from contextlib import suppress

from asd_host.builtin.watch.notices import Notify
from asd_host.contract import Machine
from asd_host.errors import AsdError
from asd_host.model.file import ModelFile
from asd_host.model.loaded import LoadedModel
from asd_host.store.stamps import Stamp, stamp_of


class CurrentModel:
    def __init__(
        self,
        model: LoadedModel,
        machine: str | None,
        channel: int | None,
        notify: Notify,
        *,
        one: bool = False,
    ) -> None:
        """``one`` says that all the sound is one machine's, as a stream's is."""
        self._one = one
        self._machine, self._channel, self._notify = machine, channel, notify
        self._given, self._path = model, model.file.location
        self._stamp: Stamp | None = None
        self.model, self.machines = model, self._prepare(model)

    def refresh(self) -> bool:
        """Take up the file if it now holds another model that works, and say so."""
        if (stamp := stamp_of(self._path)) in (self._stamp, None):
            return False
        self._stamp, name = stamp, self._given.path
        try:
            model = LoadedModel(ModelFile(self._path), self._given.registry, self._given.alarms)
            if model.id == self.model.id:
                return False
            machines = self._prepare(model)
        except (AsdError, OSError) as error:
            self._notify(f"{name} has changed, but model {self.model.id} stays in use: {error}")
            return False
        self._notify(f"{name} was replaced. Model {model.id} takes over from {self.model.id}.")
        self.close()
        self.model, self.machines = model, machines
        return True

    def close(self) -> None:
        if self.model is not self._given:
            with suppress(OSError):
                self.model.file.close()

    def _prepare(self, model: LoadedModel) -> Sequence[Machine]:
        """Load all now: a missing plugin is named at once, and the file may be overwritten."""
        one = self._one or self._machine
        machines = [model.machine(self._machine)] if one else list(model.machines)
        for machine in machines:
            model.scorer(machine, self._channel)
        return machines
