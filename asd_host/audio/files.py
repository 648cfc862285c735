from collections.abc import Iterator
from pathlib import Path

import numpy as np

from asd_host.audio.decoder import Header
from asd_host.contract import Array
from asd_host.errors import UnreadableRecording

SUFFIXES = frozenset(
    {".wav", ".flac", ".mp3", ".ogg", ".opus", ".m4a", ".aac", ".mp4", ".amr", ".webm"}
)


def read_header(path: Path) -> Header:
    import soundfile

    try:
        info = soundfile.info(path)
    except soundfile.SoundFileError as error:
        raise UnreadableRecording("not audio") from error
    return Header(info.samplerate, info.channels, info.duration)


def read_blocks(path: Path, *, rate: int, channel: int = 1) -> Iterator[Array]:
    import soundfile
    import soxr

    try:
        frames, source = soundfile.read(path, dtype="float32", always_2d=True)
    except soundfile.SoundFileError as error:
        raise UnreadableRecording("not audio") from error
    if not len(frames):
        raise UnreadableRecording("no samples")
    samples = np.ascontiguousarray(frames[:, min(channel, frames.shape[1]) - 1])
    yield samples if source == rate else soxr.resample(samples, source, rate)


def read_span(path: Path, *, rate: int, channel: int = 1, start: float, end: float) -> Array:
    samples = np.concatenate(list(read_blocks(path, rate=rate, channel=channel)))
    return samples[round(start * rate) : round(end * rate)]
