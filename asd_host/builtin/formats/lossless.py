"""FLAC, AIFF, CAF, Wave64, AU and big-endian WAV, through soundfile."""

import os
from collections.abc import Iterator
from contextlib import ExitStack
from typing import BinaryIO

import soundfile

from asd_host.builtin.formats.endings import cut_off
from asd_host.contract import Array, Header, Sound
from asd_host.errors import UnreadableRecording

_UNKNOWN_LENGTH = 2**63 - 1
_TYPES = {
    **dict.fromkeys(("PCM_S8", "PCM_U8", "PCM_16"), "int16"),
    **dict.fromkeys(("PCM_24", "PCM_32"), "int32"),
    **dict.fromkeys(("FLOAT", "DOUBLE"), "float64"),
}


def open_lossless(file: BinaryIO, stack: ExitStack) -> Sound | None:
    """None for what FFmpeg reads better: other codecs, 32-bit FLAC, a header without a length."""
    try:
        sound = stack.enter_context(_open(file))
    except soundfile.LibsndfileError:
        return None
    if sound.frames in (0, _UNKNOWN_LENGTH) or sound.subtype not in _TYPES:
        return None
    header = Header(sound.samplerate, sound.channels, sound.frames / sound.samplerate)

    def blocks(first: int, length: int) -> Iterator[Array]:
        try:
            if 0 < first < sound.frames:
                sound.seek(first)
            for frame in range(first, sound.frames, length):
                block = sound.read(length, _TYPES[sound.subtype], always_2d=True)
                if len(block) < min(length, sound.frames - frame):
                    raise _refusal(file, header)
                yield block
        except soundfile.LibsndfileError as error:
            raise _refusal(file, header) from error

    return Sound(header, blocks)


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
    return UnreadableRecording("part of its sound does not decode")
