"""Which recordings there are, whose they are and what is known of them. No audio is opened."""

from asd_host.recordings.identity import identify, parse_machine
from asd_host.recordings.inventory import NO_MACHINE, Inventory, Recording, Split
from asd_host.recordings.walk import find_files

__all__ = [
    "NO_MACHINE",
    "Inventory",
    "Recording",
    "Split",
    "find_files",
    "identify",
    "parse_machine",
]
