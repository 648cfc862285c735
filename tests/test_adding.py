"""`fit --add`: whose the new sound is, and that nothing is lost."""

import subprocess
import sys
from pathlib import Path

import pytest
import soundfile

import asd_host
from asd_host.simulation import simulate


def save(name, kind="pump", seconds=2, **more):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    seed = sum(name.encode()) * len(name)
    soundfile.write(name, simulate(kind, seconds=seconds, seed=seed, **more), 16000)


def recordings(model):
    return {str(machine): baseline.recordings for machine, baseline in model.machines.items()}


@pytest.fixture(autouse=True)
def plant(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for kind in "pump", "fan":
        for number in range(8):
            save(f"plant/{kind}/{number}.wav", kind)
    asd_host.fit("plant/pump", "pump.h5", jobs=0)


def add(folder, model="pump.h5", **options):
    return asd_host.fit(folder, "new.h5", add=model, jobs=0, **options)


@pytest.mark.parametrize("layout", [None, "folders"])
def test_a_plants_folder_adds_each_machine_as_itself(layout):
    model = add("plant", layout=layout)
    assert recordings(model) == {"fan": 8, "pump": 8}
    assert "fan is new to the model." in model.notes
    assert model.score("plant/fan/0.wav", machine="pump")[0].alarm


@pytest.mark.parametrize("name", ["confirmed/a.wav", "rain/a.wav", "Pump 2026-05-01/a.wav"])
def test_a_folder_that_names_no_other_machine_is_the_only_ones(name):
    save(name)
    assert recordings(add(Path(name).parent)) == {"pump": 9}


@pytest.mark.parametrize(
    "names",
    [
        ["fan/a.wav"],
        ["pump2/a.wav"],
        ["P-102/a.wav"],
        ["new/fan_1.wav"],
        ["new/north/a.wav", "new/south/a.wav"],
    ],
)
def test_it_asks_where_the_sound_may_be_another_machines(names):
    for name in names:
        save(name)
    folder = names[0].partition("/")[0]
    with pytest.raises(asd_host.UsageError, match=r"--machine pump.*--new-machine"):
        add(folder)
    assert recordings(add(folder, machine="pump")) == {"pump": 8 + len(names)}


@pytest.mark.parametrize(
    ("folder", "options", "message"),
    [
        ("plant", {"machine": "pump"}, "of several machines: fan, pump"),
        ("plant/fan", {"machine": "fan"}, 'no machine "fan"'),
        ("plant/fan", {"new_machine": "Pump"}, "already has Pump"),
        ("plant/fan", {"machine": "pump", "new_machine": "fan"}, "not both"),
    ],
)
def test_a_name_that_cannot_be_right_is_refused(folder, options, message):
    with pytest.raises(asd_host.UsageError, match=message):
        add(folder, **options)
    assert not Path("new.h5").exists()


def test_a_machine_can_be_added_and_replaced_and_the_others_stay_as_they_were():
    def score(model, machine):
        return model.score("plant/fan/0.wav", "plant/pump/0.wav", machine=machine)[0].score

    both = asd_host.fit("plant/fan", "both.h5", add="pump.h5", new_machine="blower")
    assert score(both, "pump") == score(asd_host.load_model("pump.h5"), "pump")
    save("repaired/a.wav", seconds=40, unit=1)
    anew = add("repaired", "both.h5", machine="pump", replace=True)
    assert recordings(anew) == {"blower": 8, "pump": 1}
    assert score(anew, "blower") == score(both, "blower")
    assert anew.score("plant/pump/0.wav", "repaired/a.wav", machine="pump")[1].alarm is False
    Path("repaired/a.wav").write_text("no sound")
    with pytest.raises(asd_host.UsageError, match="too little"):
        add("repaired", "both.h5", machine="pump", replace=True)
    assert asd_host.load_model("new.h5").id == anew.id


def test_the_new_folders_notes_are_kept():
    save("confirmed/a.wav")
    save("confirmed/faulty.wav", fault="leak")
    assert any("marked as anomalous" in note for note in add("confirmed").notes)


def test_kept_sound_goes_back_to_its_own_machine_as_it_is():
    both = asd_host.fit("plant", "both.h5")
    save("in/pump/anomaly_7.wav", seconds=20, fault="leak")
    save("in/fan/1.wav", "fan", seconds=20, fault="bearing")
    seen = []
    asd_host.watch_folder(
        both, "in", seen.append, keep_audio="faults", state="s", settle=0, once=True
    )
    assert [verdict.alarm for verdict in seen] == [True, True]
    with pytest.raises(asd_host.UsageError, match="no normal recordings"):
        asd_host.fit("faults", "new.h5")
    with pytest.raises(asd_host.UsageError, match="not that of one of the model's machines"):
        add("faults")
    model = add("faults", "both.h5")
    assert recordings(model) == {"fan": 9, "pump": 9}
    save("later/pump/a.wav", fault="leak")
    assert [each.score("later")[0].alarm for each in (both, model)] == [True, False]


def test_sound_that_the_first_release_kept_can_be_added():
    save("kept/20260501-101500-0a1f_stream_20s_fault.wav", fault="leak")
    assert recordings(add("kept")) == {"pump": 9}


def test_additions_at_the_same_time_all_count():
    processes = []
    for number in range(3):
        save(f"take{number}/a.wav")
        words = "fit", f"take{number}", "--add", "pump.h5", "--output", "pump.h5"
        processes.append(subprocess.Popen([sys.executable, "-m", "asd_host", *words]))
    assert [process.wait(60) for process in processes] == [0] * 3
    assert recordings(asd_host.load_model("pump.h5")) == {"pump": 11}
