"""What asd-host's network plugins share. This module is light; the others import torch.

runtime   device, precision, threads and seeding
windows   runs of frames, cut on demand from one flat array
loop      the training loop
layers    layers that several plugins use
weights   a network as arrays, and back
"""

from asd_torch.options import NetworkOptions

__all__ = ["NetworkOptions"]
