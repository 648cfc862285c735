import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import hmean
from sklearn import metrics as oracle

from asd_host.builtin.dcase.submission import submission_files
from asd_host.contract import Machine
from asd_host.metrics import auc_pauc, measure, roc_curve
from asd_host.recordings import Recording

values = st.one_of(st.integers(0, 3), st.floats(-1e6, 1e6))
clips = st.tuples(st.lists(values, min_size=1, max_size=40), st.lists(values, min_size=1))


def arrays(normal, anomalous):
    return np.array(normal + anomalous, float), np.array([0] * len(normal) + [1] * len(anomalous))


def recording(kind, number, label, domain=None, name="a.wav", split="test"):
    return Recording(Path(name), name, Machine(kind, number), split, label, domain)


@given(clips, st.sampled_from([0.1, 0.25, 1.0]) | st.floats(0.01, 1))
def test_areas_equal_scikit_learns(clips, max_fpr):
    scores, labels = arrays(*clips)
    auc, pauc = auc_pauc(scores, labels, max_fpr)
    assert auc == pytest.approx(oracle.roc_auc_score(labels, scores), abs=1e-12)
    assert pauc == pytest.approx(oracle.roc_auc_score(labels, scores, max_fpr=max_fpr), abs=1e-12)
    assert auc_pauc(-scores, labels)[0] == pytest.approx(1 - auc)


@given(clips)
def test_the_curve_equals_scikit_learns(clips):
    scores, labels = arrays(*clips)
    expected = oracle.roc_curve(labels, scores, drop_intermediate=False)[:2]
    np.testing.assert_allclose(roc_curve(scores, labels), expected)


def test_rows_are_measured_each_on_its_own():
    random = np.random.default_rng(0)
    labels = random.integers(0, 2, 137)
    scores = np.stack([random.random((5, 137)), random.integers(0, 6, (5, 137))]) + labels
    for max_fpr, found in zip((None, 0.1), auc_pauc(scores, labels), strict=True):
        expected = [[oracle.roc_auc_score(labels, r, max_fpr=max_fpr) for r in s] for s in scores]
        np.testing.assert_allclose(found, expected, rtol=0, atol=1e-12)


@pytest.mark.parametrize(
    ("scores", "labels"), [([1, 2], [1, 1]), ([1, 2], [1, 2]), ([1, np.nan], [0, 1]), ([1], [0, 1])]
)
def test_areas_that_do_not_exist_are_refused(scores, labels):
    with pytest.raises(ValueError, match=r"labels|NaN"):
        auc_pauc(np.array(scores), np.array(labels))


def test_the_mean_is_over_ids_and_then_types():
    machines = [("fan", "00"), ("fan", "02"), ("pump", "00")]
    recordings = [recording(*machine, label) for machine in machines for label in (0, 1)]
    metrics = measure(recordings, [0, 1, 0, 1, 1, 0], 2020)
    assert [one.auc for one in metrics.types] == [1, 0]
    assert metrics.mean.auc == 0.5
    assert metrics.official.value == pytest.approx((0.5 + (1 + 9 / 19) / 2) / 2)
    assert metrics.to_json()["machines"][0] == {
        "machine_type": "fan",
        "machine_id": "00",
        "auc": 1,
        "pauc": 1,
        "normal": 1,
        "anomalous": 1,
    }


@pytest.mark.parametrize("year", [2021, 2022, 2023])
def test_the_official_figure_of_the_years_with_domains(year):
    random = np.random.default_rng(year)
    labels, domains = np.tile([0, 1], 60), np.repeat(["source", "target"], 60)
    recordings, scores, terms = [], [], []
    for kind in ("fan", "pump"):
        own = random.normal(labels + (domains == "target"))
        recordings += [recording(kind, "00", *pair) for pair in zip(labels, domains, strict=True)]
        scores += list(own)
        for domain in ("source", "target"):
            kept = (domains == domain) | ((labels == 1) & (year > 2021))
            terms.append(oracle.roc_auc_score(labels[kept], own[kept]))
            if year == 2021:
                terms.append(oracle.roc_auc_score(labels[kept], own[kept], max_fpr=0.1))
        if year > 2021:
            terms.append(oracle.roc_auc_score(labels, own, max_fpr=0.1))
    metrics = measure(recordings, scores, year)
    assert metrics.official.value == pytest.approx(hmean(terms), abs=1e-12)
    assert metrics.to_json()["machines"][0]["auc_source"] == pytest.approx(terms[0])


def test_what_cannot_be_measured_is_left_out_and_named():
    labels = [("fan", 0), ("fan", 1), ("fan", 1), ("fan", None), ("pump", 0), ("valve", None)]
    recordings = [recording(kind, "00", label) for kind, label in labels]
    metrics = measure(recordings, [0, 1, np.nan, 5, 0, 0], 2023)
    assert [(str(one.machine), one.auc, one.anomalous) for one in metrics.machines] == [
        ("fan/00", 1, 1)
    ]
    assert metrics.official is None
    assert all(
        text in " ".join(metrics.notes) for text in ("no score: 1", "pump/00", "both domains")
    )


@pytest.mark.parametrize("count", [0, 2])
def test_no_labels_give_no_figures(count):
    metrics = measure([recording("fan", "00", None)] * count, [0.0] * count, 2020)
    assert (metrics.mean, metrics.official, metrics.notes) == (None, None, ())
    assert json.loads(json.dumps(metrics.to_json()))["mean"] == {"auc": None, "pauc": None}


@pytest.mark.parametrize(
    ("year", "ending"),
    [
        (2020, "fan_id_03.csv"),
        (2021, "fan_section_03_target_test.csv"),
        (2022, "fan_section_03.csv"),
        (2023, "fan_section_03_test.csv"),
    ],
)
def test_submission_files(year, ending):
    recordings = [
        recording("fan", "03", None, "target", name) for name in ("x/b, 1.wav", "x/a.wav")
    ]
    recordings.append(recording("fan", "03", 0, "target", split="validation"))
    files = submission_files(recordings, np.array([0.1 + 0.2, 2, 3]), [False, True, True], year)
    assert files.pop(f"anomaly_score_{ending}") == 'a.wav,2.0\n"b, 1.wav",0.30000000000000004\n'
    decisions = {f"decision_result_{ending}": 'a.wav,1\n"b, 1.wav",0\n'}
    assert files == ({} if year == 2020 else decisions)


@given(st.lists(st.floats(-1e300, 1e300), max_size=5))
def test_an_unscored_recording_is_submitted_as_the_most_anomalous(scores):
    recordings = [recording("fan", "00", None, name=f"{n}.wav") for n in range(len(scores) + 1)]
    files = submission_files(recordings, [np.nan, *scores], [None] * len(recordings), 2022)
    first, *rest = (
        float(row.split(",")[1]) for row in files["anomaly_score_fan_section_00.csv"].split()
    )
    assert np.isfinite(first)
    assert all(first > score for score in rest)
    assert files["decision_result_fan_section_00.csv"].startswith("0.wav,1\n")
