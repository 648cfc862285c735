"""Older model formats, brought up to date as they are read. The file itself is never changed.

A step takes one group's content in its format, and returns it in the next. It works on plain data,
so that it outlives any change to the schema.
"""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from asd_host.contract import State
from asd_host.model.schema import FORMAT_VERSION


def migrate(version: int, group: str, state: State) -> State:
    """``group`` is the last name in the group's path, such as "contents" or "training"."""
    for older in range(version, FORMAT_VERSION):
        if step := _STEPS[older].get(group):
            state = step(state)
    return state


def _contents_1(contents: State) -> State:
    return {**contents, "machines": [_machine_1(**entry) for entry in contents["machines"]]}


def _machine_1(norms: dict[str, Any], fits: object) -> State:
    alarm = norms["alarm"]
    normal = alarm["normal"]
    profiles, tail = normal["profiles"], normal["tail"]
    return {
        **norms["machine"],
        **{key: norms[key] for key in ("clip_seconds", "recordings", "clips", "seconds")},
        "outliers": norms["odd"],
        "median_score": norms["usual"],
        "members": {
            name: {"mean": mean, "std": std} for name, (mean, std) in dict(norms["members"]).items()
        },
        "fits": fits,
        "alarm": {
            "false_alarm_rate": alarm["false_alarm_rate"],
            "tail": _renamed(tail, surprises="neg_log_p", memory="autocorrelation_time"),
            "signal": {**normal["chain"], "clipped": 0, "repeated": 0},
            "profiles": [_renamed(one, allowance="threshold_offset") for one in profiles["groups"]],
            "level_margin_db": profiles["margin_db"],
            "shape_tolerance_db": profiles["tolerance_db"],
            "notes": alarm["notes"],
        },
    }


def _training_1(training: State) -> State:
    fields = "confirmed", "name", "domain", "attributes"
    clips = [dict(zip(fields, row, strict=True)) for row in training["clips"]]
    upgraded = {**_renamed(training, vitals="statistics"), "clips": clips}
    # Clipping and repetition were not measured.
    return upgraded | {"statistics": np.pad(training["vitals"], [(0, 0), (0, 2)])}


def _renamed(entry: State, **names: str) -> State:
    return {names.get(key, key): value for key, value in dict(entry).items()}


_STEPS: Mapping[int, Mapping[str, Callable[[State], State]]] = {
    1: {"contents": _contents_1, "training": _training_1},
}
