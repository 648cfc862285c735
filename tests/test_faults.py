"""Kills, rivals, full disks and damage in mid-run."""

import errno
import multiprocessing
import os
import resource
import shutil
import signal
import time
from functools import partial

import h5py
import numpy as np
import pytest

import asd_host

OUTPUTS = ["metrics.json", "report.html", "run.h5", "scores.csv"]


@pytest.fixture(scope="module")
def processes():
    """Children that start with the host imported, so that a kill falls into its work."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["asd_host.api.runs", "asd_host.builtin.members.spectrum"])
    return context


@pytest.fixture
def job(write_manifest, simulated, tmp_path):
    manifest = write_manifest(data={"types": "pump"})
    folders = {"output": tmp_path / "out", "cache": tmp_path / "cache"}
    return partial(asd_host.run, manifest, data=simulated, jobs=0, **folders)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("[!.]*") if path.is_file()}


def test_a_run_killed_at_any_moment_resumes_to_the_same_scores(job, processes, tmp_path):
    out, cache = tmp_path / "out", tmp_path / "cache"

    def start():
        for folder in out, cache:
            shutil.rmtree(folder, ignore_errors=True)
        (child := processes.Process(target=job)).start()
        while not out.exists() and child.is_alive():
            time.sleep(0.001)
        return child, time.monotonic()

    child, began = start()
    child.join()
    whole_seconds, expected = time.monotonic() - began, (out / "scores.csv").read_bytes()
    states = set()
    for share in np.random.default_rng(0).random(50):
        child, _ = start()
        child.join(share * whole_seconds)
        child.kill()
        child.join()
        if (out / "scores.csv").exists():
            assert (out / "scores.csv").read_bytes() == expected
        if (out / "run.h5").exists():
            assert asd_host.load_model(out).machines
        finished = {path: path.stat().st_ino for path in cache.glob("[!d]*/[!.]*.h5")}
        states.add(len(finished))
        resumed = job()
        assert (out / "scores.csv").read_bytes() == expected
        assert resumed.work["fitting"] == 2 - sum(path.parent.name == "fits" for path in finished)
        assert all(path.stat().st_ino == inode for path, inode in finished.items())
    assert len(states) > 2


def test_two_runs_share_one_cache(job, processes, tmp_path):
    rivals = [processes.Process(target=partial(job, output=tmp_path / n)) for n in "abc"]
    for rival in rivals:
        rival.start()
    for rival in rivals:
        rival.join()
    assert [rival.exitcode for rival in rivals] == [0, 0, 0]
    assert len({(tmp_path / name / "scores.csv").read_bytes() for name in "abc"}) == 1


@pytest.mark.parametrize("mode", ["r", "r+"])
def test_a_reader_keeps_its_run_while_a_new_one_is_written(run_small, mode):
    first = run_small()
    with h5py.File(first.model.path, mode) as held:
        second = run_small(fusion={"use": "max"})
        kept = held["scores/score"][:].tolist()
    assert [v.score for v in first.scores] == kept != [v.score for v in second.scores]


@pytest.fixture
def room():
    """Let no file grow past a size, which fails writes as a full disk does."""
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    handler = signal.signal(signal.SIGXFSZ, signal.SIG_IGN)

    def within(size, work):
        resource.setrlimit(resource.RLIMIT_FSIZE, (size, before[1]))
        try:
            with pytest.raises(asd_host.AsdError, match=r"cannot write .*: File too large"):
                work()
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, before)

    yield within
    signal.signal(signal.SIGXFSZ, handler)


@pytest.mark.parametrize("size", [1000, 9000, 40_000, 200_000])
def test_a_full_disk_leaves_the_earlier_results(run_small, room, tmp_path, size):
    expected = [verdict.score for verdict in run_small().scores]
    before = contents(tmp_path / "out")
    room(size, partial(run_small, cache="other"))
    assert contents(tmp_path / "out") == before
    assert not list(tmp_path.rglob("*.asd-partial"))
    assert [verdict.score for verdict in run_small(cache="other").scores] == expected


def test_a_failed_fit_leaves_the_earlier_model(pump_model, simulated, room, tmp_path):
    model = shutil.copy(pump_model, tmp_path / "model.h5")
    room(30_000, partial(asd_host.fit, simulated / "pump/train", model))
    (tmp_path / "junk.wav").write_text("no sound")
    with pytest.raises(asd_host.UsageError, match=r"too little normal sound.*junk\.wav"):
        asd_host.fit(tmp_path / "junk.wav", model)
    assert model.read_bytes() == pump_model.read_bytes()


def test_a_read_only_output_is_named_before_any_work(job, tmp_path, monkeypatch):
    attempts = []

    def refuse(path, *_, **__):  # permission bits would not stop root
        attempts.append(path)
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))

    monkeypatch.setattr(os, "open", refuse)
    with pytest.raises(asd_host.UsageError, match=r"run\.h5: Read-only file system"):
        job()
    assert len(attempts) == 1
    assert not (tmp_path / "cache").exists()


@pytest.mark.parametrize("namespace", ["digests", "clips", "features", "fits", "scores"])
@pytest.mark.parametrize("damage", [lambda data: data[:900], lambda data: data[:-99] + b"x" * 99])
def test_a_damaged_cache_file_is_made_again(job, tmp_path, namespace, damage, monkeypatch):
    monkeypatch.setattr("asd_host.pipeline.survey._SETTLED_NS", 0)
    expected = [verdict.score for verdict in job().scores]
    paths = list((tmp_path / "cache" / namespace).iterdir())
    for path in paths:
        path.write_bytes(damage(path.read_bytes()))
    assert paths
    assert [verdict.score for verdict in job().scores] == expected


@pytest.mark.parametrize("name", [*OUTPUTS, "submission/anomaly_score_pump_id_00.csv"])
def test_a_run_replaces_no_file_that_it_did_not_make(job, tmp_path, name):
    mine = tmp_path / "out" / name
    mine.parent.mkdir(parents=True)
    mine.write_text("mine")
    with pytest.raises(asd_host.UsageError, match="not made by asd-host"):
        job()
    assert contents(tmp_path / "out") == {mine: b"mine"}


def test_no_other_command_does_either(asd, pump_model, simulated, tmp_path):
    (mine := tmp_path / "mine").write_text("mine")
    sound = simulated / "pump/train"
    for words in (
        ["fit", sound, "--output", mine],
        ["score", pump_model, sound, "--csv", mine],
        ["score", pump_model, sound, "--report", mine],
        ["score", pump_model, sound, "--csv", pump_model],
        ["watch", pump_model, sound, "--once", "--state", mine],
    ):
        assert asd(*words).exit_code == 2
    assert mine.read_text() == "mine"


def test_a_file_that_changes_in_mid_run_is_not_cached(
    run_small, own_data, write_manifest, tmp_path
):
    victim = own_data / "fan/test/normal_id_00_00000000.wav"
    original, expected = victim.read_bytes(), run_small(own_data, cache="calm").scores

    def meddle(stage, done, total):
        if stage == "Extracting" and not done:
            shutil.copy(own_data / "fan/test/anomaly_id_00_00000000.wav", victim)

    folders = {"output": tmp_path / "out", "cache": tmp_path / "cache"}
    with pytest.raises(asd_host.AsdError, match="changed during the run"):
        asd_host.run(write_manifest(), data=own_data, jobs=0, progress=meddle, **folders)
    victim.write_bytes(original)
    assert [v.score for v in run_small(own_data).scores] == [v.score for v in expected]


def test_a_passing_read_error_is_not_cached(job, monkeypatch):
    def fail(*_, **__):
        raise OSError(errno.EIO, os.strerror(errno.EIO))

    with monkeypatch.context() as patch, pytest.raises(asd_host.AsdError, match="Input/output"):
        patch.setattr("asd_host.audio.mono.to_float", fail)
        job()
    assert {verdict.status for verdict in job().scores} == {"ok"}
