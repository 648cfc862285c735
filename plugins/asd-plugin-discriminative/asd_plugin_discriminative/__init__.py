"""An embedding that tells machines apart: a faulty machine lands far from its own normal clips."""

from asd_host import Detector, hookimpl
from asd_plugin_discriminative.detector import Discriminative

CONTRACT = 1

__all__ = ["Discriminative"]


@hookimpl
def asd_detectors() -> list[type[Detector]]:
    return [Discriminative]
