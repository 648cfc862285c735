import numpy as np
import pytest
from asd_plugin_autoencoder import Autoencoder
from asd_plugin_autoencoder.explanation import locate
from asd_plugin_autoencoder.network import build
from torch import nn

from asd_host import AsdError, Clip, Machine, Training
from asd_host.testing import checks

HERTZ = np.arange(16) * 100.0
SMALL = {"width": 16, "depth": 2, "epochs": 5, "batch_size": 64}


@pytest.mark.parametrize("check", checks("autoencoder", options=SMALL), ids=str)
def test_contract(check):
    check()


def test_the_residual_network_finds_a_planted_fault():
    *_, planted = checks("autoencoder", options=SMALL | {"residual": True})
    assert "planted fault" in planted.title
    planted()


def clip(seed, frames=100, change=0, hertz=HERTZ):
    data = np.random.default_rng(seed).normal(np.linspace(-10, -40, 16), 2, (frames, 16)) + change
    return Clip(Machine("fan", "00"), 16000, data.astype(np.float32), hertz)


def fitted(**options):
    detector = Autoencoder(Autoencoder.Options(**SMALL | options))
    detector.load(detector.fit(Training([clip(seed) for seed in range(6)])))
    return detector


def test_the_baseline_has_the_official_shape_and_keras_defaults():
    network = build(640, Autoencoder.Options(conventions="keras"))
    linear = [layer for layer in network.modules() if isinstance(layer, nn.Linear)]
    norms = [layer for layer in network.modules() if isinstance(layer, nn.BatchNorm1d)]
    assert [layer.out_features for layer in linear] == [128] * 4 + [8] + [128] * 4 + [640]
    assert [(norm.momentum, norm.eps) for norm in norms] == [(0.01, 1e-3)] * 9
    for layer in linear:
        glorot = (6 / (layer.in_features + layer.out_features)) ** 0.5
        assert layer.weight.abs().max().item() == pytest.approx(glorot, rel=0.05)
    assert not linear[-1].bias.any()


def test_score_equals_a_forward_pass_in_numpy():
    detector = fitted(depth=1, conventions="keras")
    state, test = detector.state, clip(9)
    training = np.concatenate([clip(seed).data for seed in range(6)], dtype=np.float64)
    scaled = (test.data - training.mean(axis=0)) / training.std(axis=0)
    x = inputs = np.array([scaled[first : first + 5].ravel() for first in range(96)])
    for layer in ("network.0", "network.1", "network.2"):
        x = x @ state[f"{layer}.0.weight"].T - state[f"{layer}.1.running_mean"]
        x = x / np.sqrt(state[f"{layer}.1.running_var"] + 1e-3)
        x = np.maximum(x * state[f"{layer}.1.weight"] + state[f"{layer}.1.bias"], 0)
    outputs = x @ state["network.3.weight"].T + state["network.3.bias"]
    assert detector.score(test) == pytest.approx(np.mean((inputs - outputs) ** 2), rel=1e-5)


def test_nothing_bypasses_the_residual_bottleneck():
    network = build(20, Autoencoder.Options(residual=True)).eval()
    nn.init.zeros_(network[1][0].weight)
    outputs = network(nn.init.normal_(network[3].weight.new_empty(2, 20))).detach()
    np.testing.assert_allclose(outputs[0], outputs[1], atol=1e-6)


@pytest.mark.parametrize(
    ("frames", "decibels", "span"), [(slice(None), -12, None), (slice(60, 80), 15, (0.6, 0.8))]
)
def test_explanation_finds_a_planted_change(frames, decibels, span):
    change = np.zeros((100, 16))
    change[frames, 9:12] = decibels
    found = fitted().explain(clip(9, change=change))
    assert (found.low_hz, found.high_hz) == (850, 1150)
    assert found.change_db == pytest.approx(decibels, rel=0.25)
    assert found.span == (span and pytest.approx(span, abs=0.02))


def test_a_perfect_reconstruction_is_explained_as_no_change():
    found = locate(np.zeros((4, 16)), np.ones(16), HERTZ)
    assert (found.low_hz, found.high_hz, found.change_db, found.span) == (0, 1500, 0, None)


def test_short_clips_score_and_features_without_bands_have_no_explanation():
    detector = fitted()
    assert detector.score(clip(9, frames=2, change=20)) > detector.score(clip(9, frames=2))
    assert detector.explain(clip(9, frames=2, change=20)).change_db > 5
    assert detector.explain(clip(9, hertz=None)) is None


def test_one_window_is_refused():
    with pytest.raises(AsdError, match="only one window of 5 frames"):
        Autoencoder().fit(Training([clip(0, frames=5)]))
