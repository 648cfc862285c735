"""Small simulated sounds with a blatant fault. They test plumbing, and say nothing of accuracy."""

import numpy as np

from asd_host.contract import Array, Machine
from asd_host.frames import power_spectrogram

RATE = 16000
MACHINES = tuple(Machine(kind, unit) for kind in ("fan", "pump", "valve") for unit in ("0", "1"))
"""The first is the one that is scored."""

_FRAME, _BANDS = 1024, 128
HERTZ = np.fft.rfftfreq(_FRAME, 1 / RATE)[1:].reshape(_BANDS, -1).mean(axis=1)
HERTZ.flags.writeable = False


def normal_sound(machine: Machine, take: int, seconds: float) -> Array:
    """float32 ``(samples,)``. The types differ in every band; units differ in pitch."""
    random = np.random.default_rng([MACHINES.index(machine), take])
    time = np.arange(round(seconds * RATE)) / RATE + random.uniform()
    speed = (1 + 0.3 * int(machine.id)) * random.normal(1, 0.002)
    noise = random.standard_normal(len(time))
    if machine.type == "fan":
        sound = 0.15 * noise + _tones(time * speed, 120, 360, 840)
    elif machine.type == "pump":
        sound = 0.7 * np.diff(noise, prepend=0) + _tones(time * speed, 1500, 4100, 5900)
    else:
        sound = noise * (0.6 + 12 * np.exp(-30 * (7 * speed * time % 1)))
    return (0.01 * random.normal(1, 0.02) * sound).astype(np.float32)


def faulty_sound(take: int, seconds: float) -> Array:
    """The first machine, changed in every way that a detector might respond to.

    It is louder, it knocks, hisses, whines and wobbles, and it sounds like the other types.
    """
    fan, pump, valve = (normal_sound(machine, take, seconds) for machine in MACHINES[::2])
    time = np.arange(len(fan)) / RATE
    wobble = 0.7 * fan * (1 + 0.8 * _tones(time, 11))
    return (wobble + 1.3 * (pump + valve) + 0.01 * _tones(time, 2700)).astype(np.float32)


def log_spectrum(samples: Array) -> Array:
    """Decibels in the 128 equal bands of ``HERTZ``, float32 ``(frames, 128)``."""
    power = power_spectrogram(samples, size=_FRAME, hop=_FRAME // 2)[:, 1:]
    return 10 * np.log10(power.reshape(len(power), _BANDS, -1).mean(axis=2) + 2.0**-52)


def _tones(time: Array, *hertz: float) -> Array:
    turns = np.outer(hertz, time) % 1
    return np.sin((2 * np.pi * turns).astype(np.float32)).sum(axis=0)
