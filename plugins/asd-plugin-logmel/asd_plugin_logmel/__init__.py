"""Log-mel features, as the DCASE 2020 task 2 baseline computes them."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from pydantic import Field

import asd_host
from asd_host import Array
from asd_host.frames import power_spectrogram
from asd_plugin_logmel.bank import Bank, mel_bank

CONTRACT = 1

_FLOOR = 2.0**-52
# A float32 FFT errs in proportion to a frame's strongest bin. In a band whose power is this far
# below that bin's, the error reaches 2e-4 dB, so such frames are redone in float64.
_FLOAT32_RANGE = 1e-6
# Samples of frames in hand at once. A whole clip's spectra cost as much in page faults as in FFTs.
_BLOCK_SAMPLES = 1 << 17


class LogMel(asd_host.Extractor):
    """Mel-band power in decibels: the DCASE baseline's features."""

    class Options(asd_host.Options):
        n_mels: int = Field(128, ge=1, le=1024, description="Mel bands.")
        n_fft: int = Field(1024, ge=16, le=65536, description="Samples in a frame.")
        hop_length: int = Field(512, ge=1, description="Samples from one frame to the next.")
        fmin: float = Field(0.0, ge=0, description="Lower edge of the first band, in hertz.")
        fmax: float | None = Field(
            None, gt=0, description="Upper edge of the last band, in hertz. Unset: half the rate."
        )

    options: Options

    def extract(self, samples: Array, rate: int) -> Array:
        """Decibels, float32 ``(frames, n_mels)``. Frame i is centred on sample i * hop_length."""
        size, hop = self.options.n_fft, self.options.hop_length
        bank = self._bank(rate)
        padded = np.pad(samples, size // 2, mode="reflect")
        mel = np.empty(((len(padded) - size) // hop + 1, self.options.n_mels), np.float32)
        count = max(1, _BLOCK_SAMPLES // size)
        for first in range(0, len(mel), count):
            block = padded[first * hop : (first + count - 1) * hop + size]
            mel[first : first + count] = _mel_power(block, bank, size=size, hop=hop, rate=rate)
        mel += _FLOOR
        np.log10(mel, out=mel)
        mel *= 10
        return mel

    def hertz(self, rate: int) -> Array:
        return self._bank(rate).hertz.copy()

    def _bank(self, rate: int) -> Bank:
        options = self.options
        fmax = options.fmax or rate / 2
        if not options.fmin < fmax <= rate / 2:
            raise ValueError(
                f"mel bands from {options.fmin:g} to {fmax:g} Hz do not fit sound at {rate} Hz: "
                f"set fmin below fmax, and fmax to {rate / 2:g} or less"
            )
        return mel_bank(rate, options.n_fft, options.n_mels, options.fmin, fmax)


def _mel_power(samples: Array, bank: Bank, *, size: int, hop: int, rate: int) -> Array:
    """Power per hertz in each band, float32 ``(frames, bands)``."""
    power = power_spectrogram(samples, size=size, hop=hop)
    mel = bank.apply(power)
    lowest = _FLOAT32_RANGE * size / rate
    if mel.min() < lowest * power.max():  # seldom, and far quicker to test than frame by frame
        steep = mel.min(axis=1) < lowest * power.max(axis=1)
        frames = sliding_window_view(samples, size)[::hop][steep]
        spectra = np.fft.rfft(frames * np.hanning(size + 1)[:-1])
        mel[steep] = bank.apply(spectra.real**2 + spectra.imag**2)
    return mel


@asd_host.hookimpl
def asd_extractors() -> list[type[asd_host.Extractor]]:
    return [LogMel]
