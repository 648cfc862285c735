"""Classifiers of machine type as detectors: a faulty machine sounds less like its own type."""

from asd_host import Detector, hookimpl
from asd_plugin_classifier.detectors import Linear, LinearBinary, ResNet, ResNetBinary

CONTRACT = 1

__all__ = ["Linear", "LinearBinary", "ResNet", "ResNetBinary"]


@hookimpl
def asd_detectors() -> list[type[Detector]]:
    return [Linear, ResNet, LinearBinary, ResNetBinary]
