"""The bank of normal vectors, against scipy's and scikit-learn's distances."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.covariance import ShrunkCovariance
from sklearn.neighbors import NearestNeighbors

from asd_host.neighbours import Bank, squared_distances, subsample, variation


def cloud(clips, dims, seed=0):
    return np.random.default_rng([seed, clips, dims]).standard_normal((clips, dims))


@given(
    st.integers(1, 30),
    st.integers(2, 12),
    st.integers(1, 5),
    st.sampled_from(["euclidean", "cosine"]),
)
def test_distances_and_nearest_are_scikit_learns(clips, dims, k, metric):
    normal, query = cloud(clips, dims), cloud(1, dims, 1)
    oracle = NearestNeighbors(n_neighbors=min(k, clips), metric=metric).fit(normal)
    (distances,), (indices,) = oracle.kneighbors(query)
    expected = np.sqrt(2 * distances) if metric == "cosine" else distances
    bank = Bank.from_state(Bank.fit(normal, metric=metric, k=k).state)
    assert bank.distance(query[0]) == pytest.approx(expected.mean(), abs=1e-5)
    np.testing.assert_allclose(bank.nearest(query[0]), normal[indices[0]], atol=1e-6)
    np.testing.assert_allclose(squared_distances(query, normal), cdist(query, normal) ** 2)


@given(st.integers(1, 12), st.integers(1, 12))
def test_each_band_finds_its_own_nearest(dims, band):
    normal, query = cloud(9, dims), cloud(1, dims, 1)
    runs = [slice(first, first + band) for first in range(0, dims, band)]
    roots = [cdist(query[:, run], normal[:, run]).min() ** 0.5 for run in runs]
    distance = Bank.fit(normal, band=band).distance(query[0])
    assert distance == pytest.approx(np.mean(roots) ** 2, abs=1e-5)


@pytest.mark.parametrize("clips", [8, 60])
def test_whitening_is_mahalanobis_with_half_shrinkage(clips):
    """Fewer clips than dimensions as well as more. None is far enough out to be pulled in."""
    normal, query = cloud(clips, 20) + 0.5 * np.sign(cloud(clips, 1)), cloud(1, 20, 1)
    spread = variation(normal)
    precision = ShrunkCovariance(shrinkage=0.5).fit(normal / spread).precision_
    references = np.vstack([normal, normal.mean(axis=0)]) / spread
    expected = cdist(query / spread, references, "mahalanobis", VI=precision).min()
    unit = ((normal / spread).var(axis=0).mean() / 2) ** 0.5
    assert Bank.fit(normal, whiten=True).distance(query[0]) == pytest.approx(expected * unit, 1e-4)


@pytest.mark.parametrize("options", [{}, {"density": True}, {"whiten": True}])
def test_one_odd_reference_does_not_absorb_faults(options):
    normal, fault = cloud(40, 16), np.full(16, 6.0)
    bank = Bank.fit(np.vstack([normal, np.full(16, 300.0)]), **options)
    assert bank.distance(fault) > 2 * max(map(bank.distance, cloud(20, 16, 1)))


def test_density_allows_more_around_sparse_references_up_to_a_limit():
    dense, sparse = cloud(30, 8), 20 * cloud(6, 8) + 500
    plain, allowing = (Bank.fit(np.vstack([dense, sparse]), density=d) for d in (False, True))
    query = sparse[0] + 1
    assert allowing.distance(query) == pytest.approx(plain.distance(query) / 1.5)


def test_a_few_target_clips_count_beside_many_source_clips():
    source, target = cloud(500, 8), cloud(3, 8) + 30
    vectors, domains = np.vstack([source, target]), ["source"] * 500 + ["target"] * 3
    query = target[0] + 0.5
    bank = Bank.fit(vectors, k=5, domains=domains, capacity=16)
    assert len(bank.state["references"]) == 16 + 3
    own = cdist([query], target).mean()
    assert bank.distance(query) == pytest.approx(own / 1.5, 1e-5)  # the most that sparseness earns
    assert Bank.fit(vectors, k=5).distance(query) > 5 * own


@given(st.integers(1, 2500), st.integers(8, 64), st.floats(0, 1, exclude_max=True))
def test_thinning_keeps_order_capacity_and_a_lone_clip(clips, capacity, where):
    vectors, lone = cloud(clips, 4), int(where * clips)
    vectors[lone] += 50
    kept = subsample(vectors.astype("f4") + 1e4, capacity)
    assert lone in kept
    assert len(kept) == min(clips, capacity)
    assert (np.diff(kept) > 0).all()


@pytest.mark.parametrize("clips", [1, 2, 300])
def test_equal_clips_still_give_distances(clips):
    bank = Bank.fit(np.ones((clips, 5)), whiten=True, density=True, capacity=8)
    assert bank.distance(np.ones(5)) == 0
    assert bank.distance(np.zeros(5)) == pytest.approx(5**0.5)
