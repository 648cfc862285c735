"""Simulated machines, for the demo, the tests and the benchmarks. They are no evidence of accuracy.

A machine is shaft harmonics and noise through the resonances of its housing, heard over a factory
floor. Speed, level and background wander all the time, so an hour of one take varies as much as
many short takes do. Amplitudes are relative to the machine's own noise, whose RMS is 1.
"""

import zlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from types import MappingProxyType

import numpy as np
from numpy.random import Generator

from asd_host.audio import wav_bytes
from asd_host.contract import Array
from asd_host.errors import UsageError, suggest

MACHINES: Mapping[str, tuple[str, ...]] = MappingProxyType(
    {
        "fan": ("imbalance", "bearing"),
        "motor": ("bearing", "imbalance"),
        "pump": ("leak", "bearing"),
        "valve": ("missed_stroke", "leak"),
    }
)
"""Each kind of machine, and the faults that it can have."""

_GAIN = 0.02
_TURN_BITS = 13
"""One turn of the shaft is a table of 2**13 samples."""
_WANDER_SECONDS = 6.0
_DATASET_RATE = 16_000


@dataclass(frozen=True)
class _Kind:
    speeds: tuple[float, float]
    """Turns a second, or a valve's strokes."""
    blades: tuple[int, ...]
    """Blades, vanes or rotor slots: their passing is the strongest tone."""
    tones: float
    corner_hz: float
    """Above this its noise falls off."""


_KINDS = {
    "fan": _Kind((22, 40), (5, 7, 9), 0.7, 500),
    "motor": _Kind((46, 59), (18, 22, 26), 0.9, 900),
    "pump": _Kind((35, 50), (5, 6, 7), 0.6, 700),
    "valve": _Kind((1.6, 2.2), (1,), 0.0, 300),
}


@dataclass(frozen=True, eq=False)
class _Unit:
    """One individual machine at one sample rate."""

    speed: float
    ring_hz: float
    """The housing's resonance, which impacts excite."""
    defect_order: float
    """Impacts of a damaged bearing per turn."""
    turn: Array
    wobble: Array
    """What imbalance adds to a turn."""
    pulsing: Array
    """Gain of the noise through a turn."""
    noise: Array
    """Power at each frequency of a segment, as are the next two."""
    leak: Array
    floor: Array
    """``(3, frequencies)``: the rumble, din and hiss of the factory."""


def simulate(
    kind: str,
    *,
    unit: int = 0,
    fault: str | None = None,
    seconds: float = 10.0,
    rate: int = 16000,
    seed: int = 0,
    severity: float = 1.0,
) -> Array:
    """Simulate a take of one machine as float32 ``(samples,)``, full scale 1.

    ``unit`` picks the individual, with its own speed and resonances, and ``seed`` the take.
    A fault is clearly audible at ``severity`` 1, and at 0 leaves the take as it was.
    """
    _check(kind, fault)
    machine = _unit(kind, unit, rate)
    take, events, faults = np.random.default_rng([_number(kind), unit, seed, 1]).spawn(3)
    amounts = {name: severity * (name == fault) for name in ("imbalance", "leak", "missed_stroke")}
    sound = _running(machine, round(seconds * rate), rate, take, amounts)
    _add_clanks(sound, rate, events)
    if kind == "valve":
        _add_strokes(sound, machine, rate, events, amounts["missed_stroke"])
    if fault == "bearing":
        _add_impacts(sound, machine, rate, faults, severity)
    sound *= _GAIN
    return sound


def write_dataset(
    folder: Path,
    *,
    kinds: Iterable[str] = tuple(MACHINES),
    units: int = 1,
    train: int,
    normal: int,
    faulty: int,
    seconds: float,
    seed: int = 0,
) -> None:
    """Write 16 kHz 16-bit WAVs in the DCASE 2020 layout. The counts are clips of each machine.

    Faulty clips take the kind's faults in turn. A file that is already there and differs is kept,
    and stops the work.
    """
    parts = (("train", "normal", train), ("test", "normal", normal), ("test", "anomaly", faulty))
    for kind in kinds:
        _check(kind, None)
        for part, (split, label, count) in enumerate(parts):
            faults = MACHINES[kind] if label == "anomaly" else (None,)
            for unit, index in np.ndindex(units, count):
                take = (seed * len(parts) + part) << 32 | index
                fault = faults[index % len(faults)]
                sound = simulate(
                    kind, unit=unit, fault=fault, seconds=seconds, rate=_DATASET_RATE, seed=take
                )
                path = folder / kind / split / f"{label}_id_{unit:02d}_{index:08d}.wav"
                _write(path, wav_bytes(sound, _DATASET_RATE))


def _write(path: Path, data: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    # A write that was stopped leaves the start of the same bytes.
    if path.exists() and not data.startswith(path.read_bytes()):
        raise UsageError(f"{path} is already there, with other sound. Choose an empty folder.")
    path.write_bytes(data)


def _check(kind: str, fault: str | None) -> None:
    if kind not in MACHINES:
        raise UsageError(f'There is no simulated "{kind}".{suggest(kind, MACHINES)}')
    if fault is not None and fault not in MACHINES[kind]:
        raise UsageError(f'A {kind} has no fault "{fault}". Use {" or ".join(MACHINES[kind])}.')


def _number(kind: str) -> int:
    return zlib.crc32(kind.encode())


def _segment(rate: int) -> int:
    """Samples made at a time: about half a second."""
    return 1 << (rate // 2).bit_length()


@lru_cache(maxsize=64)
def _unit(kind: str, unit: int, rate: int) -> _Unit:
    rng, traits = np.random.default_rng([_number(kind), unit]), _KINDS[kind]
    speed, blades = rng.uniform(*traits.speeds), int(rng.choice(traits.blades))

    def housing(hertz: Array) -> Array:
        return 1 + (peaks / (1 + (widths * (hertz[:, None] / modes - 1)) ** 2)).sum(axis=1)

    def spectrum(density: Array) -> Array:
        """Scale to a power of 1 below 8 kHz, whatever the rate."""
        return np.interp(hertz, audible, density / density.mean() * rate / 16_000).astype("f4")

    def table(amplitudes: Array) -> Array:
        lines = amplitudes * np.exp(2j * np.pi * rng.random(len(orders)))
        lines[orders * speed > 0.45 * rate] = 0
        return np.fft.irfft([0, *lines / 2**0.5], 1 << _TURN_BITS, norm="forward").astype("f4")

    modes = np.geomspace(180, 6000, 9) * rng.uniform(0.8, 1.2, 9)
    peaks, widths = rng.uniform(1, 8, 9), rng.uniform(12, 40, 9)
    hertz, audible = np.fft.rfftfreq(_segment(rate), 1 / rate), np.linspace(0, 8000, 4097)
    heard = audible**2 / (audible**2 + 40**2) / (1 + (audible / 3500) ** 2)
    orders = np.arange(1, 121)
    lines = rng.uniform(0.3, 1, len(orders)) * np.sqrt(housing(orders * speed)) / (orders + 2)
    lines *= np.where(orders % blades, 1, blades + 1)
    angle = np.linspace(0, 2 * np.pi, 1 << _TURN_BITS, endpoint=False)
    return _Unit(
        speed=speed,
        ring_hz=min(rng.uniform(2300, 3600), 0.3 * rate),
        defect_order=rng.uniform(2.6, 3.6),
        turn=table(lines * traits.tones / np.linalg.norm(lines)),
        # Once a turn the load shifts, which also puts sidebands around the blades' tone.
        wobble=table(0.45 * (orders <= 3) / orders**0.5 + 0.28 * (abs(orders - blades) == 1)),
        pulsing=(1 + 0.1 * traits.tones * np.cos(blades * angle)).astype("f4"),
        noise=spectrum(heard * housing(audible) / (1 + (audible / traits.corner_hz) ** 2)),
        leak=spectrum(1 / (1 + ((audible - rng.uniform(4200, 5800)) / 900) ** 4)),
        floor=np.stack(
            [spectrum(heard / (1 + (audible / corner) ** 2)) for corner in (90, 600, 3000)]
        ),
    )


def _wander(times: Array, rng: Generator) -> Array:
    """A slow random curve of unit variance at each of ``times``, in seconds."""
    position = times / _WANDER_SECONDS + rng.random()
    knots = rng.standard_normal(int(position.max(initial=0)) + 2).clip(-2.5, 2.5)
    index, angle = position.astype(int), position % 1 * np.pi / 2
    return knots[index] * np.cos(angle) + knots[index + 1] * np.sin(angle)


def _running(
    machine: _Unit, count: int, rate: int, rng: Generator, faults: Mapping[str, float]
) -> Array:
    """The steady sound, made in cross-faded segments so that an hour takes no more to hold."""
    size = _segment(rate)
    fade, hop = size // 8, size - size // 8
    starts = np.arange(0, count, hop)
    speed, level, *floor = (_wander(starts / rate, rng) for _ in range(5))
    steps = np.rint(machine.speed * (1 + 0.003 * speed) / rate * 2**32).astype(np.uint32)
    levels = (10 ** (0.4 * level / 20)).astype("f4")
    floors = (10 ** (1.2 * np.array(floor).T / 10) * [0.35, 0.3, 0.06]).astype("f4")
    own = machine.noise + np.float32(0.18 * faults["leak"] ** 2) * machine.leak
    turn = machine.turn + np.float32(faults["imbalance"]) * machine.wobble
    angle = np.linspace(0, 2 * np.pi, len(turn), endpoint=False, dtype="f4")
    pulsing = machine.pulsing * (1 + np.float32(0.35 * min(faults["imbalance"], 2)) * np.cos(angle))
    rise = np.sin(np.linspace(0, np.pi / 2, fade, dtype="f4"))
    ramp, phase = np.arange(hop, dtype=np.uint32), int(rng.integers(2**32))

    def noise(power: Array) -> Array:
        # Uniform draws are quicker than normal ones, and the transform makes them normal.
        lines = rng.random(size + 2, dtype=np.float32) - np.float32(0.5)
        return np.fft.irfft(lines.view(np.complex64) * np.sqrt(6 * power), norm="ortho")

    sound = np.empty(len(starts) * hop, np.float32)
    tail = noise(own + floors[:1].sum(axis=0) @ machine.floor)[:fade]
    for start, step, gain, background in zip(starts, steps, levels, floors, strict=True):
        segment = noise(gain**2 * own + background @ machine.floor)
        segment[:fade] = segment[:fade] * rise + tail * rise[::-1]
        tail = segment[hop:]
        shaft = ((ramp * step + np.uint32(phase)) >> 32 - _TURN_BITS).astype(np.intp)
        phase = (phase + hop * int(step)) % 2**32
        sound[start : start + hop] = segment[:hop] * pulsing[shaft] + gain * turn[shaft]
    return sound[:count]


def _ring(hertz: float, decay: float, rate: int) -> Array:
    """Struck metal: three modes that die away with the time constant ``decay``, in seconds."""
    time = np.arange(max(1, round(5 * decay * rate)), dtype=np.float32) / rate
    ring = np.zeros_like(time)
    for ratio, amplitude in ((0.57, 0.5), (1.0, 1.0), (1.53, 0.6)):
        ring += amplitude * np.sin(float(2 * np.pi * hertz * ratio) * time)
    return ring * np.exp(-time / float(decay))


def _add(sound: Array, start: int, event: Array) -> None:
    """Add the part of an event that falls inside the take."""
    part = event[max(0, -start) : max(0, len(sound) - start)]
    sound[max(0, start) : max(0, start) + len(part)] += part


def _add_clanks(sound: Array, rate: int, rng: Generator) -> None:
    """Distant work on the factory floor, every few seconds."""
    for start in rng.integers(max(1, len(sound)), size=rng.poisson(0.3 * len(sound) / rate)):
        hertz = min(rng.uniform(300, 1400), 0.3 * rate)
        _add(sound, start, rng.uniform(0.15, 0.5) * _ring(hertz, rng.uniform(0.02, 0.05), rate))


def _add_impacts(sound: Array, machine: _Unit, rate: int, rng: Generator, severity: float) -> None:
    """A pit in a bearing's race: each ball strikes it, hardest in the loaded part of a turn."""
    ring = _ring(machine.ring_hz, 0.0009, rate)
    period = rate / (machine.speed * machine.defect_order)
    ring = ring[: max(1, int(0.9 * period))]
    times = np.cumsum(period * rng.uniform(0.98, 1.02, int(len(sound) / period * 1.03) + 1))
    starts = times[times < len(sound) - len(ring)].astype(np.intp)
    load = 1 + 0.4 * np.cos(2 * np.pi * machine.speed * starts / rate)
    forces = (28 * severity / np.sqrt(rate / period) * load).astype("f4")
    sound[starts[:, None] + np.arange(len(ring))] += forces[:, None] * ring


def _add_strokes(sound: Array, machine: _Unit, rate: int, rng: Generator, missed: float) -> None:
    """A valve opens, lets air through and shuts. One that sticks only buzzes, each third stroke."""
    period = rate / machine.speed
    opening, shutting = _ring(machine.ring_hz, 0.006, rate), _ring(machine.ring_hz / 2, 0.01, rate)
    length = round(0.35 * period)
    swell = np.sqrt(np.hanning(length)).astype("f4")
    snap = np.exp(-np.arange(length, dtype=np.float32) / (0.004 * rate))
    # A solenoid that cannot pull in chatters at twice the frequency of the mains.
    chatter = np.resize(np.resize(_ring(machine.ring_hz * 0.7, 0.002, rate), rate // 100), length)
    first = int(rng.integers(3))
    for stroke, time in enumerate(np.arange(-rng.random() * period, len(sound), period), first):
        start, force = round(time), float(rng.normal(1, 0.06))
        hiss = np.diff(rng.random(length + 1, dtype=np.float32))
        if missed and stroke % 3 == 0:
            _add(sound, start, 4.5 * missed * force * swell * chatter)
            force *= max(0.0, 1 - missed)
        _add(sound, start, 5 * force * opening)
        _add(sound, start, force * (1.1 * swell + 9 * snap) * hiss)
        _add(sound, start + length, 4 * force * shutting)
