"""The trackers of a watch's machines, which outlast a new model and, in a ledger, a restart."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime

from asd_host.builtin.watch.ledger import Ledger
from asd_host.builtin.watch.options import WatchOptions
from asd_host.contract import Machine
from asd_host.model.loaded import LoadedModel
from asd_host.pipeline.conditions import Status, Tracker


class Trackers:
    def __init__(self, options: WatchOptions, ledger: Ledger | None) -> None:
        self._options, self._ledger = options, ledger
        self._trackers: dict[Machine, Tracker] = {}
        self._model = ""

    def __getitem__(self, machine: Machine) -> Tracker:
        return self._trackers[machine]

    def enlist(self, model: LoadedModel, machines: Sequence[Machine]) -> None:
        self._model = model.id
        budget = model.file.manifest.alarm.false_incidents_per_year
        for machine in machines:
            known = self._trackers.get(machine)
            state = known.state() if known else self._ledger and self._ledger.condition(machine)
            self._trackers[machine] = self._options.tracker(machine, budget, state or None)

    def lose(self, machine: Machine, reason: str) -> None:
        self.tell(machine, self[machine].lose(reason, now()))
        self.save()

    def tell(self, machine: Machine, changes: Sequence[Status]) -> None:
        """Announce the changes, and leave the tracker's state for the ledger's next write."""
        for change in changes:
            self._options.notify(replace(change, model=self._model))
        if self._ledger:
            self._ledger.stage_condition(machine, self[machine].state())

    def save(self) -> None:
        if self._ledger:
            self._ledger.save()


def now() -> datetime:
    return datetime.now().astimezone().replace(microsecond=0)
