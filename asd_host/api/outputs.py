"""The files that commands write, and the rule that they replace only files of their own."""

import csv
import io
import json
import math
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from asd_host.errors import UsageError
from asd_host.manifest.loading import FIXED_COLUMNS
from asd_host.model.schema import FIRST_BYTES
from asd_host.pipeline.verdicts import Verdict
from asd_host.store import replacing
from asd_host.store.atomic import remove_abandoned

SUBMISSION_INDEX = ".asd-host.json"
"""In the submission folder: the names of the files there that a run wrote."""


_BEGINNINGS = {
    "model": FIRST_BYTES,
    "scores": ",".join(FIXED_COLUMNS),
    "metrics": '{\n  "generator": "asd-host"',
    "report": "<!doctype html><!-- asd-host report -->",
}


def claim(path: Path, kind: str) -> None:
    """Raise, before any work is done, unless a file of this kind may be written at ``path``."""
    if path.exists() and not (path.is_file() and _empty_or_begins(path, _BEGINNINGS[kind])):
        raise _not_ours(path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}.") from None
    remove_abandoned(path.parent)


def stage_text(files: ExitStack, path: Path, text: str) -> None:
    """Write now, under another name. All of ``files`` take their names when it closes."""
    partial = files.enter_context(replacing(path))
    partial.write_text(text, "utf-8", "backslashreplace", newline="")


def claim_submission(folder: Path, names: Sequence[str]) -> None:
    ours = _submitted(folder)
    for name in names:
        if name not in ours and (folder / name).exists():
            raise _not_ours(folder / name)


def write_submission(folder: Path, texts: Mapping[str, str]) -> None:
    """Also removes an earlier run's files, which would pass for this one's."""
    earlier = _submitted(folder)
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


def scores_csv(verdicts: Sequence[Verdict], members: Sequence[str]) -> str:
    text = io.StringIO()
    table = csv.writer(text)
    table.writerow([*FIXED_COLUMNS, *map(_as_text, members)])
    for verdict in verdicts:
        recording, alarm = verdict.recording, verdict.alarm
        table.writerow(
            [
                *map(_as_text, (recording.name, recording.machine.type, recording.machine.id)),
                recording.label,
                None if math.isnan(verdict.score) else verdict.score,
                None if alarm is None else int(alarm),
                _as_text(verdict.status),
                *map(verdict.members.get, members),
            ]
        )
    return text.getvalue()


def _empty_or_begins(path: Path, mark: str) -> bool:
    with path.open("rb") as file:
        return file.read(len(mark)) in (b"", mark.encode())


def _as_text(cell: str) -> str:
    """A spreadsheet would run a cell that begins like a formula."""
    return f"'{cell}" if cell.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r")) else cell


def _submitted(folder: Path) -> list[str]:
    index = folder / SUBMISSION_INDEX
    return json.loads(index.read_bytes()) if index.is_file() else []


def _write_index(folder: Path, names: list[str]) -> None:
    with replacing(folder / SUBMISSION_INDEX) as partial:
        partial.write_text(json.dumps(names))


def _not_ours(path: Path) -> UsageError:
    what = "is a folder" if path.is_dir() else "was not made by asd-host, so it is not replaced"
    return UsageError(f"{path} {what}. Move it, or choose another name for the output.")
