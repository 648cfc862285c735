"""Verdicts on single recordings, beside two plain rules."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from alarms_bench import (
    RATE,
    Bench,
    Sounds,
    held_out_scores,
    kinds,
    read,
    rms_rule,
    row,
    share,
    table,
    tally,
)

import asd_host
from asd_host import Array


@dataclass
class Counts:
    """For each rule, its verdicts on the normal and on the faulty recordings."""

    normal: dict[str, list[bool]] = field(default_factory=lambda: defaultdict(list))
    faulty: dict[str, list[bool]] = field(default_factory=lambda: defaultdict(list))
    kinds: list[str] = field(default_factory=list)

    def cell(self, rule: str) -> str:
        return f"{share(self.normal[rule])} false, {share(self.faulty[rule])} found"


def sets(bench: Bench) -> dict[str, list[Sounds]]:
    return {
        **{name: list(bench.machines(name)) for name in ("mimii", "compressor")},
        **{name: list(_speeds(bench, name)) for name in ("bearing", "pump", "engine")},
    }


def _speeds(bench: Bench, name: str) -> Iterator[Sounds]:
    """At each speed, each normal take is tested on a model of all other normal takes."""
    folder = bench.data / "field/speeds" / name
    normal = sorted(folder.glob("normal_*"))
    for take in sorted({path.stem.split("_")[2] for path in normal}):
        tested = [path for path in normal if path.stem.endswith(f"_{take}")]
        speeds = {path.name.split("_")[1] for path in tested}
        faulty = [
            path
            for speed in sorted(speeds)
            for path in sorted(folder.glob(f"*_{speed}_{take}.*"))
            if path not in normal
        ]
        yield Sounds(
            name,
            *(
                [*map(read, paths)]
                for paths in ([p for p in normal if p not in tested], tested, faulty)
            ),
        )


def count(bench: Bench, machines: Sequence[Sounds]) -> Counts:
    counts = Counts()
    for sounds in machines:
        with bench.fit(sounds.train) as model:
            quantile = np.quantile(held_out_scores(model), 0.99)
            for tested, found in (sounds.normal, counts.normal), (sounds.faulty, counts.faulty):
                verdicts = [model.score_samples(sound, RATE) for sound in tested]
                found["asd-host"] += [verdict.alarm is not False for verdict in verdicts]
                found["quantile"] += [verdict.score > quantile for verdict in verdicts]
                found["RMS"] += rms_rule(sounds.train, tested).tolist()
            counts.kinds += map(kinds, verdicts)
    return counts


def recordings(bench: Bench) -> None:
    """Single recordings, with 0.01 asked for."""
    table("set", "asd-host", "99% quantile of the scores", "RMS beyond 3 sd", "the faults' kinds")
    for name, machines in sets(bench).items():
        counts = count(bench, machines)
        row(name, *map(counts.cell, ("asd-host", "quantile", "RMS")), tally(counts.kinds))


def few_takes(bench: Bench) -> None:
    """One speed, learned from its few takes alone: each left out in turn."""
    table("set", "asd-host", "RMS beyond 3 sd", "the faults' kinds")
    for name in ("bearing", "pump", "engine"):
        counts = count(bench, one_speed(bench, name))
        row(name, counts.cell("asd-host"), counts.cell("RMS"), tally(counts.kinds))


def one_speed(bench: Bench, name: str) -> list[Sounds]:
    folder, machines = bench.data / "field/speeds" / name, []
    for take in sorted(folder.glob("normal_*")):
        _, speed, number = take.stem.split("_")
        others = [path for path in sorted(folder.glob(f"normal_{speed}_*")) if path != take]
        faulty = [path for path in sorted(folder.glob(f"*_{speed}_{number}.*")) if path != take]
        machines.append(Sounds(name, [*map(read, others)], [read(take)], [*map(read, faulty)]))
    return machines


def _alarms(model: asd_host.Model, sounds: Sequence[Array]) -> list[bool]:
    return [model.score_samples(sound, RATE).alarm is not False for sound in sounds]


def agreement(
    bench: Bench, collection: str
) -> dict[str, tuple[list[bool], list[bool], list[bool]]]:
    """For each way to cut the normal sound: agreement with "apart", false alarms, faults found."""
    found: dict[str, tuple[list[bool], list[bool], list[bool]]] = defaultdict(lambda: ([], [], []))
    for sounds in bench.machines(collection):
        halves = [half for sound in sounds.train for half in np.array_split(sound, 2)]
        cuts = {
            "apart": sounds.train,
            "joined": [np.concatenate(sounds.train)],
            "in halves": halves,
            "in fifths": [part for sound in sounds.train for part in np.array_split(sound, 5)],
        }
        verdicts = {}
        for name, train in cuts.items():
            with bench.fit(train) as model:
                normal, faulty = _alarms(model, sounds.normal), _alarms(model, sounds.faulty)
            verdicts[name] = np.array(normal + faulty)
            for every, own in zip(
                found[name], (verdicts[name] == verdicts["apart"], normal, faulty), strict=True
            ):
                every.extend(own)
    return found


def cutting(bench: Bench) -> None:
    """The same normal sound, learned from other files."""
    table("set", "learned", "verdicts that agree", "false", "found")
    for collection in ("mimii", "compressor"):
        for name, lists in agreement(bench, collection).items():
            row(collection, name, *map(share, lists))


def after_adding(bench: Bench, collection: str) -> tuple[list[bool], list[bool], list[bool]]:
    """Which of the faults found still are; and the alarms on moved sound, before and after."""
    still, before, after = [], [], []
    for sounds in bench.machines(collection):
        moved = [0.6 * (sound + 0.7 * np.roll(sound, 37)) for sound in sounds.normal]
        added = min(24, len(moved) * 3 // 4)
        with bench.fit(sounds.train) as model:
            found = [
                s
                for s, alarm in zip(sounds.faulty, _alarms(model, sounds.faulty), strict=True)
                if alarm
            ]
            before += _alarms(model, moved[added:])
        with bench.fit([np.concatenate(moved[:added])], add=True) as model:
            still += _alarms(model, found)
            after += _alarms(model, moved[added:])
    return still, before, after


def adding(bench: Bench) -> None:
    """`fit --add` of normal sound as a moved microphone would give it."""
    table("set", "faults still found", "other moved sound that alarms: before", "after")
    for collection in ("mimii", "compressor"):
        row(collection, *map(share, after_adding(bench, collection)))
    table("one take of a new speed added", "its other takes that alarm", "its faults found")
    row("`speeds`", *map(share, one_more_speed(bench)))


def joined(bench: Bench) -> None:
    """Real clips joined into long recordings, as published, with a change put in."""
    columns = "5 s whine, 0 dB", "5 s whine, +10 dB", "5 s of fault", "all faults joined"
    table("set", "minutes", "false events", *columns)
    for collection, trials in (("compressor", 20), ("mimii", 2)):
        seconds, false, found = 0.0, 0, []
        for sounds in bench.machines(collection):
            normal, random = np.concatenate(sounds.normal), np.random.default_rng(0)
            with bench.fit([np.concatenate(sounds.train)]) as model:
                seconds += len(normal) / RATE
                false += len(model.score_samples(normal, RATE).events)
                for _ in range(trials):
                    order = random.permutation(len(sounds.faulty))
                    faults = np.concatenate([sounds.faulty[i] for i in order])
                    at = int(random.integers(5 * RATE, 30 * RATE))
                    tone = np.sin(random.uniform(0.3, 2) * np.arange(5 * RATE))
                    whines = (normal[-5 * RATE :] + g * normal.std() * tone for g in (1.41, 4.47))
                    changes = *whines, faults[: 5 * RATE], faults
                    found.append([_finds(model, normal[: 40 * RATE], c, at) for c in changes])
        row(collection, f"{seconds / 60:.0f}", false, *map(share, zip(*found, strict=True)))


def _finds(model: asd_host.Model, normal: Array, fault: Array, at: int) -> bool:
    events = model.score_samples(np.concatenate([normal[:at], fault, normal[at:]]), RATE).events
    return any(e.start * RATE < at + len(fault) and e.end * RATE > at for e in events)


def one_more_speed(bench: Bench) -> tuple[list[bool], list[bool]]:
    """A speed is added from a single take: the alarms on its other takes, and on its faults."""
    false, found = [], []
    for name in ("bearing", "pump", "engine"):
        files = sorted((bench.data / "field/speeds" / name).iterdir())
        normal = [path for path in files if path.name.startswith("normal")]
        for speed in sorted({path.name.split("_")[1] for path in normal}):
            added, *others = (path for path in normal if speed in path.name)
            bench.fit([path for path in normal if speed not in path.name]).file.close()
            with bench.fit([added], add=True) as model:
                false += _alarms(model, [*map(read, others)])
                found += _alarms(
                    model, [read(p) for p in files if speed in p.name and p not in normal]
                )
    return false, found
