"""Unpacking a download into the user's folder, where nothing is ever replaced."""

import filecmp
import shutil
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path, PureWindowsPath

import pydantic

from asd_host.audio.decoding import installed_suffixes
from asd_host.builtin.dcase.zenodo import Download, retrieve
from asd_host.errors import AsdError, UsageError
from asd_host.wording import listed

WORK_FOLDER = ".asd-host-download"
MAX_MEMBERS = 200_000
MAX_EXPANSION = 50
"""Sound barely compresses. Archives that unpack to under ``SMALL_BYTES`` are exempt."""
SMALL_BYTES = 2**30


class _Receipt(pydantic.BaseModel):
    """What one download put in place, so that the next call can tell that it is still there."""

    checksum: str
    sizes: dict[str, int]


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
    work = _receipt_path(download, output).with_suffix(".partial")
    work.mkdir(parents=True, exist_ok=True)
    archive = work / download.name
    if not archive.exists():
        _need_space(work, download.size, download.name)
    retrieve(download, work, progress)
    unpacked = work / "unpacked"
    shutil.rmtree(unpacked, ignore_errors=True)
    unpacked.mkdir()
    try:
        if download.is_archive:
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
    if recordings := [
        name for name in differing if Path(name).suffix.lower() in installed_suffixes()
    ]:
        raise UsageError(
            f"{folder} already holds other recordings under the names in {origin}: "
            f"{listed(recordings)}. Move them away, or choose another --output."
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
