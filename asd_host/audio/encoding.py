"""Mono samples as the bytes of a WAV file."""

import io

import numpy as np

from asd_host.contract import Array


def wav_bytes(samples: Array, rate: int) -> bytes:
    """Encode ``(samples,)``, full scale 1, as a 16-bit WAV. Louder samples are clipped."""
    import soundfile

    # Rounded here, so that reading is the exact inverse.
    integers = np.rint(samples * 32768.0).clip(-32768, 32767).astype(np.int16)
    buffer = io.BytesIO()
    soundfile.write(buffer, integers, rate, format="WAV", subtype="PCM_16")
    return buffer.getvalue()
