"""A real scheduler and two real workers, on loopback."""

import json
import os
import subprocess
import sys
import time

import pytest
from distributed import Client

import asd_host
from asd_host.registry.digests import Code


@pytest.fixture(scope="module")
def scheduler(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dask")
    file = folder / "scheduler.json"
    common = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    common += ["--scheduler-file", file]
    worker = ["worker", "--nthreads", "1", "--no-nanny"]
    processes = [
        subprocess.Popen([sys.executable, "-m", "dask", *words, *common], cwd=folder)
        for words in (["scheduler", "--port", "0"], worker, worker)
    ]
    try:
        deadline = time.monotonic() + 120
        while not (file.exists() and file.read_text().endswith("}")):
            assert time.monotonic() < deadline
            time.sleep(0.1)
        address = json.loads(file.read_text())["address"]
        with Client(address) as client:
            client.wait_for_workers(2, timeout=120)
        yield address
    finally:
        for process in processes:
            process.kill()
            process.wait()


@pytest.fixture
def run_there(scheduler, write_manifest, simulated, tmp_path):
    def run(plugins=(), **sections):
        return asd_host.run(
            write_manifest(**sections),
            data=simulated,
            output=tmp_path / "there",
            cache=tmp_path / "shared",
            scheduler=scheduler,
            plugins=plugins,
        )

    return run


def scores(run):
    return [(verdict.score, verdict.members) for verdict in run.scores]


def test_a_cluster_gives_the_scores_of_a_local_run(run_there, run_small):
    there = run_there()
    assert there.work["fitting"] == 4
    assert scores(there) == scores(run_small())


@pytest.mark.parametrize("differs", ["plugin", "host"])
def test_a_worker_with_other_code_is_named_before_work_starts(
    run_there, unruly, tmp_path, monkeypatch, differs
):
    plugin = tmp_path / "moody.py"
    plugin.write_text(f"{unruly.read_text()}\nassert os.getpid() == {os.getpid()}\n")
    message = 'plugin "moody" .* failed to load'
    if differs == "host":
        monkeypatch.setattr("asd_host.api.training.code_of", lambda _: Code("other", {}))
        message = "has other code in asd_host.pipeline"
    with pytest.raises(asd_host.UsageError, match=rf"worker tcp://127\.0\.0\.1:\d+: .*{message}"):
        run_there([plugin], detectors={"lot": {"use": "moody"}})
    assert not list(tmp_path.glob("shared/*/*.h5"))


def test_a_worker_killed_in_mid_task_loses_nothing(run_there, run_small, unruly, tmp_path):
    """Last in this file: it leaves one worker."""
    options = {"when": "fit", "how": "kill-once", "mark": str(tmp_path / "died")}
    member = {"lot": {"use": "unruly", "options": options}}
    there = run_there([unruly], detectors=member)
    assert (tmp_path / "died").exists()
    assert scores(there) == scores(run_small(plugins=[unruly], detectors=member))
