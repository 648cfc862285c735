"""The five hooks. Each only registers things; ``asd_host.contract`` says how those behave."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import pluggy

if TYPE_CHECKING:
    import click

    from asd_host.contract import Decoder, Detector, Extractor, Fuser

CONTRACT = 1
"""The contract's version. A plugin module states the one it was written for as ``CONTRACT``."""

hookspec = pluggy.HookspecMarker("asd_host")
hookimpl = pluggy.HookimplMarker("asd_host")


@hookspec
def asd_extractors() -> Sequence[type["Extractor"]]:
    """Return the plugin's extractor classes."""
    return ()


@hookspec
def asd_detectors() -> Sequence[type["Detector"]]:
    """Return the plugin's detector classes."""
    return ()


@hookspec
def asd_fusers() -> Sequence[type["Fuser"]]:
    """Return the plugin's fuser classes."""
    return ()


@hookspec
def asd_commands() -> Sequence["click.Command"]:
    """Return the plugin's commands."""
    return ()


@hookspec
def asd_decoders() -> Sequence[type["Decoder"]]:
    """Return the plugin's decoder classes, in the order in which they are tried."""
    return ()
