"""HDF5 files that are written once, under another name, and renamed when they are whole."""

from asd_host.store.atomic import replacing
from asd_host.store.cache import Cache, key_of
from asd_host.store.hdf5 import create, read_state, reading, write_state

__all__ = [
    "Cache",
    "create",
    "key_of",
    "read_state",
    "reading",
    "replacing",
    "write_state",
]
