import subprocess
import sys
import tracemalloc

import numpy as np
import pytest
import soundfile
from asd_plugin_gmm import GaussianMixture, fitting
from hypothesis import given
from hypothesis import strategies as st
from sklearn import mixture

from asd_host import Clip, Machine, Training
from asd_host.testing import checks

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


@pytest.mark.parametrize("check", checks("gmm", options={"frames": 2}), ids=str)
def test_contract(check):
    check()


def clip(features):
    return Clip(Machine("fan", "0"), 16000, np.asarray(features, np.float32))


def fitted(clips, seed=0, note=print, **options):
    detector = GaussianMixture(GaussianMixture.Options(**options))
    detector.load(detector.fit(Training(list(map(clip, clips)), seed=seed, note=note)))
    return detector


def assert_equals_scikit_learn(train, test, *, seed, frames, components, iterations, rtol):
    def stacked(features):
        data = clip(features).data.astype(float)
        return np.hstack([data[at : len(data) - frames + 1 + at] for at in range(frames)])

    oracle = mixture.GaussianMixture(components, max_iter=iterations, random_state=seed)
    oracle.fit(np.vstack([stacked(features) for features in train]))
    ours = fitted(train, seed, frames=frames, components=components, iterations=iterations)
    scores = [ours.score(clip(features)) for features in test]
    expected = [-oracle.score(stacked(features)) for features in test]
    np.testing.assert_allclose(scores, expected, rtol=rtol, atol=rtol)


def overlapping_clusters(seed, clips, frames, dims):
    random = np.random.default_rng(seed)
    centres = 2 * random.standard_normal((3, dims))
    return centres[random.integers(3, size=(clips, frames))] + random.normal(
        size=(clips, frames, dims)
    )


@given(
    seed=st.integers(0, 2**32 - 1),
    dims=st.integers(1, 6),
    frames=st.integers(1, 3),
    components=st.integers(1, 4),
    iterations=st.integers(1, 20),
)
def test_scores_equal_scikit_learns(dims, **settings):
    clips = overlapping_clusters(settings["seed"], 9, 150, dims)
    assert_equals_scikit_learn(clips[:7], clips[7:], rtol=1e-4, **settings)


def test_ill_conditioned_features_equal_scikit_learns_in_float64():
    """Scales from 1e-5 to 100, a large offset, a constant, and a column that sums two others."""
    clips = overlapping_clusters(0, 8, 200, 38) * np.logspace(-5, 2, 38) - 25
    clips[..., 0] = 3
    clips[..., 1] = clips[..., -1] + clips[..., -2]
    settings = {"frames": 5, "components": 10, "iterations": 5}
    assert_equals_scikit_learn(clips[:6], clips[6:], seed=0, rtol=1e-3, **settings)


def test_short_term_features_of_real_recordings_equal_scikit_learns_in_float64(shared_data):
    extractor = pytest.importorskip("asd_plugin_shortterm").ShortTerm()
    train, test = (
        [
            extractor.extract(*soundfile.read(file, dtype="float32"))
            for file in sorted(shared_data.glob(f"mimii/valve/{split}/*.flac"))[::2]
        ]
        for split in ("train", "test")
    )
    settings = {"frames": 5, "components": 10, "iterations": 20}
    assert_equals_scikit_learn(train, test, seed=0, rtol=1e-4, **settings)


@pytest.mark.parametrize("train", [np.zeros((4, 50, 3)), np.ones((1, 2, 3))])
def test_too_few_distinct_frames_give_fewer_components_and_a_note(train):
    notes = []
    detector = fitted(train, note=notes.append)
    assert notes == ["The training frames fill only 1 of 10 components."]
    assert detector.score(clip(train[0])) == pytest.approx(15 / 2 * np.log(2 * np.pi * 1e-6))


def test_a_singular_covariance_names_the_option_to_raise():
    with pytest.raises(ValueError, match="regularisation"):
        fitted(1e9 * overlapping_clusters(0, 1, 30, 20))


def test_too_many_dimensions_are_refused():
    with pytest.raises(ValueError, match="lower frames"):
        fitted(np.zeros((1, 9, 1000)))


def test_a_large_set_is_never_stacked_whole_and_fits_as_well(monkeypatch):
    clips = overlapping_clusters(0, 300, 300, 8).astype(np.float32)
    options = {"frames": 5, "components": 3, "iterations": 3}
    expected = fitted(clips, **options).score(clip(clips[0]))
    monkeypatch.setattr(fitting, "_KMEANS_VALUES", 50_000)
    tracemalloc.start()
    detector = fitted(clips, **options)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < clips.nbytes
    assert detector.score(clip(clips[0])) == pytest.approx(expected, rel=0.02)


def test_scoring_imports_neither_scikit_learn_nor_scipy():
    code = (
        "import sys, numpy as np, asd_host, asd_plugin_gmm;"
        "gmm = asd_plugin_gmm.GaussianMixture();"
        "gmm.load(dict(weights=np.ones(1), means=np.ones((1, 5)), factors=np.eye(5)[None]));"
        "gmm.score(asd_host.Clip(None, 1, np.ones((9, 1), 'float32')));"
        "assert not {'sklearn', 'scipy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
