"""Times, conditions and the hearing test, through the commands and the Python API."""

import csv
import json
import shutil
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import pytest
from alarm_sounds import room

import asd_host
from asd_host.audio import wav_bytes
from asd_host.builtin.alarm import plant
from asd_host.simulation import simulate

START = datetime(2026, 3, 1)


def pump(seed, fault=None, seconds=2):
    return simulate("pump", seconds=seconds, seed=seed, fault=fault)


def write(folder, sounds, name=lambda n: f"{n:03}.wav"):
    folder.mkdir(parents=True, exist_ok=True)
    for index, sound in enumerate(sounds):
        (folder / name(index)).write_bytes(wav_bytes(sound, 16000))
    return folder


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """A file a day, whose names do not sort by time: 8 normal ones, then 12 with a leak."""
    sounds = (pump(900 + n, "leak" if n >= 8 else None) for n in range(20))
    first = datetime(2026, 3, 20, 6)
    folder = tmp_path_factory.mktemp("history")
    return write(folder, sounds, lambda n: f"{first + timedelta(days=n):%d.%m.%Y %H.%M}.wav")


def lines(result, kind):
    return [line for line in map(json.loads, result.stdout.splitlines()) if line["type"] == kind]


def test_score_orders_by_time_and_gives_one_incident(asd, pump_model, history, tmp_path):
    files = "--csv", tmp_path / "s.csv", "--report", tmp_path / "r.html"
    result = asd("score", pump_model, history, "--json", *files)
    with (tmp_path / "s.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [row["time"] for row in rows] == sorted(row["time"] for row in rows)
    assert [row["kind"] for row in rows] == [""] * 8 + ["fault"] * 12
    for row, line in zip(rows, lines(result, "recording"), strict=True):
        assert row["time"] == line["recorded"]
        assert all(row[key] == (line[key] or "") for key in ("kind", "finding", "condition"))
        assert line["alarm"] == (line["score"] > line["threshold"])
    changes = lines(result, "condition")
    assert [line["condition"] for line in changes[:2]] == ["normal", "warning"]
    assert len({line["incident"]["start"] for line in changes[1:]}) == 1
    assert "a lasting change" in (tmp_path / "r.html").read_text()
    assert "a lasting change" in asd("score", pump_model, history).stdout.splitlines()[-1]


def test_recordings_without_times_have_no_condition(pump_model, tmp_path):
    scores = asd_host.load_model(pump_model).score(write(tmp_path, [pump(900)] * 2))
    assert {(v.time, v.condition) for v in scores} == {(None, None)} and not scores.conditions


def test_watch_agrees_with_score_across_restarts(asd, pump_model, history, tmp_path):
    expected = asd_host.load_model(pump_model).score(history)
    (tmp_path / "in").mkdir()
    options = "--once", "--settle", 0, "--state", tmp_path / "state", "--date-order", "dmy"
    seen, changes = [], []
    for part in expected[:9], expected[9:10], expected[10:]:
        for verdict in part:
            shutil.copy(verdict.path, tmp_path / "in")
        result = asd("watch", pump_model, tmp_path / "in", *options)
        seen += [(line["recorded"], line["condition"]) for line in lines(result, "recording")]
        changes += [line["condition"] for line in lines(result, "condition")]
    assert seen == [(verdict.time.isoformat(), verdict.condition) for verdict in expected]
    assert changes == [status.condition for own in expected.changes.values() for status in own]


def test_a_stream_keeps_its_incident_across_a_restart(asd, pump_model, tmp_path):
    def watch(seconds):
        sound = wav_bytes(pump(900, "leak", seconds), 16000)
        result = asd("watch", pump_model, "-", "--state", tmp_path / "state", input=sound)
        return lines(result, "condition")

    first, second = watch(200), watch(4)
    assert [line["condition"] for line in (*first[:2], first[-1])] == [
        "normal",
        "warning",
        "unknown",
    ]
    assert second[0]["incident"]["start"] == first[1]["incident"]["start"]


def test_a_program_can_follow_samples(pump_model):
    model = asd_host.load_model(pump_model)
    tracker = model.tracker()
    for hour in range(8):
        time = START + timedelta(hours=hour)
        tracker.update(model.score_samples(pump(hour, "leak"), 16000, time=time))
    assert model.tracker(state=tracker.state()).status.incident.start < time
    with pytest.raises(asd_host.UsageError, match="no time"):
        tracker.update(model.score_samples(pump(1), 16000))


def test_files_under_one_date_count_each_and_late_ones_close_no_incident(pump_model):
    model = asd_host.load_model(pump_model)
    tracker = model.tracker()
    for seed in range(9):
        tracker.update(model.score_samples(pump(seed, "leak"), 16000, time=START))
    late = model.score_samples(pump(900), 16000, time=START - timedelta(days=1))
    assert not any(tracker.update(late) for _ in range(50)) and tracker.status.incident


def test_a_machine_can_be_learned_standing_still_first(tmp_path):
    still = write(tmp_path / "still", [np.append(room(n), room(n + 50)) for n in range(12)])
    asd_host.fit(still, tmp_path / "m.h5")
    runs = write(tmp_path / "runs", map(pump, range(20)))
    model = asd_host.fit(runs, tmp_path / "m.h5", add=tmp_path / "m.h5", machine="still")
    sounds = pump(900), pump(901, "leak"), np.append(room(98), room(99))
    assert [model.score_samples(sound, 16000).kind for sound in sounds] == [
        None,
        "fault",
        "stopped",
    ]


def test_the_hearing_that_fit_states_holds_on_new_sound(pump_model):
    model = asd_host.load_model(pump_model)
    hearing = model.machines[model.machine()].hearing
    assert list(hearing) == ["tone", "hiss", "knock"]
    right = [
        model.score_samples(samples, 16000).alarm == (margin > 0)
        for number in range(3)
        for planted, samples in plant(pump(900 + number), 16000, number)
        if abs(margin := planted.size_db - hearing[planted.change].size_db) > 5
    ]
    assert len(right) > 30 and np.mean(right) > 0.9


def test_a_planted_change_has_the_size_stated():
    sound = pump(0)
    for planted, samples in plant(sound, 16000, 0):
        size = 20 * np.log10((samples - sound).std() / sound.std())
        assert size == pytest.approx(planted.size_db, abs=0.05)


def test_adding_another_condition_changes_no_score_of_the_first(asd, pump_model, tmp_path):
    def moved(sound):
        return 0.4 * (sound + 0.7 * np.roll(sound, 37))

    write(tmp_path / "more", [moved(pump(500, seconds=40))])
    result = asd("fit", tmp_path / "more", "--add", pump_model, "-o", tmp_path / "m.h5")
    before, after = (line.split("report ")[1] for line in result.stdout.splitlines()[1:3])
    assert after.startswith(before.rstrip("."))
    old, new = map(asd_host.load_model, (pump_model, tmp_path / "m.h5"))
    for sound in pump(900), pump(901, "leak"):
        verdicts = [model.score_samples(sound, 16000) for model in (old, new)]
        assert len({(v.score, v.threshold, v.alarm) for v in verdicts}) == 1
    assert [model.score_samples(moved(pump(902)), 16000).alarm for model in (old, new)] == [
        True,
        False,
    ]
    assert new.score_samples(moved(pump(903, "leak")), 16000).alarm


def test_one_added_recording_makes_its_condition_normal_and_keeps_its_faults(pump_model, tmp_path):
    def other(seed, fault=None):
        return simulate("pump", seconds=2, seed=seed, unit=1, fault=fault)

    model = asd_host.fit(write(tmp_path / "more", [other(0)]), tmp_path / "m.h5", add=pump_model)
    assert not any(model.score_samples(other(seed), 16000).alarm for seed in range(1, 9))
    assert model.score_samples(other(9, "leak"), 16000).kind == "fault"


@pytest.mark.parametrize("fault", [None, "leak"])
def test_add_says_when_the_sound_looks_like_a_fault(pump_model, tmp_path, fault):
    write(tmp_path / "more", [pump(500 + n, fault) for n in range(3)])
    model = asd_host.fit(tmp_path / "more", tmp_path / "m.h5", add=pump_model)
    assert ("looks like a fault" in " ".join(model.notes)) == bool(fault)


def test_a_migrated_model_says_that_it_cannot_measure_its_hearing(asd, tmp_path):
    old = Path(__file__).parent / "data/format-1"
    result = asd("fit", old / "normal.flac", "--add", old / "model.h5", "-o", tmp_path / "m.h5")
    assert "cannot be measured" in result.stdout


def test_the_same_sound_in_other_files_gives_the_same_limits(tmp_path):
    sounds = [pump(n, seconds=5) for n in range(12)]
    found = [
        asd_host.fit(write(tmp_path / name, own), tmp_path / f"{name}.h5").score_samples(
            sounds[0], 16000
        )
        for name, own in {"apart": sounds, "joined": [np.concatenate(sounds)]}.items()
    ]
    assert found[0].threshold == pytest.approx(found[1].threshold)


def test_the_budget_of_false_incidents_is_kept_in_the_model(asd, simulated, tmp_path):
    command = "fit", simulated / "fan/train", "-o", tmp_path / "m.h5", "--false-incidents-per-year"
    assert asd(*command, 0).exit_code == 2 and asd(*command, 12).exit_code == 0
    assert asd_host.load_model(tmp_path / "m.h5").file.manifest.alarm.false_incidents_per_year == 12
