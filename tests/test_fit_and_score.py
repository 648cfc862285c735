import csv
import json
import os
import shutil
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import soundfile

import asd_host
from asd_host.simulation import simulate


def pump(seconds=2, seed=1000, **more):
    return simulate("pump", seconds=seconds, seed=seed, **more)


def save(path, samples):
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, samples, 16000, format="WAV")
    return path


def test_two_commands_lead_from_a_folder_to_an_explained_alarm(asd, shared_data, tmp_path):
    for index, path in enumerate(sorted(shared_data.glob("mimii/valve/train/*id_00*"))):
        shutil.copy(path, tmp_path / f"take {index}.flac")
    assert asd("fit", tmp_path, "--output", tmp_path / "valve.h5").exit_code == 0
    result = asd("score", tmp_path / "valve.h5", *shared_data.glob("mimii/valve/test/a*id_00*"))
    assert result.exit_code == 0
    assert "ALARM" in result.stdout
    assert "Hz; overall level down" in result.stdout


def test_one_long_recording_is_enough_and_events_have_times(asd, tmp_path):
    asd("fit", save(tmp_path / "normal.wav", pump(120, seed=1)), "--output", tmp_path / "m.h5")
    sound = pump(90)
    sound[40 * 16000 : 50 * 16000] = pump(90, fault="leak")[40 * 16000 : 50 * 16000]
    result = asd("score", tmp_path / "m.h5", save(tmp_path / "day.wav", sound), "--json")
    event, recording = map(json.loads, result.stdout.splitlines())
    assert (event["kind"], event["start"], event["end"]) == ("fault", 40, 50)
    assert event["change"]["change_db"] != 0
    assert (recording["alarm"], recording["status"]) == (True, "ok")
    assert "Of 24 held-out normal clips" in result.stderr


def test_a_long_recording_is_read_in_blocks_with_progress(pump_model, tmp_path):
    path = save(tmp_path / "long.wav", np.tile(pump(20), 30))
    model, steps = asd_host.load_model(pump_model), []
    model.score_samples(pump(), 16000)
    tracemalloc.start()
    try:
        (verdict,) = model.score(path, jobs=0, progress=lambda _, done, total: steps.append(done))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert len(verdict.clips) == 300
    assert peak < path.stat().st_size
    assert any(0.4 < step < 0.6 for step in steps)


def test_each_file_is_scored_against_its_own_machine(asd, simulated, tmp_path):
    for kind in "fan", "pump":
        for index, path in enumerate(sorted(simulated.glob(f"{kind}/train/*"))):
            save(tmp_path / "plant" / kind / f"{index}.wav", soundfile.read(path)[0])
    model = asd_host.fit(tmp_path / "plant", tmp_path / "plant.h5")
    own, other = (save(tmp_path / "new" / kind / "a.wav", pump(1)) for kind in ("pump", "fan"))
    verdicts = model.score(own, other)
    assert {str(v.machine): v.alarm for v in verdicts} == {"pump": False, "fan": True}
    stray = save(tmp_path / "b.wav", pump(1))
    asked = asd("score", model.path, stray)
    assert asked.exit_code == 2
    assert "--machine" in asked.stderr
    assert asd("score", model.path, stray, "--machine", "pump").stdout.startswith("normal")


def test_add_needs_no_old_recording_and_equals_a_fit_on_all(tmp_path):
    for index in range(10):
        save(tmp_path / "all" / f"{index}.wav", pump(seed=index))
        save(tmp_path / ("old" if index < 7 else "more") / f"{index}.wav", pump(seed=index))
    old = asd_host.fit(tmp_path / "old", tmp_path / "old.h5", cache=tmp_path / "first")
    before = old.path.read_bytes()
    shutil.rmtree(tmp_path / "old")
    added = asd_host.fit(tmp_path / "more", tmp_path / "new.h5", add=old.path, cache=tmp_path / "c")
    whole = asd_host.fit(tmp_path / "all", tmp_path / "all.h5")
    members = [model.score_samples(pump(), 16000).members for model in (old, added, whole)]
    assert members[0] != members[1] == members[2]
    assert old.path.read_bytes() == before


def test_a_higher_false_alarm_rate_lowers_the_threshold(asd, simulated, tmp_path):
    def threshold(rate):
        model = asd_host.fit(simulated / "fan/train", tmp_path / "m.h5", false_alarm_rate=rate)
        return model.machines[model.machine()].alarm.threshold

    assert threshold(0.2) < threshold(0.01)
    wrong = asd("fit", simulated, "--output", tmp_path / "m.h5", "--false-alarm-rate", 5)
    assert wrong.exit_code == 2
    assert "false_alarm_rate: should be less than or equal to 0.5" in wrong.stderr


def test_awkward_names_are_kept_apart_and_stay_text(asd, pump_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = ["=SUM(A1).wav", "a/x.wav", "b/x.wav", "LOUD.WAV", 'pompe à eau, "1".wav', "泵.wav"]
    for name in names:
        save(tmp_path / name, pump())
    for name in "._x.wav", ".DS_Store", "notes.txt":
        (tmp_path / name).write_text("no sound")
    (tmp_path / "a" / "loop").symlink_to(tmp_path)
    result = asd("score", pump_model, ".", "--csv", "scores.csv")
    assert result.exit_code == 0
    assert "Ignored" in result.stderr
    with (tmp_path / "scores.csv").open(newline="", encoding="utf-8-sig") as file:
        paths = [row["path"] for row in csv.DictReader(file)]
    assert sorted(paths) == sorted(["'=SUM(A1).wav", *names[1:]])


def test_exit_status_tells_unreadable_sound_from_a_wrong_call(asd, pump_model, tmp_path):
    assert asd("score", pump_model, tmp_path).exit_code == 2
    assert asd("score", pump_model, save(tmp_path / "a.wav", pump(fault="leak"))).exit_code == 0
    save(tmp_path / "b.wav", pump(0.5))
    result = asd("score", pump_model, tmp_path)
    assert result.exit_code == 3
    assert "b.wav: too short" in result.stdout


@pytest.mark.parametrize("samples", [np.zeros((9, 2)), np.zeros(9, int), np.full(9, np.nan)])
def test_samples_of_another_kind_are_refused(pump_model, samples):
    with pytest.raises(asd_host.UsageError, match="one channel of finite floats"):
        asd_host.load_model(pump_model).score_samples(samples, 16000)


def test_a_rate_in_kilohertz_is_refused(pump_model):
    with pytest.raises(asd_host.UsageError, match="rate is 16"):
        asd_host.load_model(pump_model).score_samples(pump(), 16)


@pytest.mark.parametrize("seconds", [1, 1.4])
def test_a_recording_does_not_alarm_for_being_short(pump_model, seconds):
    model = asd_host.load_model(pump_model)
    normal = [model.score_samples(pump(seconds, 2000 + seed), 16000) for seed in range(20)]
    assert sum(verdict.alarm for verdict in normal) <= 1
    leak = model.score_samples(pump(seconds, fault="leak"), 16000)
    assert [(event.start, event.end) for event in leak.events] == [(0, seconds)]


def test_a_machine_that_was_not_learned_is_not_taken_for_another(asd, tmp_path):
    save(tmp_path / "plant/fan/a.wav", simulate("fan", seconds=8))
    lone = save(tmp_path / "plant/pump/a.wav", pump(0.5))
    model = tmp_path / "plant.h5"
    assert asd("fit", tmp_path / "plant", "--output", model).exit_code == 3
    assert "the only clip of pump" in asd("fit", lone, "--add", model, "--output", model).stderr
    assert "pump, which had too little normal sound" in asd("score", model, lone).stderr


@pytest.mark.parametrize(
    ("options", "cause"), [({"channel": 2}, "channel"), ({"jobs": -1}, "jobs")]
)
def test_add_refuses_what_it_cannot_honour(pump_model, tmp_path, options, cause):
    with pytest.raises(asd_host.UsageError, match=cause):
        asd_host.fit(save(tmp_path / "a.wav", pump()), tmp_path / "m", add=pump_model, **options)


def test_a_model_and_its_scores_outlive_a_change_of_folder(pump_model, tmp_path, monkeypatch):
    monkeypatch.chdir(pump_model.parent)
    with asd_host.load_model(pump_model.name) as model:
        monkeypatch.chdir(tmp_path)
        scores = model.score(save(tmp_path / "a.wav", pump()))
    scores.write_report("report.html")
    assert "No alarm" in (tmp_path / "report.html").read_text()


def test_a_folder_that_cannot_be_read_has_no_score(asd, pump_model, tmp_path, monkeypatch):
    save(tmp_path / "in/a.wav", pump(10))
    save(tmp_path / "in/night/b.wav", pump(fault="leak"))
    real = os.scandir

    def scandir(path):
        if str(path).endswith("night"):
            raise PermissionError(13, "Permission denied")
        return real(path)

    monkeypatch.setattr(os, "scandir", scandir)
    scored = asd("score", pump_model, tmp_path / "in", "--report", tmp_path / "report.html")
    learned = asd("fit", tmp_path / "in", "--output", tmp_path / "m.h5")
    assert (scored.exit_code, learned.exit_code) == (3, 3)
    for text in scored.stdout, learned.stderr:
        assert "night/: cannot be opened: a folder: Permission denied" in text
    assert "1 could not be scored" in (tmp_path / "report.html").read_text()


def test_a_name_outside_the_consoles_encoding_is_escaped(pump_model, tmp_path):
    save(tmp_path / "ポンプ.wav", pump())
    words = [sys.executable, "-m", "asd_host", "score", pump_model, tmp_path]
    printed = subprocess.check_output(words, env=os.environ | {"PYTHONIOENCODING": "cp1252"})
    assert rb"\u30dd\u30f3\u30d7.wav" in printed


def test_alarms_are_printed_although_the_table_cannot_be_written(
    asd, pump_model, tmp_path, monkeypatch
):
    def full(*arguments, **keywords):
        raise OSError(28, "No space left on device")

    path = save(tmp_path / "a.wav", pump(fault="leak"))
    monkeypatch.setattr("pathlib.Path.write_text", full)
    result = asd("score", pump_model, path, "--csv", tmp_path / "scores.csv")
    assert result.exit_code == 1 and "ALARM" in result.stdout


def test_verdicts_name_their_model(asd, run_small):
    first, second = run_small(), run_small(output="again")
    assert {verdict.model for verdict in first.scores} == {first.model.id} != {second.model.id}
    lines = asd("score", first.output, *(v.path for v in first.scores), "--json").stdout
    assert {json.loads(line)["model"] for line in lines.splitlines()} == {first.model.id}
