"""Finding a model's three files, and saying exactly which ones they are."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

from asd_host import AsdError, UsageError

FILES = CONFIG, PREPROCESSOR, WEIGHTS = (
    "config.json",
    "preprocessor_config.json",
    "model.safetensors",
)
"""No other file of a model is ever fetched or opened."""


@dataclass(frozen=True)
class Checkpoint:
    """A folder that has the `FILES`."""

    name: str
    """What the user called it."""
    folder: Path
    identity: str
    """Changes whenever one of the files does."""

    @classmethod
    def in_folder(cls, folder: Path) -> Self:
        if not folder.is_dir():
            raise UsageError(f"The option model names the folder {folder}, which does not exist.")
        _require_files(str(folder), folder)
        digest = hashlib.sha256()
        for name in FILES:
            with (folder / name).open("rb") as file:
                digest.update(hashlib.file_digest(file, "sha256").digest())
        return cls(str(folder), folder, f"encoder files of digest {digest.hexdigest()[:32]}")

    @classmethod
    def on_hub(cls, name: str, revision: str) -> Self:
        """The copy in Hugging Face's cache comes first: a branch that moves on breaks no model."""
        from huggingface_hub import snapshot_download

        fetch = partial(snapshot_download, name, revision=revision, allow_patterns=list(FILES))
        folder = None
        with suppress(OSError, ValueError):
            folder = Path(str(fetch(local_files_only=True)))
        if folder is None or _missing(folder):
            try:
                folder = Path(str(fetch()))
            except (
                Exception
            ) as error:  # The Hub's errors and its HTTP client's share no other base.
                cause = str(error.__cause__ or error).strip().partition("\n")[0]
                raise AsdError(
                    f'"{name}" is no folder, and its revision {revision} could not be fetched from '
                    f"the Hugging Face Hub: {cause}\nCheck the name and the connection, or set the "
                    f"option model to a folder with {', '.join(FILES)}."
                ) from error
        _require_files(name, folder)
        return cls(name, folder, f"{name} at revision {folder.name}")


def _missing(folder: Path) -> list[str]:
    return [name for name in FILES if not (folder / name).is_file()]


def _require_files(name: str, folder: Path) -> None:
    if missing := _missing(folder):
        raise UsageError(
            f"The model {name} has no {' and no '.join(missing)}. Write it to a folder with "
            "save_pretrained of both the model and its feature extractor. Weights are read from "
            "one safetensors file only, since a pickle can run code."
        )
