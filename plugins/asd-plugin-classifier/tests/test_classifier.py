import copy

import numpy as np
import pytest
import torch
from asd_plugin_classifier import Linear, LinearBinary, ResNet, ResNetBinary
from asd_plugin_classifier.entry import Entry
from torch import nn

from asd_host import AsdError, Clip, Machine, Training
from asd_host.testing import checks

QUICK = {"epochs": 4, "batch_size": 64, "learning_rate": 0.01}
LINEAR = QUICK | {"frames": 8, "bands": 8, "width": 16, "blocks": 2}
RESNET = QUICK | {"channels": 8, "bands": 12, "batch_size": 128}
KINDS = [(Linear, LINEAR), (ResNet, RESNET), (LinearBinary, LINEAR), (ResNetBinary, RESNET)]
TYPES = ("fan", "pump", "valve")


@pytest.mark.parametrize(
    "check",
    [check for kind, small in KINDS for check in checks(f"classifier.{kind.name}", options=small)],
    ids=str,
)
def test_contract(check):
    check()


def clip(sound, seed=9, frames=40, called=None):
    ripple = 4 * np.cos(np.arange(12) * (0, 1.3, np.pi)[TYPES.index(sound)])
    data = np.random.default_rng(seed).normal(ripple - 30, 1, (frames, 12))
    return Clip(Machine(called or sound, "00"), 16000, data.astype(np.float32))


def fitted(kind, options, frames=40, notes=None):
    clips = [clip(sound, seed, frames) for sound in TYPES for seed in range(3)]
    own, others = (clips[:3], clips[3:]) if kind.needs_negatives else (clips, ())
    detector = kind(kind.Options(**options))
    note = ([] if notes is None else notes).append
    detector.load(detector.fit(Training(own, others, note=note)))
    return detector


@pytest.mark.parametrize(("kind", "options"), KINDS)
def test_a_machine_that_sounds_like_another_type_scores_higher(kind, options):
    detector = fitted(kind, options)
    chance = -1 / 2 if kind.needs_negatives else -1 / 3
    assert detector.score(clip("fan")) < chance < detector.score(clip("pump", called="fan"))


def test_score_is_minus_the_own_types_probability_at_the_temperature():
    detector = fitted(Linear, LINEAR)
    state, test = detector.state, clip("pump")
    top = (test.data[:, 4:] - state["mean"]) / state["deviation"]
    windows = np.array([top[first : first + 8].ravel() for first in range(33)])
    odds = np.exp(detector._network(torch.tensor(windows)).double().numpy() / 1000)
    assert detector.score(test) == pytest.approx(-np.mean(odds[:, 1] / odds.sum(axis=1)), abs=1e-9)


def test_the_penalty_shrinks_the_last_layer():
    strong, none = (fitted(Linear, LINEAR | {"l2": l2}).state for l2 in (5, 0))
    key = "network.logits.weight"
    assert np.linalg.norm(strong[key]) < np.linalg.norm(none[key]) / 3


def test_the_papers_schedules():
    rates = [Linear.Options().rate_after(epochs) for epochs in (0, 9, 10, 29, 30, 39, 40, 49)]
    np.testing.assert_allclose(rates, np.repeat([1e-4, 1e-5, 1e-6, 1e-7], 2))
    assert ResNet.Options().rate_after(30) == 1e-4


@pytest.mark.parametrize("shape", [(70, 1, 5, 12), (3, 1, 4, 7), (2, 1, 1, 1)])
def test_entry_equals_its_layers_applied_one_by_one(shape):
    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        entry = Entry(4, nn.Conv2d(4, 4, 3, stride=2, padding=1))
        nn.init.normal_(entry.norm.weight)
        nn.init.normal_(entry.norm.bias)
        pictures = torch.randn(shape) * 3 - 10
    plain = copy.deepcopy(entry).double()
    for training in (True, False):
        stem = plain.train(training).stem(pictures.double())
        expected = plain.shortcut(stem) + plain.branch(plain.norm(stem).relu())
        actual = entry.train(training)(pictures)
        expected.square().mean().backward()
        actual.square().mean().backward()
        pairs = [
            (actual, expected),
            (entry.norm.running_mean, plain.norm.running_mean),
            (entry.norm.running_var, plain.norm.running_var),
            *(
                (a.grad, b.grad)
                for a, b in zip(entry.parameters(), plain.parameters(), strict=True)
            ),
        ]
        for ours, theirs in pairs:
            torch.testing.assert_close(ours.double(), theirs, rtol=1e-3, atol=1e-4)


def test_short_clips_are_repeated_and_the_user_is_told():
    notes = []
    detector = fitted(Linear, LINEAR, frames=4, notes=notes)
    assert notes[0].startswith("9 of 9 training clips are shorter than 8 frames")
    short = clip("fan", frames=4)
    twice = Clip(short.machine, short.rate, np.tile(short.data, (2, 1)))
    assert detector.score(short) == detector.score(twice)


@pytest.mark.parametrize(("kind", "options"), KINDS)
def test_one_machine_type_is_refused(kind, options):
    detector = kind(kind.Options(**options))
    detector.check([Machine("fan", "00"), Machine("pump", "00")])
    with pytest.raises(ValueError, match="at least two, but the data has only fan"):
        detector.check([Machine("fan", "00"), Machine("fan", "02")])
    with pytest.raises(AsdError, match="only one class"):
        detector.fit(Training([clip("fan")]))


def test_an_unknown_type_and_missing_bands_are_named():
    with pytest.raises(AsdError, match='trained on fan, pump, valve, not on "drill"'):
        fitted(Linear, LINEAR).score(clip("fan", called="drill"))
    with pytest.raises(AsdError, match="bands is 32, but the features have only 12"):
        fitted(Linear, {})
