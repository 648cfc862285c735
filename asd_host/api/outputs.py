"""The files that commands write, and the rule that they replace only files of their own."""

import csv
import io
import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

from asd_host.errors import UsageError
from asd_host.manifest.loading import FIXED_COLUMNS
from asd_host.model.file import RUN_FILE
from asd_host.model.schema import FIRST_BYTES
from asd_host.pipeline.verdicts import Verdict
from asd_host.store import replacing
from asd_host.store.atomic import not_ours, remove_abandoned, require_writable
from asd_host.store.stamps import stamp_of

_LAST_COLUMNS = ("time", "kind", "finding", "condition")
_BEGINNINGS = {
    "model": FIRST_BYTES,
    "scores": ",".join(FIXED_COLUMNS),
    "metrics": '{\n  "generator": "asd-host"',
    "report": "<!doctype html><!-- asd-host report -->",
}


def claim(path: Path, kind: str) -> None:
    """Raise, before any work is done, unless a file of this kind may be written at ``path``."""
    if path.exists() and not (path.is_file() and _empty_or_begins(path, _BEGINNINGS[kind])):
        raise not_ours(path)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        require_writable(path.parent)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}.") from None
    remove_abandoned(path.parent)


@contextmanager
def updating(output: Path, source: Path) -> Iterator[None]:
    """Around a fit that makes ``output`` from the model ``source``: one at a time, in turn."""
    from filelock import FileLock

    in_place = output.resolve() == (source / RUN_FILE if source.is_dir() else source).resolve()
    before = stamp_of(output)
    with FileLock(output.with_name(f".{output.name}.lock")):
        if not in_place and stamp_of(output) != before:
            raise UsageError(
                f"another fit has just written {output}. To add to that one, use --add {output}."
            )
        yield


def stage_text(files: ExitStack, path: Path, text: str) -> None:
    """Write now, under another name. All of ``files`` take their names when it closes."""
    partial = files.enter_context(replacing(path))
    partial.write_text(text, "utf-8", "backslashreplace", newline="")


def scores_csv(verdicts: Sequence[Verdict], members: Sequence[str]) -> str:
    text = io.StringIO()
    table = csv.writer(text)
    names = (f"{name} (member)" if name in _LAST_COLUMNS else name for name in members)
    table.writerow([*FIXED_COLUMNS, *map(_as_text, names), *_LAST_COLUMNS])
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
                verdict.time and verdict.time.isoformat(),
                verdict.kind,
                _as_text(verdict.finding),
                verdict.condition,
            ]
        )
    return text.getvalue()


def _empty_or_begins(path: Path, mark: str) -> bool:
    with path.open("rb") as file:
        return file.read(len(mark)) in (b"", mark.encode())


def _as_text(cell: str) -> str:
    """A spreadsheet would run a cell that begins like a formula."""
    return f"'{cell}" if cell.lstrip(" ").startswith(("=", "+", "-", "@", "\t", "\r")) else cell
