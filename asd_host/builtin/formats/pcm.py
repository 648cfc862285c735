"""Uncompressed samples: from bytes to frames."""

from dataclasses import dataclass

import numpy as np

from asd_host.contract import Array
from asd_host.errors import UnreadableRecording

PCM_FORMATS = ("s16le", "s24le", "s32le", "f32le", "u8")
"""Formats of a stream without a header, by FFmpeg's names. s24le has three bytes a sample."""

_TYPES = {"u8": "u1", "s8": "i1"} | {
    f"{name}{order}": f"{sign}{code}"
    for name, code in {"s16": "i2", "s32": "i4", "f32": "f4", "f64": "f8"}.items()
    for order, sign in {"le": "<", "be": ">"}.items()
}
SAMPLE_BYTES = {"s24le": 3, "s24be": 3, "s24in32le": 4} | {
    name: np.dtype(code).itemsize for name, code in _TYPES.items()
}


@dataclass(frozen=True)
class Pcm:
    """How interleaved samples are laid out."""

    rate: int
    channels: int
    format: str

    @property
    def sample_bytes(self) -> int:
        return SAMPLE_BYTES[self.format]

    @property
    def frame_bytes(self) -> int:
        return self.channels * self.sample_bytes

    def frames(self, data: bytes) -> Array:
        """View the whole frames in ``data`` as ``(frames, channels)``."""
        count = len(data) // self.frame_bytes * self.channels
        samples: Array
        if self.format == "s24le":
            # Each sample is read with the byte before it, which the mask then clears.
            samples = np.ndarray(count, "<i4", b"\0" + data, strides=(3,)) & -256
        elif self.format == "s24be":
            samples = np.ndarray(count, ">i4", data + b"\0", strides=(3,)) & -256
        elif self.format == "s24in32le":
            samples = np.frombuffer(data, "<i4", count)
            if ((samples >> 24) + 1 >> 1).any():
                raise UnreadableRecording("its header states 24-bit samples, but they fill 32 bits")
            samples = samples << 8
        else:
            samples = np.frombuffer(data, _TYPES[self.format], count)
        return samples.reshape(-1, self.channels)

    def steps(self, data: bytes) -> Array:
        """How far each byte is from the same byte of the frame before, modulo 256.

        ``(frames - 1, frame_bytes)``, 0 to 128. Random bytes average 64, as the low bytes of
        sound do; its high bytes move far less.
        """
        count = len(data) // self.frame_bytes * self.frame_bytes
        values = np.frombuffer(data, np.int8, count).reshape(-1, self.frame_bytes)
        steps = values[1:] - values[:-1]
        if self.format.startswith("f"):
            steps += steps  # Doubling drops the sign bit, which shares a byte with the exponent.
        return np.abs(steps).view(np.uint8)
