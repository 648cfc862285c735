"""Which recordings there are, whose they are and what is known of them. No audio is opened."""

from asd_host.recordings.for_training import find_normal
from asd_host.recordings.identity import identify, parse_machine
from asd_host.recordings.inventory import Inventory, Recording, Split
from asd_host.recordings.layouts import Layout, find_recordings
from asd_host.recordings.walk import find_files

__all__ = [
    "Inventory",
    "Layout",
    "Recording",
    "Split",
    "find_files",
    "find_normal",
    "find_recordings",
    "identify",
    "parse_machine",
]
