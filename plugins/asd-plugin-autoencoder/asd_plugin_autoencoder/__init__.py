"""Plain and residual autoencoders, and the DCASE 2020 baseline."""

from asd_host import Detector, hookimpl
from asd_plugin_autoencoder.detector import Autoencoder

CONTRACT = 1

__all__ = ["Autoencoder"]


@hookimpl
def asd_detectors() -> list[type[Detector]]:
    return [Autoencoder]
