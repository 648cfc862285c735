"""docs/dcase.md, from a tree of each year through `run` to `evaluate`, on simulated sound."""

import csv
import json
import re
from pathlib import Path

import numpy as np
import pytest
import soundfile
from click.testing import CliRunner
from scipy.stats import hmean
from sklearn.metrics import roc_auc_score

from asd_host.cli import main

MEMBERS = "features: {f: {use: spectrum}}\ndetectors: {near: {use: neighbour, features: f}}\n"
TESTS = [(n, n % 2, ("source", "target")[n // 2 % 2]) for n in range(12)]


def record(path, label=0, channels=1):
    """Noise, with a faint hiss if faulty. Only the first channel hears it."""
    random = np.random.default_rng(list(path.name.encode()))
    sound = random.normal(0, 0.01, (8000, channels))
    sound[:, 0] += label * np.diff(random.normal(0, random.uniform(0.002, 0.006), 8001))
    path.parent.mkdir(parents=True, exist_ok=True)
    soundfile.write(path, sound, 16000)


def call(*arguments):
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.stderr
    return result.stdout


def run(manifest):
    Path("run.yaml").write_text(manifest)
    call("run", "run.yaml", "--output", "out", "--jobs", "0")
    return figures(Path("out/metrics.json").read_text())


def figures(text):
    return {key: json.loads(text)[key] for key in ("machines", "types", "mean", "official")}


def submitted(name):
    with Path("out", "submission", name).open() as file:
        return {file: float(score) for file, score in csv.reader(file)}


@pytest.fixture(autouse=True)
def _in_a_new_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize(("year", "section"), [(2021, "01"), (2022, "01"), (2025, "00")])
def test_a_year_with_domains(year, section):
    for n in range(8):
        domain = "source" if n < 6 else "target"
        record(Path(f"data/fan/train/section_{section}_{domain}_train_normal_{n:04}_vel_8.wav"))
    for n, label, domain in TESTS:
        name = f"section_{section}_{domain}_test_{('normal', 'anomaly')[label]}_{n:04}.wav"
        record(Path("data/fan", f"{domain}_test" if year == 2021 else "test", name), label)
    metrics = run("data: {root: data}\n" + MEMBERS)

    endings = {2021: ["_source_test", "_target_test"], 2022: [""], 2025: ["_test"]}[year]
    terms = []
    for ending in endings:
        scores = submitted(f"anomaly_score_fan_section_{section}{ending}.csv")
        decisions = submitted(f"decision_result_fan_section_{section}{ending}.csv")
        assert list(decisions) == list(scores)

        def area(pattern, scores=scores, **keywords):
            kept = {name: score for name, score in scores.items() if re.search(pattern, name)}
            return roc_auc_score(["anomaly" in n for n in kept], list(kept.values()), **keywords)

        aucs = [area("")] if year == 2021 else [area("source|anomaly"), area("target|anomaly")]
        terms += [*aucs, area("", max_fpr=0.1)]
    assert len(set(terms)) > 1
    assert metrics["official"]["value"] == pytest.approx(hmean(terms), abs=1e-12)
    for scored in ("out", "out/scores.csv"):
        assert figures(call("evaluate", scored, "--json")) == metrics


def test_fusion_tuned_on_development_ids_scores_the_evaluation_ids():
    pytest.importorskip("asd_plugin_exponential")
    truth = ["fan"]
    for root, number in (("dev_data", "00"), ("dev_data", "02"), ("eval_data", "01")):
        for n in range(6):
            record(Path(f"dcase2020/{root}/fan/train/normal_id_{number}_{n:08}.wav"))
        for n, label, _ in TESTS:
            name = blind = f"id_{number}_{n + 10:08}.wav"
            labelled = f"{('normal', 'anomaly')[label]}_{blind}"
            if root == "dev_data":
                name = labelled
            else:
                truth.append(f"{blind},{labelled},{label}")
            record(Path(f"dcase2020/{root}/fan/test/{name}"), label)
    Path("dcase2020/eval_data/eval_data_list.csv").write_text("\n".join(truth))
    page = (Path(__file__).parent.parent / "docs" / "dcase.md").read_text("utf-8")
    metrics = run(re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1])

    assert [one["machine_id"] for one in metrics["machines"]] == ["00", "02"]
    assert figures(call("evaluate", "out", "--json")) == metrics
    scores = list(submitted("anomaly_score_fan_id_01.csv").values())
    later = figures(call("evaluate", "out", "--json", "--ground-truth", "dcase2020/eval_data"))
    auc = roc_auc_score([label for _, label, _ in TESTS], scores)
    assert later["machines"][1]["auc"] == pytest.approx(auc)
    assert auc > 0.6


def test_raw_mimii_is_heard_on_its_first_channel():
    for level in ("-6_dB", "6_dB"):
        for n in range(14):
            folder = "abnormal" if n < 4 else "normal"
            record(Path(f"data/{level}/fan/id_00/{folder}/{n:08}.wav"), 9 * (n < 4), channels=8)
    metrics = run("data: {root: data, layout: mimii}\n" + MEMBERS)
    assert [(one["machine_type"], one["normal"], one["auc"]) for one in metrics["machines"]] == [
        ("-6_dB_fan", 4, 1),
        ("6_dB_fan", 4, 1),
    ]
    assert figures(call("evaluate", "out", "--json")) == metrics
