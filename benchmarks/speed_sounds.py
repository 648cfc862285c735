"""Simulated recordings in any number, for timing only."""

from pathlib import Path

import numpy as np

from asd_host.audio import wav_bytes
from asd_host.simulation import MACHINES, simulate

RATE = 16_000
CLIP = 10 * RATE


def write_clips(root: Path, *, machines: int, train: int, test: int) -> Path:
    """Clips of 10 s in the DCASE layout; the counts are per machine. Kept for the next call.

    They are cut at random from two minutes of each machine: simulating each would take longer
    than scoring it.
    """
    root = root / f"{machines}x{train}+{test}"
    if (done := root / ".done").exists():
        return root
    random, kinds = np.random.default_rng(0), list(MACHINES)
    for machine in range(machines):
        unit, kind = machine // len(kinds), kinds[machine % len(kinds)]
        takes = {
            label: simulate(kind, unit=unit, fault=fault, seconds=120)
            for label, fault in (("normal", None), ("anomaly", MACHINES[kind][0]))
        }
        for index, start in enumerate(random.choice(110 * RATE, train + test, replace=False)):
            split = "train" if index < train else "test"
            label = "anomaly" if split == "test" and index % 2 else "normal"
            path = root / kind / split / f"{label}_id_{unit:02}_{index:08}.wav"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(wav_bytes(takes[label][start : start + CLIP], RATE))
    done.touch()
    return root


def write_hours(root: Path, hours: float) -> Path:
    """One long WAV file of the fan of `write_clips`: the same ten minutes over and over."""
    import soundfile

    path = root / f"{hours:g}h.wav"
    if not path.exists():
        take = simulate("fan", seconds=600, seed=1)
        with soundfile.SoundFile(
            partial := path.with_suffix(".part"), "w", RATE, 1, format="WAV"
        ) as file:
            for _ in range(round(6 * hours)):
                file.write(take)
        partial.rename(path)
    return path
