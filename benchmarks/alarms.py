"""False alarms, events and states, measured through the product. docs/alarms.md has the figures.

Usage: python benchmarks/alarms.py [PART...] [--data DIR] [--manifest FILE]
"""

import argparse
import shutil
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path

import av
import numpy as np
import soundfile
import soxr
from scipy import signal, stats

import asd_host
from asd_host import Array
from asd_host.audio.statistics import signal_statistics
from asd_host.builtin.alarm import Alarm
from asd_host.simulation import MACHINES, simulate

RATE = 16000
DAY = 86400


@dataclass(frozen=True)
class Sounds:
    """One real machine's recordings."""

    collection: str
    train: list[Array]
    normal: list[Array]
    faulty: list[Array]

    def resplit(self, seed: int) -> "Sounds":
        """Deal the normal recordings anew, so that those tested are like those learned."""
        pool = self.train + self.normal
        pool = [pool[i] for i in np.random.default_rng(seed).permutation(len(pool))]
        return Sounds(
            self.collection, pool[: len(self.train)], pool[len(self.train) :], self.faulty
        )


@dataclass(frozen=True)
class Bench:
    data: Path
    manifest: Path | None
    scratch: Path

    def machines(self, collection: str = "*") -> Iterator[Sounds]:
        for first in sorted(self.data.glob(f"{collection}/*/train/normal_id_*_00000000.flac")):
            unit = first.name.split("_")[2]
            yield Sounds(
                first.parents[2].name,
                *(
                    [
                        soundfile.read(path, dtype="float32")[0]
                        for path in sorted(first.parents[1].glob(f"{part}_id_{unit}_*"))
                    ]
                    for part in ("train/normal", "test/normal", "test/anomaly")
                ),
            )

    def simulated(self) -> Iterator[Sounds]:
        for kind, faults in MACHINES.items():
            for unit in range(2):
                take = partial(simulate, kind, unit=unit, seconds=2.5)
                normal = [take(seed=seed) for seed in range(270)]
                faulty = [take(seed=300 + n, fault=faults[n % 2]) for n in range(10)]
                yield Sounds("simulated", normal[:120], normal[120:], faulty)

    def fit(self, recordings: Sequence[Array], asked: float = 0.01) -> asd_host.Model:
        shutil.rmtree(self.scratch)
        (self.scratch / "normal").mkdir(parents=True)
        for index, sound in enumerate(recordings):
            soundfile.write(self.scratch / "normal" / f"{index:04d}.wav", sound, RATE, "FLOAT")
        return asd_host.fit(
            self.scratch / "normal",
            self.scratch / "model.h5",
            manifest=self.manifest,
            false_alarm_rate=asked,
            jobs=1,
            cache=self.scratch / "cache",
        )


def table(*columns: str) -> None:
    print()
    row(*columns)
    row(*["---"] * len(columns))


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def share(hits: Sequence[object]) -> str:
    return f"{sum(map(bool, hits)) / len(hits):.3f} ({sum(map(bool, hits))}/{len(hits)})"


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


def synthetic(_: Bench) -> None:
    """The threshold and the tracker alone, on scores from known distributions."""
    random = np.random.default_rng(0)
    statistics = signal_statistics(random.normal(0, 0.01, RATE), RATE)[None]
    starts = np.arange(0.0, DAY // 4, 5)
    steady = np.repeat(statistics, len(starts), axis=0)
    sizes = (6, 12, 120, 720)
    table("scores", *(f"{size} clips" for size in sizes))
    for name, law, correlation in [
        ("Gaussian", stats.norm(), 0.0),
        ("skewed (gamma 8)", stats.gamma(8), 0.0),
        ("very skewed (log-normal 0.5)", stats.lognorm(0.5), 0.0),
        ("heavy-tailed (t 4)", stats.t(4), 0.0),
        ("bounded (uniform)", stats.uniform(), 0.0),
        ("skewed, correlation 0.5", stats.gamma(8), 0.5),
        ("skewed, correlation 0.9", stats.gamma(8), 0.9),
    ]:
        grid = np.linspace(-6, 6, 2001)
        values = law.ppf(stats.norm.cdf(grid))
        cells = []
        for size in sizes:
            rates, events = [], []
            for _trial in range(100):
                white = random.normal(size=50 + size + len(starts))
                series = signal.lfilter([(1 - correlation**2) ** 0.5], [1, -correlation], white)
                held, new = np.split(np.interp(series[50:], grid, values), [size])
                alarm = Alarm.fit(
                    held, statistics, rate=RATE, false_alarm_rate=0.01, clip_seconds=5
                )
                rates.append(law.sf([alarm.reference.tail.score(0.05), alarm.threshold]))
                events.append(4 * len(alarm.events(starts, starts + 5, new, steady)))
            cells.append("{:.3f} / {:.3f} / {:.1f}".format(*np.mean(rates, 0), np.mean(events)))
        row(name, *cells)


def clips(bench: Bench) -> None:
    """Short recordings, one verdict each."""
    table("set", "split", "asked", "normal that alarm", "95% interval", "faults that alarm")
    for collection, resplits in (("compressor", 10), ("mimii", 4), ("simulated", 2)):
        machines = list(
            bench.simulated() if collection == "simulated" else bench.machines(collection)
        )
        dealt = [machine.resplit(seed) for machine in machines for seed in range(resplits)]
        tested = sum(len(machine.normal) for machine in machines)
        for split, trials in (("given", machines), (f"{resplits} resplits", dealt)):
            for asked in (0.05, 0.01):
                normal, faulty = [], []
                for sounds in trials:
                    with bench.fit(sounds.train, asked) as model:
                        normal += [model.score_samples(s, RATE).alarm for s in sounds.normal]
                        faulty += [model.score_samples(s, RATE).alarm for s in sounds.faulty]
                low, high = np.array(stats.binom.interval(0.95, tested, asked)) / tested
                row(collection, split, asked, share(normal), f"{low:.3f}-{high:.3f}", share(faulty))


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


def hours(bench: Bench) -> None:
    """Simulated machines: hours of steady sound, and faults of 5 s at any offset."""
    table("learned", "hours tested", "windows over 0.01", "false events", "5 s faults found")
    for minutes in (1, 10, 60):
        over, false, found = [], 0, []
        for kind, faults in MACHINES.items():
            take = partial(simulate, kind, unit=minutes)
            learned = [
                take(seconds=60 * min(minutes, 10), seed=s) for s in range(minutes // 10 or 1)
            ]
            with bench.fit(learned) as model:
                (baseline,) = model.machines.values()
                for seed in range(100, 106):
                    verdict = model.score_samples(take(seconds=1800, seed=seed), RATE)
                    over += list(verdict.clips[:, 2] > baseline.alarm.threshold)
                    false += len(verdict.events)
                for seed in range(200, 210):
                    fault = take(seconds=5, seed=seed, fault=faults[seed % len(faults)])
                    at = 20 * RATE + seed % 10 * RATE // 2
                    found.append(_finds(model, take(seconds=60, seed=seed), fault, at))
        row(f"{minutes} min", f"{len(over) / 720:.0f}", share(over), false, share(found))


def states(bench: Bench) -> None:
    """What real normal recordings are called after a change that is no fault."""
    changes: dict[str, Callable[[Array], Array]] = {
        "none": lambda sound: sound,
        "gain +6 dB": lambda sound: sound * 2,
        "gain -6 dB": lambda sound: sound / 2,
        "gain +12 dB": lambda sound: sound * 4,
        "gain -12 dB": lambda sound: sound / 4,
        "replaced by rumble 20 dB down": lambda sound: noise(sound, -20, 0.95),
        "replaced by converter noise": lambda sound: noise(sound, -55) + 0.01,
        "second half zeroed": lambda sound: sound * (np.arange(len(sound)) < len(sound) / 2),
        "through 44.1 kHz": lambda sound: through(sound, 44100),
        "through 11.025 kHz": lambda sound: through(sound, 11025),
        "through 8 kHz": lambda sound: through(sound, 8000),
        "muffled (12 dB an octave above 1 kHz)": lambda sound: signal.sosfilt(
            signal.butter(2, 1000, fs=RATE, output="sos"), sound
        ),
    }
    named = defaultdict(list)
    for sounds in bench.machines():
        with bench.fit(sounds.train) as model:
            for name, change in changes.items():
                named[name] += [
                    kinds(model.score_samples(change(sound), RATE)) for sound in sounds.normal[:4]
                ]
            named["(the real faults)"] += [
                kinds(model.score_samples(sound, RATE)) for sound in sounds.faulty
            ]
    table("change", "verdicts")
    for name, verdicts in named.items():
        row(name, tally(verdicts))


# name: the rate, and libsndfile's subtype or FFmpeg's encoder and bits a second
SAVED: dict[str, tuple[int, str, int]] = {
    "44.1 kHz 16-bit.wav": (44100, "PCM_16", 0),
    "48 kHz 24-bit.flac": (48000, "PCM_24", 0),
    "22.05 kHz float.wav": (22050, "FLOAT", 0),
    "16 kHz 8-bit.wav": (16000, "PCM_U8", 0),
    "8 kHz 16-bit.wav": (8000, "PCM_16", 0),
    "8 kHz 8-bit.wav": (8000, "PCM_U8", 0),
    "8 kHz mu-law.wav": (8000, "ULAW", 0),
    "8 kHz GSM.wav": (8000, "GSM610", 0),
    "MP3 128k.mp3": (48000, "libmp3lame", 128_000),
    "MP3 32k.mp3": (16000, "libmp3lame", 32_000),
    "MP3 16k.mp3": (16000, "libmp3lame", 16_000),
    "AAC 64k.m4a": (44100, "aac", 64_000),
    "AAC 16k.m4a": (16000, "aac", 16_000),
    "Opus 32k.opus": (48000, "libopus", 32_000),
    "Opus 16k.opus": (48000, "libopus", 16_000),
    "Opus 8k.opus": (48000, "libopus", 8_000),
}


def save(path: Path, sound: Array, rate: int, codec: str, bit_rate: int) -> Path:
    sound = soxr.resample(sound, RATE, rate)
    if not bit_rate:
        soundfile.write(path, sound, rate, codec)
        return path
    with av.open(path, "w") as output:
        stream = output.add_stream(codec, rate=rate, layout="mono", bit_rate=bit_rate)
        frame = av.AudioFrame.from_ndarray(sound[None], "fltp", "mono")
        frame.sample_rate, frame.pts = rate, 0
        output.mux(stream.encode(frame) + stream.encode(None))
    return path


def formats(bench: Bench) -> None:
    """A normal and a faulty recording of each real and four simulated machines, saved anew."""
    moved, named = defaultdict(list), defaultdict(list)
    for sounds in chain(bench.machines(), islice(bench.simulated(), 0, None, 2)):
        with bench.fit(sounds.train) as model:
            for sound in (sounds.normal[0], sounds.faulty[0]):
                original = model.score_samples(sound, RATE)
                paths = [save(bench.scratch / name, sound, *how) for name, how in SAVED.items()]
                for verdict in model.score(*paths, jobs=1):
                    name = verdict.path.stem
                    if verdict.status == "ok":
                        moved[name].append(abs(verdict.score - original.score))
                    changed = kinds(verdict) != kinds(original)
                    named[name].append(kinds(verdict) if changed else "same")
    table("saved as", "verdicts", "change of score: median", "largest")
    for name, verdicts in named.items():
        sizes = [f"{f(moved[name]):.2f}" if moved[name] else "" for f in (np.median, max)]
        row(name, tally(verdicts), *sizes)


def outlier(bench: Bench) -> None:
    """One outlier among the real normal ones: is it named, and are faults still found?"""
    machines = list(bench.machines())
    table("added to the training set", "fits that name it", "fits that name another", "faults")
    for name in ("nothing", "a shout", "a simulated motor", "another machine", "a stopped machine"):
        hit, wrong, found = [], [], []
        for index, sounds in enumerate(machines):
            like = sounds.normal[0]
            seconds = np.arange(len(like)) / RATE
            voice = signal.sawtooth(2 * np.pi * 220 * seconds) * (np.abs(seconds - 1) < 0.5)
            added = {
                "nothing": [],
                "a shout": [like + 10 * like.std() * voice],
                "a simulated motor": [simulate("motor", seconds=len(like) / RATE)],
                "another machine": [np.resize(machines[index - 4].train[0], len(like))],
                "a stopped machine": [noise(like, -20, 0.95)],
            }[name]
            with bench.fit([*sounds.train, *added]) as model:
                (baseline,) = model.machines.values()
                its = [f"{len(sounds.train):04d}" in each for each in baseline.odd]
                hit.append(any(its))
                wrong.append(not all(its))
                found += [model.score_samples(s, RATE).alarm for s in sounds.faulty[:5]]
        row(name, f"{sum(hit)}/{len(hit)}", f"{sum(wrong)}/{len(wrong)}", share(found))


PARTS = {
    part.__name__: part for part in (synthetic, clips, joined, hours, states, formats, outlier)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    parser.add_argument("--data", type=Path, default=Path(__file__).parents[2] / "shared/data")
    parser.add_argument("--manifest", type=Path, help="instead of the default one")
    options = parser.parse_args()
    if unknown := set(options.parts) - set(PARTS):
        parser.error(f"no part is named {', '.join(unknown)}. Choose from {', '.join(PARTS)}.")
    with tempfile.TemporaryDirectory() as scratch:
        for name in options.parts or PARTS:
            part = PARTS[name]
            print(f"\n{name}: {part.__doc__}")
            if part in (clips, joined, states, formats, outlier) and not options.data.is_dir():
                print(f"Skipped: no real recordings in {options.data}.")
            else:
                part(Bench(options.data, options.manifest, Path(scratch)))


if __name__ == "__main__":
    main()
