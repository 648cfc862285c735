"""Arrays and JSON in HDF5, checksummed, and safe to read from a stranger's file."""

import json
from collections.abc import Container, Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote, unquote

import h5py
import numpy as np

from asd_host.contract import Array, State
from asd_host.errors import DamagedFile
from asd_host.store.atomic import replacing

MAX_ARRAY_BYTES = 8 << 30
MAX_JSON_BYTES = 256 << 20
_CHUNK_BYTES = 1 << 20
_JSON = "@json"  # no quoted key can be this


@contextmanager
def create(path: Path) -> Iterator[h5py.File]:
    """A new file that takes the name ``path`` only when the block has succeeded."""
    with replacing(path, durable=False) as partial, writing(partial) as file:
        yield file


@contextmanager
def writing(partial: Path, preamble: bytes = b"") -> Iterator[h5py.File]:
    """A new file that begins with ``preamble``, of up to 512 bytes."""
    # The 1.10 format checksums its own structure. Writing through a Python file turns a full disk
    # into a plain OSError; HDF5's own driver can crash the process when it closes such a file.
    block = 512 if preamble else None
    with partial.open("w+b") as stream:
        with h5py.File(
            stream, "w", libver=("v110", "v110"), userblock_size=block, rdcc_nbytes=0
        ) as file:
            yield file
        stream.seek(0)
        stream.write(preamble)


@contextmanager
def damage_named(path: Path) -> Iterator[None]:
    """h5py reports damage through whichever built-in exception fits the failing call."""
    try:
        yield
    except (OSError, KeyError, ValueError, TypeError, RuntimeError) as error:
        cause = " ".join(str(error).split("[type=")[0].split())  # pydantic's first finding will do
        raise DamagedFile(f"{path} is damaged: {cause}") from error


@contextmanager
def reading(path: Path) -> Iterator[h5py.File]:
    """Any failure inside the block is a DamagedFile. Finished files need no lock."""
    with damage_named(path), h5py.File(path, "r", locking=False, rdcc_nbytes=0) as file:
        yield file


def write_state(group: h5py.Group, state: State) -> None:
    """Store each array as a dataset under its key, and all other values as one JSON text."""
    plain = {}
    for key, value in state.items():
        if isinstance(value, np.ndarray):
            _write_array(group, quote(key, safe="").replace(".", "%2E") or "%", value)
        else:
            plain[key] = value
    if plain:
        _write_array(group, _JSON, np.frombuffer(json.dumps(plain).encode(), np.uint8))


def read_state(group: h5py.Group, only: Container[str] | None = None) -> State:
    """What ``write_state`` stored. ``only`` names the arrays wanted."""
    state = {}
    for name in group:
        if name == _JSON:
            state.update(json.loads(_read_array(group, name, MAX_JSON_BYTES).tobytes()))
        elif only is None or name in only:
            state["" if name == "%" else unquote(name)] = _read_array(group, name, MAX_ARRAY_BYTES)
    return state


def is_whole(path: Path) -> bool:
    """Read every array of one of our own files, so that every checksum is tried."""

    def visit(name: str, item: h5py.HLObject) -> None:
        if isinstance(item, h5py.Dataset):
            item[()]

    try:
        with reading(path) as file:
            file.visititems(visit)
    except DamagedFile:
        return False
    return True


def subgroup(group: h5py.Group, *names: str) -> h5py.Group:
    """Walk down by names, never through a link that could lead into another file."""
    for name in names:
        _refuse_link(group, name)
        group = group[name]
        if not isinstance(group, h5py.Group):
            raise ValueError(f"{group.name} is not a group")
    return group


def _write_array(group: h5py.Group, name: str, array: Array) -> None:
    if not array.ndim or not array.size:  # HDF5 cannot chunk these, so cannot checksum them
        group.create_dataset(name, data=array)
        return
    pieces = -(-array.nbytes // _CHUNK_BYTES)
    chunks = (-(-len(array) // pieces), *array.shape[1:])
    group.create_dataset(name, data=array, chunks=chunks, fletcher32=True)


def _refuse_link(group: h5py.Group, name: str) -> None:
    if group.id.links.get_info(name.encode()).type != h5py.h5l.TYPE_HARD:
        raise ValueError(f"{name} is a link, which asd-host never writes or follows")


def _read_array(group: h5py.Group, name: str, limit: int) -> Array:
    _refuse_link(group, name)
    dataset = h5py.h5d.open(group.id, name.encode())
    layout = dataset.get_create_plist()
    if layout.get_external_count() or layout.get_layout() == h5py.h5d.VIRTUAL:
        raise ValueError(f"{name} keeps its data in another file, which asd-host never reads")
    filters = {layout.get_filter(index)[0] for index in range(layout.get_nfilters())}
    if filters - {h5py.h5z.FILTER_FLETCHER32}:
        raise ValueError(f"{name} uses an HDF5 filter that asd-host never writes")
    dtype, shape = dataset.dtype, dataset.shape
    if dtype.kind not in "biufc":
        raise ValueError(f"{name} is not a numeric array")
    size = int(np.prod(shape, dtype=object)) * dtype.itemsize
    if size > limit:
        raise ValueError(f"{name} has {size:,} bytes, over the limit of {limit >> 20:,} MiB")
    if size > dataset.get_storage_size():
        raise ValueError(f"{name} claims {size:,} bytes that the file does not hold")
    array = np.empty(shape, dtype)
    if size:
        dataset.read(h5py.h5s.ALL, h5py.h5s.ALL, array)
    return array
