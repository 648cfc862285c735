"""A network's weights as plain arrays, which the host stores without pickle."""

from collections.abc import Callable
from typing import TypeVar

import torch
from torch import nn

from asd_host import Array, State

Network = TypeVar("Network", bound=nn.Module)

_PREFIX = "network."


def to_arrays(network: nn.Module) -> dict[str, Array]:
    """Copy the weights and batch-norm statistics, under keys that start with ``network.``."""
    return {
        _PREFIX + name: tensor.cpu().numpy().copy()
        for name, tensor in network.state_dict().items()
        if not name.endswith("num_batches_tracked")
    }


def from_arrays(build: Callable[[], Network], state: State) -> Network:
    """Build a network on the CPU, ready to score, with the weights in ``state``.

    Keys that ``to_arrays`` did not write are passed over.
    """
    with torch.random.fork_rng(devices=[]):  # Building draws initial weights.
        network = build()
    network.load_state_dict(
        {
            name.removeprefix(_PREFIX): torch.tensor(array)
            for name, array in state.items()
            if name.startswith(_PREFIX)
        }
    )
    return network.eval().requires_grad_(False)
