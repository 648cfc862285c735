import numpy as np
import pytest
import torch
from asd_plugin_semivae import SemiVae
from asd_plugin_semivae import detector as module
from asd_plugin_semivae.gaussian import Gaussian
from asd_plugin_semivae.network import Vae
from asd_plugin_semivae.stopping import first_maximum
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import multivariate_normal

from asd_host import Clip, Machine, Training
from asd_host.testing import checks

SMALL = {"hidden": (32, 16), "latent": 4, "epochs": 5}


@pytest.mark.parametrize("check", checks("semivae", options={"epochs": 2}), ids=str)
def test_contract(check):
    check()


def clip(seed):
    data = np.random.default_rng(seed).normal(-20, 4, (30 + seed, 6))
    return Clip(Machine("fan", "00"), 16000, data.astype(np.float32))


def fitted(**options):
    detector, notes, curves = SemiVae(SemiVae.Options(**SMALL | options)), [], {}
    clips = [clip(seed) for seed in range(4)]
    detector.load(detector.fit(Training(clips, note=notes.append, curve=curves.__setitem__)))
    return detector, notes, curves["SDML"]


@pytest.mark.parametrize(
    ("curve", "expected"),
    [
        ([1, 3, 2, 9, 1], 1),
        ([5, 4, 6, 7, 6], 3),
        ([1, 2, 2, 1], 2),
        ([1, 2, 2, 3], None),
        ([2, 2, 1], None),
        ([3, 2, 1], None),
        ([1], None),
    ],
)
def test_first_maximum(curve, expected):
    assert first_maximum(curve) == expected


@given(st.lists(st.integers(), unique=True))
def test_first_maximum_is_the_first_value_above_both_neighbours(curve):
    peaks = [i for i in range(1, len(curve) - 1) if curve[i - 1] < curve[i] > curve[i + 1]]
    assert first_maximum(curve) == (peaks[0] if peaks else None)


def test_score_and_sdml_equal_scipys():
    detector, _, sdml = fitted(stop_early=False)

    def latents(seed):
        data = clip(seed).data
        windows = np.array([data[first : first + 5].ravel() for first in range(len(data) - 4)])
        return detector._network(torch.tensor(windows))[0].double().numpy()

    training = np.concatenate([latents(seed) for seed in range(4)])
    model = multivariate_normal(training.mean(0), np.cov(training.T, bias=True) + 1e-6 * np.eye(4))
    score = model.logpdf(training).mean() - model.logpdf(latents(9)).mean()
    assert detector.score(clip(9)) == pytest.approx(score, abs=1e-4)
    assert detector.state["training_likelihood"] == pytest.approx(model.logpdf(training).mean())
    spreads = [model.logpdf(latents(seed)).std() for seed in range(4)]
    assert sdml[-1] == pytest.approx(np.mean(spreads), rel=1e-4)


def test_loss_equals_torchs_distributions():
    network, windows = Vae(6, (5,), 3), torch.tensor(clip(0).data) / 20
    with torch.random.fork_rng(devices=[]):
        ours = network.loss(windows)
    mean, log_variance = network(windows)
    posterior = torch.distributions.Normal(mean, log_variance.exp().sqrt())
    divergence = torch.distributions.kl_divergence(posterior, torch.distributions.Normal(0, 1))
    error = (network.decoder(posterior.rsample()) - windows).square()
    torch.testing.assert_close(ours, error.mean() + divergence.mean())


def test_training_stops_after_the_maximum_and_keeps_that_epoch(monkeypatch):
    expected = fitted(epochs=2, stop_early=False)[0].state
    monkeypatch.setattr(module, "first_maximum", lambda c: first_maximum([1, 3, 2, 9, 1][: len(c)]))
    detector, notes, sdml = fitted()
    assert (detector.state["epoch"], len(sdml), notes) == (2, 3, [])
    np.testing.assert_equal(detector.state, expected)


def test_without_a_maximum_the_last_epoch_is_kept_and_the_user_is_told():
    detector, notes, _ = fitted(epochs=2)
    assert detector.state["epoch"] == 2
    assert notes == ["SDML had no local maximum in 2 epochs. The last one is kept."]


def test_the_mini_variant_reads_only_its_seeded_draw_in_order():
    class Watched(list):
        def __getitem__(self, number):
            read.append(number)
            return super().__getitem__(number)

    clips, draws = Watched([clip(0)] * 60), []
    for seed in (0, 0, 1):
        read = []
        options = SemiVae.Options(**SMALL | {"max_clips": 51, "epochs": 1})
        SemiVae(options).fit(Training(clips, seed=seed))
        assert read == sorted(set(read))
        assert len(read) == 51
        draws.append(read)
    assert draws[0] == draws[1] != draws[2]


@pytest.mark.parametrize("scale", [0, 1, 1e8])
def test_latents_on_a_line_still_have_a_likelihood(scale):
    latents = np.outer(np.linspace(-1, 1, 9), [1, 2, 3]) * scale
    gaussian = Gaussian.fit([latents])
    assert gaussian.log_likelihood(latents).min() > gaussian.log_likelihood(np.eye(3) * 1e9).max()
