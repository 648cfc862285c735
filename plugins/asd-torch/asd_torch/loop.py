"""The one training loop."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.optim.adam import adam as adam_step

from asd_host import AsdError
from asd_torch.runtime import Runtime

# Reading the loss makes the CPU wait for a GPU, so it is not read at every step.
_STEPS_BETWEEN_CHECKS = 16


@dataclass(frozen=True)
class Adam:
    """The optimiser's settings."""

    learning_rate: float | Callable[[int], float] = 1e-3
    """A number, or a schedule: a function of the number of finished epochs."""
    betas: tuple[float, float] = (0.9, 0.999)
    epsilon: float = 1e-8
    epsilon_hat: bool = False
    """Add epsilon before the bias correction, as Keras does, and not after it."""


def train(
    network: nn.Module,
    loss: Callable[[Tensor], Tensor],
    *,
    examples: int,
    batch_size: int,
    epochs: int,
    adam: Adam,
    runtime: Runtime,
    shuffle: bool = True,
    progress: Callable[[int, int], None] = lambda done, total: None,
    after_epoch: Callable[[int], bool | None] = lambda epoch: False,
) -> list[float]:
    """Minimise ``loss`` over the parameters of ``network``. Return each epoch's mean loss.

    ``loss`` maps a batch of example numbers, int64 ``(batch,)`` on the device, to a scalar. It
    runs under autocast; the weights stay float32. ``after_epoch`` gets the number of finished
    epochs, runs in evaluation mode without gradients or autocast, and returns True to stop.
    The network is left on the device, in evaluation mode. Call this inside ``seeded``.
    """
    sizes = _batch_sizes(examples, batch_size)
    device = runtime.device
    optimiser = _FlatAdam(network.to(device), adam)
    autocast = torch.autocast(device.type, torch.bfloat16, enabled=runtime.dtype == torch.bfloat16)
    # Once it has freed a block this large, glibc reuses smaller ones and stops asking the system
    # for fresh pages at every step, which costs a convolutional network a quarter of its time.
    torch.empty(31 << 20, dtype=torch.uint8)
    losses: list[float] = []
    for epoch in range(epochs):
        network.train()
        rate = adam.learning_rate(epoch) if callable(adam.learning_rate) else adam.learning_rate
        order = torch.randperm(examples) if shuffle else torch.arange(examples)
        total = torch.zeros((), dtype=torch.float64, device=device)
        for step, batch in enumerate(order.to(device).split_with_sizes(sizes), start=1):
            with autocast:
                value = loss(batch)
            torch.autograd.backward(value)
            optimiser.step(rate)
            total.add_(value.detach(), alpha=len(batch))
            if step % _STEPS_BETWEEN_CHECKS == 0 or step == len(sizes):
                # The weights too: no later loss would show what the very last step broke.
                if not math.isfinite(total + optimiser.weights.sum()):
                    raise AsdError(
                        f"Training diverged in epoch {epoch + 1} of {epochs}: the loss or a weight "
                        f"is no longer finite. Lower learning_rate (it was {rate:g}), or use "
                        "features of a smaller scale, such as decibels."
                    )
                progress(epoch * len(sizes) + step, epochs * len(sizes))
        losses.append(float(total) / examples)
        network.eval()
        with torch.no_grad():
            if after_epoch(epoch + 1):
                progress(epochs * len(sizes), epochs * len(sizes))
                break
    network.zero_grad()
    return losses


def _batch_sizes(examples: int, batch_size: int) -> list[int]:
    """A single example left over joins the batch before it: batch norm needs two."""
    if examples < 1:
        raise AsdError("There is nothing to train on. Give at least one normal recording.")
    full, rest = divmod(examples, batch_size)
    if rest == 1 and full:
        return [batch_size] * (full - 1) + [batch_size + 1]
    return [batch_size] * full + [rest] * (rest > 0)


class _FlatAdam:
    """Adam in one fused call, on parameters that are views of one array.

    The class torch.optim.Adam would also import torch's compiler, a second or more per worker.
    """

    def __init__(self, network: nn.Module, settings: Adam) -> None:
        parameters = [p for p in network.parameters() if p.requires_grad]
        self.settings = settings
        self.weights = parameters[0].new_empty(sum(p.numel() for p in parameters))
        self.gradients, self.means, self.squares = (
            torch.zeros_like(self.weights) for _ in range(3)
        )
        self.steps = 0
        self.counter = self.weights.new_zeros(())
        offset = 0
        for parameter in parameters:
            # Its own strides, so that a channels-last kernel stays one.
            place = (parameter.shape, torch.empty_like(parameter).stride(), offset)
            parameter.data = self.weights.as_strided(*place).copy_(parameter.data)
            parameter.grad = self.gradients.as_strided(*place)
            offset += parameter.numel()

    def step(self, rate: float) -> None:
        self.steps += 1
        beta1, beta2 = self.settings.betas
        correction = math.sqrt(1 - beta2**self.steps) if self.settings.epsilon_hat else 1
        adam_step(
            [self.weights],
            [self.gradients],
            [self.means],
            [self.squares],
            [],
            [self.counter],
            fused=True,
            amsgrad=False,
            beta1=beta1,
            beta2=beta2,
            lr=rate,
            weight_decay=0.0,
            eps=self.settings.epsilon / correction,
            maximize=False,
        )
        self.gradients.zero_()
