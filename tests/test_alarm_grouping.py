"""Duty points and twins, and the folds that are cut from them."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from asd_host.audio.statistics import STATISTICS_SIZE
from asd_host.builtin.alarm.grouping import fold_order, operating_conditions
from asd_host.builtin.alarm.screening import outlier_passages


def rows(count, seed=0):
    return np.random.default_rng(seed).normal(size=(count, STATISTICS_SIZE))


@given(st.integers(1, 150))
def test_steady_sound_is_one_operating_condition_in_time_order(count):
    statistics = rows(count, count)
    conditions = operating_conditions(statistics)
    assert not conditions.any() and not outlier_passages(conditions).any()
    assert (np.diff(fold_order(statistics, conditions)) > 0).all()


@pytest.mark.parametrize("scale", [1, 25], ids=["all compared", "sampled"])
def test_each_operating_condition_is_spread_over_all_the_time(scale):
    truth = np.repeat([1, 0, 2], np.array([15, 30, 5]) * scale)
    statistics = rows(len(truth)) + 6 * rows(3, 1)[truth]
    assert np.array_equal(operating_conditions(statistics), truth)
    found = fold_order(statistics, truth)
    for condition in range(3):
        assert np.ptp(np.histogram(found[truth == condition], 5, (0, 1))[0]) == 0


def test_clips_with_one_background_share_a_place():
    backgrounds = np.random.default_rng(0).permutation(np.arange(120) // 3)
    statistics = rows(120) + 3 * rows(40, 1)[backgrounds]
    found = fold_order(statistics, operating_conditions(statistics))
    assert all(np.ptp(found[backgrounds == each]) == 0 for each in range(40))
    assert len(np.unique(found)) > 30


@pytest.mark.parametrize(
    ("conditions", "odd"),
    [
        ("00001100000", "....xx....."),
        ("01000100020", ".........x."),
        ("00001111222", "..........."),
    ],
    ids=["heard once", "comes back", "none is far more usual"],
)
def test_which_passages_are_odd(conditions, odd):
    assert outlier_passages(np.array([*map(int, conditions)])).tolist() == [
        mark == "x" for mark in odd
    ]
