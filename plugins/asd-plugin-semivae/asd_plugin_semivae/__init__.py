"""A variational autoencoder, stopped early and scored by the likelihood of its latent vectors."""

from asd_host import Detector, hookimpl
from asd_plugin_semivae.detector import SemiVae

CONTRACT = 1

__all__ = ["SemiVae"]


@hookimpl
def asd_detectors() -> list[type[Detector]]:
    return [SemiVae]
