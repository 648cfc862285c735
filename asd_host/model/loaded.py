"""An open model with its plugins and alarms: which machines it knows, and a scorer for each."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Self

from asd_host.audio.decoding import Decoders
from asd_host.contract import Machine
from asd_host.errors import UsageError
from asd_host.manifest import Ensemble
from asd_host.model.baselines import Baselines
from asd_host.model.file import ModelFile
from asd_host.model.scorer import Scorer
from asd_host.pipeline.alarm import AlarmMethod
from asd_host.pipeline.baseline import Baseline
from asd_host.recordings import Recording, identify, parse_machine
from asd_host.registry.plugins import Registry
from asd_host.workers import Reporter


class LoadedModel:
    def __init__(self, file: ModelFile, registry: Registry, alarms: AlarmMethod) -> None:
        self.file, self.registry, self.alarms = file, registry, alarms
        self._scorers: dict[tuple[Machine, int], Scorer] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.file.close()

    @property
    def path(self) -> Path:
        return self.file.path

    @property
    def id(self) -> str:
        """Tells this model from any other. Its verdicts and events carry it."""
        return self.file.id

    @property
    def rate(self) -> int:
        """The sample rate to which all sound is brought."""
        return self.file.contents.rate

    @cached_property
    def machines(self) -> Mapping[Machine, Baseline]:
        return Baselines(self.file, self.alarms)

    @property
    def notes(self) -> Sequence[str]:
        """What the fit had to say: outliers, too little sound, a network's stopping."""
        return self.file.contents.notes

    @property
    def left_out(self) -> Mapping[str, str]:
        """The reason, by name, for each training recording that could not be used."""
        return self.file.contents.left_out

    @cached_property
    def ensemble(self) -> Ensemble:
        return self.file.ensemble(self.registry)

    @cached_property
    def decoders(self) -> Decoders:
        return Decoders.of(self.registry)

    def machine(self, name: str | None = None) -> Machine:
        """The machine of that name, such as "fan/00"; without a name, the only one."""
        if name is not None:
            return parse_machine(name, list(self.machines))
        if len(self.machines) > 1:
            known = ", ".join(map(str, self.machines))
            raise UsageError(f"the model has several machines. Name one with --machine: {known}.")
        return next(iter(self.machines))

    def identify(self, path: Path, machine: str | None = None) -> Recording:
        named = [*self.machines, *self.file.unlearned]
        recording = identify(path, named, None if machine is None else self.machine(machine))
        if recording.machine not in self.machines:
            raise UsageError(
                f"{path} is of {recording.machine}, which had too little normal sound to be "
                "learned. Fit again with more of it."
            )
        return recording

    def channel(self, chosen: int | None = None) -> int:
        """The channel chosen, or else the one that the model was trained on."""
        return chosen or self.file.manifest.audio.channel

    def scorer(self, machine: Machine, channel: int | None = None) -> Scorer:
        key = machine, self.channel(channel)
        if key not in self._scorers:
            baseline = self.machines[machine]
            self._scorers[key] = Scorer(self.file, self.ensemble, baseline, key[1], Reporter())
        return self._scorers[key]
