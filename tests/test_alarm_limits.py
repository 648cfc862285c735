"""Limits of score and level, against SciPy and against distributions whose tails are known."""

import numpy as np
import pytest
from alarm_sounds import calibrated, calm, idling, row, rows, running
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal, stats

from asd_host.audio.statistics import LEVEL, MEAN, PEAK
from asd_host.builtin.alarm.limits import (
    Prior,
    Spread,
    highest_rate,
    plausible_exceedances,
    student_quantile,
)

ROW = row(running())
LAWS = {"gaussian": stats.norm(), "skewed": stats.gamma(8), "heavy": stats.t(4)}


def fit(scores, rate=0.01):
    return calibrated(np.tile(ROW, (len(scores), 1)), scores, rate)


def louder(decibels):
    moved = np.tile(ROW, (len(decibels), 1))
    moved[:, LEVEL] += decibels
    moved[:, MEAN.start : PEAK.stop] += np.array(decibels)[:, None]
    return moved


@given(st.floats(1e-7, 0.45), st.integers(15, 2000))
def test_students_quantile_is_scipys(chance, tenths):
    expected = stats.t.isf(chance, tenths / 10)
    assert student_quantile(chance, tenths / 10) == pytest.approx(expected, rel=2e-3, abs=1e-3)


@given(st.integers(1, 3000), st.floats(0, 0.9))
def test_the_highest_rate_is_clopper_and_pearsons(count, share):
    hits = int(share * count)
    expected = stats.beta.ppf(0.95, hits + 1, count - hits)
    assert highest_rate(hits, count) == pytest.approx(expected, abs=1e-5)


@given(st.integers(1, 3000), st.floats(1e-4, 0.4))
def test_plausible_exceedances_are_a_binomial_quantile(count, chance):
    assert plausible_exceedances(count, chance) == max(1, stats.binom.ppf(0.9, count, chance))


def test_correlated_values_are_worth_fewer():
    values = signal.lfilter([1], [1, -0.8], calm(20_000))
    assert Spread.of(values, Prior(1, 0)).freedom == pytest.approx(20_000 / 9, rel=0.1)


def test_without_a_prior_the_limit_is_students_prediction_interval():
    values = np.outer(np.abs(calm(6)), [1, -1]).ravel()
    expected = stats.t.isf(0.01, 11) * values.std(ddof=1) * np.sqrt(1 + 1 / 12)
    assert Spread.of(values, Prior(1, 0)).upper(0.01) == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize("clips", [6, 20, 120, 1000])
@pytest.mark.parametrize("correlation", [0, 0.5])
def test_the_threshold_is_neither_trigger_happy_nor_blind(law, clips, correlation):
    noise = calm((30, clips + 50), clips)
    series = signal.lfilter([np.sqrt(1 - correlation**2)], [1, -correlation], noise)[:, 50:]
    thresholds = [fit(scores).threshold for scores in LAWS[law].ppf(stats.norm.cdf(series))]
    assert LAWS[law].sf(thresholds).mean() < (
        0.05 if clips < 20 else 0.03 if clips < 100 else 0.015
    )
    assert np.median(thresholds) < LAWS[law].mean() + (7 if clips < 100 else 4) * LAWS[law].std()


@given(st.floats(1e-6, 1e6), st.floats(-100, 100), st.integers(3, 200))
def test_the_unit_of_the_scores_does_not_matter(scale, shift, clips):
    scores = np.random.default_rng(clips).gamma(4, size=clips)
    moved = fit(scale * (scores + shift)).threshold / scale - shift
    assert moved == pytest.approx(fit(scores).threshold, rel=1e-4)


@given(
    st.lists(st.floats(-1e30, 1e30) | st.sampled_from([0.0, 1.0]), min_size=1, max_size=40),
    st.floats(1e-9, 0.25),
)
def test_any_scores_give_a_finite_threshold_that_rises_as_the_rate_falls(scores, rate):
    assert min(scores) < fit(scores, 2 * rate).threshold <= fit(scores, rate).threshold < np.inf


@pytest.mark.parametrize("scores", [[0.0], [3.0, 3.0], [-7.0] * 50])
def test_scores_that_do_not_vary_leave_room_and_still_detect(scores):
    assert scores[0] + 0.1 < fit(scores).threshold < scores[0] + 10


@pytest.mark.parametrize("scatter_db", [0.05, 1.0])
def test_level_counts_in_proportion_to_its_own_scatter(scatter_db):
    alarm = calibrated(louder(scatter_db * calm(200, 5)))
    usual = [alarm.read(0, each).kind for each in louder(scatter_db * calm(1000, 6))]
    assert usual.count(None) > 985
    changed = louder([-4 * scatter_db, 4 * scatter_db])
    assert [alarm.read(0, each).kind for each in changed] == ["level", "level"]


def test_each_operating_condition_has_its_own_threshold():
    statistics = rows([*map(running, range(40)), *map(idling, range(40))])
    alarm = calibrated(statistics, np.append(calm(40), 20 + 3 * calm(40)))
    assert alarm.read(6, ROW).kind == "fault"
    assert [alarm.read(score, row(idling())).kind for score in (24, 40)] == [None, "fault"]


@pytest.mark.parametrize("sound", [running, idling])
def test_added_sound_raises_no_earlier_threshold(sound):
    first, added = rows(map(running, range(30))), rows(map(sound, range(30, 60)))
    before = calibrated(first, calm(30))
    scores = np.append(calm(30), 5 * calm(30, 2))
    after = calibrated(np.vstack([first, added]), scores, additions=np.arange(60) // 30)
    assert after.read(0, ROW).threshold <= before.read(0, ROW).threshold


def test_too_little_sound_is_said_with_the_minutes_needed():
    few = fit([0.3, -1, 1.2, 0, -0.4, 0.9])
    (note,) = few.notes
    assert "extrapolated" in note and "9 minutes" in note
    assert few.held_out.highest == pytest.approx(1 - 0.05 ** (1 / 6), abs=1e-4)
    assert not list(fit(calm(200)).notes)
