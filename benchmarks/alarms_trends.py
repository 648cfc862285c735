"""Conditions over time, beside plain rules on the same scores and levels."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import groupby
from pathlib import Path

import numpy as np
from alarms_bench import RATE, Bench, held_out_scores, read, rms_rule, row, share, table
from numpy.lib.stride_tricks import sliding_window_view

import asd_host
from asd_host import Array, Verdict

HISTORIES = ("ims-1", "days", *(f"femto-{n}" for n in ("1_1", "1_2", "2_1", "2_2", "3_1", "3_2")))
RULES = ("99% quantile", "5 of 8 over it", "median of 9 over it", "RMS, 5 in a row")
_CLIPS_PER_FAULT = 20


@dataclass(frozen=True)
class Course:
    """What happened to a series of recordings, which are counted from ``first``."""

    first: int
    conditions: list[str]
    incidents: int
    rules: dict[str, Array]
    verdicts: Sequence[Verdict]

    def reaches(self, *conditions: str) -> int | None:
        found = (index for index, each in enumerate(self.conditions) if each in conditions)
        return next((self.first + index for index in found), None)

    def rule(self, name: str) -> str:
        """Its first alert, and how many separate ones it gives."""
        alerts = self.rules[name]
        count = sum(on for on, _ in groupby(alerts.tolist()))
        return f"{self.first + alerts.argmax()} ({count})" if count else "none"


def _course(model: asd_host.Model, verdicts: Sequence[Verdict], loud: Array, first: int) -> Course:
    tracker, conditions, starts = model.tracker(), [], set()
    for verdict in verdicts:
        starts |= {status.incident.start for status in tracker.update(verdict) if status.incident}
        conditions.append(str(tracker.condition))
    over = np.array([v.score for v in verdicts]) > np.quantile(held_out_scores(model), 0.99)

    def at_least(count: int, among: int, hits: Array) -> Array:
        return sliding_window_view(np.pad(hits, (among - 1, 0)), among).sum(axis=1) >= count

    rules = over, at_least(5, 8, over), at_least(5, 9, over), at_least(5, 5, loud)
    return Course(first, conditions, len(starts), dict(zip(RULES, rules, strict=True)), verdicts)


def history(bench: Bench, name: str, also_learned: str = "-") -> Course:
    """``also_learned`` begins the names of the later recordings that are learned as well."""
    folder = bench.data / "field/histories" / name
    later = sorted(folder.glob("follow/*"))
    learn = [
        *sorted(folder.glob("learn/*")),
        *(p for p in later if p.name.startswith(also_learned)),
    ]
    follow = [path for path in later if path not in learn]
    with bench.fit(learn) as model:
        loud = rms_rule([*map(read, learn)], [*map(read, follow)])
        return _course(model, model.score(*follow, jobs=1), loud, len(learn))


def third_day(bench: Bench) -> Course:
    return history(
        bench, "days", min(Path(bench.data).glob("field/histories/days/follow/*")).name[:8]
    )


def histories(bench: Bench) -> None:
    """Recordings are counted from 0. A rule's cell is its first alert (and how many it gives)."""
    table("history", "recordings", "warning", "alarm", "incidents", "ends", *RULES)
    courses = {
        name: history(bench, name)
        for name in HISTORIES
        if (bench.data / "field/histories" / name).is_dir()
    }
    courses["days, two learned"] = third_day(bench)
    for name, course in courses.items():
        running = [each for each in course.conditions if each != "stopped"]
        row(
            name,
            course.first + len(course.conditions),
            course.reaches("warning", "alarm") or "none",
            course.reaches("alarm") or "none",
            course.incidents,
            running[-1],
            *map(course.rule, RULES),
        )
    table("history", "faults", "level", "stopped", "no score")
    for name in ("days", "days, two learned"):
        verdicts = courses[name].verdicts
        kinds = (
            share([v.kind == kind for v in verdicts]) for kind in ("fault", "level", "stopped")
        )
        row(name, *kinds, share([v.alarm is None for v in verdicts]))


def noisy_courses(bench: Bench, seed: int) -> tuple[Course, list[Course]]:
    """The healthy clips, one in ten with a passing noise; and the same followed by each fault."""
    (sounds,) = bench.machines("compressor")
    noises, random = sorted(bench.data.glob("field/noises/*.ogg")), np.random.default_rng(seed)
    healthy = list(sounds.normal)
    for index in range(seed % 10, len(healthy), 10):
        clip, noise = healthy[index], read(noises[random.integers(len(noises))])
        loudest = np.convolve(noise[::100] ** 2, np.ones(len(clip) // 100), "valid").argmax() * 100
        noise = np.resize(noise[loudest:], len(clip))
        healthy[index] = clip + noise * (clip.std() / noise.std() * 10**0.5)
    with bench.fit(sounds.train) as model:

        def scored(clips: Sequence[Array], first: int) -> list[Verdict]:
            times = (datetime(2026, 1, 1) + timedelta(minutes=first + n) for n in range(len(clips)))
            return [model.score_samples(c, RATE, time=t) for c, t in zip(clips, times, strict=True)]

        before = scored(healthy, 0)
        faults = [
            sounds.faulty[first : first + _CLIPS_PER_FAULT]
            for first in range(0, len(sounds.faulty), _CLIPS_PER_FAULT)
        ]
        return _course(model, before, rms_rule(sounds.train, healthy), 0), [
            _course(
                model,
                before + scored(own, len(before)),
                rms_rule(sounds.train, healthy + own),
                1 - len(before),
            )
            for own in faults
        ]


def noisy(bench: Bench) -> None:
    """`compressor`, a clip a minute, over ten draws of the noises."""
    trials = [noisy_courses(bench, seed) for seed in range(10)]
    table("", "asd-host", *RULES)
    row(
        "healthy series that raise something",
        share([healthy.incidents for healthy, _ in trials]),
        *(share([healthy.rules[rule].any() for healthy, _ in trials]) for rule in RULES),
    )
    for kind in range(len(trials[0][1])):
        courses = [faults[kind] for _, faults in trials]
        alerts = [
            [np.isin(course.conditions, ["warning", "alarm"]) for course in courses],
            *([course.rules[rule] for course in courses] for rule in RULES),
        ]
        row(f"fault {kind + 1}: latest alert, in clips", *map(_latest, alerts))


def _latest(alerts: Sequence[Array]) -> object:
    own = np.array(alerts)[:, -_CLIPS_PER_FAULT:]
    return int(own.argmax(axis=1).max()) + 1 if own.any(axis=1).all() else "missed"
