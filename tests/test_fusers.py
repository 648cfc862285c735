"""The fusers mean, max and rank."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

from asd_host import Calibration
from asd_host.builtin.members.maximum import Maximum
from asd_host.builtin.members.mean import Mean
from asd_host.builtin.members.rank import Rank

MEMBERS = ("a", "b", "c")
EVEN = np.random.default_rng(0).uniform(size=(25, 3)) * [1, 100, 0.01] + [0, -500, 3]
ANY = st.floats(allow_nan=False, allow_infinity=False)
WHOLE = st.integers(-50, 50)
FUSERS = st.sampled_from(
    [(Mean, {}), (Mean, {"weights": {"a": 3}, "limits": {"b": 2}}), (Maximum, {}), (Rank, {})]
)


def fitted(cls, normal, **options):
    fuser = cls(cls.Options(**options))
    fuser.load(fuser.fit(Calibration(MEMBERS, normal, tuple(normal.T))))
    return fuser.fuse


def rows(elements):
    return arrays(float, st.tuples(st.integers(1, 12), st.just(3)), elements=elements)


@given(arrays(float, 3, elements=st.floats(-30, 30)))
def test_mean_and_max_by_their_definitions(deviations):
    scores = np.median(EVEN, axis=0) + deviations * stats.tstd(EVEN)
    a, b, c = deviations
    for fuse, expected in [
        (fitted(Maximum, EVEN), max(a, b, c)),
        (fitted(Mean, EVEN), (a + b + c) / 3),
        (fitted(Mean, EVEN, weights={"a": 3, "c": 0}), (3 * a + b) / 4),
        (fitted(Mean, EVEN, limits={"b": 2}), (a + 2 * np.tanh(b / 2) + c) / 3),
        (fitted(Mean, EVEN, floors={"a": 4 * stats.tstd(EVEN)[0], "b": 1}), (a / 4 + b + c) / 3),
    ]:
        assert fuse(scores) == pytest.approx(expected, abs=1e-9)


@given(rows(st.integers(0, 5)))
def test_ranks_are_scipys_with_ties(normal):
    expected = (stats.rankdata(normal, axis=0).mean(axis=1) - 0.5) / len(normal)
    np.testing.assert_allclose(list(map(fitted(Rank, normal), normal)), expected)


@given(FUSERS, rows(ANY), arrays(float, (2, 3), elements=ANY))
def test_any_scores_fuse_to_a_finite_one_that_never_falls(fuser, normal, pair):
    fuse = fitted(fuser[0], normal, **fuser[1])
    low, high = fuse(pair.min(axis=0)), fuse(pair.max(axis=0))
    assert np.isfinite([low, high]).all()
    assert low <= high


@given(FUSERS, arrays(float, 3, elements=WHOLE), arrays(float, (2, 3), elements=WHOLE))
def test_a_members_unit_and_offset_do_not_matter(fuser, scores, changes):
    gain, offset = 1.2 ** changes[0], changes[1]
    plain, changed = (fitted(fuser[0], x, **fuser[1]) for x in (EVEN, EVEN * gain + offset))
    assert changed(scores * gain + offset) == pytest.approx(plain(scores), 1e-5, 1e-5)


@pytest.mark.parametrize("cls", [Mean, Maximum, Rank])
@pytest.mark.parametrize("normal", [EVEN, EVEN[:1], np.zeros((5, 3))], ids=["many", "one", "equal"])
def test_faults_beyond_every_normal_score_are_told_apart(cls, normal):
    fuse, top = fitted(cls, normal), normal.max(axis=0)
    assert fuse(top) < fuse(top + 10) < fuse(top + 20)


@pytest.mark.parametrize("cls", [Mean, Maximum])
def test_one_odd_normal_score_does_not_flatten_the_scale(cls):
    fault = EVEN.max(axis=0) + 3 * np.ptp(EVEN, axis=0)
    with_odd = np.vstack([EVEN, np.full(3, 1e9)])
    assert fitted(cls, with_odd)(fault) > 0.5 * fitted(cls, EVEN)(fault)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"weights": {"peak": 1}}, 'weights: no member is named "peak".*"peaks"'),
        ({"floors": {"peak": 1}}, 'floors: no member is named "peak".*"peaks"'),
        ({"limits": {"peak": 1}}, 'limits: no member is named "peak".*"peaks"'),
        ({"weights": {"peaks": 0, "tones": 0}}, "all are 0"),
    ],
)
def test_options_that_do_not_suit_the_members_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        Mean(Mean.Options(**options)).check(["peaks", "tones"])
