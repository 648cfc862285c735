"""Harder test sets, remixed from real recordings when the benchmark runs."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np
import soundfile
import soxr
from numpy.random import Generator
from scipy import signal

from asd_host import Array
from asd_host.audio import wav_bytes
from asd_host.simulation import simulate

RATE = 16000
_PARTS = {"train": "train/normal", "normal": "test/normal", "faulty": "test/anomaly"}


@dataclass(frozen=True)
class Sounds:
    """One machine's recordings."""

    type: str
    id: str
    train: list[Array]
    normal: list[Array]
    faulty: list[Array]

    def write(self, root: Path) -> None:
        """In the DCASE 2020 layout."""
        for part, prefix in _PARTS.items():
            for index, sound in enumerate(getattr(self, part)):
                path = root / self.type / f"{prefix}_id_{self.id}_{index:08d}.wav"
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(wav_bytes(sound, RATE))


def read_machines(root: Path) -> Iterator[Sounds]:
    """The machines of a DCASE 2020 folder at 16 kHz, each part in the order of its file names."""
    for first in sorted(root.glob("*/train/normal_id_*_00000000.*")):
        folder, unit = first.parents[1], first.name.split("_")[2]
        parts = (sorted(folder.glob(f"{prefix}_id_{unit}_*")) for prefix in _PARTS.values())
        sounds = ([soundfile.read(path, dtype="float32")[0] for path in part] for part in parts)
        yield Sounds(folder.name, unit, *sounds)


def _resplit(machine: Sounds, rng: Generator) -> Sounds:
    pool = machine.train + machine.normal
    pool, count = [pool[index] for index in rng.permutation(len(pool))], len(machine.train)
    return replace(machine, train=pool[:count], normal=pool[count:])


def _short(machine: Sounds, rng: Generator) -> Sounds:
    def cut(sounds: list[Array]) -> list[Array]:
        size = 2 * RATE
        return [piece for s in sounds for piece in s[: len(s) // size * size].reshape(-1, size)]

    return replace(
        machine, train=cut(machine.train), normal=cut(machine.normal), faulty=cut(machine.faulty)
    )


def _few_and_short(machine: Sounds, rng: Generator) -> Sounds:
    short = _short(machine, rng)
    return replace(short, train=short.train[:: len(short.train) // 6][:6])


def _speeds(
    trained: Sequence[float], tested: Sequence[float], machine: Sounds, rng: Generator
) -> Sounds:
    """Playing faster moves resonances and background too, which a real change of speed does not.

    No factor is below 1, since that would leave an empty band at the top. All clips are cut to the
    length of the fastest, and those of one speed are neighbours, as they would be when recorded.
    """
    length = int(len(machine.train[0]) / max(*trained, *tested))

    def played(sounds: list[Array], factors: Sequence[float]) -> list[Array]:
        each = sorted(np.resize(factors, len(sounds)))
        pairs = zip(sounds, each, strict=True)
        return [soxr.resample(sound, RATE * factor, RATE)[:length] for sound, factor in pairs]

    return replace(
        machine,
        train=played(machine.train, trained),
        normal=played(machine.normal, tested),
        faulty=played(machine.faulty, tested),
    )


def _rare_speed(machine: Sounds, rng: Generator) -> Sounds:
    """Half of the tests are at a speed that one training clip in forty has, and at least one."""
    rare = max(1, len(machine.train) // 40)
    return _speeds([1] * (len(machine.train) - rare) + [1.2] * rare, (1, 1.2), machine, rng)


def _band(sound: Array, centre: float) -> Array:
    """The half octave around ``centre`` Hz."""
    sections = signal.butter(2, [centre / 1.19, centre * 1.19], "bandpass", fs=RATE, output="sos")
    return signal.sosfilt(sections, sound)


def _whine(count: int, centre: float, rng: Generator) -> Array:
    return np.sin(2 * np.pi * centre / RATE * np.arange(count))


def _hiss(count: int, centre: float, rng: Generator) -> Array:
    return _band(rng.standard_normal(count), centre)


def _strikes(slowest: float, fastest: float, count: int, centre: float, rng: Generator) -> Array:
    period = RATE / rng.uniform(slowest, fastest)
    times = np.cumsum(period * rng.uniform(0.98, 1.02, int(count / period) + 1)) - period / 2
    return _band(np.bincount(times.astype(int), minlength=count)[:count], centre)


_ADDED = (_whine, _hiss, partial(_strikes, 2, 10), partial(_strikes, 40, 160))


def _added(decibels: float, machine: Sounds, rng: Generator) -> Sounds:
    """The faulty clips are the normal ones plus a simulated whine, hiss, knock or rattle.

    Its power is ``decibels`` above that of the clip in the half octave where it lies.
    """
    faulty = []
    sources = machine.normal * -(-16 // len(machine.normal))
    kinds = sorted(np.resize(range(len(_ADDED)), len(sources)))
    for sound, kind in zip(sources, kinds, strict=True):
        centre = 500 * 12 ** rng.random()
        added = _ADDED[kind](len(sound), centre, rng)
        gain = 10 ** (decibels / 20) * _band(sound, centre).std() / added.std()
        faulty.append((sound + gain * added).astype(np.float32))
    return replace(machine, faulty=faulty)


def _outlier(make: Callable[[Sounds, Generator], Array], machine: Sounds, rng: Generator) -> Sounds:
    middle = len(machine.train) // 2
    outlier = make(machine, rng).astype(np.float32)
    return replace(machine, train=[*machine.train[:middle], outlier, *machine.train[middle:]])


def _room(machine: Sounds, rng: Generator) -> Array:
    """The machine is off: a faint, dull noise."""
    noise = signal.lfilter([1], [1, -0.9], rng.standard_normal(len(machine.train[0])))
    return noise * 0.03 * machine.train[0].std() / noise.std()


def _shout(machine: Sounds, rng: Generator) -> Array:
    """A second of a simulated vowel, 20 dB above the machine."""
    sound = machine.train[0].copy()
    pulses = np.diff(np.cumsum(np.linspace(260, 190, RATE + 1) / RATE).astype(int))
    vowel = sum(_band(pulses, formant) for formant in (750, 1200, 2600)) * np.hanning(RATE)
    sound[RATE // 2 : RATE // 2 + RATE] += 10 * sound.std() / vowel.std() * vowel
    return sound


def _stranger(machine: Sounds, rng: Generator) -> Array:
    """A simulated motor, as loud as the machine."""
    sound = simulate("motor", seconds=len(machine.train[0]) / RATE, rate=RATE)
    return sound * machine.train[0].std() / sound.std()


REMIXES: dict[str, Callable[[Sounds, Generator], Sounds]] = {
    "resplit": _resplit,
    "2 s clips": _short,
    "six 2 s clips": _few_and_short,
    "three speeds": partial(_speeds, (1, 1.1, 1.2), (1, 1.1, 1.2)),
    "rare speed": _rare_speed,
    "speeds between": partial(_speeds, (1, 1.1, 1.2), (1.05, 1.15)),
    "speed beyond": partial(_speeds, (1, 1.1, 1.2), (1.3,)),
    "speed drift": partial(_speeds, (1.02,), (1, 1.01, 1.03, 1.04)),
    "faint added fault": partial(_added, 0),
    "loud added fault": partial(_added, 10),
    "outlier: machine off": partial(_outlier, _room),
    "outlier: shout": partial(_outlier, _shout),
    "outlier: another machine": partial(_outlier, _stranger),
}


def remix(name: str, machine: Sounds) -> Sounds:
    """The same sounds on every call."""
    seed = list(f"{machine.type}{machine.id}".encode())
    return REMIXES[name](machine, np.random.default_rng(seed))
