"""Setting torch up for one fit or one score, and leaving the process as it was found."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

import torch

from asd_host import UsageError
from asd_torch.options import NetworkOptions


@dataclass(frozen=True)
class Runtime:
    """Where a network trains, and the type in which it multiplies matrices."""

    device: torch.device
    dtype: torch.dtype

    @classmethod
    def choose(cls, options: NetworkOptions) -> "Runtime":
        """Settle ``auto`` for this computer."""
        cuda = options.device != "cpu" and torch.cuda.is_available()
        if options.device == "cuda" and not cuda:
            raise UsageError(
                "The option device is cuda, but PyTorch finds no CUDA device. "
                "Set device to auto, or install a CUDA build of PyTorch."
            )
        half = options.precision == "bfloat16" or (
            options.precision == "auto" and _has_bfloat16(cuda)
        )
        return cls(
            torch.device("cuda", torch.cuda.current_device()) if cuda else torch.device("cpu"),
            torch.bfloat16 if half else torch.float32,
        )


@contextmanager
def seeded(options: NetworkOptions, seed: int) -> Iterator[Runtime]:
    """Build and train a network inside this block: torch's random numbers follow ``seed``.

    Afterwards torch's generators and settings are as before. Those of numpy and Python are
    never touched.
    """
    runtime = Runtime.choose(options)
    gpus = [runtime.device.index] if runtime.device.type == "cuda" else []
    with ExitStack() as stack:
        stack.enter_context(torch.random.fork_rng(devices=gpus))
        stack.enter_context(_threads(options.threads))
        stack.enter_context(_without_denormals())
        # torch.manual_seed would also reseed GPUs whose state was not saved.
        torch.default_generator.manual_seed(seed)
        if gpus:
            torch.cuda.manual_seed(seed)
            stack.enter_context(
                torch.backends.cudnn.flags(enabled=True, benchmark=False, deterministic=True)
            )
        yield runtime


@contextmanager
def scoring() -> Iterator[None]:
    """Score inside this block: no gradients, and one thread so that sums always round alike."""
    with _threads(1), torch.inference_mode():
        yield


def _has_bfloat16(cuda: bool) -> bool:
    """Whether bfloat16 is in the hardware. Emulated, it is slower than float32."""
    if cuda:
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.backends.mkldnn.is_available() and torch.cpu._is_avx512_bf16_supported()


@contextmanager
def _threads(count: int) -> Iterator[None]:
    before = torch.get_num_threads()
    if before == count:  # Setting it, even to the same value, drops oneDNN's prepared kernels.
        yield
        return
    torch.set_num_threads(count)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@contextmanager
def _without_denormals() -> Iterator[None]:
    """Adam's moments of a dead unit decay into denormal numbers, which many CPUs are slow at."""
    smallest_normal = torch.tensor(torch.finfo(torch.float32).tiny, dtype=torch.float32)
    before = (smallest_normal / 2).item() == 0  # torch has no getter for this setting.
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(before)
