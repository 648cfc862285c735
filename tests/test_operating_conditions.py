"""Operating conditions, standing still, outliers and generations."""

import numpy as np
import pytest
from alarm_sounds import TIME, idling, room, rows, running
from hypothesis import given
from hypothesis import strategies as st

from asd_host.audio.statistics import LEVEL, RATE, STATISTICS_SIZE
from asd_host.builtin.alarm import find_outliers, group
from asd_host.builtin.alarm.operating import standing_still
from asd_host.pipeline.generations import MOST_GENERATIONS, generations


def scattered(count, seed=0):
    statistics = np.random.default_rng(seed).normal(size=(count, STATISTICS_SIZE))
    statistics[:, [LEVEL, RATE]] = -30, 16000
    return statistics


def grouped(statistics, additions=None):
    return group(statistics, np.zeros(len(statistics), int) if additions is None else additions, 5)


def outliers(scores, statistics):
    conditions = grouped(statistics).conditions
    return np.flatnonzero(
        find_outliers(scores, statistics, conditions, 0 * conditions).mask
    ).tolist()


def member_scores(clips, seed=0):
    return np.random.default_rng(seed).gamma(8, size=(clips, 3))


@given(st.integers(1, 150))
def test_steady_sound_is_one_condition_in_time_order(count):
    grouping = grouped(scattered(count, count))
    assert not grouping.conditions.any() and (np.diff(grouping.order) > 0).all()


@pytest.mark.parametrize("scale", [1, 25], ids=["all compared", "sampled"])
def test_each_condition_is_spread_over_all_folds(scale):
    truth = np.repeat([1, 0, 2], np.array([15, 30, 5]) * scale)
    grouping = grouped(scattered(len(truth)) + 6 * scattered(3, 1)[truth])
    assert np.array_equal(grouping.conditions, truth)
    for condition in range(3):
        assert np.ptp(np.histogram(grouping.order[truth == condition], 5, (0, 1))[0]) == 0


def test_short_clips_of_one_background_are_no_condition():
    statistics = scattered(30) / 5 + 3 * scattered(6, 1)[np.arange(30) // 5]
    assert not group(statistics, np.zeros(30, int), 2).conditions.any()


def test_two_takes_at_each_of_three_levels_are_three_conditions():
    statistics = rows(gain * running(seed) for gain in (1, 1.7, 3) for seed in (1, 2))
    assert grouped(statistics).conditions.tolist() == [0, 0, 1, 1, 2, 2]
    assert outliers(member_scores(6), statistics) == []


@pytest.mark.parametrize(
    ("quiet", "stands"),
    [(room, True), (idling, False), (lambda seed: running(seed) / 100, False)],
    ids=["a room", "idling", "the same, far quieter"],
)
def test_what_is_standing_still(quiet, stands):
    statistics = rows([*map(running, range(9)), *map(quiet, range(9))])
    found = standing_still(statistics, grouped(statistics).conditions)
    assert found.tolist() == [False] * 9 + [stands] * 9


def test_a_machine_that_mostly_stands_still():
    runs = [running(n) if n % 60 < 10 else room(n) for n in range(120)]
    statistics = rows(runs)
    assert standing_still(statistics, grouped(statistics).conditions).sum() == 100


def test_one_loud_noise_does_not_make_the_rest_a_standstill():
    statistics = rows([*map(running, range(11)), 3000 * room()])
    assert not standing_still(statistics, grouped(statistics).conditions).any()


@pytest.mark.parametrize(
    ("layout", "odd"),
    [("00001100000", [4, 5]), ("01000100020", [9]), ("00001111222", [])],
    ids=["recorded once", "comes back", "none is far commoner"],
)
def test_which_conditions_are_outliers(layout, odd):
    conditions = np.array([*map(int, layout)])
    found = find_outliers(np.ones((11, 1)), scattered(11), conditions, 0 * conditions)
    assert np.flatnonzero(found.mask).tolist() == odd


@pytest.mark.parametrize("clips", [6, 40])
def test_a_shout_is_an_outlier(clips):
    sounds, scores = [*map(running, range(clips))], member_scores(clips)
    sounds[2] += 0.05 * np.sin(2 * np.pi * 900 * TIME)
    scores[2, 1], scores[::2, 0] = 70, np.nan
    assert outliers(scores, rows(sounds)) == [2]


@pytest.mark.parametrize("clips", [1, 2, 3, 4, 6, 40])
def test_clean_sound_hardly_ever_has_outliers(clips):
    statistics = rows(map(running, range(clips)))
    assert sum(bool(outliers(member_scores(clips, s), statistics)) for s in range(100)) <= 3


def test_added_sound_joins_a_condition_only_where_it_is_the_same():
    statistics = rows([*map(running, range(12)), *(1.2 * running(seed) for seed in range(4))])
    additions = np.arange(16) // 4 - 1
    conditions = grouped(statistics, additions.clip(0)).conditions
    assert conditions.tolist() == [0] * 12 + [1] * 4
    assert generations(conditions, additions.clip(0)).tolist() == [0] * 12 + [1] * 4


def test_the_last_generation_takes_all_later_additions():
    assert generations(np.arange(20), np.arange(20)).max() == MOST_GENERATIONS - 1
