"""Duty points and twins, and the folds that are cut from them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from asd_host.alarm import VITALS_SIZE, duty_points, odd_passages, places


def rows(count, seed=0):
    return np.random.default_rng(seed).normal(size=(count, VITALS_SIZE))


@given(st.integers(1, 150))
def test_steady_sound_is_one_duty_point_in_time_order(count):
    vitals = rows(count, count)
    duties = duty_points(vitals)
    assert not duties.any() and not odd_passages(duties).any()
    assert (np.diff(places(vitals, duties)) > 0).all()


@pytest.mark.parametrize("scale", [1, 25], ids=["all compared", "sampled"])
def test_each_duty_point_is_spread_over_all_the_time(scale):
    truth = np.repeat([1, 0, 2], np.array([15, 30, 5]) * scale)
    vitals = rows(len(truth)) + 6 * rows(3, 1)[truth]
    assert np.array_equal(duty_points(vitals), truth)
    found = places(vitals, truth)
    for duty in range(3):
        assert np.ptp(np.histogram(found[truth == duty], 5, (0, 1))[0]) == 0


def test_clips_with_one_background_share_a_place():
    backgrounds = np.random.default_rng(0).permutation(np.arange(120) // 3)
    vitals = rows(120) + 3 * rows(40, 1)[backgrounds]
    found = places(vitals, duty_points(vitals))
    assert all(np.ptp(found[backgrounds == each]) == 0 for each in range(40))
    assert len(np.unique(found)) > 30


@pytest.mark.parametrize(
    ("duties", "odd"),
    [
        ("00001100000", "....xx....."),
        ("01000100020", ".........x."),
        ("00001111222", "..........."),
    ],
    ids=["heard once", "comes back", "none is far more usual"],
)
def test_which_passages_are_odd(duties, odd):
    assert odd_passages(np.array([*map(int, duties)])).tolist() == [mark == "x" for mark in odd]
