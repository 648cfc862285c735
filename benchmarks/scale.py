"""Time and peak memory at the size of DCASE 2020 and at a tenth of it, on simulated sound."""

import argparse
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
from asd_host.manifest import DEFAULT_MANIFEST

ENSEMBLE = Path(__file__).resolve().parents[1] / "manifests" / "ensemble.yaml"


def measure(job, scratch, *words):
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
            sizes = [each.memory_info().rss for each in (host, *host.children(recursive=True))]
            together, largest = max(together, sum(sizes)), max(largest, *sizes)
        time.sleep(0.1)
    if host.returncode:
        sys.exit(f"{job} ended with status {host.returncode}")
    seconds = time.perf_counter() - began
    print(f"| {job} | {seconds:.1f} s | {together / 1e6:,.0f} MB | {largest / 1e6:,.0f} MB |")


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
    """One epoch of each member, on two types. `projection` needs the time of one more."""
    data = write_clips(sounds, machines=4, train=874, test=4)
    paper = yaml.safe_load(ENSEMBLE.read_text())
    for name, member in paper["detectors"].items():
        learns = member.pop("repeats", None)
        member["options"] = member.get("options", {}) | ({"epochs": 1} if learns else {})
        if "binary" in name:  # the same network on the same clips as its twin
            continue
        manifest = paper | {"detectors": {name: member | {"scope": "all"}}, "fusion": None}
        (path := scratch / f"{name}.yaml").write_text(yaml.safe_dump(manifest))
        job = f"`{name}` on 3,496 clips" + ", one epoch" * bool(learns)
        measure(job, scratch, "run", path, "--data", data)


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
