from pathlib import Path

import pytest

from asd_host.contract import Machine
from asd_host.errors import UsageError
from asd_host.recordings import identify, parse_machine

FAN, FAN2, PUMP = Machine("fan", "00"), Machine("fan", "02"), Machine("pump", "00")
DCASE = [FAN, FAN2, PUMP]
PLANT = [Machine("pump1", ""), Machine("pump10", ""), Machine("Lüfter", "")]


@pytest.mark.parametrize(
    ("path", "machines", "machine", "label"),
    [
        ("fan/test/anomaly_id_02_0.wav", DCASE, FAN2, 1),
        ("fan/id_00/abnormal/0.wav", DCASE, FAN, 1),
        ("new/normal_id_02_0.wav", [FAN, FAN2], FAN2, 0),
        ("pump/today.wav", DCASE, PUMP, None),
        ("today.wav", [FAN], FAN, None),
        ("anomaly_id_02_0.wav", PLANT[:1], PLANT[0], 1),
        ("Pump1/today/a.wav", PLANT, PLANT[0], None),
        ("pump10 2026-05-01/a.wav", PLANT, PLANT[1], None),
        ("new/pump10_0800.wav", PLANT, PLANT[1], None),
        ("Lu\N{COMBINING DIAERESIS}fter/test/bearing_fault/a.wav", PLANT, PLANT[2], 1),
        ("anomaly/pump1/a.wav", PLANT, PLANT[0], None),
        ("6_dB/fan/id_00/normal/0.wav", [Machine("6_dB_fan", "00"), PUMP], None, 0),
    ],
)
def test_the_path_names_the_machine(path, machines, machine, label):
    recording = identify(Path("/sound", path), machines)
    assert (recording.machine, recording.label) == (machine or machines[0], label)
    assert (recording.split, recording.name) == ("test", f"/sound/{path}")


@pytest.mark.parametrize(
    ("path", "machines"),
    [
        ("new/normal_id_00_0.wav", DCASE),
        ("new/normal_id_02_0.wav", DCASE),
        ("fan/rec_02.wav", DCASE),
        ("fan/test/normal_id_02_0.wav", [FAN]),
        ("fan/id_02/normal/0.wav", [FAN]),
        ("pump2/a.wav", PLANT),
        ("fan/pump/test/id_00_0.wav", DCASE),
        ("pump1/pump10_0800.wav", PLANT),
        ("pump1 and pump10 and Lüfter.wav", PLANT),
    ],
)
def test_it_asks_when_it_cannot_tell(path, machines):
    with pytest.raises(UsageError, match=rf"knows {machines[0]}.*--machine"):
        identify(Path("/sound", path), machines)
    assert identify(Path("/sound", path), machines, machines[0]).machine == machines[0]


def test_the_working_folder_names_no_machine(tmp_path, monkeypatch):
    (tmp_path / "pump1" / "work").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "pump1" / "work")
    with pytest.raises(UsageError, match="does not say"):
        identify(Path("today/a.wav"), PLANT)
    assert identify(Path("../pump10/a.wav"), PLANT).machine == PLANT[1]


def test_a_neighbouring_type_is_not_scored_against_the_only_machine(tmp_path):
    (tmp_path / "fan" / "test").mkdir(parents=True)
    with pytest.raises(UsageError, match="another machine type, valve"):
        identify(tmp_path / "valve/test/normal_id_00_0.wav", [FAN])


@pytest.mark.parametrize(
    ("text", "machine"),
    [("fan/00", FAN), ("Fan/id_02", FAN2), ("fan/2", FAN2), ("02", FAN2), ("pump/", PUMP)],
)
def test_the_machine_option(text, machine):
    assert parse_machine(text, DCASE) == machine


@pytest.mark.parametrize(
    ("text", "message"),
    [("fan", "several"), ("fun/00", 'Did you mean "fan/00"'), ("", "no machine")],
)
def test_a_wrong_machine_option(text, message):
    with pytest.raises(UsageError, match=message):
        parse_machine(text, DCASE)
