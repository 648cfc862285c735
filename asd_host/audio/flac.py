"""FLAC, through soundfile."""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from typing import BinaryIO

import soundfile

from asd_host.audio.decoder import Decoder, Header, check_limits, cut_off
from asd_host.contract import Array
from asd_host.errors import UnreadableRecording

_UNKNOWN_LENGTH = 2**63 - 1


def open_flac(file: BinaryIO, stack: ExitStack) -> Decoder | None:
    """None for what libsndfile cannot read: 32-bit samples, or a header that states no length."""
    try:
        sound = stack.enter_context(_open(file))
    except soundfile.LibsndfileError:
        return None
    if sound.frames == _UNKNOWN_LENGTH:
        return None
    check_limits(sound.samplerate, sound.channels)
    header = Header(sound.samplerate, sound.channels, sound.frames / sound.samplerate)
    dtype = "int16" if sound.subtype == "PCM_16" else "int32"

    def blocks(first: int, length: int) -> Iterator[Array]:
        try:
            if 0 < first < sound.frames:
                sound.seek(first)
            for frame in range(first, sound.frames, length):
                block = sound.read(length, dtype, always_2d=True)
                if len(block) < min(length, sound.frames - frame):
                    raise _refusal(file, header)
                yield block
        except soundfile.LibsndfileError as error:
            raise _refusal(file, header) from error

    return Decoder(header, blocks)


def _open(file: BinaryIO) -> soundfile.SoundFile:
    # libsndfile gets a descriptor of its own: when it fails it closes even one that it was lent.
    os.lseek(file.fileno(), 0, os.SEEK_SET)
    return soundfile.SoundFile(os.dup(file.fileno()))


def _refusal(file: BinaryIO, header: Header) -> UnreadableRecording:
    """libFLAC loses sync alike at a hole and at an early end, so look for the last frame."""
    try:
        with _open(file) as sound:
            sound.seek(sound.frames - 1)
    except soundfile.LibsndfileError:
        return cut_off(f"it ends before the {header.seconds:.2f} s that it states")
    return UnreadableRecording("damaged: some of its FLAC frames do not decode")
