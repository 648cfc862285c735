"""The sub-cluster AdaCos loss."""

import math

import torch
from torch import Tensor
from torch.nn.functional import normalize

# The rule feeds on its own result, and grows without end once the classes lie well apart.
_LARGEST_SCALE = 64.0


class SubClusterAdaCos:
    """Cross-entropy over the cosines to fixed random centres, of which each class has several.

    The cosines' scale is not an option: it is worked out anew from each batch.
    """

    def __init__(self, classes: int, subclusters: int, dims: int, device: torch.device) -> None:
        self.centres = normalize(torch.randn(classes, subclusters, dims), dim=2).to(device)
        first = math.sqrt(2) * math.log(max(classes * subclusters - 1, 2))
        self.scale = torch.tensor(first, device=device)

    def __call__(self, embeddings: Tensor, targets: Tensor) -> Tensor:
        """``embeddings`` are ``(n, dims)``; ``targets`` are ``(n, classes)``, rows adding to 1."""
        # bfloat16 has too few digits for a cosine near 1.
        with torch.autocast(embeddings.device.type, enabled=False):
            cosines = torch.einsum("nd,csd->ncs", normalize(embeddings.float()), self.centres)
            self._adapt(cosines.detach(), targets)
            by_class = (self.scale * cosines).logsumexp(dim=2)
            return -(targets * by_class.log_softmax(dim=1)).sum(dim=1).mean()

    def _adapt(self, cosines: Tensor, targets: Tensor) -> None:
        log_mean_sum = (self.scale * cosines).flatten().logsumexp(dim=0) - math.log(len(cosines))
        angles = (targets * cosines.amax(dim=2).clamp(-1, 1).acos()).sum(dim=1)
        scale = log_mean_sum / angles.median().clamp_max(math.pi / 4).cos()
        self.scale = scale.clamp(1, _LARGEST_SCALE)
