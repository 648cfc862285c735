"""Time and peak memory at the size of DCASE 2020 and at a tenth of it, on simulated sound."""

import argparse
import math
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import psutil
import yaml
from speed_sounds import write_clips, write_hours

import asd_host
from asd_host.builtin import DEFAULT_MANIFEST

MANIFESTS = Path(__file__).resolve().parents[1] / "manifests"


def measure(job, scratch, *words, cpu_seconds=math.inf):
    """Run a command, and sample the resident memory of it and its workers ten times a second."""
    os.sync()
    began, together, largest = time.perf_counter(), 0, 0
    host = psutil.Popen(
        [sys.executable, "-m", "asd_host", *map(str, words)],
        cwd=scratch,
        env=os.environ | {"ASD_HOST_CACHE": str(scratch / "cache")},
        stdout=subprocess.DEVNULL,
    )
    while host.poll() is None:
        with suppress(psutil.NoSuchProcess):
            family = [host, *host.children(recursive=True)]
            sizes = [each.memory_info().rss for each in family]
            together, largest = max(together, sum(sizes)), max(largest, *sizes)
            if sum(each.cpu_times().user for each in family) > cpu_seconds:
                host.kill()
        time.sleep(0.1)
    if host.returncode > 0:
        sys.exit(f"{job} ended with status {host.returncode}")
    took = "stopped" if host.returncode else f"{time.perf_counter() - began:.1f} s"
    print(f"| {job} | {took} | {together / 1e6:,.0f} MB | {largest / 1e6:,.0f} MB |", flush=True)


def default(sounds, scratch):
    for train, test in (87, 48), (874, 474):
        data = write_clips(sounds, machines=23, train=train, test=test)
        (folder := scratch / data.name).mkdir()
        job = f"The default, 23 machines, {23 * (train + test):,} clips"
        measure(job, folder, "run", DEFAULT_MANIFEST, "--data", data)


def long(sounds, scratch):
    for hours in 1, 10:
        sound, model = write_hours(sounds, hours), scratch / f"{hours}.h5"
        fan = write_clips(sounds, machines=1, train=100, test=0)
        asd_host.fit(fan, model, cache=scratch / "fan")
        measure(f"`score`, {hours} h in one file", scratch, "score", model, sound)


def members(sounds, scratch):
    """Each is stopped after a minute of processor time, when it has all its data in hand."""
    data = write_clips(sounds, machines=4, train=874, test=4)
    ensemble, semivae = (
        yaml.safe_load((MANIFESTS / f"{name}.yaml").read_text()) for name in ("ensemble", "semivae")
    )
    for name, member in (ensemble["detectors"] | semivae["detectors"]).items():
        if "binary" not in name:  # those are the same networks on the same clips
            alone = {"detectors": {name: member | {"repeats": 1, "scope": "all"}}, "fusion": None}
            (path := scratch / f"{name}.yaml").write_text(yaml.safe_dump(ensemble | alone))
            job = f"`{name}`, one model of 3,496 clips"
            measure(job, scratch, "run", path, "--data", data, cpu_seconds=60)


def main():
    jobs = {job.__name__: job for job in (default, long, members)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", help=f"any of {', '.join(jobs)}; default: all")
    parser.add_argument("--sounds", type=Path, help="keep the simulated recordings (14 GB) here")
    arguments = parser.parse_args()
    print("| job | time | all processes | largest process |\n" + "|---" * 4 + "|", flush=True)
    with tempfile.TemporaryDirectory() as sounds:
        for name in arguments.jobs or jobs:
            with tempfile.TemporaryDirectory() as scratch:
                jobs[name]((arguments.sounds or Path(sounds)).resolve(), Path(scratch))


if __name__ == "__main__":
    main()
