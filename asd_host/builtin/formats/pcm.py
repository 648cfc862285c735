"""Uncompressed samples: from bytes to frames."""

from dataclasses import dataclass

import numpy as np

from asd_host.contract import Array
from asd_host.errors import UnreadableRecording

PCM_FORMATS = ("s16le", "s24le", "s32le", "f32le", "u8")
"""Formats of a stream without a header, by FFmpeg's names. s24le has three bytes a sample."""

_TYPES = {"u8": "u1", "s16le": "<i2", "s32le": "<i4", "f32le": "<f4", "f64le": "<f8"}
_BYTES = {"s24le": 3, "s24in32le": 4} | {name: np.dtype(t).itemsize for name, t in _TYPES.items()}


@dataclass(frozen=True)
class Pcm:
    """How interleaved samples are laid out."""

    rate: int
    channels: int
    format: str

    @property
    def frame_bytes(self) -> int:
        return self.channels * _BYTES[self.format]

    def frames(self, data: bytes) -> Array:
        """View the whole frames in ``data`` as ``(frames, channels)``."""
        count = len(data) // self.frame_bytes * self.channels
        samples: Array
        if self.format == "s24le":
            # Each sample is read with the byte before it, which the mask then clears.
            samples = np.ndarray(count, "<i4", b"\0" + data, strides=(3,)) & -256
        elif self.format == "s24in32le":
            samples = np.frombuffer(data, "<i4", count)
            if ((samples >> 24) + 1 >> 1).any():
                raise UnreadableRecording("its header states 24-bit samples, but they fill 32 bits")
            samples = samples << 8
        else:
            samples = np.frombuffer(data, _TYPES[self.format], count)
        return samples.reshape(-1, self.channels)
