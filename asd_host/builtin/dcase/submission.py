"""A challenge entry's files, under their official names."""

import csv
import io
import json
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import numpy as np

from asd_host.contract import Array
from asd_host.recordings import Recording
from asd_host.store.atomic import not_ours, replacing

SUBMISSION_INDEX = ".asd-host.json"
"""In the submission folder: the names of the files there that a run wrote."""


def submission_files(
    recordings: Sequence[Recording],
    scores: Sequence[float] | Array,
    alarms: Sequence[int | None] | Array,
    year: int | None,
) -> dict[str, str]:
    """Map each official file name to its text, for the test recordings. Empty with no ``year``.

    The official evaluators need a number in every row. So a recording whose score is NaN gets a
    score above all others in its file, and an alarm: it must never pass for a healthy machine.
    """
    if year is None:
        return {}
    groups: dict[str, list[tuple[str, float, bool]]] = {}
    for recording, score, alarm in zip(recordings, scores, alarms, strict=True):
        if recording.split == "test":
            row = (recording.path.name, float(score), bool(np.isnan(score) or alarm))
            groups.setdefault(_ending(recording, year), []).append(row)
    files = {}
    for ending, rows in groups.items():
        rows.sort()
        highest = max((score for _, score, _ in rows if not np.isnan(score)), default=0.0)
        worst = highest + max(1.0, abs(highest))
        files[f"anomaly_score_{ending}"] = _text(
            (name, worst if np.isnan(score) else score) for name, score, _ in rows
        )
        if year > 2020:
            decisions = ((name, int(alarm)) for name, _, alarm in rows)
            files[f"decision_result_{ending}"] = _text(decisions)
    return files


def _ending(recording: Recording, year: int) -> str:
    machine = recording.machine
    if year == 2020:
        return f"{machine.type}_id_{machine.id}.csv"
    section = f"{machine.type}_section_{machine.id}"
    if year == 2021:
        return f"{section}_{recording.domain}_test.csv"
    return f"{section}.csv" if year == 2022 else f"{section}_test.csv"


def _text(rows: Iterable[tuple[str, float]]) -> str:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue()


def claim_submission(folder: Path, names: Sequence[str]) -> None:
    ours = submitted_names(folder)
    for name in names:
        if name not in ours and (folder / name).exists():
            raise not_ours(folder / name)


def write_submission(folder: Path, texts: Mapping[str, str]) -> None:
    """Also removes an earlier run's files, which would pass for this one's."""
    earlier = submitted_names(folder)
    if not texts and not earlier:
        return
    _write_index(folder, sorted({*earlier, *texts}))
    for name, text in texts.items():
        with replacing(folder / name, durable=False) as partial:
            partial.write_text(text, "utf-8", "backslashreplace", newline="")
    for path in folder.iterdir():
        if path.name in earlier and path.name not in texts:
            path.unlink()
    _write_index(folder, sorted(texts))


def submitted_names(folder: Path) -> list[str]:
    index = folder / SUBMISSION_INDEX
    return json.loads(index.read_bytes()) if index.is_file() else []


def _write_index(folder: Path, names: list[str]) -> None:
    with replacing(folder / SUBMISSION_INDEX) as partial:
        partial.write_text(json.dumps(names))
