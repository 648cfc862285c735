"""What sound is called after a change that is no fault: gain, stop, dead input, codec, outlier."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import av
import numpy as np
import soundfile
import soxr
from alarms_bench import RATE, Bench, kinds, noise, row, share, table, tally, through
from scipy import signal

from asd_host import Array
from asd_host.simulation import simulate


def states(bench: Bench) -> None:
    """What real normal recordings are called after a change that is no fault."""
    changes: dict[str, Callable[[Array], Array]] = {
        "none": lambda sound: sound,
        "gain +6 dB": lambda sound: sound * 2,
        "gain -6 dB": lambda sound: sound / 2,
        "gain +12 dB": lambda sound: sound * 4,
        "gain -12 dB": lambda sound: sound / 4,
        "replaced by rumble 20 dB down": lambda sound: noise(sound, -20, 0.95),
        "replaced by converter noise": lambda sound: noise(sound, -55) + 0.01,
        "second half zeroed": lambda sound: sound * (np.arange(len(sound)) < len(sound) / 2),
        "through 44.1 kHz": lambda sound: through(sound, 44100),
        "through 11.025 kHz": lambda sound: through(sound, 11025),
        "through 8 kHz": lambda sound: through(sound, 8000),
        "muffled (12 dB an octave above 1 kHz)": lambda sound: signal.sosfilt(
            signal.butter(2, 1000, fs=RATE, output="sos"), sound
        ),
    }
    named = defaultdict(list)
    for sounds in bench.machines():
        with bench.fit(sounds.train) as model:
            for name, change in changes.items():
                named[name] += [
                    kinds(model.score_samples(change(sound), RATE)) for sound in sounds.normal[:4]
                ]
            for name, pole in ("white", 0), ("pink", 0.9):
                named[f"replaced by {name} noise"].append(
                    kinds(model.score_samples(noise(sounds.normal[0], 0, pole), RATE))
                )
            named["(the real faults)"] += [
                kinds(model.score_samples(sound, RATE)) for sound in sounds.faulty
            ]
    table("change", "verdicts")
    for name, verdicts in named.items():
        row(name, tally(verdicts))


# name: the rate, and libsndfile's subtype or FFmpeg's encoder and bits a second
SAVED: dict[str, tuple[int, str, int]] = {
    "44.1 kHz 16-bit.wav": (44100, "PCM_16", 0),
    "48 kHz 24-bit.flac": (48000, "PCM_24", 0),
    "22.05 kHz float.wav": (22050, "FLOAT", 0),
    "16 kHz 8-bit.wav": (16000, "PCM_U8", 0),
    "8 kHz 16-bit.wav": (8000, "PCM_16", 0),
    "8 kHz 8-bit.wav": (8000, "PCM_U8", 0),
    "8 kHz mu-law.wav": (8000, "ULAW", 0),
    "8 kHz GSM.wav": (8000, "GSM610", 0),
    "MP3 128k.mp3": (48000, "libmp3lame", 128_000),
    "MP3 32k.mp3": (16000, "libmp3lame", 32_000),
    "MP3 16k.mp3": (16000, "libmp3lame", 16_000),
    "AAC 64k.m4a": (44100, "aac", 64_000),
    "AAC 16k.m4a": (16000, "aac", 16_000),
    "Opus 32k.opus": (48000, "libopus", 32_000),
    "Opus 16k.opus": (48000, "libopus", 16_000),
    "Opus 8k.opus": (48000, "libopus", 8_000),
}


def save(path: Path, sound: Array, rate: int, codec: str, bit_rate: int) -> Path:
    sound = soxr.resample(sound, RATE, rate)
    if not bit_rate:
        soundfile.write(path, sound, rate, codec)
        return path
    with av.open(path, "w") as output:
        stream = output.add_stream(codec, rate=rate, layout="mono", bit_rate=bit_rate)
        frame = av.AudioFrame.from_ndarray(sound[None], "fltp", "mono")
        frame.sample_rate, frame.pts = rate, 0
        output.mux(stream.encode(frame) + stream.encode(None))
    return path


def formats(bench: Bench) -> None:
    """A normal and a faulty recording of each real machine, saved anew."""
    moved, named = defaultdict(list), defaultdict(list)
    for sounds in bench.machines():
        with bench.fit(sounds.train) as model:
            for sound in (sounds.normal[0], sounds.faulty[0]):
                original = model.score_samples(sound, RATE)
                paths = [save(bench.scratch / name, sound, *how) for name, how in SAVED.items()]
                for verdict in model.score(*paths, jobs=1):
                    name = verdict.path.stem
                    if verdict.status == "ok":
                        moved[name].append(abs(verdict.score - original.score))
                    changed = kinds(verdict) != kinds(original)
                    named[name].append(kinds(verdict) if changed else "same")
    table("saved as", "verdicts", "change of score: median", "largest")
    for name, verdicts in named.items():
        sizes = [f"{f(moved[name]):.2f}" if moved[name] else "" for f in (np.median, max)]
        row(name, tally(verdicts), *sizes)


def outlier(bench: Bench) -> None:
    """One outlier among the real normal ones: is it named, and are faults still found?"""
    machines = list(bench.machines())
    table("added to the training set", "fits that name it", "fits that name another", "faults")
    for name in ("nothing", "a shout", "a simulated motor", "another machine", "a stopped machine"):
        hit, wrong, found = [], [], []
        for index, sounds in enumerate(machines):
            like = sounds.normal[0]
            seconds = np.arange(len(like)) / RATE
            voice = signal.sawtooth(2 * np.pi * 220 * seconds) * (np.abs(seconds - 1) < 0.5)
            added = {
                "nothing": [],
                "a shout": [like + 10 * like.std() * voice],
                "a simulated motor": [simulate("motor", seconds=len(like) / RATE)],
                "another machine": [np.resize(machines[index - 4].train[0], len(like))],
                "a stopped machine": [noise(like, -20, 0.95)],
            }[name]
            with bench.fit([*sounds.train, *added]) as model:
                (baseline,) = model.machines.values()
                its = [f"{len(sounds.train):04d}" in each for each in baseline.odd]
                hit.append(any(its))
                wrong.append(not all(its))
                found += [model.score_samples(s, RATE).alarm for s in sounds.faulty[:5]]
        row(name, f"{sum(hit)}/{len(hit)}", f"{sum(wrong)}/{len(wrong)}", share(found))
