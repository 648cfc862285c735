"""Pipe the real arecord, SoX and FFmpeg into the stream reader, past the sizes that a WAV states.

Each pipeline makes 16-bit sound at 16 kHz as fast as it can; no sound card is needed. It moves
gigabytes, so it is not part of the tests:

    python scripts/try_pipes.py [--gib 4.1] [NAME ...]
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from asd_host.audio.resampling import resample
from asd_host.builtin.formats.stream import read_pcm

RATE = 16_000
# The null device alone leaves its buffer as it finds it.
ALSA = 'pcm.!default { type file slave.pcm { type null } file "/dev/null" infile "/dev/zero" }'
ARECORD = "arecord -q -f S16_LE -r 16000"
PIPELINES = {
    "arecord-raw": ARECORD + " -t raw | head -c {bytes}",
    "arecord-wav": ARECORD + " | head -c $(({bytes} + 44))",
    "arecord-loop": "for _ in 1 2; do " + ARECORD + " -s $(({samples} / 2)); done",
    "sox": "head -c {bytes} /dev/zero | sox -V1 -t raw -r 16000 -e signed -b 16 - -t wav -",
    "ffmpeg": "ffmpeg -v error -f lavfi "
    "-i sine=r=16000:samples_per_frame=16000:d={seconds} -f wav -",
}


def count_samples(command: str, environment: dict[str, str]) -> int:
    with subprocess.Popen(command, shell=True, stdout=subprocess.PIPE, env=environment) as recorder:
        layout = {"source_rate": RATE, "channels": 1, "format": "s16le"}
        blocks = resample(read_pcm(recorder.stdout, channel=lambda: 1, **layout), RATE)
        return sum(map(len, blocks))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(PIPELINES))
    parser.add_argument("--gib", type=float, default=4.1, help="sound to send through each pipe")
    arguments = parser.parse_args()
    seconds = round(arguments.gib * 2**30 / (2 * RATE))
    sent, failed = seconds * RATE, False
    with tempfile.TemporaryDirectory() as folder:
        (config := Path(folder, "alsa.conf")).write_text(ALSA)
        environment = os.environ | {"ALSA_CONFIG_PATH": str(config)}
        for name in arguments.names or PIPELINES:
            if not shutil.which(program := name.partition("-")[0]):
                print(f"{name}: skipped, {program} is not installed")
                continue
            command = PIPELINES[name].format(seconds=seconds, samples=sent, bytes=2 * sent)
            began = time.monotonic()
            read = count_samples(command, environment)
            # Without -t raw, arecord itself stops at 2 GiB.
            expected = min(sent, 2**30) if name == "arecord-wav" else sent
            expected = min(sent, 2**31) if name == "arecord-loop" else expected
            failed |= read != expected
            print(
                f"{name}: {read:,} of {sent:,} samples in {time.monotonic() - began:.0f} s"
                + ("" if read == expected else f", where {expected:,} were expected"),
                flush=True,
            )
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
