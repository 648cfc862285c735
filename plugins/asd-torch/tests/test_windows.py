from unittest.mock import patch

import numpy as np
import pytest
import torch
from asd_torch import windows as module
from asd_torch.runtime import Runtime
from asd_torch.windows import Windows, cut
from hypothesis import given
from hypothesis import strategies as st

from asd_host import AsdError

CPU = Runtime(torch.device("cpu"), torch.float32)


def stacked(clip, frames):
    count = max(1, len(clip) - frames + 1)
    return [np.hstack([clip[(i + j) % len(clip)] for j in range(frames)]) for i in range(count)]


def make_clips(lengths, dims, mean=-30):
    rng = np.random.default_rng(0)
    clips = [rng.normal(mean + i, 2, (n, dims)).astype(np.float32) for i, n in enumerate(lengths)]
    for clip in clips:
        clip.flags.writeable = False
    return clips


@given(
    lengths=st.lists(st.integers(1, 12), min_size=1, max_size=6),
    frames=st.integers(1, 7),
    dims=st.integers(1, 4),
    block=st.integers(1, 300),
)
def test_windows_equal_explicit_stacking(lengths, frames, dims, block):
    clips = make_clips(lengths, dims)
    expected = [stacked(clip, frames) for clip in clips]
    with patch.multiple(module, _BLOCK_BYTES=block, _VALUES_SCORED_AT_ONCE=block):
        windows = Windows(iter(clips), frames=frames, runtime=CPU, standardise=False)
        scored = torch.cat([batch for clip in clips for batch in cut(clip, frames)])
    order = torch.arange(len(windows)).flip(0)
    np.testing.assert_array_equal(windows[order], np.concatenate(expected)[::-1])
    np.testing.assert_array_equal(scored, np.concatenate(expected))
    owners = [number for number, rows in enumerate(expected) for _ in rows]
    assert windows.spread(torch.arange(len(clips))).tolist() == owners
    assert windows.repeated == sum(length < frames for length in lengths)


@pytest.mark.parametrize(
    ("dtype", "limit", "tolerance"),
    [(torch.float32, 1 << 30, 1e-3), (torch.bfloat16, 1 << 30, 0.02), (torch.float32, 500, 0.02)],
    ids=["float32", "bfloat16", "too large for float32"],
)
def test_standardising_survives_blocks_and_rounding(dtype, limit, tolerance):
    # Rounded to bfloat16 before centring, these values would be off by up to 16.
    clips = make_clips([20, 9, 31, 14], 3, mean=5000)
    with patch.multiple(module, _BLOCK_BYTES=200, _FLOAT32_BYTES=limit):
        windows = Windows(clips, frames=1, runtime=Runtime(CPU.device, dtype), standardise=True)
    frames = np.concatenate(clips, dtype=np.float64)
    expected = (frames - frames.mean(axis=0)) / frames.std(axis=0)
    assert windows[:].dtype == dtype
    np.testing.assert_allclose(windows[:].float(), expected, atol=tolerance)
    np.testing.assert_allclose(windows.scaling.apply(frames), expected, atol=1e-3)


@pytest.mark.parametrize("level", [0, -156.5])
def test_a_constant_band_is_not_blown_up(level):
    clips = [np.full((9, 2), level, np.float32)]
    scaling = Windows(clips, frames=2, runtime=CPU, standardise=True).scaling
    np.testing.assert_allclose(scaling.apply(clips[0] + 3), 3)


def test_other_features_and_no_clips_are_refused():
    scaling = Windows(make_clips([5], 4), frames=2, runtime=CPU, standardise=True).scaling
    with pytest.raises(AsdError, match=r"has 1 feature dimensions, .* trained on 4"):
        scaling.apply(np.zeros((5, 1)))
    with pytest.raises(AsdError, match="nothing to train on"):
        Windows([], frames=2, runtime=CPU, standardise=True)
