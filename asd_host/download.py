"""Fetching the public data sets from Zenodo, checked against the record's own checksums."""

import filecmp
import io
import re
import shutil
import zipfile
import zlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path, PureWindowsPath
from typing import BinaryIO
from urllib.parse import quote

import pooch
import pydantic

from asd_host.audio import SUFFIXES
from asd_host.errors import AsdError, UsageError, suggest
from asd_host.recordings.inventory import some

WORK_FOLDER = ".asd-host-download"
RETRIES = 2
MAX_LISTING_BYTES = 8 * 2**20
MAX_MEMBERS = 200_000
MAX_EXPANSION = 50
"""Sound barely compresses. Archives that unpack to under ``SMALL_BYTES`` are exempt."""
SMALL_BYTES = 2**30


@dataclass(frozen=True)
class Part:
    """The files of a Zenodo record whose names start with ``prefix``, and where they go."""

    name: str
    record: int
    folder: str
    prefix: str = ""


def _dcase(development: int, additional: int, evaluation: int) -> tuple[Part, ...]:
    return (
        Part("development", development, "dev_data"),
        Part("additional", additional, "eval_data"),
        Part("evaluation", evaluation, "eval_data"),
    )


DATA_SETS: Mapping[str, tuple[Part, ...]] = {
    "dcase2020": (*_dcase(3678171, 3727685, 3841772), Part("labels", 3951620, "eval_data")),
    "dcase2021": _dcase(4562016, 4660992, 4884786),
    "dcase2022": _dcase(6355122, 6462969, 6586456),
    "dcase2023": _dcase(7882613, 7830345, 7860847),
    "dcase2024": _dcase(10902294, 11259435, 11363076),
    "dcase2025": _dcase(15097779, 15392814, 15519362),
    "mimii": tuple(Part(level, 3384388, level, level) for level in ("6_dB", "0_dB", "-6_dB")),
}


class _Listed(pydantic.BaseModel):
    """Zenodo has used two spellings of a record's files, and pooch knows both."""

    name: str = pydantic.Field(
        validation_alias=pydantic.AliasChoices("key", "filename"), pattern=r"^[\w-][\w .()+-]*$"
    )
    size: int = pydantic.Field(validation_alias=pydantic.AliasChoices("size", "filesize"), ge=0)
    checksum: str = pydantic.Field(pattern=r"^(md5:)?[0-9a-fA-F]{32}$")


class _Record(pydantic.BaseModel):
    files: list[_Listed]


class _Receipt(pydantic.BaseModel):
    """What one download put in place, so that the next call can tell that it is still there."""

    checksum: str
    sizes: dict[str, int]


@dataclass(frozen=True)
class Download:
    """One file of a record."""

    part: Part
    name: str
    size: int
    """In bytes."""
    checksum: str
    url: str


def choose_parts(data_set: str, wanted: Sequence[str]) -> list[Part]:
    """The parts named, all for "all", or the data set's first when none is named."""
    name = re.sub(r"[ _-]", "", data_set.lower())
    parts = DATA_SETS.get(name) or DATA_SETS.get(f"dcase{name}")
    if parts is None:
        raise UsageError(
            f'Unknown data set "{data_set}".{suggest(data_set, DATA_SETS)} '
            f"Choose from {', '.join(DATA_SETS)}."
        )
    known = [*(part.name for part in parts), "all"]
    for one in wanted:
        if one.lower() not in map(str.lower, known):
            raise UsageError(
                f'{data_set} has no part "{one}".{suggest(one, known)} '
                f"Choose from {', '.join(known)}."
            )
    chosen = {one.lower() for one in wanted or known[:1]}
    return [part for part in parts if chosen & {part.name.lower(), "all"}]


def plan(parts: Sequence[Part], types: Sequence[str], server: str) -> list[Download]:
    """Ask the server what the parts hold. ``types`` keeps the archives of those machine types."""
    downloads = []
    for part in parts:
        # Addresses are built here, not taken from the listing, which could point anywhere.
        url = f"{server.rstrip('/')}/api/records/{part.record}"
        files = [file for file in _listing(url) if file.name.startswith(part.prefix)]
        if not files:
            raise AsdError(f"{url} lists no files for the part {part.name}.")
        downloads += [
            Download(
                part,
                file.name,
                file.size,
                f"md5:{file.checksum.removeprefix('md5:')}",
                f"{url}/files/{quote(file.name)}/content",
            )
            for file in sorted(files, key=lambda file: file.name)
        ]
    archives = [one for one in downloads if _is_archive(one.name)]
    for kind in types:
        if not any(_holds(one.name, kind) for one in archives):
            listed = some((one.name for one in archives), 30)
            raise UsageError(f'No archive holds the machine type "{kind}". There are {listed}.')
    return [
        one
        for one in downloads
        if not types or one not in archives or any(_holds(one.name, kind) for kind in types)
    ]


def is_in_place(download: Download, output: Path) -> bool:
    """Whether an earlier call unpacked this very file here, and all of it remains."""
    try:
        receipt = _Receipt.model_validate_json(_receipt_path(download, output).read_bytes())
        folder = output / download.part.folder
        return receipt.checksum == download.checksum and all(
            (folder / name).stat().st_size == size for name, size in receipt.sizes.items()
        )
    except (OSError, pydantic.ValidationError):
        return False


def fetch(download: Download, output: Path, progress: Callable[[int], None]) -> list[str]:
    """Download, check and unpack one file. ``progress`` gets the bytes received so far.

    Nothing in ``output`` is replaced. Returns the names of side files that were already there with
    other content; a recording with other content is an error.
    """
    # pooch replaces a file whose checksum differs, so it only ever sees a folder of our own.
    work = _receipt_path(download, output).with_suffix(".partial")
    work.mkdir(parents=True, exist_ok=True)
    archive = work / download.name
    if not archive.exists():
        _need_space(work, download.size, download.name)
    _retrieve(download, work, progress)
    unpacked = work / "unpacked"
    shutil.rmtree(unpacked, ignore_errors=True)
    unpacked.mkdir()
    try:
        if _is_archive(download.name):
            _unzip(archive, unpacked)
        else:
            shutil.copyfile(archive, unpacked / download.name)
        sizes, kept = _move_in(unpacked, output / download.part.folder, download.name)
    finally:
        shutil.rmtree(unpacked)
    receipt = _Receipt(checksum=download.checksum, sizes=sizes)
    _receipt_path(download, output).write_text(receipt.model_dump_json(), encoding="utf-8")
    shutil.rmtree(work)
    return kept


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
    # pooch reads 1 KiB at a time by default, which cannot keep up with a fast line.
    pooch.HTTPDownloader(chunk_size=2**20)(url, _Sink(file, url, limit, progress), None)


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


def _retrieve(download: Download, work: Path, progress: Callable[[int], None]) -> None:
    def downloader(url: str, target: str, _: object) -> None:
        with Path(target).open("wb") as file:
            _get(url, file, download.size, progress)

    registry = pooch.Pooch(
        path=work,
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


def _unzip(archive: Path, folder: Path) -> None:
    """pooch's Unzip has no limits, and would overwrite."""
    try:
        with zipfile.ZipFile(archive) as opened:
            members = opened.infolist()
            for member in members:
                name = PureWindowsPath(member.filename)  # knows both kinds of slash, and drives
                if name.anchor or ".." in name.parts:
                    raise AsdError(f"{archive.name} holds a path outside its folder: {name}.")
            # zipfile never yields more bytes than a member declares, and makes no links.
            size = sum(member.file_size for member in members)
            limit = max(SMALL_BYTES, MAX_EXPANSION * archive.stat().st_size)
            if len(members) > MAX_MEMBERS or size > limit:
                raise AsdError(
                    f"{archive.name} would unpack to {len(members):,} files and {size:,} bytes. "
                    f"The limits are {MAX_MEMBERS:,} and {limit:,}."
                )
            _need_space(folder, size, archive.name)
            opened.extractall(folder)
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise AsdError(f"{archive} cannot be unpacked: {error}.") from error


def _move_in(source: Path, folder: Path, origin: str) -> tuple[dict[str, int], list[str]]:
    """Move the files that are missing, each whole. Returns all sizes, and the side files kept."""
    names = [path.relative_to(source).as_posix() for path in source.rglob("*") if path.is_file()]
    present = {name for name in names if (folder / name).exists() or (folder / name).is_symlink()}
    differing = sorted(
        name for name in present if not filecmp.cmp(source / name, folder / name, shallow=False)
    )
    if recordings := [name for name in differing if Path(name).suffix.lower() in SUFFIXES]:
        raise UsageError(
            f"{folder} already holds other recordings under the names in {origin}: "
            f"{some(recordings)}. Move them away, or choose another --output."
        )
    for name in names:
        if name not in present:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(source / name, folder / name)
    return {name: (folder / name).stat().st_size for name in names}, differing


def _need_space(folder: Path, size: int, name: str) -> None:
    free = shutil.disk_usage(folder).free
    if size > free:
        raise AsdError(
            f"{name} needs {size / 1e9:.1f} GB, and the disk has {free / 1e9:.1f} GB free. "
            "Make room, or choose another --output."
        )


def _receipt_path(download: Download, output: Path) -> Path:
    return output / WORK_FOLDER / f"{download.part.record}-{download.name}.json"


def _is_archive(name: str) -> bool:
    return name.lower().endswith(".zip")


def _holds(name: str, kind: str) -> bool:
    return kind.lower() in Path(name).stem.lower().split("_")
