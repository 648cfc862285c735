"""The threshold, against distributions whose true tails are known."""

import numpy as np
import pydantic
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal, stats

from asd_host.audio.statistics import signal_statistics
from asd_host.builtin.alarm import Alarm
from asd_host.builtin.alarm.tail import Tail
from asd_host.model.schema import AlarmEntry, TailEntry
from asd_host.simulation import simulate

ROW = signal_statistics(simulate("pump", seconds=1), 16000)
LAWS = {"gaussian": stats.norm(), "skewed": stats.gamma(8), "heavy": stats.t(4)}


def fit(scores, rate=0.01):
    return Alarm.fit(
        np.asarray(scores), ROW[None], rate=16000, false_alarm_rate=rate, clip_seconds=10
    )


def true_rate(law, clips, asked, correlation=0.0):
    noise = np.random.default_rng(clips).normal(size=(100, clips + 50))
    series = signal.lfilter([np.sqrt(1 - correlation**2)], [1, -correlation], noise)[:, 50:]
    return law.sf([Tail.fit(s).score(asked) for s in law.ppf(stats.norm.cdf(series))]).mean()


@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize(("clips", "asked"), [(60, 0.05), (120, 0.01), (1000, 0.01)])
@pytest.mark.parametrize("correlation", [0, 0.5])
def test_enough_scores_give_the_rate_asked(law, clips, asked, correlation):
    assert true_rate(LAWS[law], clips, asked, correlation) == pytest.approx(asked, rel=0.45)


@pytest.mark.parametrize("law", LAWS)
def test_six_scores_err_on_the_quiet_side_and_still_hear(law):
    assert true_rate(LAWS[law], 6, 0.01) < 0.01
    samples = LAWS[law].rvs((100, 6), random_state=1)
    clear = LAWS[law].mean() + 10 * LAWS[law].std()
    assert np.mean([Tail.fit(s).score(0.01) < clear for s in samples]) > 0.85


def test_many_scores_give_their_own_percentile():
    scores = np.random.default_rng(0).random(100_000)
    assert fit(scores).threshold == pytest.approx(np.quantile(scores, 0.99), abs=2e-4)


def test_the_autocorrelation_time_is_that_of_the_process():
    noise = np.random.default_rng(0).normal(size=20_000)
    assert Tail.fit(noise).autocorrelation_time < 1.1
    assert Tail.fit(signal.lfilter([1], [1, -0.8], noise)).autocorrelation_time == pytest.approx(
        9, rel=0.2
    )


@given(
    st.lists(st.floats(-1e30, 1e30) | st.sampled_from([0.0, 1.0]), min_size=1, max_size=40),
    st.floats(1e-9, 0.25),
)
def test_any_scores_give_an_alarm_that_survives_json(scores, rate):
    alarm = fit(scores, rate)
    assert min(scores) <= fit(scores, 2 * rate).threshold < alarm.threshold
    assert alarm.reference.tail.neg_log_p_of(alarm.threshold) == pytest.approx(
        -np.log(rate), rel=1e-4
    )
    assert Alarm.load(AlarmEntry.model_validate_json(alarm.entry().model_dump_json()), 10) == alarm


@given(st.floats(1e-6, 1e6), st.floats(-100, 100), st.integers(3, 200))
def test_the_unit_of_the_scores_does_not_matter(scale, shift, clips):
    scores = np.random.default_rng(clips).gamma(4, size=clips)
    moved = fit(scale * (scores + shift)).threshold / scale - shift
    assert moved == pytest.approx(fit(scores).threshold, rel=1e-4)


@pytest.mark.parametrize("scores", [[0.0], [3.0, 3.0], [-7.0] * 50])
def test_scores_that_do_not_vary_leave_room_and_still_hear(scores):
    assert scores[0] + 0.1 < fit(scores).threshold < scores[0] + 10


def test_too_little_sound_is_said_with_the_minutes_needed():
    (note,) = fit([0.3, -1, 1.2, 0, -0.4, 0.9]).notes
    assert "extrapolated" in note and "17 minutes" in note
    assert fit(np.random.default_rng(0).normal(size=200)).notes == ()


def test_a_damaged_curve_is_refused():
    with pytest.raises(pydantic.ValidationError, match="must rise"):
        TailEntry(scores=(1, 1), neg_log_p=(1, 2), clips=9, autocorrelation_time=1)


def test_the_stored_alarm_is_small_however_much_was_heard():
    random = np.random.default_rng(0)
    rows = ROW + random.normal(size=(5000, len(ROW)))
    alarm = Alarm.fit(rows[:, 0], rows, rate=16000, false_alarm_rate=0.01, clip_seconds=5)
    assert len(alarm.entry().model_dump_json()) < 12_000
