"""The folder of finished work. A file's name is a digest of everything that went into it."""

import json
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self, TypeAlias, get_args

import platformdirs
import xxhash

from asd_host.contract import State
from asd_host.store.atomic import partial_files
from asd_host.store.hdf5 import create, is_whole, read_state, reading, write_state

Namespace: TypeAlias = Literal["digests", "clips", "features", "fits", "scores"]
NAMESPACES: tuple[Namespace, ...] = get_args(Namespace)


def key_of(*parts: object) -> str:
    """32 hexadecimal digits that stand for JSON-like ``parts``."""
    return xxhash.xxh3_128_hexdigest(json.dumps(parts, sort_keys=True).encode())


@dataclass(frozen=True)
class Cache:
    folder: Path
    verify: bool = False
    """Read each file through before counting on it. For after one was found damaged."""

    @classmethod
    def at(cls, folder: Path | str | None = None) -> Self:
        """The folder given, else ``$ASD_HOST_CACHE``, else the user's cache folder."""
        chosen = folder or os.environ.get("ASD_HOST_CACHE")
        return cls(Path(chosen or platformdirs.user_cache_dir("asd-host")).expanduser().resolve())

    def path(self, namespace: Namespace, key: str) -> Path:
        return self.folder / namespace / f"{key}.h5"

    def has(self, namespace: Namespace, key: str) -> bool:
        path = self.path(namespace, key)
        return is_whole(path) if self.verify else path.exists()

    def size(self, namespace: Namespace, key: str) -> int:
        return self.path(namespace, key).stat().st_size

    def put(self, namespace: Namespace, key: str, state: State) -> None:
        with create(self.path(namespace, key)) as file:
            write_state(file, state)

    def get(self, namespace: Namespace, key: str) -> State:
        with reading(self.path(namespace, key)) as file:
            return read_state(file)

    def files(self, namespace: Namespace) -> Iterator[Path]:
        """Only the files that asd-host made: the folder may have been chosen carelessly."""
        yield from (self.folder / namespace).glob("[0-9a-f]" * 32 + ".h5")
        yield from partial_files(self.folder / namespace)
