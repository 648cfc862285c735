"""The JSON Lines that `watch` and `score --json` print. docs/commands.md lists their fields."""

import json
import math
import time
from dataclasses import asdict
from datetime import datetime
from typing import TYPE_CHECKING, TextIO

import click

if TYPE_CHECKING:
    from asd_host import Event, Status, Verdict


def print_line(out: TextIO, type: str, **fields: object) -> None:
    """Machines and paths are printed as text, and NaN as null."""
    known = {k: None if isinstance(v, float) and math.isnan(v) else v for k, v in fields.items()}
    line = {"type": type, **known, "time": time.strftime("%Y-%m-%dT%H:%M:%S%z")}
    click.echo(json.dumps(line, default=str), out)


def print_event(event: "Event", out: TextIO) -> None:
    print_line(
        out,
        "event",
        source=event.source,
        machine=event.machine,
        kind=event.kind,
        start=round(event.start, 3),
        end=round(event.end, 3),
        ongoing=event.ongoing,
        score=event.score,
        member=event.member,
        change=event.change and asdict(event.change),
        text=str(event),
        audio=event.audio,
        model=event.model,
    )


def print_verdict(verdict: "Verdict", out: TextIO) -> None:
    for event in verdict.events:
        print_event(event, out)
    print_line(
        out,
        "recording",
        path=verdict.recording.name,
        machine=verdict.machine,
        score=verdict.score,
        alarm=verdict.alarm,
        status=verdict.status,
        model=verdict.model,
        threshold=verdict.threshold,
        recorded=_iso(verdict.time),
        kind=verdict.kind,
        finding=verdict.finding or None,
        condition=verdict.condition,
    )


def print_status(status: "Status", out: TextIO) -> None:
    incident = status.incident
    print_line(
        out,
        "condition",
        machine=status.machine,
        condition=status.condition,
        previous=status.previous,
        since=_iso(status.since),
        reason=status.reason or None,
        severity=status.severity,
        subsiding=status.subsiding,
        doubling_hours=status.doubling_hours,
        incident=incident
        and {**vars(incident), "start": _iso(incident.start), "end": _iso(incident.end)},
        text=str(status),
        model=status.model,
    )


def _iso(time: datetime | None) -> str | None:
    return time.isoformat() if time else None
