"""Keeping compressed sound out of what is read as samples."""

import re
from collections.abc import Iterable, Iterator

import numpy as np

from asd_host.builtin.formats.framing import ID3, Frames, find_frames, id3_bytes, may_begin_frames
from asd_host.builtin.formats.pcm import Pcm

_TELLING_FRAMES = 256
_FIRST_WAIT, _LATER_WAIT = 1 << 15, 1 << 13
"""Bytes that look random are held back for so long: at the start, to find a page or a cluster
of a stream that was joined midway; later, to find a chain of frames."""
_ROUGH = 16
"""A mean step between bytes that compressed sound exceeds, and silence does not."""
_TAG = re.compile(ID3.pattern + rb"(?:[A-Z][A-Z\d]{2}|\0{4})")
"""With the name of its first field, or its padding, it is too long to occur by chance."""


class Compressed(Exception):
    """The bytes from here on are not samples."""

    def __init__(self, container: str | None, data: bytes) -> None:
        self.container, self.data = container, data


def screened(pieces: Iterable[bytes], pcm: Pcm, *, announced: bool) -> Iterator[bytes]:
    """Pass samples on, and raise ``Compressed`` where frames of a codec begin.

    ``announced`` says that a header has promised samples, so that the first are not held back.
    """
    past, held, wait, opening = b"", b"", 0 if announced else _FIRST_WAIT, not announced
    for piece, behind in _untagged(pieces):
        if not piece:  # A tag is a start without a header.
            if held:
                yield held
            past, held, wait, opening = b"", b"", _FIRST_WAIT, True
            continue
        held += piece
        data = past + held
        plain, rough = _appearance(data[-_TELLING_FRAMES * pcm.frame_bytes :], pcm)
        if (opening or not plain) and (found := _compressed(data, pcm)):
            before = data[len(past) : found.start]
            # At the start, what comes before the first whole frame is the end of another.
            if before and (not opening or _appearance(before, pcm)[0]):
                yield before
            raise Compressed(found.container, data[found.start :] + behind)
        unsure = not plain and (rough or len(data) < 16)
        if len(held) < wait and (unsure or (opening and may_begin_frames(held))):
            continue
        yield held
        past, held, opening = data[-_LATER_WAIT:], b"", False
        wait = 0 if unsure else _LATER_WAIT
    if held:
        yield held


def _compressed(data: bytes, pcm: Pcm) -> Frames | None:
    found = find_frames(data) if data != data[:1] * len(data) else None  # Silence has none.
    if found is None or _appearance(data[found.start : found.end], pcm)[0]:
        return None
    return found


def _untagged(pieces: Iterable[bytes]) -> Iterator[tuple[bytes, bytes]]:
    """Yield the pieces with an empty one in place of each ID3 tag, which may hold a picture.

    With each come the bytes behind it that have already been taken from ``pieces``.
    """
    data, skipped = b"", 0
    for piece in pieces:
        data, skipped = data + piece[skipped:], max(0, skipped - len(piece))
        while tag := _TAG.search(data):
            if tag.start():
                yield data[: tag.start()], data[tag.start() :]
            end = tag.start() + id3_bytes(tag[0])
            data, skipped = data[end:], max(0, end - len(data))
            yield b"", data
        begun = data.find(b"ID3", -13)
        given, data = (data, b"") if begun < 0 else (data[:begun], data[begun:])
        if given:
            yield given, data
    if data:
        yield data, b""


def _appearance(data: bytes, pcm: Pcm) -> tuple[bool, bool]:
    """Whether the bytes are plainly samples, and whether they are rough.

    They are plainly samples if some bytes of a sample move much less than others.
    """
    steps = pcm.steps(data).reshape(-1, pcm.sample_bytes)
    if not len(steps):
        return False, True
    weights, values = np.full(len(steps), 1 / len(steps)), steps.astype(float)
    means, squares = (weights @ values).tolist(), (weights @ values**2).tolist()
    # Five standard errors of the difference, were the bytes random, and a tenth for structure.
    margin = 0.1 * max(means) + 3.5 * (max(squares) / len(steps)) ** 0.5
    return max(means) - min(means) > margin, max(means) > _ROUGH
