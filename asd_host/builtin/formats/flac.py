"""FLAC, through soundfile."""

import itertools
import os
import struct
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from typing import BinaryIO

import soundfile

from asd_host.builtin.formats.framing import crc, flac_frames
from asd_host.builtin.formats.headers import cut_off
from asd_host.builtin.formats.signatures import find_signature
from asd_host.builtin.formats.trailers import (
    appended,
    check_trailer,
    fetch,
    file_size,
    stale_header,
)
from asd_host.contract import Array, Header, Sound
from asd_host.errors import UnreadableRecording

_UNKNOWN_LENGTH = 2**63 - 1
_TYPES = {"PCM_S8": "int16", "PCM_16": "int16", "PCM_24": "int32"}
_READ_AHEAD = 1 << 13
"""Bytes that libFLAC may have read beyond the frame that it decodes."""


def open_flac(file: BinaryIO, stack: ExitStack) -> Sound | None:
    """None for what FFmpeg reads better: 32-bit samples, or a header without a length."""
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
        if not first:
            _check_rest(file, sound)

    return Sound(header, blocks)


def _check_rest(file: BinaryIO, sound: soundfile.SoundFile) -> None:
    """libFLAC has stopped at the stated length. Refuse a file that has sound behind it."""
    stopped = os.lseek(file.fileno(), 0, os.SEEK_CUR)
    block, _, largest = struct.unpack(">H3s3s", fetch(file, 10, 8))
    reach = _READ_AHEAD + (int.from_bytes(largest) or 4 * block * sound.channels)
    start = max(4, stopped - 2 * reach)
    data = fetch(file, start, 3 * reach)
    last = None
    for frame in flac_frames(data):
        first = frame.number * (1 if frame.variable else block)
        if first < sound.frames <= first + frame.samples and last is None:
            last = frame
        if last and frame.layout == last.layout and first <= sound.frames < first + frame.samples:
            raise stale_header(f"it has more than the {sound.frames:,} samples that it states")
    if last and (found := find_signature(data, last.offset)):
        raise appended(start + found.offset)
    if stopped < file_size(file):
        # A frame states no length. It ends where its checksum holds, which may also be by chance.
        frame_bytes = data[last.offset : last.offset + reach] if last else b""
        ends = (at + 1 for at, value in enumerate(crc(frame_bytes, 0x8005, 16)) if not value)
        for end in itertools.islice(ends, 4):
            with suppress(UnreadableRecording):
                return check_trailer(file, start + (last.offset if last else 0) + end)
        check_trailer(file, stopped)
    return None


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
