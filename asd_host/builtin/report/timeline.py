"""One machine's scores over time, against its threshold."""

from collections.abc import Sequence

import numpy as np

from asd_host.builtin.report.chart import Chart, round_numbers
from asd_host.contract import Array
from asd_host.pipeline.baseline import Baseline
from asd_host.pipeline.events import Kind
from asd_host.pipeline.verdicts import Verdict
from asd_host.wording import clock

_CLOCK_STEPS = (1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 7200, 21600, 86400)
_MOST_SHADED = 300


def timeline(baseline: Baseline, normal: Array, verdicts: Sequence[Verdict], width: int) -> Chart:
    """``normal`` are the held-out scores. The recordings are laid end to end, in their order."""
    tables = [verdict.clip_scores for verdict in verdicts]
    offsets = np.cumsum([0, *(clips.end[-1] for clips in tables)])
    counts = [len(clips.score) for clips in tables]
    middles = np.concatenate([(clips.start + clips.end) / 2 for clips in tables])
    times = np.repeat(offsets[:-1], counts) + middles
    labels = np.repeat([verdict.recording.label == 1 for verdict in verdicts], counts)
    scores, threshold = np.concatenate([clips.score for clips in tables]), baseline.alarm.threshold

    # Linear up to about the threshold and logarithmic beyond, so one huge score hides nothing.
    centre = float(np.median(normal))
    unit = threshold - centre if threshold > centre else 1.0
    low = min(np.nanmin(scores), normal.min()) - 0.15 * unit
    high = centre + 1.25 * (max(np.nanmax(scores), threshold) - centre)
    chart = Chart(
        str(baseline.machine),
        (0, offsets[-1]),
        (low, high),
        "time, with the recordings end to end" if len(verdicts) > 1 else "time",
        "score",
        width,
        height=210,
        warp=lambda y: np.arcsinh((y - centre) / unit),
    )
    chart.box(chart.x_range, (normal.min(), normal.max()), "normal", "held-out normal sound")
    events = [(o, v, event) for o, v in zip(offsets, verdicts, strict=False) for event in v.events]
    if len(events) <= _MOST_SHADED:
        for offset, verdict, event in events:
            title = f"{verdict.recording.name}, {clock(event.start)}: {event}"
            style = "event" if event.kind is Kind.FAULT else "state"
            chart.box((offset + event.start, offset + event.end), chart.y_range, style, title)
    chart.line(chart.x_range, [threshold] * 2, "threshold", f"threshold {threshold:.3g}")
    scored = ~np.isnan(scores)
    chart.dots(times[scored & ~labels], scores[scored & ~labels], "clip")
    chart.dots(times[scored & labels], scores[scored & labels], "anomalous")

    step = next((s for s in _CLOCK_STEPS if offsets[-1] / s <= width / 90), offsets[-1] / 4)
    chart.tick_x(np.arange(0, offsets[-1] + 1e-6, step).tolist(), clock)
    near = round_numbers(low, min(high, threshold + unit), 5)
    chart.tick_y(
        [*near, *round_numbers(low, min(high, threshold + 8 * unit)), *round_numbers(low, high)]
    )
    return chart
