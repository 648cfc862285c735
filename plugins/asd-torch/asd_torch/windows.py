"""Runs of consecutive frames, cut on demand from one flat array of features."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from asd_host import Array, AsdError
from asd_host.frames import stack_frames
from asd_torch.runtime import Runtime

# Large enough that the allocator hands a freed block straight back to the system.
_BLOCK_BYTES = 80 << 20
# One DCASE machine type of log-mel fits; anything larger is held in bfloat16.
_FLOAT32_BYTES = 1280 << 20
_VALUES_SCORED_AT_ONCE = 1 << 20


@dataclass(frozen=True, eq=False)
class Scaling:
    """What is subtracted from each feature dimension and what it is divided by, ``(dims,)``."""

    mean: Array
    deviation: Array

    def apply(self, features: Array) -> Array:
        """Scale ``(frames, dims)``."""
        if features.shape[1] != len(self.mean):
            raise AsdError(
                f"The clip has {features.shape[1]} feature dimensions, but the network was "
                f"trained on {len(self.mean)}. Use the features that it was trained on."
            )
        return (features - self.mean) / self.deviation


class Windows:
    """Every run of ``frames`` frames, at a step of one, inside any of the training clips.

    ``features`` gives each clip's ``(frames, dims)`` and is read once, in order. Each frame is
    held once, on the device, in the runtime's type (or in bfloat16 if the set is very large).
    A clip shorter than a window is repeated until it fills one.
    """

    scaling: Scaling
    """The training frames' statistics, already applied; 0 and 1 without ``standardise``."""
    counts: list[int]
    """Windows of each clip. Windows are numbered clip by clip."""
    repeated: int
    """How many clips were shorter than a window."""

    def __init__(
        self, features: Iterable[Array], *, frames: int, runtime: Runtime, standardise: bool
    ) -> None:
        self.counts, self.repeated = [], 0
        blocks = _read(self._counted(features, frames))
        dims = len(blocks[0].mean)
        self.scaling = (
            _pooled(blocks)
            if standardise
            else Scaling(np.zeros(dims, np.float32), np.ones(dims, np.float32))
        )
        flat = _join(blocks, self.scaling, runtime)
        self._dtype = runtime.dtype
        self._all = flat.view(-1).unfold(0, frames * dims, dims)
        # Each clip ends with frames - 1 positions whose window would reach into the next one.
        self._starts = torch.arange(sum(self.counts), device=runtime.device) + self.spread(
            torch.arange(len(self.counts)) * (frames - 1)
        )

    def __len__(self) -> int:
        return len(self._starts)

    def __getitem__(self, numbers: Tensor | slice) -> Tensor:
        """These windows, frame after frame: ``(windows, frames * dims)``, in the runtime's type."""
        return self._all.index_select(0, self._starts[numbers]).to(self._dtype)

    def spread(self, per_clip: Tensor) -> Tensor:
        """Turn a value per clip, such as a label, into one per window, on the device."""
        return per_clip.repeat_interleave(torch.tensor(self.counts), dim=0).to(self._all.device)

    def _counted(self, features: Iterable[Array], frames: int) -> Iterator[Array]:
        for clip in features:
            self.repeated += len(clip) < frames
            filled = np.resize(clip, (frames, clip.shape[1])) if len(clip) < frames else clip
            self.counts.append(len(filled) - frames + 1)
            yield filled


def cut(features: Array, frames: int) -> Iterator[Tensor]:
    """One clip's windows for scoring, in order: float32 batches ``(windows, frames * dims)``."""
    stacked = stack_frames(features, frames)
    step = max(1, _VALUES_SCORED_AT_ONCE // stacked.shape[1])
    for first in range(0, len(stacked), step):
        # Copied into torch's own memory: a matrix product's rounding can depend on alignment.
        part = stacked[first : first + step]
        batch = torch.empty(part.shape, dtype=torch.float32)
        batch.numpy()[:] = part
        yield batch


class _Block:
    """Some clips' frames, ``values + offset``, and their statistics before any rounding."""

    def __init__(self, frames: Array) -> None:
        self.values = torch.from_numpy(frames)
        self.mean = frames.mean(axis=0, dtype=np.float64)
        self.variance = frames.var(axis=0, dtype=np.float64)
        self.offset = torch.zeros(frames.shape[1])

    def halve(self) -> None:
        """Centre before rounding, so that the few bits go to what varies."""
        if self.values.dtype == torch.float32:
            self.offset = torch.from_numpy(self.mean).float()
            self.values = self.values.sub_(self.offset).bfloat16()


def _read(features: Iterable[Array]) -> list[_Block]:
    """The size of the set is known only at its end, so it is first read into blocks."""
    blocks: list[_Block] = []
    for frames in _concatenated(features):
        blocks.append(_Block(frames))
        if 4 * sum(block.values.numel() for block in blocks) > _FLOAT32_BYTES:
            for block in blocks:
                block.halve()
    if not blocks:
        raise AsdError("There is nothing to train on. Give at least one normal recording.")
    return blocks


def _concatenated(features: Iterable[Array]) -> Iterator[Array]:
    waiting: list[Array] = []
    size = 0
    for clip in features:
        # A slice of some bands would keep all of the clip's bands alive.
        waiting.append(np.ascontiguousarray(clip, np.float32))
        size += waiting[-1].nbytes
        if size >= _BLOCK_BYTES:
            yield np.concatenate(waiting)
            waiting, size = [], 0
    if waiting:
        yield np.concatenate(waiting)


def _pooled(blocks: list[_Block]) -> Scaling:
    sizes = [len(block.values) for block in blocks]
    mean = np.average([block.mean for block in blocks], axis=0, weights=sizes)
    squares = [block.variance + (block.mean - mean) ** 2 for block in blocks]
    deviation = np.sqrt(np.average(squares, axis=0, weights=sizes))
    # A dimension that varies by rounding alone is left unscaled, not blown up.
    deviation[deviation <= 1e-6 * np.abs(mean) + np.finfo(np.float32).tiny] = 1
    return Scaling(mean.astype(np.float32), deviation.astype(np.float32))


def _join(blocks: list[_Block], scaling: Scaling, runtime: Runtime) -> Tensor:
    """Empty ``blocks`` into one array. Its pages come into use only as the blocks are freed."""
    sizes = [len(block.values) for block in blocks]
    flat = torch.empty(
        (sum(sizes), len(scaling.mean)),
        dtype=runtime.dtype if blocks[0].values.dtype == torch.float32 else torch.bfloat16,
        device=runtime.device,
    )
    mean, deviation = torch.from_numpy(scaling.mean), torch.from_numpy(scaling.deviation)
    for part in flat.split_with_sizes(sizes):
        block = blocks.pop(0)
        part.copy_(block.values.float().add_(block.offset - mean).div_(deviation))
    return flat
