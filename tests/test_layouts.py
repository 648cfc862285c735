from dataclasses import replace
from pathlib import Path

import pytest

from asd_host.builtin.dcase.truth import read_truth
from asd_host.builtin.layouts.finding import find_recordings
from asd_host.contract import Machine
from asd_host.errors import UsageError

TRAIN = "fan/train/section_{}_target_train_normal_0007_vel_8.5_loc_G.wav"


def make(root, *files):
    for file in files:
        (root / file).parent.mkdir(parents=True, exist_ok=True)
        (root / file).touch()
    return root


def facts(inventory):
    return {one.name: (str(one.machine), one.split, one.label) for one in inventory.recordings}


@pytest.mark.parametrize(
    ("year", "number", "test", "label", "domain"),
    [
        (2020, "01", "test/anomaly_id_01_00000000.flac", 1, None),
        (2020, "05", "test/id_05_00000000.wav", None, None),
        (2021, "00", "source_test/section_00_source_test_normal_0000.wav", 0, "source"),
        (2021, "03", "target_test/section_03_target_test_0000.wav", None, "target"),
        (2022, "01", "test/section_01_source_test_anomaly_0000_vel_6.wav", 1, "source"),
        (2022, "03", "test/section_03_0000.wav", None, None),
        (2023, "00", "test/section_00_target_test_normal_0000_noAttribute.wav", 0, "target"),
        (2023, "00", "test/section_00_0000_test.wav", None, None),
    ],
)
def test_each_dcase_year(tmp_path, year, number, test, label, domain):
    train = f"fan/train/normal_id_{number}_0.wav" if year == 2020 else TRAIN.format(number)
    make(tmp_path, train, f"fan/{test}")
    for root in (tmp_path, tmp_path / "fan"):
        inventory = find_recordings(root, "dcase")
        tested, trained = sorted(inventory.recordings, key=lambda one: one.split)
        assert inventory.year == year
        assert tested.machine == trained.machine == Machine("fan", number)
        assert (tested.split, tested.label, tested.domain) == ("test", label, domain)
        assert root / tested.name == tested.path
        assert trained.attributes == ({} if year == 2020 else {"vel": "8.5", "loc": "G"})


def test_only_normal_sound_trains(tmp_path):
    others = [
        "fan/supplemental/section_00_noise_0000.wav",
        "fan/train/section_00_source_train_anomaly_0000.wav",
        "fan/train/faulty/section_00_source_train_normal_0001.wav",
        "fan/train/memo.wav",
        "fan/attributes_00.csv",
    ]
    inventory = find_recordings(make(tmp_path, TRAIN.format("00"), *others), "dcase")
    assert list(facts(inventory)) == [TRAIN.format("00")]
    assert sorted(entry.split(" (")[0] for entry in inventory.ignored) == sorted(others)
    assert any("Left out 2 (marked as anomalous" in note for note in inventory.notes)


def test_the_type_may_stand_below_the_split(tmp_path):
    make(tmp_path, "train/fan/normal_id_00_0.wav", "train/pump/normal_id_00_0.wav")
    machines = [str(one.machine) for one in find_recordings(tmp_path, "dcase").recordings]
    assert machines == ["fan/00", "pump/00"]


def test_the_current_folder_as_root(tmp_path, monkeypatch):
    monkeypatch.chdir(make(tmp_path, "fan/train/normal_id_00_0.wav") / "fan")
    assert facts(find_recordings(Path(), "dcase")) == {
        "train/normal_id_00_0.wav": ("fan/00", "train", 0)
    }


def test_extra_roots_give_unique_names_and_count_once(tmp_path):
    make(tmp_path, "dev/fan/train/normal_id_02_0.wav", "eval/fan/train/normal_id_01_0.wav")
    extra = [tmp_path / "eval", tmp_path / "eval" / "fan", tmp_path / "dev"]
    assert [one.name for one in find_recordings(extra[2], "dcase", extra=extra).recordings] == [
        "../eval/fan/train/normal_id_01_0.wav",
        "fan/train/normal_id_02_0.wav",
    ]


def test_two_copies_are_pointed_out(tmp_path):
    make(tmp_path, "a/fan/train/normal_id_00_0.wav", "b/fan/train/normal_id_00_0.wav")
    inventory = find_recordings(tmp_path, "dcase")
    assert len(inventory.recordings) == 2
    assert "occur twice" in inventory.notes[0]


def test_two_years_are_refused(tmp_path):
    make(tmp_path, "fan/train/normal_id_00_0.wav", TRAIN.format("00"))
    with pytest.raises(UsageError, match="different DCASE years"):
        find_recordings(tmp_path, "dcase")


def test_types_are_chosen_and_a_misspelt_one_is_refused(tmp_path):
    make(tmp_path, "ToyCar/train/normal_id_01_0.wav", "fan/train/normal_id_00_0.wav")
    assert len(find_recordings(tmp_path, "dcase", types=["toycar"]).recordings) == 1
    with pytest.raises(UsageError, match='Did you mean "ToyCar"'):
        find_recordings(tmp_path, "dcase", types=["ToyCars"])


def test_ground_truth_labels_the_evaluation_recordings(tmp_path):
    make(tmp_path, "fan/test/id_01_0.flac", "pump/test/id_01_0.flac", "pump/test/id_01_1.flac")
    truth = tmp_path / "eval_data_list.csv"
    truth.write_text(
        "fan\nid_01_0.wav,anomaly_id_01_7.wav,1\npump\nid_01_0.wav,normal_id_01_7.wav,0\n"
    )
    inventory = find_recordings(tmp_path, "dcase")
    inventory = replace(
        inventory, recordings=read_truth(truth, inventory.recordings).apply(inventory.recordings)
    )
    assert [one.label for one in inventory.recordings] == [1, 0, None]


@pytest.mark.parametrize(("normal", "abnormal", "tested"), [(12, 3, 3), (4, 9, 2), (3, 0, 0)])
def test_mimii_tests_its_first_normal_recordings(tmp_path, normal, abnormal, tested):
    make(tmp_path, *(f"fan/id_02/normal/{n}.wav" for n in range(normal)))
    make(tmp_path, *(f"fan/id_02/abnormal/{n}.wav" for n in range(abnormal)))
    inventory = find_recordings(tmp_path, "mimii")
    assert inventory.year is None
    assert facts(inventory) == {
        f"fan/id_02/normal/{n}.wav": ("fan/02", "test" if n < tested else "train", 0)
        for n in range(normal)
    } | {f"fan/id_02/abnormal/{n}.wav": ("fan/02", "test", 1) for n in range(abnormal)}


def test_mimii_noise_levels_stay_apart(tmp_path):
    make(tmp_path, "6_dB/fan/id_00/normal/0.wav", "0_dB_fan/fan/id_00/normal/0.wav")
    machines = [str(one.machine) for one in find_recordings(tmp_path, "mimii").recordings]
    assert machines == ["0_dB_fan/00", "6_dB_fan/00"]


def test_folders(tmp_path):
    expected = {
        "pump2/Test/a.wav": ("pump2", "test", None),
        "pump2/Test/faulty/a.wav": ("pump2", "test", 1),
        "pump2/Test/normal/a.wav": ("pump2", "test", 0),
        "pump2/train/day1/a.wav": ("pump2", "train", 0),
        "pump2/val/abnormal/a.wav": ("pump2", "validation", 1),
        "pump10/a.wav": ("pump10", "train", 0),
        "rig/anomaly/a.wav": ("rig", "test", 1),
        "rig/normal/a.wav": ("rig", "test", 0),
        "rig/normal/b.wav": ("rig", "train", 0),
    }
    make(tmp_path, *expected, "stray.wav", "pump2/train/broken_1.wav", "pump2/faulty/a.wav")
    inventory = find_recordings(tmp_path, "folders")
    assert list(facts(inventory).items()) == list(expected.items())
    assert len(inventory.ignored) == 3


def test_the_root_may_be_one_machines_folder(tmp_path):
    make(tmp_path, "pump/train/day1/a.wav", "pump/train/b.wav", "pump/test/bearing_fault/a.wav")
    assert set(facts(find_recordings(tmp_path / "pump", "folders")).values()) == {
        ("pump", "train", 0),
        ("pump", "test", 1),
    }


@pytest.mark.parametrize(
    ("file", "layout"),
    [("fan/train/normal_id_{}_0.wav", "dcase"), ("fan/id_{}/normal/0.wav", "mimii")],
)
def test_folders_pools_a_data_sets_ids_as_asked_and_says_so(tmp_path, file, layout):
    inventory = find_recordings(make(tmp_path, file.format("00"), file.format("02")), "folders")
    assert {str(one.machine) for one in inventory.recordings} == {"fan"}
    assert f"layout: {layout}" in inventory.notes[0]


@pytest.mark.parametrize(
    ("file", "layout", "advice"),
    [
        ("fan/id_00/normal/0.wav", "dcase", "such as fan/id_00/normal/0.wav. Use `layout: mimii`"),
        ("pump/train/a.wav", "dcase", "layout: folders"),
        ("fan/train/normal_id_00_0.wav", "mimii", "layout: dcase"),
        ("fan/train/normal_id_00_0.wav", "table", "layout: dcase"),
        ("list.csv", "folders", "use the table layout"),
        ("dev_data_fan.zip", "dcase", "Unpack"),
        ("fan/train/anomaly_id_00_0.wav", "dcase", "marked as anomalous"),
        ("notes.txt", "table", "no recordings. Passed over: notes.txt"),
    ],
)
def test_a_misfit_says_what_would_fit(tmp_path, file, layout, advice):
    with pytest.raises(UsageError, match=advice):
        find_recordings(make(tmp_path, file), layout)


def test_real_recordings(shared_data):
    inventory = find_recordings(shared_data / "mimii", "dcase")
    assert len({one.machine for one in inventory.recordings}) == 12
    assert sum(one.split == "test" for one in inventory.recordings) == 108
