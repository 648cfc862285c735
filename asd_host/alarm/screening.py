"""Finding the training clips that are not the machine's normal sound."""

import numpy as np

from asd_host.alarm.signal import DIGITAL_SILENCE_DB, Signal
from asd_host.alarm.vitals import BANDWIDTH, LEVEL
from asd_host.contract import Array


def unfit_for_training(vitals: Array) -> list[str | None]:
    """For each of one machine's training clips, why it must be left out, or None."""
    heard = vitals[vitals[:, LEVEL] >= DIGITAL_SILENCE_DB]
    if not len(heard):
        return ["silent: digital silence"] * len(vitals)
    signal = Signal.typical(heard, round(2 * float(vitals[:, BANDWIDTH].max())))
    return [signal.defect(row) for row in vitals]


def odd_clips(scores: Array, vitals: Array) -> Array:
    """Mark the gross outliers among one machine's training clips: bool ``(clips,)``."""
    odd = np.zeros(len(scores), bool)
    for column in scores.T:
        held = np.flatnonzero(np.isfinite(column))
        if len(held) >= 5:
            away = column[held] - np.median(column[held])
            odd[held] |= away > (10 + 200 / len(held)) * 1.48 * np.median(np.abs(away)) + 1e-9
    return odd if odd.mean() <= 0.2 else np.zeros_like(odd)
