import io
import json
import signal
import sqlite3
import threading
import tracemalloc

import numpy as np
import pytest
import soundfile
import soxr

import asd_host
from asd_host.audio import wav_bytes
from asd_host.simulation import simulate


@pytest.fixture(scope="module")
def model(pump_model):
    return asd_host.load_model(pump_model)


@pytest.fixture(scope="module")
def leaky():
    """40 s, with a leak from 20 to 28 s."""
    sound, leak = (simulate("pump", seconds=40, seed=900, fault=fault) for fault in (None, "leak"))
    sound[20 * 16000 : 28 * 16000] = leak[20 * 16000 : 28 * 16000]
    return sound


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "in").mkdir()
    return tmp_path / "in"


@pytest.fixture
def watch(model, folder, tmp_path):
    def watch(handle, settle=0, **options):
        state = tmp_path / "state"
        asd_host.watch_folder(model, folder, handle, state=state, settle=settle, **options)

    return watch


def without_conditions(result):
    return [
        line for line in map(json.loads, result.stdout.splitlines()) if line["type"] != "condition"
    ]


def pcm(sound):
    return wav_bytes(sound, 16000)[44:]


def test_a_stream_gives_the_events_of_the_same_sound_in_a_file(asd, model, leaky, tmp_path):
    (tmp_path / "a.wav").write_bytes(wav_bytes(leaky, 16000))
    stored = json.loads(
        asd("score", model.path, tmp_path / "a.wav", "--json").stdout.split("\n")[0]
    )
    result = asd("watch", model.path, "-", "--keep-audio", tmp_path / "kept", input=pcm(leaky))
    begun, over, end = without_conditions(result)
    assert (begun["ongoing"], begun["start"], over["ongoing"]) == (True, 20, False)
    assert (result.exit_code, end["kind"], end["start"]) == (0, "no data", 40)
    for key in "kind", "start", "end", "score", "member", "change", "text", "model":
        assert over[key] == stored[key]
    np.testing.assert_allclose(soundfile.read(over["audio"])[0], leaky[320_000:448_000], atol=1e-4)


def test_a_stream_of_another_rate_and_two_channels(model, leaky):
    fast = soxr.resample(leaky, 16000, 48000)
    stream = io.BytesIO(np.stack([0 * fast, fast], axis=1).astype("<f4").tobytes())
    options = {"rate": 48000, "channels": 2, "channel": 2, "format": "f32le"}
    *_, over, _ = asd_host.watch_stream(model, stream, **options)
    assert (over.kind, over.start, over.end) == ("fault", 20, 28)


def test_a_stream_runs_in_constant_memory(model, leaky, monkeypatch):
    monkeypatch.setattr("asd_host.pipeline.verdicts._RECENT_CLIPS", 10)
    stream = io.BytesIO(pcm(leaky) * 8)
    tracemalloc.start()
    try:
        events = asd_host.watch_stream(model, stream)
        held = [tracemalloc.get_traced_memory()[0] for event in events if not event.ongoing]
    finally:
        tracemalloc.stop()
    assert len(held) == 8
    assert max(held[4:]) < max(held[:4]) + 200_000


def test_after_a_stop_no_file_is_skipped_or_repeated(watch, folder, leaky):
    for name in "abc":
        (folder / f"{name}.wav").write_bytes(wav_bytes(leaky[:32000], 16000))
    seen, stop = [], threading.Event()

    def stop_at_the_second(verdict):
        assert signal.getsignal(signal.SIGINT) is before
        if verdict.path.stem == "b":
            stop.set()
        seen.append(verdict.path.stem)

    before = signal.getsignal(signal.SIGINT)
    watch(stop_at_the_second, stop=stop)
    assert seen == ["a", "b"]
    (folder / "0.wav").write_bytes(wav_bytes(leaky[:32000], 16000))
    watch(stop_at_the_second, once=True)
    assert seen == ["a", "b", "0", "c"]


def test_a_folder_prints_events_and_goes_on_past_a_bad_file(asd, model, folder, leaky, tmp_path):
    (folder / "a.wav").write_text("no sound")
    (folder / "b.wav").write_bytes(wav_bytes(leaky, 16000))
    options = ["--once", "--settle", 0, "--state", tmp_path / "s", "--keep-audio", tmp_path / "k"]
    result = asd("watch", model.path, folder, *options)
    bad, event, good = without_conditions(result)
    assert result.exit_code == 3
    assert (bad["alarm"], good["alarm"], event["start"]) == (None, True, 20)
    assert soundfile.info(event["audio"]).duration == 8


def test_a_state_file_serves_one_watch_at_a_time(watch, folder, leaky):
    (folder / "a.wav").write_bytes(wav_bytes(leaky[:32000], 16000))
    with pytest.raises(asd_host.UsageError, match="another watch is running"):
        watch(lambda _: watch(print, once=True), once=True)


def test_anothers_database_is_left_alone(watch, tmp_path):
    sqlite3.connect(tmp_path / "state", isolation_level=None).execute("CREATE TABLE mine (x)")
    before = (tmp_path / "state").read_bytes()
    with pytest.raises(asd_host.UsageError, match="made by another program"):
        watch(print, once=True)
    assert (tmp_path / "state").read_bytes() == before


@pytest.mark.parametrize(("seconds", "kept"), [(30, 30), (80, 60)])
def test_the_first_minute_of_a_long_event_is_kept(model, tmp_path, seconds, kept):
    leak = simulate("pump", seconds=seconds, fault="leak")
    *_, over, _ = asd_host.watch_stream(model, io.BytesIO(pcm(leak)), keep_audio=tmp_path)
    assert over.end == seconds
    np.testing.assert_allclose(soundfile.read(over.audio)[0], leak[: kept * 16000], atol=1e-4)


def test_a_file_of_an_unknown_machine_is_scored_once_it_is_named(
    run_small, folder, leaky, tmp_path
):
    (folder / "a.wav").write_bytes(wav_bytes(leaky[:16000], 16000))
    model, seen = run_small().model, []
    for machine in None, "pump", "pump":
        options = {"state": tmp_path / "state", "settle": 0, "once": True}
        asd_host.watch_folder(model, folder, seen.append, machine=machine, **options)
    assert [verdict.status.partition(":")[0] for verdict in seen] == ["unknown machine", "ok"]


def test_what_a_plugin_prints_stays_out_of_the_json_lines(asd, run_small, unruly, simulated):
    member = {"lot": {"use": "unruly", "options": {"how": "print"}}}
    path = run_small(plugins=[unruly], detectors=member).output
    folder = ["--once", "--settle", 0, "--state", path / "state"]
    for command, *options in ["watch", *folder], ["score", "--json", "--jobs", 0]:
        result = asd(command, path, simulated / "fan/test", "--plugin", unruly, *options)
        assert "chatter" in result.stderr
        assert len([json.loads(line) for line in result.stdout.splitlines()]) >= 6
