"""Older model formats, brought up to date as they are read. The file itself is never changed.

A step takes one group's content in its format, and returns it in the next. It works on plain data,
so that it outlives any change to the schema.
"""

from collections.abc import Callable, Container, Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from asd_host.contract import Array, State
from asd_host.model.schema import FORMAT_VERSION

Read: TypeAlias = Callable[[Sequence[str], Container[str] | None], State]
"""Gives a group's content. Of its arrays, it may leave out all but those named."""

_LEVEL_GAP_DB = 3.0


def migrate(version: int, read: Read) -> Read:
    """From a reader of a file in its own format, one in the current format."""
    for older in range(version, FORMAT_VERSION):
        read = partial(_step, _STEPS[older], read)
    return read


def _step(
    steps: Mapping[str, Callable[[Read, Sequence[str]], State]],
    read: Read,
    group: Sequence[str],
    only: Container[str] | None,
) -> State:
    return step(read, group) if (step := steps.get(group[-1])) else read(group, only)


def _contents_1(read: Read, group: Sequence[str]) -> State:
    contents = read(group, None)
    return {**contents, "machines": [_machine_1(**entry) for entry in contents["machines"]]}


def _machine_1(norms: dict[str, Any], fits: object) -> State:
    return {
        **norms["machine"],
        **{key: norms[key] for key in ("clip_seconds", "recordings", "clips", "seconds")},
        "outliers": norms["odd"],
        "median_score": norms["usual"],
        "members": {
            name: {"mean": mean, "std": std} for name, (mean, std) in dict(norms["members"]).items()
        },
        "fits": [fits],
        "hearing": {},
    }


def _normal_1(read: Read, group: Sequence[str]) -> State:
    """Conditions of None are yet to be found from the statistics."""
    normal, contents = read(group, None), read(["contents"], None)
    if contents["keeps_training"]:
        training = read([*group[:-1], "training"], ["vitals"])
        additions = np.array([int(confirmed) for confirmed, *_ in training["clips"]])
        return {
            **normal,
            "statistics": _padded_1(training),
            "conditions": None,
            "additions": additions,
        }
    alarm = contents["machines"][int(group[1])]["norms"]["alarm"]
    rows = _from_profiles_1(alarm["normal"], len(normal["fused"]), contents["rate"])
    offset = max(profile["allowance"] for profile in alarm["normal"]["profiles"]["groups"])
    least = alarm["threshold"] + offset if rows["conditions"].any() else -np.inf
    return {**normal, **rows, "least_threshold": least}


def _from_profiles_1(summary: State, clips: int, rate: int) -> State:
    """Stand-ins for the clips' statistics, from the few typical spectra that were stored.

    They take those in turn, and fill each one's range of levels. A gap in level parts conditions.
    """
    profiles, chain = summary["profiles"]["groups"], summary["chain"]
    own = [profiles[index % len(profiles)] for index in range(clips)]
    rounding = 0.05
    low = np.array([profile["lowest_db"] for profile in own]) - rounding
    high = np.array([profile["highest_db"] for profile in own]) + rounding
    levels = low + (high - low) * (np.arange(1, clips + 1) * (5**0.5 - 1) / 2 % 1)
    signal = np.tile([chain["gaps"], chain["bandwidth_hz"], rate], (clips, 1))
    vitals = np.column_stack([levels, signal, [profile["spectra_db"] for profile in own]])
    ordered = np.sort(levels)
    edges = ordered[1:][np.diff(ordered) > _LEVEL_GAP_DB]
    return {
        "statistics": _padded_1({"vitals": vitals.astype(np.float32)}),
        "conditions": len(edges) - np.searchsorted(edges, levels, "right"),
        "additions": np.zeros(clips, int),
    }


def _training_1(read: Read, group: Sequence[str]) -> State:
    training = dict(read(group, None))
    training["statistics"] = _padded_1(training)
    training["clips"] = [
        {"addition": int(confirmed), "name": name, "domain": domain, "attributes": attributes}
        for confirmed, name, domain, attributes in training["clips"]
    ]
    del training["vitals"]
    return training


def _padded_1(training: State) -> Array:
    """Clipping and repetition were not measured."""
    return np.pad(training["vitals"], [(0, 0), (0, 2)])


_STEPS = {1: {"contents": _contents_1, "normal": _normal_1, "training": _training_1}}
