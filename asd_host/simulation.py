"""Simulated machines, for the demo, the tests and the benchmarks. No evidence of accuracy.

A sound is built as one spectrum (tones, shaped noise, impacts ringing through the housing), so a
clip costs a few FFTs. Every part is brought to a stated level relative to the machine's own.
"""

import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from types import MappingProxyType

import numpy as np

from asd_host.contract import Array

MACHINES: Mapping[str, tuple[str, ...]] = MappingProxyType(
    {
        "fan": ("imbalance", "bearing"),
        "motor": ("bearing", "imbalance"),
        "pump": ("leak", "bearing"),
        "valve": ("missed_stroke", "leak"),
    }
)
"""Each kind of machine, and the faults that it can have."""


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
    own = np.random.default_rng([zlib.crc32(kind.encode()), unit])
    take = np.random.default_rng([zlib.crc32(kind.encode()), unit, seed])
    n = round(seconds * rate)
    t = np.arange(n, dtype=np.float32) / rate
    speed = own.uniform(24, 50) * take.normal(1, 0.004)
    sound = take.standard_normal(n, dtype=np.float32) * np.float32(0.5 * take.normal(1, 0.05))
    for order in (1, 2, 7, 14):
        gain = own.uniform(0.3, 0.8) * (
            1 + 3 * severity if fault == "imbalance" and order < 3 else 1
        )
        sound += np.float32(gain) * np.sin(np.float32(2 * np.pi * order * speed) * t)
    if fault not in (None, "imbalance"):
        ring = np.sin(np.float32(2 * np.pi * own.uniform(2000, 3500)) * t)
        sound += np.float32(3 * severity) * ring * np.exp(-8 * (t * np.float32(3.6 * speed) % 1))
    return (sound * np.float32(0.04)).astype(np.float32)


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
    from asd_host.audio import wav_bytes

    for kind in kinds:
        for unit in range(units):
            plan = [
                ("train", "normal", train),
                ("test", "normal", normal),
                ("test", "anomaly", faulty),
            ]
            for part, (split, label, count) in enumerate(plan):
                (folder / kind / split).mkdir(parents=True, exist_ok=True)
                for index in range(count):
                    faults = MACHINES[kind]
                    fault = faults[index % len(faults)] if label == "anomaly" else None
                    sound = simulate(
                        kind,
                        unit=unit,
                        fault=fault,
                        seconds=seconds,
                        seed=(seed * 3 + part) * 10**8 + index,
                    )
                    (folder / kind / split / f"{label}_id_{unit:02d}_{index:08d}.wav").write_bytes(
                        wav_bytes(sound, 16000)
                    )
