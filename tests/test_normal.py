from collections import Counter

import pytest

from asd_host.builtin.layouts.for_training import find_normal
from asd_host.errors import UsageError


def make(root, *files):
    for file in files:
        (root / file).parent.mkdir(parents=True, exist_ok=True)
        (root / file).touch()
    return root


def machines(folder, layout=None):
    recordings = find_normal(folder, layout).recordings
    assert {(one.split, one.label) for one in recordings} == {("train", 0)}
    return Counter(str(one.machine) for one in recordings)


@pytest.mark.parametrize(
    "subfolders",
    [
        ("day1", "day2"),
        ("2026-05-01", "2026-05-02"),
        ("2026/May", "2026/June"),
        ("Monday", "Tuesday night"),
        ("idle", "full_load"),
        ("ZOOM0001", "ZOOM0002"),
        ("01", "02"),
        ("a", "b"),
        ("pump_2026-05-01", "pump_2026-05-02"),
        (".", "inlet"),
    ],
)
def test_subfolders_that_name_occasions_are_one_machine(tmp_path, subfolders):
    root = make(tmp_path / "plant", *(f"{folder}/x.wav" for folder in subfolders))
    assert machines(root) == {"plant": 2}


@pytest.mark.parametrize(
    ("subfolders", "expected"),
    [
        (("pump1", "pump2"), {"pump1": 1, "pump2": 1}),
        (("P-101", "P-102"), {"P-101": 1, "P-102": 1}),
        (("ポンプ", "Lüfter"), {"ポンプ": 1, "Lüfter": 1}),
        (("hall/fan/normal", "hall/pump/normal"), {"fan": 1, "pump": 1}),
        (("day1/fan", "day2/fan", "day1/pump"), {"fan": 2, "pump": 1}),
        (("fan 2026-05-01", "fan 2026-05-02", "pump 2026-05-01"), {"fan": 2, "pump": 1}),
    ],
)
def test_other_subfolders_are_machines(tmp_path, subfolders, expected):
    assert machines(make(tmp_path, *(f"{folder}/x.wav" for folder in subfolders))) == expected


def test_the_note_names_the_layout_that_gives_the_other_reading(tmp_path):
    plant = make(tmp_path / "plant", "pump1/x.wav", "pump2/x.wav")
    days = make(tmp_path / "days", "day1/x.wav", "day2/x.wav")
    assert "--layout single" in find_normal(plant).notes[0]
    assert machines(plant, "single") == {"plant": 2}
    assert "--layout folders" in find_normal(days).notes[0]
    assert machines(days, "folders") == {"day1": 1, "day2": 1}


@pytest.mark.parametrize("layout", [None, "single", "folders"])
def test_nothing_anomalous_or_kept_for_testing_is_taken(tmp_path, layout):
    others = [
        "pump/faulty/a.wav",
        "pump/bearing_fault/a.wav",
        "pump/anomaly_1.wav",
        "pump/test/a.wav",
    ]
    inventory = find_normal(make(tmp_path / "anomaly-project", "pump/a.wav", *others), layout)
    assert [one.name for one in inventory.recordings] == ["pump/a.wav"]
    assert any("Left out 3 (marked as anomalous" in note for note in inventory.notes)


def test_a_folder_of_faults_is_refused_but_its_normal_subfolder_is_not(tmp_path):
    root = make(tmp_path / "anomaly", "a.wav")
    with pytest.raises(UsageError, match="no normal recordings"):
        find_normal(root)
    assert len(find_normal(make(root, "normal/b.wav")).recordings) == 1


def test_dcase_at_any_level(tmp_path):
    files = ["train/normal_id_00_0.wav", "train/normal_id_02_0.wav", "test/normal_id_00_1.wav"]
    make(tmp_path, *(f"{kind}/{file}" for kind in ("fan", "pump") for file in files))
    assert machines(tmp_path) == {"fan/00": 1, "fan/02": 1, "pump/00": 1, "pump/02": 1}
    assert (
        machines(tmp_path / "fan") == machines(tmp_path / "fan/train") == {"fan/00": 1, "fan/02": 1}
    )
    assert machines(tmp_path / "fan" / files[0]) == {"fan/00": 1}
    assert find_normal(tmp_path).year == 2020


def test_unlabelled_dcase_test_recordings_are_not_normal(tmp_path):
    with pytest.raises(UsageError, match="unlabelled DCASE test"):
        find_normal(make(tmp_path / "fan" / "test", "id_05_0.wav"))


def test_a_recording_added_to_one_dcase_machine_joins_it(tmp_path):
    root = make(tmp_path / "fan", "normal_id_00_0.wav", "normal_id_00_1.wav", "memo.m4a")
    assert machines(root) == {"fan/00": 3}


def test_mimii_gives_all_its_normal_recordings(tmp_path):
    make(tmp_path, "fan/id_00/normal/0.wav", "fan/id_00/normal/1.wav", "fan/id_00/abnormal/0.wav")
    assert machines(tmp_path) == machines(tmp_path / "fan/id_00/normal") == {"fan/00": 2}


def test_one_file_is_one_machine(tmp_path):
    assert machines(make(tmp_path, "boiler.dat") / "boiler.dat") == {"boiler": 1}


def test_a_table_gives_its_training_rows(tmp_path):
    table = make(tmp_path, "a.wav") / "list.csv"
    table.write_text("path,machine,split,label\na.wav,fan,train,\nb.wav,fan,test,normal\n")
    assert machines(table) == {"fan": 1}


def test_wrong_calls(tmp_path):
    with pytest.raises(UsageError, match="holds no recordings"):
        find_normal(tmp_path)
    with pytest.raises(UsageError, match="no such"):
        find_normal(tmp_path / "nowhere")
    with pytest.raises(UsageError, match='Did you mean "folders"'):
        find_normal(tmp_path, "folder")
