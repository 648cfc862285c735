"""What a Zenodo record holds, and getting one of its files whole."""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import BinaryIO
from urllib.parse import quote

import pooch
import pydantic

from asd_host.builtin.dcase.catalogue import Part
from asd_host.errors import AsdError, UsageError
from asd_host.wording import listed

RETRIES = 2
TIMEOUT_SECONDS = 60
MAX_LISTING_BYTES = 8 * 2**20


class _Listed(pydantic.BaseModel):
    """Zenodo has used two spellings of a record's files, and pooch knows both."""

    name: str = pydantic.Field(
        validation_alias=pydantic.AliasChoices("key", "filename"), pattern=r"^[\w-][\w .()+-]*$"
    )
    size: int = pydantic.Field(validation_alias=pydantic.AliasChoices("size", "filesize"), ge=0)
    checksum: str = pydantic.Field(pattern=r"^(md5:)?[0-9a-fA-F]{32}$")


class _Record(pydantic.BaseModel):
    files: list[_Listed]


@dataclass(frozen=True)
class Download:
    """One file of a record."""

    part: Part
    name: str
    size: int
    """In bytes."""
    checksum: str
    url: str

    @property
    def is_archive(self) -> bool:
        return self.name.lower().endswith(".zip")


def plan(parts: Sequence[Part], types: Sequence[str], server: str) -> list[Download]:
    """Ask the server what the parts hold. ``types`` keeps the archives of those machine types."""
    server, downloads = server.rstrip("/"), []
    for part in parts:
        url = f"{server}/api/records/{part.record}"
        files = [file for file in _listing(url) if file.name.startswith(part.prefix)]
        if not files:
            raise AsdError(f"{url} lists no files for the part {part.name}.")
        # The listing's own links could point anywhere, and in one of its two forms they are dead.
        downloads += [
            Download(
                part,
                file.name,
                file.size,
                f"md5:{file.checksum.removeprefix('md5:')}",
                f"{server}/records/{part.record}/files/{quote(file.name)}?download=1",
            )
            for file in sorted(files, key=lambda file: file.name)
        ]
    archives = [one for one in downloads if one.is_archive]
    for kind in types:
        if not any(_holds(one.name, kind) for one in archives):
            there = listed((one.name for one in archives), 30)
            raise UsageError(f'No archive holds the machine type "{kind}". There are {there}.')
    return [
        one
        for one in downloads
        if not types or one not in archives or any(_holds(one.name, kind) for kind in types)
    ]


def retrieve(download: Download, work: Path, progress: Callable[[int], None]) -> None:
    """Put the file in ``work``, unless it is there. pooch replaces one whose checksum differs."""

    def downloader(url: str, target: str, _: object) -> None:
        with Path(target).open("wb") as file:
            _get(url, file, download.size, progress)

    registry = pooch.Pooch(
        path=work.absolute(),  # pooch would take a leading "~" for the home folder
        base_url="",
        registry={download.name: download.checksum},
        urls={download.name: download.url},
        retry_if_failed=RETRIES,
    )
    try:
        registry.fetch(download.name, downloader=downloader)
    except OSError as error:
        raise AsdError(f"Cannot download {download.url}: {error}. Try again.") from error
    except ValueError as error:
        raise AsdError(
            f"{download.name} does not match its checksum and was discarded. Try again."
        ) from error


class _Sink:
    """What pooch writes into. It counts, since pooch's own progress assumes full chunks."""

    def __init__(self, file: BinaryIO, url: str, limit: int, progress: Callable[[int], None]):
        self.file, self.url, self.limit, self.progress = file, url, limit, progress
        self.flush = file.flush

    def write(self, chunk: bytes) -> None:
        if self.file.tell() + len(chunk) > self.limit:
            raise AsdError(f"{self.url} sends more than the {self.limit:,} bytes expected.")
        self.file.write(chunk)
        self.progress(self.file.tell())


def _get(url: str, file: BinaryIO, limit: int, progress: Callable[[int], None]) -> None:
    downloader = pooch.HTTPDownloader(
        chunk_size=2**20,  # The default of 1 KiB cannot keep up with a fast line.
        timeout=TIMEOUT_SECONDS,
        # Zenodo throttles clients that do not say who they are.
        headers={"User-Agent": f"asd-host/{metadata.version('asd-host')}"},
    )
    downloader(url, _Sink(file, url, limit, progress), None)


def _listing(url: str) -> list[_Listed]:
    answer = io.BytesIO()
    try:
        _get(url, answer, MAX_LISTING_BYTES, lambda received: None)
        return _Record.model_validate_json(answer.getvalue()).files
    except OSError as error:
        raise AsdError(f"Cannot get {url}: {error}. Check the connection.") from error
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        where = ".".join(map(str, first["loc"]))
        raise AsdError(
            f"{url} is not a listing of files with checksums ({where} {first['msg']})."
        ) from error


def _holds(name: str, kind: str) -> bool:
    return kind.lower() in Path(name).stem.lower().split("_")
