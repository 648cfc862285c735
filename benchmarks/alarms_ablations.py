"""What each mechanism of the alarm is worth: the main figures with one of them switched off."""

from contextlib import AbstractContextManager, nullcontext
from unittest.mock import patch

import numpy as np
import yaml
from alarms_bench import Bench, row, share, table
from alarms_recordings import after_adding, count, one_speed, sets
from alarms_trends import history, noisy_courses

from asd_host.builtin import DEFAULT_MANIFEST, alarm
from asd_host.builtin.alarm import limits, reference
from asd_host.pipeline.alarm import Grouping

_ALARM, _TRACKER = "asd_host.builtin.alarm", "asd_host.builtin.conditions.tracker"


def _one_condition(statistics: np.ndarray, *_: object) -> Grouping:
    return Grouping(np.zeros(len(statistics), int), np.arange(len(statistics), dtype=float))


def _switches() -> dict[str, AbstractContextManager[object]]:
    return {
        "nothing": nullcontext(),
        "operating conditions": patch.object(alarm, "group", _one_condition),
        "gaps in level between them": patch(f"{_ALARM}.operating._LEVEL_GAP_DB", 1e9),
        "scatter shared between them": patch(f"{_ALARM}.reference._MOST_BORROWED", 0),
        "level as evidence": patch.object(reference.Limits, "level_excess", lambda *_: 0.0),
        "the prior scatter of level": patch.object(reference, "PRIOR_LEVEL", limits.Prior(1e-4, 0)),
        "the heavy tail": patch(f"{_ALARM}.reference._SCORE_TAIL", 1e9),
        "autocorrelation": patch.object(limits, "_independent", len),
        "recurring peaks": patch.object(reference, "_recurring", lambda *_: -np.inf),
        "generations": patch("asd_host.pipeline.generations.MOST_GENERATIONS", 1),
        "the bound on evidence": patch(f"{_TRACKER}._MOST", 1e3),
    }


def _figures(bench: Bench) -> list[object]:
    machines, ims, days = sets(bench), history(bench, "ims-1"), history(bench, "days")
    machines["one speed"] = [*one_speed(bench, "pump"), *one_speed(bench, "engine")]
    machines["all speeds"] = machines["pump"] + machines["engine"]
    names = "mimii", "compressor", "one speed", "all speeds"
    return [
        *(count(bench, machines[name]).cell("asd-host") for name in names),
        ims.reaches("warning", "alarm"),
        f"{sum(v.kind in ('fault', 'level') for v in days.verdicts)}, {days.incidents}",
        noisy_courses(bench, 0)[0].incidents,
        share(after_adding(bench, "compressor")[0]),
    ]


def ablations(bench: Bench) -> None:
    """`pump` and `engine` are taken together. `days` gives its alarms and its incidents."""
    table(
        *("without", "mimii", "compressor", "one speed", "all speeds", "ims-1 warns", "days"),
        *("noisy incidents", "kept after `--add`"),
    )
    for number, (name, switch) in enumerate(_switches().items()):
        (scratch := bench.scratch / str(number)).mkdir()
        with switch:
            row(name, *_figures(Bench(bench.data, bench.manifest, scratch)))
    manifest = yaml.safe_load((bench.manifest or DEFAULT_MANIFEST).read_text())
    for detector in manifest["detectors"].values():
        if detector["use"] in ("neighbour", "signature"):
            detector.setdefault("options", {})["rare_duties"] = True
    (path := bench.scratch / "plain.yaml").write_text(yaml.safe_dump(manifest, sort_keys=False))
    row("nothing, and with `rare_duties`", *_figures(Bench(bench.data, path, bench.scratch)))
