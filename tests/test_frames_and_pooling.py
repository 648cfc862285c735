"""Frames, spectrograms and pooling, against scipy and their definitions."""

from typing import get_args

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import signal

from asd_host.frames import power_spectrogram, stack_frames
from asd_host.pooling import Pooling, deviation_weighted, pool, rank_weighted

FEATURES = arrays("f4", array_shapes(min_dims=2, max_dims=2), elements=st.integers(-99, 99))


@given(size=st.integers(4, 2048), overlap=st.floats(0, 0.7), extra=st.integers(0, 40_000))
def test_the_spectrogram_is_scipys(size, overlap, extra):
    sound = np.random.default_rng(size).standard_normal(size + extra)
    shared = int(overlap * size)
    _, _, spectra = signal.spectrogram(
        sound, 1, "hann", size, shared, detrend=False, scaling="spectrum", mode="complex"
    )
    expected = np.abs(spectra.T * size / 2) ** 2
    power = power_spectrogram(sound, size=size, hop=size - shared)
    assert power.dtype == np.float32
    np.testing.assert_allclose(power, expected, rtol=1e-3, atol=1e-6 * expected.mean())


def test_sound_shorter_than_a_frame_is_refused():
    with pytest.raises(ValueError, match="63 samples are fewer than one frame of 64"):
        power_spectrogram(np.ones(63), size=64, hop=32)


@given(FEATURES, st.integers(1, 8))
def test_stacks_join_consecutive_frames_and_repeat_too_few(features, count):
    firsts = range(max(1, len(features) - count + 1))
    expected = [features.take(range(i, i + count), axis=0, mode="wrap").ravel() for i in firsts]
    np.testing.assert_array_equal(stack_frames(features, count), expected)


@given(FEATURES, st.sampled_from(get_args(Pooling)), st.integers(0, 99))
def test_pooling_ignores_order_and_follows_an_offset(features, method, seed):
    pooled = pool(features, method)
    assert (pooled.shape, pooled.dtype) == (features.shape[1:], np.float32)
    moved = pool(np.random.default_rng(seed).permutation(features) + 5, method)
    np.testing.assert_allclose(moved, pooled + 5 * (method != "std"), atol=1e-2)


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("mean", 3),
        ("max", 7),
        ("median", 2),
        ("std", (26 / 3) ** 0.5),
        ("rank", (7 + 0.9 * 2) / (1 + 0.9 + 0.81)),
        ("deviation", (7 * 2**8 + 2 * 1.25**8) / (2**8 + 1.25**8 + 1.75**8)),
    ],
)
def test_each_pooling_by_its_definition(method, expected):
    assert pool(np.array([[2], [7], [0]]), method) == pytest.approx([expected])


@given(FEATURES)
def test_weighted_pooling_reaches_the_mean_and_the_maximum(features):
    np.testing.assert_array_equal(rank_weighted(features, decay=0), features.max(axis=0))
    for flat in (rank_weighted(features, decay=1), deviation_weighted(features, power=0)):
        np.testing.assert_allclose(flat, features.mean(axis=0), atol=1e-3)
