import copy
import random
import subprocess
import sys

import numpy as np
import pytest
import torch
from asd_torch import NetworkOptions
from asd_torch.layers import mean_squared_error, residual_stack
from asd_torch.loop import Adam, train
from asd_torch.runtime import Runtime, scoring, seeded
from asd_torch.weights import from_arrays, to_arrays
from torch import nn

from asd_host import AsdError, UsageError

FLOAT32 = NetworkOptions(device="cpu", precision="float32")
CPU = Runtime(torch.device("cpu"), torch.float32)
INPUTS = torch.tensor(np.random.default_rng(0).normal(size=(22, 2, 4, 4)), dtype=torch.float32)


def small_network():
    network = nn.Sequential(
        nn.Conv2d(2, 3, 3, bias=False), nn.BatchNorm2d(3), nn.ReLU(), nn.Flatten(), nn.Linear(12, 4)
    )
    return network.to(memory_format=torch.channels_last)


def fit(options=FLOAT32, seed=0, **changes):
    settings = {"examples": 22, "batch_size": 8, "epochs": 3, "adam": Adam(0.01)} | changes
    with seeded(options, seed) as runtime:
        network = small_network()
        losses = train(
            network,
            lambda batch: mean_squared_error(network(INPUTS[batch]), INPUTS[batch, 0, 0]),
            runtime=runtime,
            **settings,
        )
    return network, losses


def test_loop_equals_a_plain_pytorch_loop():
    ours, losses = fit(adam=Adam(lambda epoch: 0.01 / 10 ** (epoch >= 2), betas=(0.8, 0.99)))

    with torch.random.fork_rng(devices=[]):
        torch.default_generator.manual_seed(0)
        plain = small_network()
        optimizer = torch.optim.Adam(plain.parameters(), 0.01, betas=(0.8, 0.99))
        scheduler = torch.optim.lr_scheduler.MultiStepLR(optimizer, [2])
        expected = np.zeros(3)
        for epoch in range(3):
            for batch in torch.randperm(22).split(8):
                optimizer.zero_grad()
                loss = nn.functional.mse_loss(plain(INPUTS[batch]), INPUTS[batch, 0, 0])
                loss.backward()
                optimizer.step()
                expected[epoch] += loss.item() * len(batch) / 22
            scheduler.step()

    torch.testing.assert_close(ours.state_dict(), plain.state_dict())
    np.testing.assert_allclose(losses, expected, rtol=1e-5)
    assert not ours.training


def test_epsilon_hat_is_the_update_at_the_end_of_section_2_of_the_adam_paper():
    network = nn.Linear(1, 1, bias=False)
    nn.init.ones_(network.weight)
    adam = Adam(0.1, epsilon=0.05, epsilon_hat=True)
    settings = {"examples": 1, "batch_size": 1, "epochs": 5, "adam": adam, "runtime": CPU}
    train(network, lambda batch: network.weight.square().sum(), **settings)

    weight, mean, square = 1.0, 0.0, 0.0
    for step in range(1, 6):
        mean = 0.9 * mean + 0.1 * 2 * weight
        square = 0.999 * square + 0.001 * (2 * weight) ** 2
        weight -= 0.1 * (1 - 0.999**step) ** 0.5 / (1 - 0.9**step) * mean / (square**0.5 + 0.05)
    assert network.weight.item() == pytest.approx(weight, rel=1e-5)


def test_bfloat16_follows_float32_and_keeps_float32_weights():
    network, losses = fit(NetworkOptions(device="cpu", precision="bfloat16"))
    exact = fit()[1]
    assert losses != exact
    np.testing.assert_allclose(losses, exact, rtol=0.02)
    assert {array.dtype.name for array in to_arrays(network).values()} == {"float32"}


@pytest.mark.parametrize(
    ("examples", "size", "expected"),
    [(9, 4, [4, 5]), (10, 4, [4, 4, 2]), (8, 4, [4, 4]), (3, 4, [3]), (3, 1, [1, 1, 1])],
)
def test_every_example_trains_once_and_none_is_left_alone(examples, size, expected):
    network, batches = nn.Linear(1, 1), []

    def loss(batch):
        batches.append(batch.tolist())
        return network.weight.sum()

    train(network, loss, examples=examples, batch_size=size, epochs=1, adam=Adam(), runtime=CPU)
    assert [len(batch) for batch in batches] == expected
    assert sorted(number for batch in batches for number in batch) == list(range(examples))


def test_stopping_early_completes_the_progress_bar():
    reports = []
    _, losses = fit(
        epochs=5, after_epoch=lambda epoch: epoch == 2, progress=lambda *pair: reports.append(pair)
    )
    assert len(losses) == 2
    assert reports == [(3, 15), (6, 15), (15, 15)]


@pytest.mark.parametrize(
    "loss",
    [lambda weight: weight.sum() + torch.inf, lambda weight: (weight * 0).sqrt().sum()],
    ids=["loss", "gradient of the last step"],
)
def test_divergence_stops_training(loss):
    network = nn.Linear(1, 1)
    settings = {"examples": 1, "batch_size": 1, "epochs": 1, "adam": Adam(), "runtime": CPU}
    with pytest.raises(AsdError, match=r"diverged in epoch 1 .* Lower learning_rate"):
        train(network, lambda batch: loss(network.weight), **settings)


def test_the_seed_alone_decides_and_the_process_is_left_as_it_was():
    def process():
        denormal = (torch.tensor(2e-38) / 4).item()
        numpy_state = np.random.get_state()
        states = torch.get_rng_state().tolist(), numpy_state[1].tolist(), numpy_state[2]
        return states, random.getstate(), torch.get_num_threads(), denormal

    before = process()
    network, losses = fit(seed=5)
    from_arrays(small_network, to_arrays(network))
    with pytest.raises(ZeroDivisionError), seeded(NetworkOptions(threads=3), 0):
        _ = torch.rand(1).item() / 0
    assert process() == before
    torch.rand(3)
    assert fit(seed=5)[1] == losses != fit(seed=6)[1]


def test_arrays_are_a_copy_that_rebuilds_the_network():
    network, _ = fit()
    state, original = to_arrays(network) | {"other": [1]}, copy.deepcopy(network)
    nn.init.zeros_(network[0].weight)
    rebuilt = from_arrays(small_network, state)
    with scoring():
        assert torch.equal(rebuilt(INPUTS), original(INPUTS))


@pytest.mark.parametrize(
    ("cuda", "bfloat16", "options", "device", "dtype"),
    [
        (False, False, {}, "cpu", torch.float32),
        (False, True, {}, "cpu", torch.bfloat16),
        (False, True, {"precision": "float32"}, "cpu", torch.float32),
        (True, True, {}, "cuda:1", torch.bfloat16),
        (True, False, {}, "cuda:1", torch.float32),
        (True, False, {"device": "cpu"}, "cpu", torch.float32),
    ],
)
def test_auto_follows_the_hardware(monkeypatch, cuda, bfloat16, options, device, dtype):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 1)
    monkeypatch.setattr(torch.cuda, "is_bf16_supported", lambda including_emulation: bfloat16)
    monkeypatch.setattr(torch.backends.mkldnn, "is_available", lambda: True)
    monkeypatch.setattr(torch.cpu, "_is_avx512_bf16_supported", lambda: bfloat16)
    assert Runtime.choose(NetworkOptions(**options)) == Runtime(torch.device(device), dtype)


def test_a_missing_gpu_is_named(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(UsageError, match="finds no CUDA device"):
        Runtime.choose(NetworkOptions(device="cuda"))


def test_a_residual_stack_without_its_branches_is_its_projection():
    stack = residual_stack(32, 6, 3).eval()
    for block in stack[:3]:
        nn.init.zeros_(block.branch[-1].weight)
    inputs = INPUTS.flatten(1)
    torch.testing.assert_close(stack(inputs), (inputs @ stack[0].shortcut.weight.T).relu())


def test_options_need_no_torch_and_training_no_compiler():
    script = """
import sys, asd_torch
assert "torch" not in sys.modules
import torch
from asd_torch.loop import Adam, train
from asd_torch.runtime import seeded
with seeded(asd_torch.NetworkOptions(), 0) as runtime:
    net = torch.nn.Linear(1, 1)
    train(net, lambda batch: net.weight.sum(), examples=2, batch_size=2, epochs=1, adam=Adam(),
          runtime=runtime)
assert "torch._dynamo" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)
