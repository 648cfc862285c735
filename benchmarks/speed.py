"""Time asd-host beside its peers, for docs/speed.md. Run it on an idle machine."""

import argparse
import compileall
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from speed_jobs import MIMII, ROWS, Places


def time_here(row, side, sounds, scratch):
    work = getattr(ROWS[row], side)(Places(Path(sounds), Path(scratch)))
    os.sync()  # or the disk would still be busy with the recordings
    began = time.perf_counter()
    remark = work()
    print(json.dumps([time.perf_counter() - began, remark]))


def time_apart(row, side, sounds, folder):
    if isinstance(seconds := getattr(ROWS[row], side), float):
        return seconds, None
    (scratch := folder / side).mkdir()
    done = subprocess.run(
        [sys.executable, __file__, "--side", row, side, sounds, scratch],
        env=os.environ | {"ASD_HOST_CACHE": str(scratch / "cache")},
        capture_output=True,
        text=True,
    )
    if done.returncode:
        sys.exit(done.stderr)
    return json.loads(done.stdout.splitlines()[-1])


def print_row(name, sounds):
    row = ROWS[name]
    if row.real and not MIMII.is_dir():
        print(f"| {row.job} | {row.against} | skipped: no recordings in {MIMII} |")
        return
    with tempfile.TemporaryDirectory() as folder:
        peer, theirs = time_apart(name, "peer", sounds, Path(folder))
        ours, own = time_apart(name, "ours", sounds, Path(folder))
    target = f"{row.target:g}x" + " (missed)" * (peer / ours < row.target)
    remarks = f"{own}; peer {theirs}" if own and theirs else ""
    cells = row.job, row.against, f"{ours:.3g} s", f"{peer:.4g} s", f"{peer / ours:.1f}x", target
    print("|", " | ".join([*cells, remarks]), "|", flush=True)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("rows", nargs="*", help=f"any of {', '.join(ROWS)}; default: all")
    parser.add_argument("--sounds", type=Path, help="keep the simulated recordings (5 GB) here")
    parser.add_argument("--side", nargs=4, help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.side:
        time_here(*arguments.side)
        return
    # pip has compiled the peers, but does not compile an editable install.
    root = Path(__file__).resolve().parents[1]
    for package in root / "asd_host", *root.glob("plugins/*/asd_*"):
        compileall.compile_dir(package, quiet=1)
    print("| job | peer | asd-host | peer | ratio | target | results |\n" + "|---" * 7 + "|")
    with tempfile.TemporaryDirectory() as sounds:
        for name in arguments.rows or ROWS:
            print_row(name, (arguments.sounds or Path(sounds)).resolve())


if __name__ == "__main__":
    main()
