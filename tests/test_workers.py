import os
import signal
import subprocess
import sys
import time
from functools import partial

import psutil
import pytest

import asd_host
from asd_host.workers import Task, Workers


def unruly_sections(**options):
    use = {"use": "unruly", "options": options}
    return {"features": {"loud": use}, "detectors": {"lot": use}, "fusion": use}


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.02)
    return found


def test_scores_are_the_same_here_in_threads_and_in_processes(run_small, monkeypatch):
    def scores(jobs, cache):
        return [(v.score, v.members) for v in run_small(jobs=jobs, cache=cache).scores]

    here = scores(0, "here")
    with monkeypatch.context() as patch:
        patch.setattr("asd_host.workers.pool.start_processes", None)  # a small job starts none
        assert scores(3, "threads") == here
    monkeypatch.setattr("asd_host.workers.pool._SMALL_SECONDS", 0)
    assert scores(2, "processes") == here


@pytest.mark.parametrize(
    ("when", "how", "message"),
    [
        ("extract", "nan", r'features "loud" .* from \S+wav: extract returned NaN'),
        ("extract", "shape", r'features "loud" .* from \S+wav: extract returned shape \(3,\)'),
        ("extract", "refuse", r'features "loud" .* from \S+wav: damaged: as asked'),
        ("fit", "raise", r'member "lot" .* fitting \w+/00: ZeroDivisionError'),
        ("fit", "object", r'member "lot" .* fitting \w+/00: fit returned object under "model"'),
        ("score", "nan", r'member "lot" .* scoring \S+wav: it returned nan'),
        ("score", "shape", r'member "lot" .* scoring \S+wav: it returned shape \(3,\)'),
        ("score", "exit", r'member "lot" .* scoring \S+wav: SystemExit'),
        ("fuse", "nan", r'fuser "unruly" failed while fusing .*: it returned nan'),
    ],
)
def test_a_failing_plugin_is_named_with_its_clip(run_small, unruly, tmp_path, when, how, message):
    with pytest.raises(asd_host.PluginError, match=message):
        run_small(plugins=[unruly], **unruly_sections(when=when, how=how))
    assert not list((tmp_path / "out").iterdir())


def test_a_plugin_that_kills_its_worker_is_named_with_its_clip(run_small, unruly):
    message = r'member "lot" \(unruly\) killed its worker while scoring \S+wav'
    with pytest.raises(asd_host.PluginError, match=message):
        run_small(plugins=[unruly], jobs=1, **unruly_sections(when="score", how="kill"))


def test_a_worker_that_dies_once_costs_nothing(run_small, unruly, tmp_path):
    dying = unruly_sections(when="fit", how="kill-once", mark=str(tmp_path / "died"))
    run = run_small(plugins=[unruly], jobs=1, **dying)
    assert (tmp_path / "died").exists()
    calm = run_small(plugins=[unruly], **unruly_sections())
    assert [v.score for v in run.scores] == [v.score for v in calm.scores]


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_no_worker_outlives_the_host(write_manifest, simulated, unruly, tmp_path, stop, status):
    (marks := tmp_path / "marks").mkdir()
    manifest = write_manifest(**unruly_sections(when="fit", how="hang", mark=str(marks)))
    words = ["run", manifest, "--data", simulated, "--plugin", unruly, "--jobs", "1"]
    host = subprocess.Popen(
        [sys.executable, "-m", "asd_host", *words],
        cwd=tmp_path,
        preexec_fn=partial(signal.signal, signal.SIGINT, signal.SIG_DFL),
    )
    until(lambda: list(marks.iterdir()))
    children = psutil.Process(host.pid).children(recursive=True)
    host.send_signal(stop)
    assert host.wait(30) == status

    def gone(child):
        try:
            return child.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    assert children
    until(lambda: all(map(gone, children)), 30)


def test_an_interrupt_ends_tasks_in_threads_at_their_next_clip():
    clips = []

    def endless(reporter):
        for clip in range(6000):
            clips.append(clip)
            reporter.advance(0.5)
            time.sleep(0.01)

    def interrupt(stage, done, total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), Workers(2, interrupt) as workers:
        workers.run("Stage", [Task(endless, 1, thread_safe=True)] * 3)
    assert max(clips) < 5999


@pytest.mark.parametrize("declared", [True, False])
def test_a_component_runs_in_the_hosts_threads_only_if_it_says_so(run_small, tmp_path, declared):
    plugin = tmp_path / "where.py"
    plugin.write_text(
        "import os, asd_host\n"
        "class Where(asd_host.Detector):\n"
        f"    thread_safe = {declared}\n"
        "    def score(self, clip): return os.getpid()\n"
        "@asd_host.hookimpl\n"
        "def asd_detectors(): return [Where]\n"
    )
    run = run_small(plugins=[plugin], jobs=2, detectors={"pid": {"use": "where"}})
    again = run.model.score(run.scores[0].path, jobs=2)
    assert {v.members["pid"] == os.getpid() for v in [*run.scores, *again]} == {declared}
