"""A watched folder over time, on a clock that the tests move."""

import os
import shutil
import sqlite3
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

import asd_host
from asd_host.audio import wav_bytes
from asd_host.builtin import DEFAULT_MANIFEST
from asd_host.builtin.watch.notices import log
from asd_host.builtin.watch.scanner import Scanner
from asd_host.simulation import simulate
from asd_host.store.stamps import Stamp

DATA = Path(__file__).parent / "data"
NORMAL, OTHER, LEAK = (
    wav_bytes(simulate("pump", seconds=2, seed=seed, fault=fault), 16000)
    for seed, fault in [(900, None), (901, None), (902, "leak")]
)


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "in").mkdir()
    return tmp_path / "in"


@pytest.fixture
def watch(pump_model, folder, tmp_path, monkeypatch):
    """Watch for so many seconds, doing each of ``steps`` at its time."""
    clock = SimpleNamespace(now=0.0, time_ns=time.time_ns)
    clock.monotonic = lambda: clock.now
    for module in "folder", "intake", "liveness", "pending", "scanner":
        monkeypatch.setattr(f"asd_host.builtin.watch.{module}.time", clock)

    def watch(seconds, steps=None, model=pump_model, each=None, **options):
        seen = SimpleNamespace(verdicts=[], events=[], notes=[], heartbeats=[], changes=[])
        stop, steps, clock.now = threading.Event(), dict(steps or {}), 0.0

        def sleep(_):
            clock.now += 0.5
            steps.pop(clock.now, lambda: None)()
            if clock.now >= seconds:
                stop.set()

        def notify(notice):
            lists = {
                asd_host.Event: seen.events,
                asd_host.Heartbeat: seen.heartbeats,
                asd_host.Status: seen.changes,
            }
            lists.get(type(notice), seen.notes).append((clock.now, notice))

        def handle(verdict):
            seen.verdicts.append(verdict)
            if each:
                each(seen, clock)

        clock.sleep = sleep
        options = {"state": tmp_path / "state", "notify": notify, "stop": stop} | options
        asd_host.watch_folder(asd_host.load_model(model), folder, handle, **options)
        seen.names = [verdict.path.name for verdict in seen.verdicts]
        seen.losses = [(now, event.ongoing) for now, event in seen.events]
        seen.said = " ".join(str(notice) for _, notice in seen.events + seen.notes)
        assert {event.kind for _, event in seen.events} <= {"no data"}
        return seen

    return watch


@pytest.fixture
def put(folder):
    def put(name, data=NORMAL):
        def write():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(data)

        return write

    return put


def test_a_folder_that_goes_away_is_reported_and_waited_for(watch, folder, put):
    put("a.wav")()
    away = folder.with_name("away")

    def come_back():
        (away / "b.wav").write_bytes(LEAK)
        away.rename(folder)

    seen = watch(40, {10: lambda: folder.rename(away), 30: come_back})
    assert seen.names == ["a.wav", "b.wav"]
    assert seen.losses == [(10, True), (32, False)]
    assert "it is gone" in seen.said and "sound has returned after 30 s" in seen.said


@pytest.mark.parametrize("denied", ["in", "night"])
def test_a_folder_that_cannot_be_read_is_reported_once(watch, put, monkeypatch, denied):
    put("night/a.wav")()
    real, broken = os.scandir, [True]

    def scandir(path):
        if broken and Path(path).name == denied:
            raise PermissionError(13, "Permission denied")
        return real(path)

    monkeypatch.setattr(os, "scandir", scandir)
    seen = watch(30, {20: broken.clear})
    assert (seen.names, seen.losses) == (["a.wav"], [(0, True), (22, False)])
    assert seen.said.count("Permission denied") == 1


@pytest.mark.parametrize(("interval", "patience"), [(5, 50), (40, 120)])
def test_a_folder_that_stops_getting_files_is_reported_after_its_usual_intervals(
    watch, put, interval, patience
):
    last = 5 * interval
    steps = {n * interval: put(f"{n}.wav") for n in range(1, 6)} | {last + 200: put("back.wav")}
    seen = watch(last + 210, steps)
    assert seen.losses == [(last + 2 + patience + 0.5, True), (last + 202, False)]


def test_the_files_that_are_there_show_the_usual_interval(watch, folder, put):
    for hour in range(4):
        put(f"{hour}.wav")()
        os.utime(folder / f"{hour}.wav", (0, 1e9 + 100 * hour))
    assert watch(400).losses == [(302.5, True)]
    assert watch(20, timeout=10).losses == [(10.5, True)]


def test_one_machine_of_a_plant_falls_silent(watch, put, run_small):
    steps = {n: put(f"pump/{n}.wav", NORMAL) for n in range(5, 100, 5)}
    seen = watch(100, steps | {1: put("fan/1.wav")}, model=run_small().output, settle=0)
    assert [(now, str(event.machine)) for now, event in seen.events] == [(51.5, "fan/00")]


def test_a_file_that_never_settles_is_named_although_others_come(watch, folder, put):
    steps = {n: put("latest.wav", NORMAL[: 50 + n]) for n in range(1, 90)}
    steps |= {n + 0.5: put(f"{n}.wav") for n in range(1, 90, 10)}
    seen = watch(90, steps)
    assert seen.said.count("latest.wav has not stopped changing") == 1
    assert [ongoing for _, ongoing in seen.losses] == [True, False]


def test_a_deleted_file_is_a_loss_and_a_renamed_one_is_not(watch, folder, put):
    steps = {1: put("a.wav"), 2: lambda: (folder / "a.wav").rename(folder / "b.wav")}
    seen = watch(20, steps | {10: put("c.wav"), 11: (folder / "c.wav").unlink})
    assert seen.names == ["b.wav"]
    assert [str(event) for _, event in seen.events] == [
        "no data: c.wav was deleted before it was scored"
    ]


@pytest.mark.parametrize("stated", ["whole length", "no length"])
def test_a_file_is_not_scored_while_its_recorder_pauses(watch, put, stated):
    whole = wav_bytes(simulate("pump", seconds=10), 16000)
    header = whole[:44] if stated == "whole length" else whole[:40] + bytes(4)
    put("a.wav", header + whole[44:200_044])()
    (verdict,) = watch(30, {10: put("a.wav", whole)}).verdicts
    assert len(verdict.clips) == 5


def test_what_is_passed_over_is_named_once_with_its_cause(watch, folder, put):
    put("notes.txt")()
    os.mkfifo(folder / "pipe.wav")
    (folder / "gone.wav").symlink_to("nowhere")
    (folder / "loop").symlink_to(folder)
    steps = {3: put(".hidden.wav"), 4: put("b.wav.part"), 6: put("day/c.raw")}
    seen = watch(30, steps | {5: lambda: (folder / "b.wav.part").rename(folder / "b.wav")})
    assert seen.names == ["b.wav"]
    assert sorted(note.partition("(")[2] for _, note in seen.notes) == [
        "a broken link, or not permitted): gone.wav",
        "a link to a covered folder): loop/",
        "a pipe or a device): pipe.wav",
        "hidden): .hidden.wav",
        "no recording by its suffix): day/c.raw",
        "no recording by its suffix): notes.txt",
    ]


def test_a_heartbeat_comes_at_the_interval_set(watch, put):
    seen = watch(65, {1: put("a.wav")}, heartbeat=20)
    beats = [
        (now, beat.recordings, beat.quiet_seconds, beat.no_data) for now, beat in seen.heartbeats
    ]
    assert beats == [(20, 1, 17, False), (40, 1, 37, False), (60, 1, 57, True)]
    assert not watch(65, heartbeat=0).heartbeats


@pytest.mark.parametrize("restart", [False, True])
def test_content_decides_what_is_scored_again(watch, folder, put, restart):
    def rewrite(data):
        def write():
            time.sleep(0.02)
            put("a.wav", data)()
            os.utime(folder / "a.wav", (1e9, 1e9))

        return write

    steps = [rewrite(NORMAL), rewrite(LEAK), (folder / "a.wav").touch, put("b.wav", LEAK)]
    if restart:
        verdicts = [v for step in steps for v in watch(5, {0.5: step}).verdicts]
    else:
        verdicts = watch(40, dict(zip([1, 10, 20, 30], steps, strict=True))).verdicts
    found = [(verdict.path.name, verdict.alarm) for verdict in verdicts]
    assert found == [("a.wav", False), ("a.wav", True), ("b.wav", True)]


def test_a_card_whose_stamps_never_change_is_read_again(watch, put, monkeypatch):
    def timeless(path):
        return Stamp(len(NORMAL), 0, 0, 0) if Path(path).is_file() else None

    monkeypatch.setattr("asd_host.builtin.watch.intake.stamp_of", timeless)
    seen = watch(30, {1: put("a.wav"), 10: put("a.wav", LEAK)})
    assert [verdict.alarm for verdict in seen.verdicts] == [False, True]


def test_a_list_of_the_first_release_is_trusted_and_then_followed(watch, folder, put, tmp_path):
    shutil.copy(DATA / "watch-list-0" / "list.sqlite", tmp_path / "state")
    sound = (DATA / "format-1" / "normal.flac").read_bytes()

    def names(data):
        if data:
            time.sleep(0.02)
            put("day/a.flac", data)()
            os.utime(folder / "day/a.flac", (1.7e9, 1.7e9))
        return watch(40, once=True).names

    assert names(sound) == names(None) == []
    assert names(sound[:-1] + b"?") == ["a.flac"]


def test_a_new_file_goes_before_a_backlog(watch, folder, put):
    for number in range(150):
        put(f"old/{number}.wav")()

    def slowly(seen, clock):
        clock.now += 0.5
        if len(seen.verdicts) == 10:
            put("old/new.wav", LEAK)()

    names = watch(200, each=slowly, once=True).names
    assert names.index("new.wav") < 20
    assert [name for name in names if name != "new.wav"] == [f"{n}.wav" for n in range(150)]


def test_a_poll_looks_at_no_more_files_as_history_grows(folder, tmp_path, monkeypatch):

    def cost(days):
        for day in range(days):
            (folder / str(day)).mkdir(exist_ok=True)
            for hour in range(10):
                (folder / str(day) / f"{hour}.wav").touch()
            os.utime(folder / str(day), (1e9, 1e9))
        os.utime(folder, (1e9, 1e9))
        scanner, calls = Scanner(folder, frozenset({".wav"})), []
        assert len(scanner.poll().files) == 10 * days
        time.sleep(0.05)
        with monkeypatch.context() as patch:
            for name in "stat", "scandir":
                real = getattr(os, name)
                patch.setattr(os, name, lambda *a, real=real, **k: calls.append(a) or real(*a, **k))
            swept = [
                name for _ in range(20) for name in (*scanner.poll().files, *scanner.old_files())
            ]
        assert swept
        return len(calls) + len(swept)

    few = cost(400)
    assert cost(1200) < 1.3 * few


def test_a_replaced_model_is_taken_up_and_a_broken_one_is_not(watch, put, pump_model, tmp_path):
    path = shutil.copy(pump_model, tmp_path / "m.h5")
    (tmp_path / "leak.wav").write_bytes(
        wav_bytes(simulate("pump", seconds=30, fault="leak"), 16000)
    )
    (tmp_path / "m.yaml").write_text("audio: {clip_seconds: 2}\n" + DEFAULT_MANIFEST.read_text())
    new = asd_host.fit(tmp_path / "leak.wav", tmp_path / "new.h5", manifest=tmp_path / "m.yaml")
    steps = {1: put("a.wav", LEAK), 5: lambda: path.write_bytes(b"half"), 6: put("b.wav", LEAK)}
    steps |= {10: lambda: shutil.copy(new.path, path), 11: put("c.wav", LEAK)}
    seen, old = watch(20, steps, model=path), asd_host.load_model(pump_model)
    assert [verdict.model for verdict in seen.verdicts] == [old.id, old.id, new.id]
    assert seen.verdicts[0].score == seen.verdicts[1].score > 3 * seen.verdicts[2].score
    assert len(seen.notes) == 2
    assert f"{old.id} stays in use" in seen.said and f"Model {new.id} takes over" in seen.said


def test_alarms_go_on_when_neither_sound_nor_the_list_can_be_written(
    watch, put, tmp_path, monkeypatch
):
    def full(*_):
        raise sqlite3.OperationalError("database or disk is full")

    def fill():
        monkeypatch.setattr("asd_host.builtin.watch.ledger.Ledger._transaction", full)

    (tmp_path / "kept").write_text("in the way")
    steps = {0.5: fill, 1: put("a.wav", LEAK), 5: put("b.wav", LEAK)}
    seen = watch(20, steps, keep_audio=tmp_path / "kept")
    assert [(v.alarm, v.events[0].audio) for v in seen.verdicts] == [(True, None)] * 2
    assert len(seen.notes) == 2 and "not being kept" in seen.said and "disk is full" in seen.said


def test_without_notify_a_loss_is_logged(watch, caplog):

    watch(60, notify=log)
    assert "no data: no recording has been completed" in caplog.text


def test_no_data_makes_the_condition_unknown_until_sound_returns(watch, put):
    seen = watch(70, {1: put("a.wav"), 65: put("b.wav", OTHER)})
    assert [status.condition for _, status in seen.changes] == ["normal", "unknown", "normal"]
    assert seen.changes[1][1].reason.startswith("no data")
    assert seen.heartbeats[0][1].condition == "unknown"
