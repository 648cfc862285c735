"""Mono samples as the bytes of a WAV file."""

import io

import numpy as np

from asd_host.contract import Array

_FAINT = 0.005  # 55 dB above the rounding noise of 16 bits


def wav_bytes(samples: Array, rate: int) -> bytes:
    """Encode ``(samples,)``, full scale 1, as a 16-bit WAV. Louder samples are clipped."""
    # Rounded here, so that reading is the exact inverse.
    integers = np.rint(samples * 32768.0).clip(-32768, 32767).astype(np.int16)
    return _encode(integers, rate, "PCM_16")


def faithful_wav_bytes(samples: Array, rate: int) -> bytes:
    """As `wav_bytes`, but in floats where 16 bits would clip the sound or add to its noise."""
    fits = np.abs(samples).max(initial=0) <= 1 and samples.std() > _FAINT
    return wav_bytes(samples, rate) if fits else _encode(samples, rate, "FLOAT")


def _encode(samples: Array, rate: int, subtype: str) -> bytes:
    import soundfile

    buffer = io.BytesIO()
    soundfile.write(buffer, samples, rate, format="WAV", subtype=subtype)
    return buffer.getvalue()
