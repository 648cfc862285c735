"""What a user is told, from files through the default detector. The sound is simulated, except
where a test reads the shared recordings.
"""

import csv
import io
import struct
from functools import partial

import numpy as np
import pytest
import soundfile
import soxr
from scipy import signal, stats

import asd_host
from asd_host.builtin import DEFAULT_MANIFEST
from asd_host.simulation import simulate, write_dataset

RATE = 16000
pump = partial(simulate, "pump")


def slow(seconds, seed, **more):
    """A second operating condition: the same pump, a fifth slower and 6 dB quieter."""
    sound = pump(seconds=0.8 * seconds, seed=seed, rate=24000, **more)
    return soxr.resample(sound, 0.8 * 24000, RATE) / 2


def room(seconds):
    white = np.random.default_rng(0).normal(size=round(seconds * RATE))
    return 0.0005 * signal.lfilter([1], [1, -0.95], white)


def write(folder, sounds, rate=RATE):
    folder.mkdir(parents=True)
    for index, sound in enumerate(sounds):
        soundfile.write(folder / f"{index:03d}.wav", sound, rate)
    return folder


@pytest.fixture(scope="module")
def fit(tmp_path_factory):
    def fit(sounds, rate=RATE, **options):
        folder = write(tmp_path_factory.mktemp("fit") / "normal", sounds, rate)
        return asd_host.fit(folder, folder.parent / "model.h5", jobs=0, **options)

    return fit


@pytest.fixture(scope="module")
def long(fit):
    """Learned from one recording of five minutes."""
    return fit([pump(seconds=300)])


@pytest.fixture(scope="module")
def minute(fit):
    return fit([pump(seconds=60)])


def events(model, *parts):
    return model.score_samples(np.concatenate(parts), RATE).events


def spans(model, *parts):
    return [(event.kind, event.start, event.end) for event in events(model, *parts)]


def baseline(model):
    (only,) = model.machines.values()
    return only


BEFORE, AFTER = pump(seconds=22, seed=1), pump(seconds=20, seed=2)
NORMAL, LEAK = pump(seconds=5, seed=3), pump(seconds=5, seed=3, fault="leak")


def test_a_run_alarms_at_the_rate_asked_and_finds_faults(tmp_path, asd):
    write_dataset(tmp_path, kinds=["pump", "fan"], train=80, normal=100, faulty=10, seconds=1)
    manifest = tmp_path / "manifest.yaml"
    default = DEFAULT_MANIFEST.read_text()
    manifest.write_text(default + "alarm: {false_alarm_rate: 0.1}\n")
    asd("run", manifest, "--data", tmp_path, "--output", tmp_path / "out", "--jobs", 0)
    rows = list(csv.DictReader(io.StringIO((tmp_path / "out/scores.csv").read_text("utf-8-sig"))))
    normal, faulty = (
        sum(row["alarm"] == "1" for row in rows if f"{name}_id" in row["path"])
        for name in ("normal", "anomaly")
    )
    low, high = stats.binom.interval(0.95, 200, 0.1)
    assert low <= normal <= high and faulty >= 19


def test_backgrounds_that_training_never_heard(shared_data, tmp_path):
    folder = shared_data / "compressor" / "compressor"
    model = asd_host.fit(folder / "train", tmp_path / "model.h5", false_alarm_rate=0.05, jobs=0)
    verdicts = model.score(folder / "test", jobs=0)
    normal, faulty = (
        np.mean([v.alarm for v in verdicts if v.path.name.startswith(name)])
        for name in ("normal", "anomaly")
    )
    assert normal <= 0.10 and faulty > 0.45


def test_a_minute_is_said_to_be_little_and_still_hears(minute):
    (note,) = minute.notes
    assert "extrapolated" in note and "At least 9 minutes" in note
    assert not events(minute, pump(seconds=300, seed=5))
    assert spans(minute, BEFORE, LEAK, AFTER) == [("fault", 20, 30)]


def test_five_seconds_of_fault_are_the_one_event_in_half_an_hour(long):
    sound = pump(seconds=1800, seed=4)
    sound[1002 * RATE : 1007 * RATE] = LEAK
    (event,) = events(long, sound)
    assert (event.kind, event.start, event.end) == ("fault", 1000, 1010)
    assert event.change.change_db > 3 and 3000 < event.change.low_hz < event.change.high_hz < 7000


@pytest.mark.parametrize(
    ("middle", "line"),
    [
        (room(21), "the machine has stopped"),
        (np.zeros(21 * RATE), "no sound: check the microphone"),
        (np.random.default_rng(0).normal(0.01, 3e-5, 21 * RATE), "no sound: check the microphone"),
        (2 * pump(seconds=21, seed=6), "level alone changed: up 6 dB"),
        (pump(seconds=21, seed=6) / 4, "level alone changed: down 12 dB"),
    ],
    ids=["stopped", "digital silence", "dead microphone", "louder", "quieter"],
)
def test_what_is_no_fault_is_one_event_with_its_own_name(long, middle, line):
    (event,) = events(long, BEFORE, middle, AFTER)
    assert str(event).startswith(line)
    assert (event.start, event.end) == pytest.approx((22, 43), abs=3)


def test_a_bang_just_before_a_stop_is_a_fault(long):
    bang = np.concatenate([room(0.1) + 0.3 * np.sin(np.arange(1600)), room(20.9)])
    assert [kind for kind, *_ in spans(long, BEFORE, bang, AFTER)] == ["fault", "stopped"]


def test_operating_conditions_and_the_changes_between_them_are_normal(fit):
    model = fit([np.concatenate([pump(seconds=90), slow(60, 1)])])
    assert not baseline(model).odd
    assert not events(model, BEFORE, slow(61, 2), AFTER, slow(20, 3))
    for fault in (LEAK, slow(5, 4, fault="leak")):
        assert spans(model, fault) == [("fault", 0, 5)]


def test_an_operating_condition_that_is_added_stops_alarming(fit, long):
    later = slow(100, 2)
    assert events(long, later)
    model = fit([slow(60, 1)], add=long.path)
    assert not baseline(model).odd and not events(model, BEFORE, later, AFTER)
    for fault in (LEAK, slow(5, 4, fault="leak")):
        assert spans(model, fault) == [("fault", 0, 5)]


@pytest.mark.parametrize("seconds", [5, 25], ids=["one clip each", "five clips each"])
@pytest.mark.parametrize("odd", ["shout", "another machine", "stopped"])
def test_one_odd_recording_is_named_and_does_not_deafen(fit, seconds, odd):
    sounds = [pump(seconds=seconds, seed=seed) for seed in range(10, 19 if seconds == 5 else 15)]
    sounds[2] = {
        "shout": sounds[2] + 0.1 * signal.sawtooth(0.1 * np.arange(seconds * RATE)),
        "another machine": simulate("fan", seconds=seconds),
        "stopped": room(seconds),
    }[odd]
    model = fit(sounds)
    assert baseline(model).odd == ("002.wav",) and "002.wav" in "".join(model.notes)
    assert not events(model, NORMAL) and spans(model, LEAK) == [("fault", 0, 5)]


def test_a_stop_inside_the_training_sound_is_named_with_its_time(fit):
    model = fit([np.concatenate([pump(seconds=60), room(20), pump(seconds=40, seed=1)])])
    assert baseline(model).odd == ("000.wav 1:00-1:20",)
    assert "taken as standing still" in "".join(model.notes)


@pytest.mark.parametrize("learned_at", [16000, 44100, 48000])
def test_the_way_in_which_sound_is_saved_changes_nothing(fit, tmp_path, learned_at):
    model = fit([pump(seconds=60, rate=learned_at)], learned_at)
    for fault in (None, "leak"):
        sound, paths = pump(seconds=5, seed=3, fault=fault, rate=48000), []
        for name, rate, subtype, channels in [
            ("wav", 48000, "FLOAT", 1),
            ("wav", 16000, "PCM_16", 1),
            ("wav", 96000, "PCM_32", 2),
            ("flac", 44100, "PCM_24", 2),
            ("aiff", 22050, "PCM_16", 8),
        ]:
            paths.append(tmp_path / f"{rate}.{name}")
            frames = soxr.resample(sound, 48000, rate)[:, None] * (-1.0) ** np.arange(channels)
            soundfile.write(paths[-1], frames, rate, subtype)  # Its channels cancel.
        verdicts = model.score(*paths, jobs=0)
        assert [verdict.alarm for verdict in verdicts] == [bool(fault)] * 5
        assert np.ptp([verdict.score for verdict in verdicts]) < 0.1


def test_a_broken_recording_is_neither_health_nor_a_fault(long, tmp_path, asd):
    phone = soxr.resample(NORMAL, RATE, 8000)
    expected = {}
    for name, sound, rate, subtype, status in [
        ("phone", phone, 8000, "PCM_16", "low bandwidth"),
        ("gsm", phone, 8000, "GSM610", "low bandwidth"),
        ("upsampled", soxr.resample(phone, 8000, 48000), 48000, "PCM_16", "low bandwidth"),
        ("zeros", 0 * NORMAL, RATE, "PCM_16", "silent"),
        ("half", np.where(np.arange(5 * RATE) < 40000, NORMAL, 0), RATE, "PCM_16", "silent"),
        ("nan", np.append(NORMAL, np.nan), RATE, "FLOAT", "not finite"),
        ("header", NORMAL[:0], RATE, "PCM_16", "no samples"),
    ]:
        soundfile.write(tmp_path / f"{name}.wav", sound, rate, subtype)
        expected[f"{name}.wav"] = status
    result = asd("score", long.path, tmp_path, "--csv", tmp_path / "scores.csv", "--jobs", 0)
    rows = list(csv.DictReader(io.StringIO((tmp_path / "scores.csv").read_text("utf-8-sig"))))
    assert {r["path"].split("/")[-1]: r["status"].split(":")[0] for r in rows} == expected
    assert result.exit_code == 3 and not any(row["score"] for row in rows)


def test_a_fault_behind_an_unfinished_header_is_found(long, tmp_path):
    path = write(tmp_path / "new", [LEAK]) / "000.wav"
    data = path.read_bytes()
    path.write_bytes(data[:4] + struct.pack("<I", 36) + data[8:40] + bytes(4) + data[44:])
    assert [event.kind for event in long.score(path, jobs=0)[0].events] == ["fault"]


def test_no_file_from_a_real_device_passes_for_the_machine(shared_data, fit, asd):
    model = fit([pump(seconds=1, seed=seed) for seed in range(20)])
    result = asd("score", model.path, shared_data / "formats", "--jobs", 0)
    verdicts = [line.split()[0] for line in result.stdout.splitlines() if "/formats/" in line]
    assert len(verdicts) == 20 and set(verdicts) == {"ALARM", "NO"}
    for name, cause in {
        "amr_nb.amr": "low bandwidth",
        "android_video.mp4": "no audio stream",
        "cut_short.wav": "cut off",
        "header_only.wav": "no samples",
        "pcm24.wav": "too short",
        "silence_10s.mp3": "silent",
    }.items():
        assert f"{name}: {cause}" in result.stdout
