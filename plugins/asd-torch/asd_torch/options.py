"""Options that every network has. Reading them does not import torch."""

from typing import Literal

from pydantic import Field

import asd_host


class NetworkOptions(asd_host.Options):
    """Where and how a network trains. Scoring is always in float32, on one CPU thread."""

    device: Literal["auto", "cpu", "cuda"] = Field(
        default="auto", description="Where to train. auto is CUDA where there is one."
    )
    precision: Literal["auto", "float32", "bfloat16"] = Field(
        default="auto",
        description="Arithmetic of training. auto is bfloat16 where the processor has it.",
    )
    threads: int = Field(
        default=1,
        ge=1,
        le=256,
        description="CPU threads of one training. Another number rounds, and so scores, otherwise.",
    )
