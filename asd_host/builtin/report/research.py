"""Charts that need labels or a network: ROC curves, members side by side, training curves."""

from collections.abc import Iterator, Sequence

import numpy as np

from asd_host.builtin.report.chart import Chart
from asd_host.contract import Machine
from asd_host.metrics import roc_curve
from asd_host.metrics.evaluation import Evaluation
from asd_host.model.schema import FitEntry
from asd_host.pipeline.verdicts import Verdict

_COLOURS = 9


def roc_charts(evaluation: Evaluation, scored: dict[Machine, list[Verdict]]) -> Iterator[Chart]:
    """One for each machine type, with a curve for each machine."""
    for kind in evaluation.fused.types:
        chart = Chart(kind.type, (0, 1), (0, 1), "false-alarm rate", "detection rate", 235, 225)
        chart.box((0, 0.1), (0, 1), "normal", "pAUC covers this part")
        chart.line([0, 1], [0, 1], "chance")
        own = [each for each in evaluation.fused.machines if each.machine.type == kind.type]
        for index, own_metrics in enumerate(own):
            labelled = [v for v in scored[own_metrics.machine] if v.recording.label is not None]
            scores, labels = np.transpose([(v.score, v.recording.label) for v in labelled])
            name = f"{own_metrics.machine.id or 'AUC'}: {own_metrics.auc:.2f}"
            chart.line(*roc_curve(scores, labels), _colour(index), name)
            chart.legend.append((_colour(index), name))
        chart.tick_x([0, 0.5, 1])
        chart.tick_y([0, 0.5, 1])
        yield chart


def member_charts(evaluation: Evaluation) -> Iterator[Chart]:
    """AUC, then pAUC: for each machine type a bar for each member, and one for their fusion."""
    systems = [(name, _colour(i), m) for i, (name, m) in enumerate(evaluation.members.items())]
    systems.append(("fused", "fused", evaluation.fused))
    types = [kind.type for kind in evaluation.fused.types]
    for metric, label in ("auc", "AUC"), ("pauc", "pAUC"):
        chart = Chart(f"{label} by machine type", (0, len(types)), (0, 1), "", label, 960, 220)
        for slot, (name, style, metrics) in enumerate(systems):
            for kind in metrics.types:
                left = types.index(kind.type) + 0.1 + 0.8 * slot / len(systems)
                value = getattr(kind, metric)
                bar = left, left + 0.72 / len(systems)
                chart.box(bar, (0, value), style, f"{name} on {kind.type}: {value:.3f}")
            chart.legend.append((style, f"{name} {getattr(metrics.mean, metric):.3f}"))
        chart.line(chart.x_range, [0.5, 0.5], "chance", "chance")
        chart.tick_x([index + 0.5 for index in range(len(types))], lambda x: types[int(x)])
        chart.tick_y()
        yield chart


def curve_charts(fits: Sequence[FitEntry]) -> Iterator[Chart]:
    """One for each member and curve, with a line for each of the member's fits."""
    for member, name in dict.fromkeys((fit.member, name) for fit in fits for name in fit.curves):
        lines = [(f.group, np.array(f.curves.get(name, ()))) for f in fits if f.member == member]
        lines = [(group, line) for group, line in lines if len(line) and np.isfinite(line).all()]
        if not lines:
            continue
        every = np.concatenate([line for _, line in lines])
        epochs = max(len(line) for _, line in lines)
        limits = float(every.min()), float(every.max())
        chart = Chart(f"{member}: {name}", (1, epochs), limits, "epoch", "", 470, 230)
        groups = list(dict.fromkeys(group for group, _ in lines))
        for group, line in lines:
            chart.line(np.arange(1, len(line) + 1), line, _colour(groups.index(group)), group)
        chart.legend = [(_colour(index), group) for index, group in enumerate(groups)]
        chart.tick_x()
        chart.tick_y()
        yield chart


def _colour(index: int) -> str:
    return f"c{index % _COLOURS}"
