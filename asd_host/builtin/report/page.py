"""Putting the report together. Users' text reaches the page only through autoescaping."""

from collections.abc import Mapping, Sequence

import jinja2
import numpy as np

from asd_host.builtin.report.evidence import gather
from asd_host.builtin.report.research import curve_charts, member_charts, roc_charts
from asd_host.builtin.report.timeline import timeline
from asd_host.contract import Machine
from asd_host.metrics.evaluation import TUNED, Evaluation
from asd_host.model.loaded import LoadedModel
from asd_host.pipeline.baseline import expectation
from asd_host.pipeline.conditions import Status
from asd_host.pipeline.verdicts import Verdict
from asd_host.wording import clock, counted, duration

_MOST_ROWS = 200


def render(
    model: LoadedModel,
    verdicts: Sequence[Verdict],
    evaluation: Evaluation,
    channel: int,
    conditions: Mapping[Machine, Status],
) -> str:
    file = model.file
    scored: dict[Machine, list[Verdict]] = {}
    for verdict in verdicts:
        if verdict.alarm is not None:
            scored.setdefault(verdict.machine, []).append(verdict)
    normal = {}
    for machine in scored:
        state = file.machine_state(machine, "normal")
        normal[machine] = state["fused"][~np.isnan(state["fused"]) & ~state["odd"]]
    machines = [model.machines[machine] for machine in scored or model.machines]
    width = 960 if len(scored) <= 2 else 470
    labelled = evaluation.fused.mean is not None
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "."),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    templates.filters.update(clock=clock, counted=counted, duration=duration)
    return templates.get_template("page.html").render(
        contents=file.contents,
        conditions=list(conditions.values()),
        expectation=expectation(machines),
        manifest=file.manifest,
        machines=machines,
        scored=sum(map(len, scored.values())),
        alarms=[verdict for verdict in verdicts if verdict.alarm],
        unscored=[verdict for verdict in verdicts if verdict.alarm is None],
        most_rows=_MOST_ROWS,
        timelines=[timeline(model.machines[m], normal[m], own, width) for m, own in scored.items()],
        any_anomalous=any(verdict.recording.label for verdict in verdicts),
        any_long=any(len(verdict.clip_scores.score) > 1 for verdict in verdicts),
        evidence=gather(model, verdicts, normal, channel),
        evaluation=evaluation if labelled else None,
        tuned=TUNED,
        rocs=list(roc_charts(evaluation, scored)),
        bars=list(member_charts(evaluation)) if labelled and len(file.members) > 1 else [],
        curves=list(curve_charts(file.contents.fits)),
    )
