"""A stream that stalls, ends or is stopped, through real pipes and signals."""

import io
import json
import os
import shutil
import signal
import subprocess
import sys
import time
from contextlib import closing

import numpy as np
import pytest
import soundfile

import asd_host
from asd_host.audio import wav_bytes
from asd_host.simulation import simulate


def pcm(seconds, fault=None, seed=900):
    return wav_bytes(simulate("pump", seconds=seconds, seed=seed, fault=fault), 16000)[44:]


def brief(events):
    return [(event.kind, event.ongoing) for event in events]


@pytest.fixture(scope="module")
def model(pump_model):
    return asd_host.load_model(pump_model)


@pytest.fixture
def start(pump_model, tmp_path):
    started = []

    def start(*words, model=pump_model):
        words = [sys.executable, "-m", "asd_host", "watch", model, *map(str, words)]
        pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
        started.append(subprocess.Popen(words, cwd=tmp_path, bufsize=0, **pipes))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        with process:
            pass


def lines_until(process, **wanted):
    lines = []
    while not lines or not lines[-1].items() >= wanted.items():
        lines.append(json.loads(process.stdout.readline()))
    return lines


def test_a_stall_and_the_return_are_events_and_the_heart_beats_on(start):
    process = start("-", "--timeout", 0.5, "--heartbeat", 0.2)
    process.stdin.write(pcm(4))
    assert "given no sound" in lines_until(process, kind="no data", ongoing=True)[-1]["text"]
    assert lines_until(process, type="heartbeat")[-1]["no_data"]
    process.stdin.write(pcm(4, seed=1))
    assert "returned" in lines_until(process, kind="no data", ongoing=False)[-1]["text"]
    process.stdin.close()
    assert lines_until(process, text="no data: the stream has ended")[-1]["ongoing"]
    assert process.wait(20) == 0


@pytest.mark.parametrize(
    ("data", "before"),
    [(b"", 0), (pcm(0.3), 0), (pcm(8, "leak"), 2)],
    ids=["empty", "short", "fault"],
)
def test_the_end_of_a_stream_is_no_recovery(model, data, before):
    events = list(asd_host.watch_stream(model, io.BytesIO(data)))
    assert brief(events) == [*[("fault", True), ("fault", False)][:before], ("no data", True)]


def test_a_stream_that_is_refused_still_ends_in_no_data(asd, pump_model):
    result = asd("watch", pump_model, "-", "--channels", 2, "--channel", 3, input=pcm(4))
    assert (result.exit_code, json.loads(result.stdout.splitlines()[-1])["kind"]) == (3, "no data")


def test_leaving_the_loop_frees_a_stalled_stream(model):
    reading, writing = os.pipe()
    with (
        os.fdopen(writing, "wb"),
        os.fdopen(reading, "rb") as stream,  # closing it waits for any thread that is reading
        closing(asd_host.watch_stream(model, stream, timeout=0.1)) as events,
    ):
        assert brief([next(events)]) == [("no data", True)]
    assert stream.closed


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, -15)])
def test_a_signal_closes_events_and_keeps_their_sound(start, tmp_path, stop, status):
    process = start("-", "--keep-audio", "kept", "--heartbeat", 0.05)
    process.stdin.write(pcm(12, "leak"))
    lines_until(process, type="heartbeat", recordings=6)
    process.send_signal(stop)
    over = lines_until(process, kind="fault", ongoing=False)[-1]
    assert process.wait(20) == status
    assert over["end"] == soundfile.info(tmp_path / over["audio"]).duration == 12


def test_a_watch_whose_reader_has_stopped_reading_can_be_stopped(start, tmp_path):
    (tmp_path / "in").mkdir()
    for number in range(600):
        (tmp_path / "in" / f"{number:0200}.wav").write_text("no sound")
    process = start("in", "--settle", 0, "--state", "state")
    process.stdout.read(1)
    time.sleep(1)
    process.terminate()
    assert process.wait(20) in (143, -15)


def test_a_stream_goes_on_with_a_replaced_model(start, pump_model, tmp_path):
    path = shutil.copy(pump_model, tmp_path / "m.h5")
    process = start("-", "--heartbeat", 0.05, model=path)
    process.stdin.write(pcm(8, "leak"))
    old = lines_until(process, kind="fault")[-1]["model"]
    soundfile.write(tmp_path / "a.wav", simulate("pump", seconds=60, fault="leak", rate=8000), 8000)
    new = asd_host.fit(tmp_path / "a.wav", path)
    closed = [line for line in lines_until(process, model=new.id) if line["type"] == "event"]
    assert [(line["model"], line["ongoing"], line["end"]) for line in closed] == [(old, False, 8)]
    process.stdin.write(pcm(20, "leak", seed=1))
    process.stdin.close()
    events = [line for line in lines_until(process, kind="no data") if line["type"] == "event"]
    assert [(line["kind"], line["start"]) for line in events] == [("no data", 28)]
    assert f"Model {new.id} takes over".encode() in process.stderr.read()


@pytest.mark.parametrize(
    ("kind", "spoil"),
    [
        ("frozen", lambda sound: np.resize(sound[:1024], len(sound))),
        ("frozen", lambda sound: np.resize(sound[:40000], len(sound))),
        ("clipped", lambda sound: (50 * sound).clip(-1, 1)),
        ("silent", lambda sound: np.random.default_rng(0).normal(0, sound.std(), len(sound))),
    ],
)
@pytest.mark.parametrize("begins", [10, 10.5, 11, 11.8])
def test_a_bad_signal_in_a_stream_is_one_event_and_no_fault(model, kind, spoil, begins):
    sound = simulate("pump", seconds=44, seed=900)
    first, last = round(begins * 16000), round((begins + 20) * 16000)
    sound[first:last] = spoil(sound[first:last])
    events = list(asd_host.watch_stream(model, io.BytesIO(wav_bytes(sound, 16000))))
    assert brief(events) == [(kind, True), (kind, False), ("no data", True)]
    assert (events[1].start, events[1].end) == pytest.approx((begins, begins + 20), abs=4)
