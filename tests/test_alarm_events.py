"""Events: what is found, when it is told, and what it is called."""

import math
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from asd_host import Explanation
from asd_host.audio.statistics import signal_statistics
from asd_host.builtin.alarm import Alarm
from asd_host.pipeline.events import Event

RATE = 16000
TIME = np.arange(RATE) / RATE
DAY = 17280


def noise(seed):
    return np.random.default_rng(seed).normal(size=RATE)


def running(seed=99):
    return 0.02 * noise(seed) + 0.05 * np.sin(2 * np.pi * 500 * TIME)


def idling(seed=99):
    return 0.001 * signal.lfilter([1], [1, -0.9], noise(seed)) + 0.01 * np.sin(
        2 * np.pi * 120 * TIME
    )


def row(sound):
    return signal_statistics(sound, RATE)


def fit(sounds, scores=None, rate=0.01):
    scores = np.random.default_rng(1).normal(size=720) if scores is None else scores
    statistics = np.array([row(sound) for sound in sounds])
    return Alarm.fit(scores, statistics, rate=RATE, false_alarm_rate=rate, clip_seconds=5)


ALARM = fit(map(running, range(20)))
ROOM = 0.0002 * signal.lfilter([1], [1, -0.95], noise(0))
HISS = signal.sosfilt(signal.butter(8, [3000, 5000], "band", fs=RATE, output="sos"), noise(5))
USUAL, LOUDER, STOPPED, SILENT = map(row, [running(), 2 * running(), ROOM, 0 * TIME])


def judge(scores, rows=None, alarm=ALARM):
    starts = 5.0 * np.arange(len(scores))
    rows = np.broadcast_to(USUAL, (len(scores), len(USUAL))) if rows is None else np.array(rows)
    return alarm.events(starts, starts + 5, np.array(scores, float), rows)


def spans(events):
    return [(event.kind, event.start, event.end) for event in events]


def calm(clips, seed=0):
    return np.random.default_rng(seed).normal(size=clips)


@given(st.floats(-1e9, 1e9) | st.floats(-1e-9, 1e-9).map(lambda step: ALARM.threshold + step))
def test_one_clip_is_a_fault_exactly_over_the_threshold(score):
    assert spans(judge([score])) == [("fault", 0, 5)] * (score > ALARM.threshold)


def test_a_short_recording_alarms_as_a_whole_or_by_one_clip():
    assert spans(judge([ALARM.threshold + 0.1] * 2)) == [("fault", 0, 10)]
    assert spans(judge([0, 3.5, -1])) == [("fault", 5, 10)]
    assert judge([0, ALARM.threshold + 0.01, 0]) == judge([]) == []


@pytest.mark.parametrize("clips", [2, 6])
@pytest.mark.parametrize("shared", [0, 0.9])
def test_short_recordings_alarm_at_no_more_than_about_the_rate_asked(clips, shared):
    alarm = fit([running()], calm(20_000), rate=0.05)
    own = calm((2000, clips), 2)
    scores = math.sqrt(1 - shared) * own + math.sqrt(shared) * calm((2000, 1), 3)
    assert 0.025 < np.mean([bool(judge(each, alarm=alarm)) for each in scores]) < 0.065


@pytest.mark.parametrize("correlation", [0, 0.8])
def test_steady_sound_gives_under_one_event_a_day(correlation):
    events = 0
    for seed in range(6):
        scores = signal.lfilter([1], [1, -correlation], calm(720 + DAY, seed))
        events += len(judge(scores[720:], alarm=fit([running()], scores[:720])))
    assert events < 6 and ALARM.false_events_per_day < 1


@pytest.mark.parametrize("fault", [[8], [4.5, 4.5]])
def test_five_seconds_of_fault_in_an_hour_are_found(fault):
    scores = calm(720)
    scores[299:303] = -1
    scores[300 : 300 + len(fault)] = fault
    (event,) = judge(scores)
    assert spans([event]) == [("fault", 1500, 1500 + 5 * len(fault))]
    assert (event.peak, event.score, event.ongoing) == (300, fault[0], False)


def test_a_weak_lasting_fault_is_one_event_found_within_minutes():
    scores = calm(720)
    scores[300:600] += 2.5
    tracker = ALARM.tracker()
    told = [(i, e) for i, s in enumerate(scores) for e in tracker.push(i, i + 1, s, USUAL)]
    (begun, first), (over, last) = told
    assert first.ongoing and begun < 312 and not last.ongoing and over < 624
    assert (last.start, last.end) == pytest.approx((300, 600), abs=4)


def test_a_strong_fault_is_told_at_once_and_the_tracker_does_not_grow():
    tracker = ALARM.tracker()
    assert [event.ongoing for event in tracker.push(0, 5, 1e9, USUAL)] == [True]
    size = len(pickle.dumps(tracker))
    assert not any(tracker.push(5 * i, 5 * i + 5, 50, USUAL) for i in range(1, 2000))
    assert len(pickle.dumps(tracker)) < size + 1000
    assert spans(tracker.finish()) == [("fault", 0, 10_000)] and tracker.finish() == []


@pytest.mark.parametrize("score", [0, 50], ids=["deaf to gain", "hears gain"])
@pytest.mark.parametrize(
    ("sound", "line"),
    [
        (2 * running(), "level alone changed: up 6 dB"),
        (running() / 4, "level alone changed: down 12 dB"),
        (running() / 100, "the machine has stopped: 40 dB quieter than normal"),
        (ROOM, "the machine has stopped: 36 dB quieter than normal"),
        (0 * TIME, "no sound: check the microphone, its cable and the recorder"),
    ],
)
def test_states_are_named_whatever_the_score(score, sound, line):
    assert [str(event) for event in judge([score], [row(sound)])] == [line]
    assert [str(event) for event in judge([score] * 2, [row(sound)] * 2)] == [line]
    events = judge([0] * 5 + [score] * 5 + [0] * 5, [USUAL] * 5 + [row(sound)] * 5 + [USUAL] * 5)
    assert [(str(e), e.start, e.end) for e in events] == [(line, 25, 50)]


def test_a_loud_fault_is_no_change_of_level_and_names_its_band():
    (event,) = judge([50], [row(running() + 0.2 * HISS)])
    assert event.kind == "fault" and event.change.change_db == pytest.approx(19, abs=3)
    assert (event.change.low_hz, event.change.high_hz) == pytest.approx((3000, 5000), rel=0.12)


def test_a_lost_tone_is_told_as_down():
    (event,) = judge([50], [row(0.02 * noise(7))])
    assert event.change.change_db < -10 and event.change.low_hz < 500 < event.change.high_hz


def test_each_operating_condition_has_its_own_level():
    alarm = fit([*map(running, range(10)), *map(idling, range(10))])
    assert judge([0] * 8, [USUAL] * 4 + [row(idling())] * 4, alarm) == []
    (event,) = judge([0], [row(2 * idling())], alarm)
    assert str(event) == "level alone changed: up 6 dB"
    assert spans(judge([0], [row(ROOM / 3)], alarm)) == [("stopped", 0, 5)]


@pytest.mark.parametrize("clips", [6, 60])
def test_a_level_that_wanders_as_it_did_adds_few_alarms(clips):
    random, alarms = np.random.default_rng(0), []
    for _ in range(30):
        alarm = fit(10 ** (db / 20) * running() for db in random.normal(0, 1.5, clips))
        sounds = (10 ** (db / 20) * running() for db in random.normal(0, 1.5, 20))
        alarms += [bool(judge([0], [row(sound)], alarm)) for sound in sounds]
    assert np.mean(alarms) < 0.005


def test_a_passing_change_of_level_is_no_event():
    assert judge([0] * 12, [USUAL] * 5 + [LOUDER] * 2 + [USUAL] * 5) == []


@pytest.mark.parametrize(("kind", "rest", "score"), [("stopped", ROOM, 50), ("silent", 0, np.nan)])
def test_the_clips_in_which_sound_stops_and_returns_are_no_faults(kind, rest, score):
    long = np.concatenate([running(seed) for seed in range(5)])
    ending = np.where(np.arange(len(long)) < 4.2 * RATE, long, np.resize(rest, len(long)))
    rows = [USUAL, row(ending), *[row(rest + 0 * TIME)] * 3, row(ending[::-1]), USUAL, USUAL]
    assert spans(judge([0, 50, score, score, score, 50, 0, 0], rows)) == [(kind, 5, 30)]


def test_a_fault_that_interrupts_the_sound_is_still_found():
    stumble = row(running() * np.where(TIME < 0.3, 0.1, 1))
    assert spans(judge([0, 50, 0] + [0] * 9, [USUAL, stumble] + [USUAL] * 10)) == [("fault", 5, 10)]
    assert spans(judge([0] * 9 + [50], [USUAL] * 9 + [stumble])) == [("fault", 45, 50)]


def test_a_fault_during_a_change_of_level_is_found():
    rows = [LOUDER] * 10 + [row(2 * running() + 0.1 * HISS)] + [LOUDER] * 10
    events = judge([0] * 10 + [50] + [0] * 10, rows)
    assert spans(events) == [("level", 0, 105), ("fault", 50, 55)]


def test_a_lasting_change_keeps_its_name():
    unlike = row(2 * running() + 0.1 * HISS)
    assert spans(judge([50] * 12, ([LOUDER] * 3 + [unlike]) * 3)) == [("level", 0, 60)]
    assert spans(judge([50] * 12, ([unlike] * 3 + [LOUDER]) * 3)) == [("fault", 0, 60)]


STUMBLE = row(running() * np.where(TIME < 0.3, 0.1, 1))
CLIPS = st.tuples(
    st.sampled_from([0, 0, 2.5, 4, 50, np.nan]),
    st.sampled_from(range(5)).map([USUAL, LOUDER, STOPPED, SILENT, STUMBLE].__getitem__),
)


@given(st.lists(CLIPS, min_size=1, max_size=60))
def test_every_event_is_told_twice_and_no_gross_clip_is_lost(clips):
    tracker = ALARM.tracker()
    told = [e for i, clip in enumerate(clips) for e in tracker.push(i, i + 1, *clip)]
    told += tracker.finish()
    begun, over = ([e for e in told if e.ongoing is ongoing] for ongoing in (True, False))
    assert sorted((e.kind, e.start) for e in begun) == sorted((e.kind, e.start) for e in over)
    assert all(e.start <= e.peak < e.end for e in told)
    assert all(math.isnan(e.score) == (e.kind == "silent") for e in told)
    for i, (score, _) in enumerate(clips):
        assert score < 50 or any(e.start <= i < e.end for e in over)


@pytest.mark.parametrize(
    ("change", "member", "line"),
    [
        (Explanation(3200, 5000, 9.2, "peak level"), "peaks", "peak level up 9 dB at 3.2-5.0 kHz"),
        (Explanation(110, 140, -3), None, "level down 3 dB at 110-140 Hz"),
        (Explanation(999.8, 1010, 0.4), None, "level up 0.4 dB at 1.0 kHz"),
        (Explanation(450, 1200, 12), None, "level up 12 dB at 450 Hz-1.2 kHz"),
        (None, None, "the sound differs from normal"),
    ],
)
def test_a_fault_is_told_in_one_line(change, member, line):
    told = str(Event(0, 5, "fault", 9, 0, change, member=member))
    assert told == line + (" (member: peaks)" if member else "")
