"""The worst recordings: a spectrogram beside the normal one, and the sound itself."""

import io
from base64 import b64encode
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image

from asd_host.audio import read_span, wav_bytes
from asd_host.audio.spectrogram import spectrogram
from asd_host.builtin.report.chart import Chart
from asd_host.contract import Array, Machine
from asd_host.errors import UnreadableRecording
from asd_host.model.loaded import LoadedModel
from asd_host.pipeline.events import Event, Kind
from asd_host.pipeline.verdicts import Verdict

_MOST = 6
_RANGE_DB = 60
_COLOURS = [
    (8, 8, 30),
    (60, 25, 110),
    (165, 45, 110),
    (240, 115, 55),
    (250, 210, 90),
    (255, 255, 235),
]


@dataclass(frozen=True)
class Evidence:
    verdict: Verdict
    event: Event | None
    """None for a recording that is only the highest among normal ones."""
    start: float
    end: float
    charts: list[Chart]
    sound: str
    """A data URL."""


def gather(
    model: LoadedModel, verdicts: Sequence[Verdict], normal: Mapping[Machine, Array], channel: int
) -> list[Evidence]:
    """The worst of each machine first, then each one's second worst, and so on."""
    cases: dict[Machine, list[tuple[float, Verdict, Event | None]]] = {}
    alarmed = [verdict for verdict in verdicts if verdict.alarm]
    centres = {machine: float(np.median(scores)) for machine, scores in normal.items()}
    for verdict in alarmed or [verdict for verdict in verdicts if verdict.alarm is not None]:
        centre, threshold = (
            centres[verdict.machine],
            model.machines[verdict.machine].alarm.threshold,
        )
        for event in verdict.events or [None]:
            score = event.score if event else verdict.score
            excess = (score - centre) / (abs(threshold - centre) or 1)
            cases.setdefault(verdict.machine, []).append(
                (excess if excess == excess else 1, verdict, event)
            )
    ranked = [
        (turn, -case[0], case)
        for own in cases.values()
        for turn, case in enumerate(sorted(own, key=lambda case: -case[0])[:_MOST])
    ]
    ranked.sort(key=lambda entry: entry[:2])
    found = [_evidence(model, *case[1:], channel) for *_, case in ranked[: _MOST if alarmed else 1]]
    return [evidence for evidence in found if evidence]


def _evidence(
    model: LoadedModel, verdict: Verdict, event: Event | None, channel: int
) -> Evidence | None:
    rate, baseline = model.rate, model.machines[verdict.machine]
    clips = verdict.clip_scores
    peak = event.peak if event else np.nanargmax(clips.score)
    start, end = clips.start[peak], clips.end[peak]
    try:
        samples = read_span(
            verdict.path, rate=rate, channel=channel, start=start, end=end, decoders=model.decoders
        )
    except UnreadableRecording:  # moved or deleted since it was scored
        return None
    suspect, usual = (
        spectrogram(samples),
        model.file.machine_state(verdict.machine, "normal")["picture"],
    )
    top = float(
        np.quantile(np.concatenate([suspect.ravel(), usual.ravel()])[::7].astype("f4"), 0.999)
    )
    charts = [_picture("This clip", suspect, (start, end), rate, top)]
    if usual.size:
        charts.append(
            _picture("A typical normal clip", usual, (0, baseline.clip_seconds), rate, top)
        )
    if event and event.kind is Kind.FAULT and (change := event.change):
        margin = rate / 250
        band = (change.low_hz - margin) / 1000, (change.high_hz + margin) / 1000
        first, last = change.span or (0, 1)
        charts[0].box((start + first * (end - start), start + last * (end - start)), band, "mark")
        for chart in charts[1:]:
            chart.box(chart.x_range, band, "mark faint")
    # Machine recordings are often far below full scale, and would hardly be heard.
    audible = samples * (0.7 / max(float(np.abs(samples).max()), 0.007))
    return Evidence(verdict, event, start, end, charts, _url("audio/wav", wav_bytes(audible, rate)))


def _picture(
    title: str, levels: Array, seconds: tuple[float, float], rate: int, top: float
) -> Chart:
    shades = np.clip((levels[::-1].astype(np.float32) - top) / _RANGE_DB + 1, 0, 1)
    image = Image.fromarray((shades * 63).astype(np.uint8))
    stops = np.linspace(0, 63, len(_COLOURS))
    palette = [np.interp(range(64), stops, channel) for channel in zip(*_COLOURS, strict=True)]
    image.putpalette(np.transpose(palette).astype(np.uint8).tobytes())
    image.save(png := io.BytesIO(), "PNG", compress_level=1)
    chart = Chart(title, seconds, (0, rate / 2000), "seconds", "kHz", 470, 240)
    chart.image = _url("image/png", png.getvalue())
    chart.tick_x()
    chart.tick_y()
    return chart


def _url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{b64encode(content).decode()}"
