"""Finding the training clips that are not the machine's normal sound."""

import numpy as np

from asd_host.alarm.chain import Chain, silence
from asd_host.alarm.tail import GROSS, remoteness
from asd_host.alarm.vitals import LEVEL, SPECTRA
from asd_host.contract import Array

_DUTY_SHARE = 12  # a sound heard in more than one clip in this many is a duty point
_LONELY = 1.5
_ODD_LEVEL_DB = 12.0
_SAMPLE = 500


def unfit_for_training(vitals: Array) -> list[str | None]:
    """For each of one machine's training clips, why it must be left out, or None."""
    reasons = [silence(row) for row in vitals]
    heard = [reason is None for reason in reasons]
    if not any(heard):
        return reasons
    chain = Chain.fit(vitals[heard])
    return [chain.defect(row) for row in vitals]


def odd_clips(scores: Array, vitals: Array) -> Array:
    """Mark the gross outliers among one machine's training clips: bool ``(clips,)``.

    ``scores`` are held-out member scores, ``(clips, members)``, NaN where a member has none.
    """
    if len(scores) < 4:
        return np.zeros(len(scores), bool)
    few = max(1, len(scores) // _DUTY_SHARE)
    remote = np.zeros(len(scores))
    for member in np.transpose(scores):
        held = np.isfinite(member)
        remote[held] = np.maximum(remote[held], remoteness(member[held]))

    # A high score is not enough: a duty point that fell wholly into one fold has it too.
    odd = remote > GROSS
    if odd.any():
        odd[odd] = _loneliness(vitals[odd], vitals) > _LONELY
    extreme = remote > 3 * GROSS
    if np.count_nonzero(extreme) <= few:
        odd |= extreme

    # A detector that ignores gain scores a stopped machine low.
    levels = vitals[:, LEVEL]
    low, high = np.sort(levels)[[few, -1 - few]]
    return odd | (levels < low - _ODD_LEVEL_DB) | (levels > high + _ODD_LEVEL_DB)


def _loneliness(rows: Array, vitals: Array) -> Array:
    """How far each row must reach for a duty point's worth of company, over the usual reach."""
    sample = vitals[:: -(-len(vitals) // _SAMPLE), SPECTRA].astype(np.float64)
    company = max(1, len(sample) // _DUTY_SHARE)

    def reach(spectra: Array) -> Array:
        squares = (spectra**2).sum(1)[:, None] + (sample**2).sum(1) - 2 * spectra @ sample.T
        return np.sqrt(np.abs(np.partition(squares, company)[:, company]))

    return reach(rows[:, SPECTRA].astype(np.float64)) / max(np.median(reach(sample)), 1e-3)
