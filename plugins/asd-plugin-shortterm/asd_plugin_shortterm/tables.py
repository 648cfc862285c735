"""pyAudioAnalysis's filter bank and chroma tables, as matrices that serve every frame at once."""

from dataclasses import asdict, dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from asd_host import Array

# Importing pyAudioAnalysis takes a worker as long as the features of some 400 clips, so its
# tables for the paper's settings come with the package. Running this module writes them again.
STORED_FOR = (16000, 511)
_STORED = Path(__file__).with_name("tables.npz")


@dataclass(frozen=True, eq=False)
class Tables:
    """Weights on the ``window // 2`` lowest bins of a spectrum."""

    mel: Array
    """``(bins, 40)``, for magnitudes."""
    chroma: Array
    """``(bins, 12)``, for power."""


@lru_cache(maxsize=8)
def tables_for(rate: int, window: int) -> Tables:
    """The tables for frames of ``window`` samples."""
    if (rate, window) != STORED_FOR:
        return from_pyaudioanalysis(rate, window)
    with np.load(_STORED) as stored:
        return Tables(**stored)


def from_pyaudioanalysis(rate: int, window: int) -> Tables:
    """Ask pyAudioAnalysis for the tables. Raises ValueError where it has none."""
    from pyAudioAnalysis.ShortTermFeatures import chroma_features_init, mfcc_filter_banks

    bins = window // 2
    try:
        mel, _ = mfcc_filter_banks(rate, bins)
    except IndexError:
        raise ValueError(
            f"pyAudioAnalysis has no filter bank for sound at {rate} Hz: "
            "set audio.rate to 8000 or more"
        ) from None
    semitone, bins_in_semitone = chroma_features_init(bins, rate)
    if semitone.max() >= bins:
        raise ValueError(
            f"pyAudioAnalysis has no chroma for a window of {window} samples at {rate} Hz: "
            f"set window to {2 * (semitone.max() + 1)} or more"
        )

    # As in pyAudioAnalysis, a semitone takes its last bin alone, and looks its divisor up twice.
    last_bin = np.full(bins, -1)
    last_bin[semitone] = np.arange(bins)
    heard = np.flatnonzero(last_bin >= 0)
    chroma = np.zeros((bins, 12))
    chroma[last_bin[heard], heard % 12] = 1 / bins_in_semitone[semitone[heard]]
    return Tables(np.ascontiguousarray(mel.T), chroma)


if __name__ == "__main__":
    np.savez_compressed(_STORED, **asdict(from_pyaudioanalysis(*STORED_FOR)))
