import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from click.testing import CliRunner

from asd_host.builtin.dcase.score_files import evaluate
from asd_host.builtin.dcase.submission import submission_files
from asd_host.builtin.dcase.truth import read_truth
from asd_host.builtin.layouts.finding import find_recordings
from asd_host.cli import main
from asd_host.errors import UsageError
from asd_host.metrics import measure

NAME = "anomaly_score_fan_id_00.csv"
ROWS = [
    ("normal_id_00_0.wav", "9.5"),
    ("normal_id_00_1.wav", "10.25"),
    ("anomaly_id_00_0.wav", "10.125"),
    ("anomaly_id_00_1.wav", "1200.5"),
]
CLEAN = "".join(f"{name},{score}\n" for name, score in ROWS)
UNLABELLED = "id_01_0.wav,1\nid_01_1.wav,2\nid_01_2.wav,3\n"
TRUTH = "id_01_0.wav,0\nid_01_1.wav,1\nid_01_2.wav,0\n"


def write(root, files):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text, encoding="utf-8")
    return root


@pytest.mark.parametrize("kind", ["fan", "ToyCar"])
def test_the_official_codes_results_are_reproduced(shared_data, kind):
    folder = shared_data / "reference-scores" / kind
    result = CliRunner().invoke(main, ["evaluate", str(folder), "--json"])
    figures = json.loads(result.stdout)
    found = {one["machine_id"]: one for one in figures["machines"]} | {"Average": figures["mean"]}
    rows = [row for row in csv.reader((folder / "result.csv").read_text().splitlines()[2:]) if row]
    assert [row[0] for row in rows] == list(found)
    for name, auc, pauc in rows:
        assert found[name]["auc"] == pytest.approx(float(auc), abs=1e-12)
        assert found[name]["pauc"] == pytest.approx(float(pauc), abs=1e-12)


def test_the_command_prints_a_table_or_exits_2(tmp_path):
    assert CliRunner().invoke(main, ["evaluate", str(tmp_path)]).exit_code == 2
    write(tmp_path, {f"entry/task2/system/{NAME}": CLEAN})
    result = CliRunner().invoke(main, ["evaluate", str(tmp_path)])
    assert result.exit_code == 0
    assert "fan/00 0.750 0.737 2 2" in " ".join(result.stdout.split())


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff" + CLEAN.replace("\n", "\r\n\r\n"),
        "Run 7, seed 3\nfile,anomaly score\n" + CLEAN + "Total,1230.375\n",
        CLEAN.replace(".wav", ""),
        "".join(f"{name};{score.replace('.', ',')}\n" for name, score in ROWS),
        "".join(
            f"{name};{score.replace('.', ',').replace('1200', '1 200')}\n" for name, score in ROWS
        ),
        "".join(f"{score.replace('.', ',')}\t{name}\n" for name, score in ROWS),
        "".join(f"C:\\dev_data\\fan\\test\\{name}, {score}\n" for name, score in ROWS),
        ",0,1\n" + "".join(f"{n},{name},{score}\n" for n, (name, score) in enumerate(ROWS)),
        "name,alarm,score\n" + "".join(f"{name},0,{score}\n" for name, score in ROWS),
    ],
)
def test_a_score_file_however_it_was_saved(tmp_path, text):
    clean = evaluate(write(tmp_path, {NAME: CLEAN}))
    assert clean.mean.auc == 0.75
    assert evaluate(write(tmp_path, {NAME: text})) == clean


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({NAME: CLEAN.replace(".5", ",5")}, ':1: "9,5" may be one number or two'),
        ({NAME: CLEAN.replace("10.25", "#DIV/0!")}, ":2: .* is not a number"),
        ({NAME: CLEAN + CLEAN}, ":5: normal_id_00_0.wav was already scored"),
        ({f"a/{NAME}": CLEAN, f"b/{NAME}": CLEAN}, "one system at a time"),
        ({NAME: CLEAN, "anomaly_score_pump_section_00.csv": CLEAN}, "one year at a time"),
        ({NAME: ""}, "holds no scores"),
        ({NAME: UNLABELLED}, "--ground-truth"),
        ({NAME: "normal_id_00_0.wav,1\n"}, "both normal and anomalous"),
    ],
)
def test_wrong_score_files(tmp_path, files, message):
    with pytest.raises(UsageError, match=message):
        evaluate(write(tmp_path, files))


def test_a_missing_score_is_left_out_and_counted(tmp_path):
    metrics = evaluate(write(tmp_path, {NAME: CLEAN.replace("10.25", "")}))
    assert metrics.mean.auc == 1
    assert "no score: 1" in metrics.notes[1]
    assert metrics.official is None and metrics.partial


@pytest.mark.parametrize(
    "text",
    [
        TRUTH,
        "Labels of May\n" + TRUTH.replace(",1", ",1E+00"),
        "Label;File\nnormal;id_01_0.wav\nanomaly;id_01_1.wav\nnormal;id_01_2.wav\n",
        "pump\nid_01_0.wav,anomaly_id_01_5.wav,1\nfan,,\nchecked in May\n"
        "id_01_0.wav,normal_id_01_5.wav,0\nid_01_1.wav,anomaly_id_01_5.wav,1\n"
        "id_01_2.wav,normal_id_01_6.wav,0\n",
    ],
)
def test_a_ground_truth_list_however_it_was_saved(tmp_path, text):
    write(tmp_path, {"anomaly_score_fan_id_01.csv": UNLABELLED, "labels.csv": text})
    metrics = evaluate(tmp_path, tmp_path / "labels.csv")
    assert (metrics.mean.auc, metrics.machines[0].normal) == (0.5, 2)
    assert len(metrics.notes) == ("pump" in text)


@pytest.mark.parametrize(
    ("more", "named"),
    [
        ({"labels.csv": TRUTH + "id_01_3.wav,1\n"}, "id_01_3.wav"),
        ({"labels.csv": TRUTH + "id_03_0.wav,1\nid_03_1.wav,0\n"}, "all of 03"),
        ({"labels.csv": f"fan\n{TRUTH}pump\n{TRUTH}"}, "all of pump 01"),
        ({"decision_result_fan_id_02.csv": "a.wav,0"}, "anomaly_score_fan_id_02.csv"),
        ({".asd-host.json": '["anomaly_score_pump_id_00.csv"]'}, "anomaly_score_pump_id_00.csv"),
    ],
)
def test_partial_scores_give_no_official_score(tmp_path, asd, more, named):
    write(tmp_path, {"anomaly_score_fan_id_01.csv": UNLABELLED, "labels.csv": TRUTH})
    words = "evaluate", tmp_path, "--ground-truth", tmp_path / "labels.csv", "--json"
    assert json.loads(asd(*words).stdout)["official"]
    write(tmp_path, more)
    result = asd(*words)
    assert (result.exit_code, json.loads(result.stdout)["official"]) == (3, None)
    assert result.stderr == f"No official score: there are no scores for {named}.\n"


@pytest.mark.parametrize(
    "others",
    [
        {"eval_data_list_2021.csv": "fan\nsection_01_source_test_0000.wav,1\n"},
        {"eval_data_list_2019.csv": "fan\nid_01_0.wav,1\nid_01_7.wav,0\n"},
        {"ground_truth_fan_section_01_test.csv": "section_01_0000.wav,1\n"},
    ],
)
def test_other_years_lists_in_the_folder_change_nothing(tmp_path, others):
    files = {"anomaly_score_fan_id_01.csv": UNLABELLED, "eval_data_list_2020.csv": f"fan\n{TRUTH}"}
    alone = evaluate(write(tmp_path, files), tmp_path)
    assert evaluate(write(tmp_path, others), tmp_path) == alone
    assert alone.official and not alone.notes


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (TRUTH, "does not say whether"),
        ("valve\n" + TRUTH, "lists none"),
        ("fan\n" + TRUTH + "id_01_0.wav,1\n", ":5: .*other label"),
        ("fan\nid_01_0.wav,normal_id_01_0.wav,1\n", ":2: .*contradicts"),
        ("", "no labels"),
    ],
)
def test_a_wrong_ground_truth(tmp_path, text, message):
    scores = {f"anomaly_score_{kind}_id_01.csv": UNLABELLED for kind in ("fan", "pump")}
    with pytest.raises(UsageError, match=message):
        evaluate(write(tmp_path, scores | {"labels.csv": text}), tmp_path / "labels.csv")


@pytest.mark.parametrize("style", ["evaluator", "baseline"])
@pytest.mark.parametrize(("year", "section"), [(2021, "03"), (2022, "03"), (2023, "00")])
def test_a_submission_evaluates_to_the_runs_own_figures(tmp_path, year, section, style):
    files = {"baseline/eval_data_list.csv": "fan\n"}
    for n in range(40):
        label, target = n % 2, n // 20
        domain = ("source", "target")[target]
        folder, part = (f"{domain}_test", f"_{domain}_test") if year == 2021 else ("test", "")
        name = f"section_{section}{part}_{n:04}.wav"
        original = f"section_{section}_{domain}_test_{('normal', 'anomaly')[label]}_{n:04}_v_1.wav"
        listing = f"ground_truth_fan_section_{section}{part or '_test'}.csv"
        rows = {
            f"evaluator/ground_truth_data/{listing}": label,
            "baseline/eval_data_list.csv": original,
        }
        if year > 2021:
            rows[f"evaluator/ground_truth_domain/{listing}"] = target
        files |= {file: files.get(file, "") + f"{name},{value}\n" for file, value in rows.items()}
        files[f"data/fan/{folder}/{name}"] = ""
    truth = write(tmp_path, files) / style
    inventory = find_recordings(tmp_path / "data", "dcase")
    inventory = replace(
        inventory, recordings=read_truth(truth, inventory.recordings).apply(inventory.recordings)
    )
    assert [(one.label, one.domain) for one in inventory.recordings[19:21]] == [
        (1, "source"),
        (0, "target"),
    ]
    scores = np.random.default_rng(0).random(40)
    entry = submission_files(inventory.recordings, scores, scores > 0.5, inventory.year)
    write(tmp_path / "out" / "submission", entry)
    metrics = evaluate(tmp_path / "out", truth)
    assert metrics == measure(inventory.recordings, scores, year)
    assert metrics.official.year == year


def test_the_baselines_own_file_names(tmp_path):
    name = "anomaly_score_DCASE2024T2ToyCar_section_00_test_seed13711_id(0_)_Eval.csv"
    rows = "section_00_source_test_normal_0000.wav,1\nsection_00_source_test_anomaly_0000.wav,2\n"
    assert str(evaluate(write(tmp_path, {name: rows})).machines[0].machine) == "ToyCar/00"


def test_a_run_without_a_submission_is_read_from_its_scores(tmp_path):
    text = (
        "path,machine_type,machine_id,label,score,alarm,status,ae\n"
        "a.wav,pump,,0,,,cut off,\nb.wav,pump,,0,1,0,ok,9\nc.wav,pump,,1,2,1,ok,0\n"
    )
    metrics = evaluate(write(tmp_path, {"scores.csv": text}))
    assert (str(metrics.machines[0].machine), metrics.mean.auc, metrics.official) == (
        "pump",
        1,
        None,
    )
