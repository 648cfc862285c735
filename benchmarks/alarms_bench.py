"""The recordings, fits and tables that the parts of alarms.py share."""

import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import soundfile
import soxr
from scipy import signal

import asd_host
from asd_host import Array

RATE = 16000


@cache
def read(path: Path) -> Array:
    sound, rate = soundfile.read(path, dtype="float32")
    return sound if rate == RATE else soxr.resample(sound, rate, RATE)


@dataclass(frozen=True)
class Sounds:
    """One real machine's recordings."""

    collection: str
    train: list[Array]
    normal: list[Array]
    faulty: list[Array]


@dataclass(frozen=True)
class Bench:
    data: Path
    manifest: Path | None
    scratch: Path

    def machines(self, collection: str = "*") -> Iterator[Sounds]:
        for first in sorted(self.data.glob(f"{collection}/*/train/normal_id_*_00000000.flac")):
            unit = first.name.split("_")[2]
            parts = ("train/normal", "test/normal", "test/anomaly")
            found = (sorted(first.parents[1].glob(f"{part}_id_{unit}_*")) for part in parts)
            yield Sounds(first.parents[2].name, *([*map(read, paths)] for paths in found))

    def fit(
        self, recordings: Sequence[Array | Path], asked: float = 0.01, *, add: bool = False
    ) -> asd_host.Model:
        """With ``add``, to the model of the last call."""
        folder, model = self.scratch / "normal", self.scratch / "model.h5"
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        for index, sound in enumerate(recordings):
            if isinstance(sound, Path):
                (folder / sound.name).symlink_to(sound.resolve())
            else:
                soundfile.write(folder / f"{index:04d}.wav", sound, RATE, "FLOAT")
        return asd_host.fit(
            folder,
            model,
            manifest=None if add else self.manifest,
            add=model if add else None,
            layout="single",
            false_alarm_rate=asked,
            jobs=1,
            cache=self.scratch / "cache",
        )


def level_db(sound: Array) -> float:
    return float(20 * np.log10(sound.std()))


def rms_rule(train: Sequence[Array], tested: Sequence[Array]) -> Array:
    """Whether each one's RMS is more than 3 standard deviations from the mean."""
    known = np.array([sound.std() for sound in train])
    return np.abs(np.array([sound.std() for sound in tested]) - known.mean()) > 3 * known.std(
        ddof=1
    )


def held_out_scores(model: asd_host.Model) -> Array:
    scores = model.file.machine_state(model.machine(), "normal")["fused"]
    return scores[~np.isnan(scores)]


def table(*columns: object) -> None:
    print()
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def share(hits: Sequence[object]) -> str:
    return f"{sum(map(bool, hits))}/{len(hits)}"


def tally(names: Sequence[str]) -> str:
    return ", ".join(f"{name} {count}" for name, count in Counter(names).most_common())


def kinds(verdict: asd_host.Verdict) -> str:
    if verdict.status != "ok":
        return verdict.status.partition(":")[0]
    return "+".join(event.kind for event in verdict.events) or "no alarm"


def through(sound: Array, rate: int) -> Array:
    return soxr.resample(soxr.resample(sound, RATE, rate), rate, RATE)


def noise(like: Array, decibels: float, pole: float = 0) -> Array:
    sound = signal.lfilter([1], [1, -pole], np.random.default_rng(0).normal(size=len(like)))
    return sound / sound.std() * like.std() * 10 ** (decibels / 20)
