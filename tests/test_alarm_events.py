"""Events: what is found, when it is told, and what it is called."""

import math
import pickle

import numpy as np
import pytest
from alarm_sounds import RATE, TIME, calibrated, calm, idling, noise, room, row, rows, running
from hypothesis import given
from hypothesis import strategies as st
from scipy import signal

from asd_host import Explanation
from asd_host.pipeline.alarm import Reading
from asd_host.pipeline.events import Event, Kind
from asd_host.pipeline.step import ScoredClip

DAY = 17280
STEADY = rows(map(running, range(720)))


def fit(sounds, scores=None, rate=0.01):
    return calibrated(rows(sounds), scores, rate)


ALARM = calibrated(STEADY)
ROOM = room()
HISS = signal.sosfilt(signal.butter(8, [3000, 5000], "band", fs=RATE, output="sos"), noise(5))
USUAL, LOUDER, STOPPED, SILENT = map(row, [running(), 2 * running(), ROOM, 0 * TIME])


def clip(index, score, statistics=USUAL, alarm=ALARM):
    measured = 5.0 * index, 5.0 * index + 5, statistics, np.zeros(1)
    if refusal := alarm.refusal(statistics):
        return ScoredClip(*measured, Reading(Kind.SILENT), refusal=refusal)
    return ScoredClip(*measured, alarm.read(score, statistics), score)


def decide(scores, statistics=None, alarm=ALARM):
    statistics = [USUAL] * len(scores) if statistics is None else statistics
    pairs = enumerate(zip(scores, statistics, strict=True))
    return alarm.decide([clip(index, *pair, alarm) for index, pair in pairs])


def judge(*arguments, **options):
    return list(decide(*arguments, **options).events)


def spans(events):
    return [(event.kind, event.start, event.end) for event in events]


@given(st.floats(-1e9, 1e9) | st.floats(-1e-9, 1e-9).map(lambda step: ALARM.threshold + step))
def test_one_clip_is_a_fault_exactly_over_the_threshold(score):
    assert spans(judge([score])) == [("fault", 0, 5)] * (score > ALARM.threshold)


def test_a_short_recording_alarms_as_a_whole_or_by_one_strong_clip():
    assert spans(judge([ALARM.threshold + 0.1] * 2)) == [("fault", 0, 10)]
    assert spans(judge([0, 8, -1])) == [("fault", 5, 10)]
    assert judge([0, ALARM.threshold + 0.01, 0]) == []


@pytest.mark.parametrize("clips", [2, 6])
@pytest.mark.parametrize("shared", [0, 0.9])
def test_short_recordings_alarm_at_no_more_than_about_the_rate_asked(clips, shared):
    def recordings(count, seed):
        own, common = calm((count, clips), seed), calm((count, 1), seed + 1)
        return math.sqrt(1 - shared) * own + math.sqrt(shared) * common

    alarm = calibrated(STEADY, recordings(720 // clips, 0).ravel(), rate=0.05)
    assert 0.005 < np.mean([bool(judge(own, alarm=alarm)) for own in recordings(1500, 2)]) < 0.06


def test_a_day_of_steady_sound_gives_no_event():
    assert judge(calm(DAY, 3)) == []


@given(st.lists(st.sampled_from([0, 2.5, 4, 50]), min_size=1, max_size=12))
def test_the_threshold_shown_never_contradicts_the_verdict(scores):
    decision = decide(scores)
    assert (max(scores) > decision.threshold) == bool(decision.events)


@pytest.mark.parametrize("clips", [1, 2, 20])
def test_no_threshold_is_shown_where_the_level_decided(clips):
    decision = decide([0] * clips, [LOUDER] * clips)
    assert decision.events and math.isnan(decision.threshold)


@pytest.mark.parametrize("fault", [[8], [4.5] * 3])
def test_a_short_fault_in_an_hour_is_found(fault):
    scores = calm(720)
    scores[298:306] = -1
    scores[300 : 300 + len(fault)] = fault
    (event,) = judge(scores)
    assert spans([event]) == [("fault", 1500, 1500 + 5 * len(fault))]
    assert (event.peak, event.score, event.ongoing) == (300, fault[0], False)


def test_a_strong_fault_is_told_at_once_and_the_tracker_does_not_grow():
    tracker = ALARM.tracker()
    assert [event.ongoing for event in tracker.push(clip(0, 1e9))] == [True]
    size = len(pickle.dumps(tracker))
    assert not any(tracker.push(clip(index, 50)) for index in range(1, 2000))
    assert len(pickle.dumps(tracker)) < size + 1000
    assert spans(tracker.finish()) == [("fault", 0, 10_000)] and tracker.finish() == []


@pytest.mark.parametrize(
    ("sound", "score", "line"),
    [
        (2 * running(), 0, "level alone changed: up 6 dB"),
        (running() / 100, 0, "level alone changed: down 40 dB"),
        (ROOM, 0, "the machine has stopped: 36 dB quieter than normal"),
        (ROOM, 50, "the machine has stopped: 36 dB quieter than normal"),
    ],
)
def test_states_are_named_in_recordings_of_any_length(sound, score, line):
    assert [str(event) for event in judge([score], [row(sound)])] == [line]
    assert [str(event) for event in judge([score] * 2, [row(sound)] * 2)] == [line]
    events = judge([0] * 5 + [score] * 5 + [0] * 5, [USUAL] * 5 + [row(sound)] * 5 + [USUAL] * 5)
    assert [(str(e), e.start, e.end) for e in events] == [(line, 25, 50)]


@pytest.mark.parametrize("gain", [0.1, 0.25, 8])
def test_a_high_score_is_a_fault_at_any_level(gain):
    (event,) = judge([50], [row(gain * running())])
    assert event.kind == "fault" and "overall level" in str(event)


def test_a_stop_is_no_alarm_where_the_normal_sound_had_stops():
    alarm = fit([*map(running, range(10)), *map(room, range(10))])
    assert [(e.kind, e.expected) for e in judge([0], [STOPPED], alarm)] == [("stopped", True)]
    assert not judge([0], [STOPPED])[0].expected


def test_a_loud_fault_is_no_change_of_level_and_names_its_band():
    (event,) = judge([0], [row(running() + 0.2 * HISS)])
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


def test_one_loud_new_sound_is_an_event_whatever_its_score():
    statistics = [USUAL] * 5 + [row(running() + 0.2 * HISS)] + [USUAL] * 5
    assert spans(judge([0] * 11, statistics)) == [("fault", 25, 30)]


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
    assert spans(events) == [("level", 0, 50), ("fault", 50, 105)]


def test_a_lasting_change_keeps_its_name():
    unlike = row(2 * running() + 0.1 * HISS)
    assert spans(judge([0] * 12, ([LOUDER] * 3 + [unlike]) * 3)) == [("level", 0, 60)]
    assert spans(judge([0] * 12, ([unlike] * 3 + [LOUDER]) * 3)) == [("fault", 0, 60)]


STUMBLE = row(running() * np.where(TIME < 0.3, 0.1, 1))
CLIPS = st.tuples(
    st.sampled_from([0, 0, 2.5, 4, 50]),
    st.sampled_from(range(5)).map([USUAL, LOUDER, STOPPED, SILENT, STUMBLE].__getitem__),
)


@given(st.lists(CLIPS, min_size=1, max_size=60))
def test_every_event_is_told_twice_and_no_gross_clip_is_lost(clips):
    tracker = ALARM.tracker()
    told = [e for i, each in enumerate(clips) for e in tracker.push(clip(i, *each))]
    told += tracker.finish()
    begun, over = ([e for e in told if e.ongoing is ongoing] for ongoing in (True, False))
    assert sorted((e.kind, e.start) for e in begun) == sorted((e.kind, e.start) for e in over)
    assert all(e.start <= 5 * e.peak < e.end for e in told)
    assert all(math.isnan(e.score) == (e.kind == "silent") for e in told)
    for i, (score, _) in enumerate(clips):
        changeover = 0 < i < len(clips) - 1 and clips[i - 1][1] is not clips[i + 1][1]
        assert score < 50 or changeover or any(e.start <= 5 * i < e.end for e in over)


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
