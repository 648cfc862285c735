"""The ``spectrum`` extractor."""

import numpy as np

from asd_host import Array, Extractor, hookimpl
from asd_host.frames import power_spectrogram

CONTRACT = 1

_SIZE = 256
_BINS = slice(1, 116)


class Spectrum(Extractor):
    """Mean and peak level of each frequency band, in dB."""

    def extract(self, samples: Array, rate: int) -> Array:
        power = power_spectrogram(samples, size=_SIZE, hop=_SIZE // 2)[:, _BINS]
        return 10 * np.log10(np.stack([power.mean(axis=0), power.max(axis=0)]) + 1e-8)

    def hertz(self, rate: int) -> Array:
        return np.fft.rfftfreq(_SIZE, 1 / rate)[_BINS]


@hookimpl
def asd_extractors() -> list[type[Extractor]]:
    return [Spectrum]
