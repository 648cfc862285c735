"""A machine's condition over time, from readings of known size."""

import json
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import groupby

import numpy as np
import pytest
from alarm_sounds import calibrated, calm, room, row, rows, running
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from asd_host import Machine, UsageError
from asd_host.builtin.conditions.growth import doubling_hours
from asd_host.builtin.conditions.state import Observation
from asd_host.builtin.conditions.tracker import ConditionTracker
from asd_host.pipeline.alarm import Reading
from asd_host.pipeline.events import Kind

ALARM = calibrated(rows(map(running, range(200))))
USUAL, START = row(running()), datetime(2026, 3, 1)
NORMAL, CHANGED, GROSS = (ALARM.read(score, USUAL) for score in (0, 4, 50))
STOPPED, SILENT = ALARM.read(0, row(room())), Reading(Kind.SILENT)


def tracker(budget=1, state=None):
    return ConditionTracker(Machine("pump", ""), budget, state)


def follow(readings, own=None, spacing=60, first=0):
    own = own or tracker()
    times = (START + timedelta(seconds=spacing * n) for n in range(first, first + len(readings)))
    return [s for r, time in zip(readings, times, strict=True) for s in own.push(r, time, 5, "")]


def conditions(readings, **options):
    return [status.condition for status in follow(readings, **options)]


def scored(scores):
    return [ALARM.read(score, USUAL) for score in scores]


def test_a_lasting_fault_is_one_incident_that_rises_and_ends():
    changes = follow([NORMAL] * 5 + [CHANGED] * 20 + [GROSS] * 5 + [CHANGED] * 9 + [NORMAL] * 30)
    assert [status.condition for status in changes] == ["normal", "warning", "alarm", "normal"]
    assert len({status.incident.start for status in changes[1:]}) == 1
    assert (changes[-1].incident.condition, changes[-1].incident.end) == (
        "alarm",
        changes[-1].since,
    )


@pytest.mark.parametrize("spacing", [5, 60, 3600])
def test_passing_noises_raise_nothing_however_loud(spacing):
    scores = calm(3000)
    scores[::10] = 1e6
    assert conditions(scored(scores), spacing=spacing) == ["normal"]


def test_a_minute_of_noise_in_a_stream_raises_nothing():
    assert conditions([NORMAL] * 9 + [GROSS] * 12 + [NORMAL] * 9, spacing=5) == ["normal"]


def test_a_shift_that_seldom_passes_the_threshold_is_found():
    assert conditions(scored(calm(60) + 2))[:2] == ["normal", "warning"]


def test_a_small_lasting_change_of_level_is_a_warning_and_a_large_one_an_alarm():
    small, large = (ALARM.read(0, row(gain * running())) for gain in (1.1, 2.5))
    assert conditions([small] * 40) == ["normal", "warning"]
    assert conditions([large] * 40) == ["normal", "warning", "alarm"]


@pytest.mark.parametrize("budget", [1000, 10_000])
def test_false_incidents_stay_within_the_budget(budget):
    minutes = 20_000
    found = conditions(scored(calm(minutes, 4)), own=tracker(budget)).count("warning")
    assert found <= budget * minutes / (365 * 1440)


def test_a_larger_budget_warns_sooner():
    first, second = (follow([CHANGED] * 30, tracker(budget))[1].since for budget in (1000, 0.01))
    assert first < second


@pytest.mark.parametrize(("pause", "name"), [(STOPPED, "stopped"), (SILENT, "unknown")])
def test_a_stop_or_a_bad_signal_does_not_end_an_incident(pause, name):
    changes = follow([CHANGED] * 12 + [pause] * 500 + [CHANGED])
    assert [status.condition for status in changes] == ["normal", "warning", name, "warning"]
    assert changes[1].incident == changes[3].incident
    assert "is still open, at warning" in str(changes[2])


@pytest.mark.parametrize("run", [2, 12])
def test_a_fault_at_one_speed_is_one_incident(run):
    readings = ([replace(NORMAL, condition=1)] * 2 * run + [CHANGED] * run) * 8
    assert conditions(readings, spacing=600) == ["normal", "warning"]


def test_an_incident_fades_where_its_speed_is_never_run_again():
    readings = [CHANGED] * 12 + [replace(NORMAL, condition=1)] * 200
    assert conditions(readings, spacing=600) == ["normal", "warning", "normal"]


def test_an_incident_that_subsides_says_so():
    follow(scored(np.geomspace(4, 50, 20)) + [NORMAL] * 6, own := tracker())
    assert "subsiding" in str(own.status) and own.status.doubling_hours is None


def test_a_person_can_close_an_incident():
    follow([GROSS] * 12, own := tracker())
    (closed,) = own.close_incident(START)
    assert (closed.condition, closed.incident.end, own.status.incident) == ("normal", START, None)
    assert own.close_incident(START) == []


def test_recordings_of_one_time_are_laid_end_to_end():
    assert conditions([CHANGED] * 60, spacing=0.001) == ["normal", "warning"]


READINGS = st.lists(
    st.tuples(st.sampled_from([NORMAL, CHANGED, GROSS, STOPPED, SILENT]), st.integers(1, 15)),
    max_size=8,
).map(lambda runs: [reading for reading, count in runs for _ in range(count)])


@given(READINGS, READINGS)
def test_a_restart_changes_nothing_and_only_changes_are_told(before, after):
    first = tracker()
    parts = follow(before, first) + follow(after, tracker(state=first.state()), first=len(before))
    assert parts == follow(before + after)
    assert len(list(groupby(status.condition for status in parts))) == len(parts)


def test_the_state_does_not_grow():
    follow([CHANGED] * 5000, own := tracker())
    assert len(own.state()) < 6000 and json.loads(own.state())["condition"] == "warning"
    with pytest.raises(UsageError, match="not a tracker's state"):
        tracker(state="{")


def observed(severities):
    return [Observation(seconds=600 * n, severity=s, level_db=0) for n, s in enumerate(severities)]


def test_growth_is_the_theil_sen_slope():
    hours = np.arange(40) / 6
    logs = hours / 3 + 0.1 * calm(40)
    expected = 1 / stats.theilslopes(logs, hours).slope
    assert doubling_hours(observed(2**logs)) == pytest.approx(expected, rel=1e-2)


def test_a_steady_change_has_no_growth():
    found = [doubling_hours(observed(3 + 0.3 * calm(40, seed))) for seed in range(100)]
    assert found.count(None) > 93
