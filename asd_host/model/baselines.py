"""A model's baselines. Each alarm is calibrated from the stored normal clips when first needed."""

from collections.abc import Iterator, Mapping

import numpy as np

from asd_host.audio.statistics import STATISTICS_SIZE
from asd_host.contract import Machine
from asd_host.model.file import ModelFile
from asd_host.pipeline.alarm import AlarmMethod, Hearing, NormalClips
from asd_host.pipeline.baseline import Baseline, MemberBaseline
from asd_host.store.hdf5 import damage_named


class Baselines(Mapping[Machine, Baseline]):
    def __init__(self, file: ModelFile, alarms: AlarmMethod) -> None:
        self._file, self._alarms = file, alarms
        self._made: dict[Machine, Baseline] = {}

    def __len__(self) -> int:
        return len(self._file.machines)

    def __iter__(self) -> Iterator[Machine]:
        return iter(self._file.machines)

    def __contains__(self, machine: object) -> bool:
        return machine in self._file.machines

    def __repr__(self) -> str:
        return repr(dict(self))

    def __getitem__(self, machine: Machine) -> Baseline:
        if machine not in self._made:
            entry, rate = self._file.machines[machine], self._file.manifest.alarm.false_alarm_rate
            with damage_named(self._file.path):
                alarm = self._alarms.calibrate(self._normal(machine), rate)
            self._made[machine] = Baseline(
                machine=machine,
                clip_seconds=entry.clip_seconds,
                alarm=alarm,
                median_score=entry.median_score,
                members={name: MemberBaseline(m.mean, m.std) for name, m in entry.members.items()},
                recordings=entry.recordings,
                clips=entry.clips,
                seconds=entry.seconds,
                odd=entry.outliers,
                hearing={name: Hearing(**dict(each)) for name, each in entry.hearing.items()},
            )
        return self._made[machine]

    def _normal(self, machine: Machine) -> NormalClips:
        state = self._file.machine_state(machine, "normal")
        scores, statistics, additions = state["fused"], state["statistics"], state["additions"]
        if statistics.shape != (len(scores), STATISTICS_SIZE) or not np.isfinite(statistics).all():
            raise ValueError(f"the normal clips of {machine} have no valid statistics")
        seconds = self._file.machines[machine].clip_seconds
        if (conditions := state["conditions"]) is None:
            conditions = self._alarms.group(statistics, additions, seconds).conditions
        if not 0 <= conditions.min() <= conditions.max() < len(scores) or np.isinf(scores).any():
            raise ValueError(f"the normal clips of {machine} have no valid scores or conditions")
        least = float(state.get("least_threshold", -np.inf))
        return NormalClips(
            scores,
            statistics,
            conditions,
            additions,
            state["odd"],
            seconds,
            least,
        )
