import csv
import json
import os
import shutil
from pathlib import Path

import h5py
import numpy as np
import pytest
import soundfile
from sklearn.metrics import roc_auc_score

import asd_host
from asd_host.builtin import DEFAULT_MANIFEST
from asd_host.pipeline.calibration import completed
from asd_host.simulation import simulate, write_dataset

NOTHING = {"extracting": 0, "fitting": 0, "scoring": 0}
LOTTERY = {"features": {"loud": {"use": "unruly"}}}


def rows(folder):
    with (folder / "scores.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def scores(run):
    return {verdict.recording.name: verdict.score for verdict in run.scores}


def assert_metrics_are_scikit_learns(folder):
    metrics = json.loads((folder / "metrics.json").read_text())
    scored = [row for row in rows(folder) if row["status"] == "ok"]
    for entry in metrics["machines"]:
        keys = "machine_type", "machine_id"
        own = [row for row in scored if all(row[key] == entry[key] for key in keys)]
        truth = [int(row["label"]) for row in own], [float(row["score"]) for row in own]
        assert entry["auc"] == pytest.approx(roc_auc_score(*truth), abs=1e-12)
        assert entry["pauc"] == pytest.approx(roc_auc_score(*truth, max_fpr=0.1), abs=1e-12)
    assert metrics["mean"]["auc"] == pytest.approx(np.mean([m["auc"] for m in metrics["machines"]]))
    return metrics


def test_a_run_writes_its_files_and_prints_its_table(asd, write_manifest, simulated, tmp_path):
    result = asd("run", write_manifest(), "--data", simulated, "--output", tmp_path / "out")
    assert result.exit_code == 0
    assert "pump/00" in result.stdout
    found = rows(tmp_path / "out")
    columns = "path machine_type machine_id label score alarm status near white"
    columns += " time kind finding condition"
    assert (len(found), list(found[0])) == (12, columns.split())
    assert len(assert_metrics_are_scikit_learns(tmp_path / "out")["machines"]) == 2
    with h5py.File(tmp_path / "out" / "run.h5") as file:
        assert file.attrs["format_version"] == 2
        assert file["scores/score"][:].tolist() == [float(row["score"]) for row in found]


def test_the_default_hears_real_faults(shared_data, tmp_path):
    run = asd_host.run(DEFAULT_MANIFEST, data=shared_data / "mimii", output=tmp_path, jobs=0)
    assert [verdict.status for verdict in run.scores] == ["ok"] * 108
    assert assert_metrics_are_scikit_learns(tmp_path)["mean"]["auc"] > 0.8


def test_a_second_run_redoes_only_what_changed(run_small):
    first = run_small()
    assert first.work["fitting"] == 4
    assert (again := run_small()).work == NOTHING
    assert scores(again) == scores(first)
    assert (swapped := run_small(fusion={"use": "max"})).work == NOTHING
    assert scores(swapped) != scores(first)
    assert run_small(detectors={"renamed": {"use": "neighbour"}}).work == NOTHING
    other = run_small(detectors={"near": {"use": "neighbour", "options": {"k": 2}}})
    assert (other.work["extracting"], other.work["fitting"]) == (0, 2)


def test_a_file_changed_in_place_is_rescored(run_small, own_data, monkeypatch):
    monkeypatch.setattr("asd_host.pipeline.survey._SETTLED_NS", 0)
    before = scores(run_small(own_data))
    name, donor = "pump/test/normal_id_00_00000000.wav", "pump/test/anomaly_id_00_00000000.wav"
    status = (own_data / name).stat()
    (own_data / name).write_bytes((own_data / donor).read_bytes())
    os.utime(own_data / name, ns=(status.st_atime_ns, status.st_mtime_ns))
    after = run_small(own_data)
    assert scores(after) == before | {name: before[donor]}
    assert after.work["fitting"] == 0


def test_a_clip_scores_the_same_alone_among_others_and_under_another_name(own_data, tmp_path):
    def run():
        return asd_host.run(DEFAULT_MANIFEST, data=own_data, output=tmp_path / "out", jobs=0)

    among = scores(run())["pump/test/anomaly_id_00_00000001.wav"]
    clip = (own_data / "pump/test/anomaly_id_00_00000001.wav").rename(tmp_path / "clip.wav")
    for path in own_data.glob("*/test/*"):
        path.unlink()
    shutil.copy(clip, own_data / "pump/test/normal_id_00_00000077.wav")
    alone = run()
    assert [verdict.score for verdict in alone.scores] == [among]
    assert alone.model.score(clip, machine="pump/00")[0].score == among
    assert alone.model.score_samples(*soundfile.read(clip), machine="pump/00").score == among


def test_test_labels_change_no_score_and_no_alarm(run_small, own_data):
    before = sorted((v.score, v.alarm) for v in run_small(own_data).scores)
    for index, path in enumerate(sorted(own_data.glob("*/test/*"))):
        label = "anomaly" if path.name.startswith("normal") else "normal"
        path.rename(path.with_name(f"{label}_id_00_{index + 50:08}.wav"))
    assert sorted((v.score, v.alarm) for v in run_small(own_data, cache="new").scores) == before


def test_the_seed_decides_and_repeats_are_averaged(run_small, unruly):
    def run(cache, **more):
        member = {"lot": {"use": "unruly", "repeats": 3}}
        return run_small(cache=cache, plugins=[unruly], detectors=member, **LOTTERY, **more)

    first = run("a")
    verdict = first.scores[0]
    fits = [fit for fit in first.model.file.contents.fits if fit.group == str(verdict.machine)]
    offsets = {np.random.default_rng(fit.seed).random() for fit in fits}
    loudness = soundfile.read(verdict.path)[0].std()
    assert len(offsets) == 3
    assert verdict.members["lot"] == pytest.approx(loudness + np.mean([*offsets]))
    assert run("b").scores[0].members == verdict.members
    assert run("a", seed=1).scores[0].members != verdict.members


@pytest.mark.parametrize(
    ("scope", "holdout", "heard"),
    [("machine", False, [8, 8]), ("all", False, [16]), ("machine", True, [6, 6])],
)
def test_scope_and_holdout_decide_what_a_fit_hears(run_small, unruly, scope, holdout, heard):
    member = {"lot": {"use": "unruly", "scope": scope}}
    run = run_small(plugins=[unruly], detectors=member, holdout=holdout, **LOTTERY)
    file = run.model.file
    assert [len(file.state("fits", n)["heard"]) for n in range(len(file.contents.fits))] == heard


def test_held_out_scores_come_from_fits_that_did_not_hear_the_clip(run_small):
    def nearest(**more):
        return run_small(**more).model.file.state("machines", 0, "normal")["members"][:, 0]

    assert nearest().min() > 0.1
    assert nearest(holdout=False).max() == 0


def test_an_unreadable_recording_gets_a_reason_and_stops_no_other(
    asd, write_manifest, own_data, tmp_path
):
    (own_data / "fan/test/anomaly_id_00_00000050.wav").write_text("no sound")
    soundfile.write(own_data / "fan/test/normal_id_00_00000050.wav", np.zeros(16000), 16000)
    (own_data / "fan/train/normal_id_00_00000050.wav").touch()
    (own_data / "fan/test/.DS_Store").touch()
    result = asd("run", write_manifest(), "--data", own_data, "--output", tmp_path / "out")
    assert result.exit_code == 3
    assert "Scored 12 recordings" in result.stdout
    assert "2 more could not be scored" in result.stdout
    assert "Not learned: fan/train/normal_id_00_00000050.wav: no samples" in result.stderr
    assert "Ignored 1 file" in result.stderr
    bad = [row for row in rows(tmp_path / "out") if row["status"] != "ok"]
    assert [(row["score"], row["alarm"]) for row in bad] == [("", "")] * 2
    assert bad[1]["status"].startswith("silent")
    assert_metrics_are_scikit_learns(tmp_path / "out")


def test_a_recording_in_train_and_test_is_reported_whatever_its_format(run_small, own_data):
    samples, rate = soundfile.read(own_data / "fan/train/normal_id_00_00000002.wav", dtype="int16")
    soundfile.write(own_data / "fan/test/normal_id_00_00000050.flac", samples, rate)
    pair = "fan/test/normal_id_00_00000050.flac = fan/train/normal_id_00_00000002.wav"
    assert any(pair in note for note in run_small(own_data).model.notes)


def test_no_recordings_is_an_error(asd, write_manifest, tmp_path):
    (tmp_path / "empty").mkdir()
    result = asd("run", write_manifest(), "--data", tmp_path / "empty")
    assert result.exit_code == 2
    assert "empty" in result.stderr


def test_the_data_root_is_relative_to_the_manifest(write_manifest, own_data, tmp_path, monkeypatch):
    manifest = write_manifest(data={"root": "data"})
    monkeypatch.chdir(own_data)
    run = asd_host.run(manifest, jobs=0)
    assert (run.output, len(run.scores)) == (Path("runs/manifest"), 12)


def test_a_labelled_fuser_is_judged_out_of_fold(run_small, own_data):
    """With labels that are noise, only a fuser that has seen them can do well on them."""
    shutil.rmtree(own_data / "fan")
    shutil.rmtree(own_data / "pump/test")
    (own_data / "pump/test").mkdir()
    for index in range(30):
        noise = simulate("pump", seconds=1, seed=1000 + index)
        name = f"{'anomaly' if index % 2 else 'normal'}_id_00_{index:08}.wav"
        soundfile.write(own_data / "pump/test" / name, noise, 16000)
    plugin = own_data.parent / "memory.py"
    plugin.write_text(
        "import asd_host\n"
        "class Memory(asd_host.Fuser):\n"
        "    needs_labels = True\n"
        "    def fit(self, calibration):\n"
        "        (own,) = calibration.labelled\n"
        "        return {'faults': own.scores[own.labels == 1, 0]}\n"
        "    def fuse(self, scores):\n"
        "        return float(scores[0] in self.state['faults'])\n"
        "@asd_host.hookimpl\n"
        "def asd_fusers():\n"
        "    return [Memory]\n"
    )
    run = run_small(own_data, plugins=[plugin], fusion={"use": "memory", "tune_on": "test"})
    assert run.metrics.in_sample.mean.auc == 1
    assert run.metrics.fused.mean.auc == 0.5


def test_the_demo_finds_its_simulated_faults_and_says_that_they_are_simulated(asd, tmp_path):
    result = asd("demo", "--output", tmp_path, "--jobs", 0)
    assert result.exit_code == 0
    assert result.stdout.startswith("Simulated machines")
    assert "ALARM" in result.stdout
    assert assert_metrics_are_scikit_learns(tmp_path)["mean"]["auc"] > 0.9


def test_run_and_score_give_the_same_events_also_for_short_recordings(own_data, tmp_path):
    path = own_data / "pump/test/anomaly_id_00_00000000.wav"
    soundfile.write(path, soundfile.read(path)[0][:11000], 16000)
    run = asd_host.run(DEFAULT_MANIFEST, data=own_data, output=tmp_path / "out", jobs=0)
    again = run.model.score(*(verdict.path for verdict in run.scores))
    assert any(verdict.events for verdict in again)
    assert {v.path: (v.score, v.events) for v in again} == {
        v.path: (v.score, v.events) for v in run.scores
    }


def test_a_file_is_not_taken_for_another_of_equal_size_and_times(run_small, own_data, monkeypatch):
    monkeypatch.setattr("asd_host.pipeline.survey._SETTLED_NS", 0)
    stat = Path.stat

    def timeless(path, **options):  # as on a recorder without a clock
        return os.stat_result(stat(path, **options), {"st_mtime_ns": 0, "st_ctime_ns": 0})

    monkeypatch.setattr(Path, "stat", timeless)
    before = scores(run_small(own_data))
    name, donor = "pump/test/normal_id_00_00000000.wav", "pump/test/anomaly_id_00_00000000.wav"
    (own_data / donor).replace(own_data / name)
    assert scores(run_small(own_data))[name] == before[donor]


def test_run_and_score_explain_alike_whatever_the_members_own_score(tmp_path):
    """At so low a threshold, some clips alarm that no member scores high."""
    write_dataset(tmp_path / "data", kinds=["fan"], train=30, normal=60, faulty=0, seconds=1)
    manifest = tmp_path / "loose.yaml"
    manifest.write_text(DEFAULT_MANIFEST.read_text() + "alarm: {false_alarm_rate: 0.5}\n")
    run = asd_host.run(manifest, data=tmp_path / "data", output=tmp_path / "out", jobs=0)
    again = run.model.score(*(verdict.path for verdict in run.scores))
    assert sum(verdict.alarm for verdict in again) > 10
    assert [v.events for v in again] == [v.events for v in run.scores]


def test_a_tuned_fuser_counts_a_short_recording_once(run_small, own_data):
    shutil.rmtree(own_data / "fan")
    path = own_data / "pump/test/anomaly_id_00_00000000.wav"
    soundfile.write(path, soundfile.read(path)[0][:11000], 16000)
    plugin = own_data.parent / "counting.py"
    plugin.write_text(
        "import asd_host\n"
        "class Counting(asd_host.Fuser):\n"
        "    needs_labels = True\n"
        "    def fit(self, calibration): return {'labels': calibration.labelled[0].labels}\n"
        "    def fuse(self, scores): return scores[0]\n"
        "@asd_host.hookimpl\n"
        "def asd_fusers(): return [Counting]\n"
    )
    run = run_small(own_data, plugins=[plugin], fusion={"use": "counting", "tune_on": "test"})
    assert sorted(run.model.file.state("machines", 0, "fuser")["labels"]) == [0, 0, 0, 1, 1, 1]
    assert {len(verdict.clips) for verdict in run.scores} == {1}


def test_a_networks_gaps_are_filled_by_rank_so_that_every_clip_sets_the_threshold():
    scores = np.array([[3, np.nan], [0, 10], [1, np.nan], [2, 18]])
    assert completed(scores).tolist() == [[3, 17], [0, 10], [1, 13], [2, 18]]
    np.testing.assert_array_equal(completed(scores[:, 1:]), scores[:, 1:])
