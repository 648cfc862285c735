"""The cached features of a batch: each clip's arrays, packed into blocks."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import h5py
import numpy as np

from asd_host.audio.segments import NO_DATA, ClipData
from asd_host.contract import Array
from asd_host.store import read_state, reading, write_state

_BLOCK_BYTES = 4 << 20


class FeatureWriter:
    """Holds at most one block in memory, however long the recordings are."""

    def __init__(self, file: h5py.File) -> None:
        self._file = file
        self._held: list[ClipData] = []
        self._bytes = 0

    def add(self, features: ClipData) -> None:
        self._held.append(features)
        self._bytes += features.whole.nbytes
        if self._bytes >= _BLOCK_BYTES:
            self.flush()

    def flush(self) -> None:
        if self._held:
            block = pack([part for clip in self._held for part in (clip.whole, *clip.halves)])
            block["halves"] = np.array([len(clip.halves) for clip in self._held])
            write_state(self._file.create_group(str(len(self._file))), block)
        self._held, self._bytes = [], 0


def read_features(path: Path) -> Iterator[ClipData]:
    with reading(path) as file:
        for index in range(len(file)):
            block = read_state(file[str(index)])
            parts = iter(unpack(block["frames"], block["lengths"]))
            for halves in block["halves"].tolist():
                yield ClipData(next(parts), tuple(islice(parts, halves)))


def pack(clips: list[Array]) -> dict[str, Array]:
    frames = np.concatenate([features for features in clips if len(features)] or [NO_DATA])
    return {"frames": frames, "lengths": np.array([len(features) for features in clips])}


def unpack(frames: Array, lengths: Array) -> list[Array]:
    frames.flags.writeable = False
    ends = np.cumsum(lengths).tolist()
    return [frames[start:end] for start, end in zip([0, *ends], ends, strict=False)]
