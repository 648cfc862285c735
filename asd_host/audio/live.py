from collections.abc import Iterator
from typing import BinaryIO

import numpy as np

from asd_host.contract import Array


def read_pcm(
    stream: BinaryIO, *, source_rate: int, channels: int, format: str, rate: int, channel: int = 1
) -> Iterator[Array]:
    import soxr

    resampler = soxr.ResampleStream(source_rate, rate, 1)
    while data := stream.read(2 * channels * 1600):
        block = np.frombuffer(data, "<i2").reshape(-1, channels)[:, min(channel, channels) - 1]
        yield resampler.resample_chunk(block / np.float32(32768))
    yield resampler.resample_chunk(np.zeros(0, np.float32), last=True)
