import decimal
from decimal import Decimal

import numpy as np
import pytest
from asd_plugin_exponential import Exponential
from asd_plugin_exponential.equation import Usual, fused
from asd_plugin_exponential.search import draw_settings
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError
from sklearn.metrics import roc_auc_score

from asd_host import Calibration, Labelled, Machine
from asd_host.testing import checks

GRIDS = Exponential.Options().lambdas, Exponential.Options().temperatures
LABELS = np.arange(30) % 2


@pytest.mark.parametrize("check", checks("exponential"), ids=str)
def test_contract(check):
    check()


def exact_ranks(scores, lambdas, temperatures):
    """Each clip's rank under equation 7 as printed, in decimals that neither round nor overflow."""
    with decimal.localcontext(prec=80, Emax=decimal.MAX_EMAX, Emin=decimal.MIN_EMIN):
        values = [
            sum(
                -Decimal(weight) * (-Decimal(score) / Decimal(t)).exp()
                for score, weight, t in zip(row, lambdas, temperatures, strict=True)
            )
            for row in scores
        ]
    return ranks(values)


def ranks(values):
    return np.unique(values, return_inverse=True)[1]


def fitted(*scores, seed=0, **options):
    machines = tuple(Labelled(Machine("fan", str(n)), s, LABELS) for n, s in enumerate(scores))
    normal = scores[0][LABELS == 0]
    names = tuple("abcdefgh"[: normal.shape[1]])
    fuser = Exponential(Exponential.Options(**options))
    fuser.load(fuser.fit(Calibration(names, normal, tuple(normal.T), machines, seed)))
    return fuser


def noisy(seed, separations):
    noise = np.random.default_rng(seed).standard_normal((len(LABELS), len(separations)))
    return noise + LABELS[:, None] * separations


def figure(scores):
    return (roc_auc_score(LABELS, scores) + roc_auc_score(LABELS, scores, max_fpr=0.1)) / 2


@given(
    seed=st.integers(0, 1000),
    members=st.lists(
        st.tuples(st.integers(-25, 6), st.sampled_from([0, -1, 30, -1e4])), min_size=1, max_size=8
    ),
)
def test_the_order_is_that_of_equation_7_for_members_of_any_size(seed, members):
    exponents, offsets = np.transpose(members)
    scores = (noisy(seed, np.ones(len(members))) + offsets) * 10.0**exponents
    settings = draw_settings(*GRIDS, count=3, useful=np.ones(len(members), bool), seed=seed)
    values = fused(scores, *settings, Usual.of(scores))
    for row, *setting in zip(values, *settings, strict=True):
        np.testing.assert_array_equal(ranks(row), exact_ranks(scores, *setting))


def test_a_saturated_member_leaves_its_ties_to_terms_1e48_times_smaller():
    scores = np.column_stack([np.full(30, -1.0), noisy(0, [1])])
    scores[:4, 0] += [0.1, 0.2, -0.1, 1e-9]
    setting = np.array([[1000, 0.01]]), np.array([[0.01, 1]])
    (values,) = fused(scores, *setting, Usual.of(scores))
    np.testing.assert_array_equal(ranks(values), exact_ranks(scores, *np.concatenate(setting)))
    assert len(set(values)) == 30


def test_the_search_finds_what_a_loop_over_scikit_learn_finds():
    machines = [noisy(seed, [1, 0.5, 0]) * [1, 0.01, 50] + [9, -0.5, -400] for seed in (0, 1)]
    settings = draw_settings(*GRIDS, count=50, useful=np.ones(3, bool), seed=7)
    merits = [
        np.mean([figure(exact_ranks(scores, *setting)) for scores in machines])
        for setting in zip(*settings, strict=True)
    ]
    fuser = fitted(*machines, seed=7, settings=50)
    reached = np.mean([figure([fuser.fuse(row) for row in scores]) for scores in machines])
    assert max(merits) > np.median(merits)
    assert reached == pytest.approx(max(merits)) == fuser.state["tuned_figure"]


def test_tuning_carries_over_to_new_clips():
    fuser = fitted(noisy(0, [0, 0, -3, 5]), noisy(1, [0, 0, -3, 5]))
    assert figure([fuser.fuse(row) for row in noisy(2, [0, 0, -3, 5])]) > 0.95


def test_a_constant_member_is_dropped_whatever_its_size():
    scores = np.column_stack([np.full(30, -1e9), noisy(0, [8])])
    fuser = fitted(scores, lambdas=[1], settings=1)
    assert list(fuser.state["lambdas"]) == [0, 1]
    np.testing.assert_array_equal(ranks([fuser.fuse(row) for row in scores]), ranks(scores[:, 1]))


@pytest.mark.parametrize("temperature", [0.01, 10000])
def test_the_unit_does_not_depend_on_the_temperature(temperature):
    scores = noisy(0, [3])
    normal = scores[LABELS == 0]
    expected = (scores - np.median(normal)) / np.abs(normal - np.median(normal)).mean()
    fuser = fitted(scores, temperatures=[temperature])
    np.testing.assert_allclose([fuser.fuse(row) for row in scores], expected[:, 0], atol=1e-9)


def test_the_largest_scores_stay_finite_and_in_order():
    fuser = fitted(noisy(0, [3, 3]), lambdas=[1], temperatures=[0.01])
    values = [fuser.fuse(np.full(2, size)) for size in (-1.7e308, -1e200, 0, 1e200, 1.7e308)]
    assert np.isfinite(values).all()
    assert list(ranks(values)) == [0, 1, 2, 3, 4]


@pytest.mark.parametrize(
    "options", [{"lambdas": [0]}, {"lambdas": [-1, 1]}, {"temperatures": [0]}, {"temperatures": []}]
)
def test_a_grid_that_cannot_work_is_refused(options):
    with pytest.raises(ValidationError):
        Exponential.Options(**options)


def test_fitting_without_labels_says_what_to_do():
    with pytest.raises(ValueError, match="such as mean"):
        Exponential().fit(Calibration(("a",), np.ones((2, 1)), (np.ones(2),)))
