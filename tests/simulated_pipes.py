"""Reading a simulated pipe."""

import io
import itertools

from asd_host.audio.resampling import resample
from asd_host.builtin.formats.stream import read_pcm


def read_at(stream, *, rate, channel=1, **layout):
    return resample(read_pcm(stream, channel=lambda: channel, **layout), rate)


class Trickle:
    """A stream that gives a few bytes at a time."""

    def __init__(self, data, sizes):
        self.data, self.sizes = io.BytesIO(data), itertools.cycle(sizes)

    def read(self, count):
        return self.data.read(min(count, next(self.sizes)))
