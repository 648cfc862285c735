"""Phase-shift discrepancy: section 3.4 of Ahmed, Nguyen and Courville, DCASE 2020."""

import numpy as np
from pydantic import Field

import asd_host

CONTRACT = 1


class PhaseShift(asd_host.Detector):
    """How badly a phase shift predicts the sound a moment earlier. It needs no training."""

    reads = "waveform"

    class Options(asd_host.Options):
        delta_seconds: float = Field(0.1, gt=0, description="The time shift, in seconds.")
        snippet_seconds: float = Field(3.0, gt=0, description="Length of a snippet, in seconds.")
        snippets: int = Field(5, ge=1, le=1000, description="Snippets, evenly spaced in the clip.")

    options: Options

    def score(self, clip: asd_host.Clip) -> float:
        """The L1 error of equation 6, in full-scale units, averaged over the snippets."""
        sound = clip.data
        # A short clip shortens the snippet first, and then the shift.
        delta = min(max(1, round(self.options.delta_seconds * clip.rate)), len(sound) // 2)
        length = min(max(1, round(self.options.snippet_seconds * clip.rate)), len(sound) - delta)

        errors = []
        for start in np.linspace(delta, len(sound) - length, self.options.snippets, dtype=int):
            # Equations 3 to 5: by the shift theorem, this phase shift rotates the snippet.
            predicted = np.roll(sound[start : start + length], delta)
            actual = sound[start - delta : start - delta + length]
            errors.append(np.abs(predicted - actual).sum(dtype=np.float64))
        return float(np.mean(errors))


@asd_host.hookimpl
def asd_detectors() -> list[type[asd_host.Detector]]:
    return [PhaseShift]
