"""A folder with a model file for each shard, and a manifest that names those of the latest complete save."""

import contextlib
import json
import os
import re
import secrets
from collections.abc import Iterator
from pathlib import Path

from manybayes._errors import FileError

_MANIFEST = "shards.json"
_FORMAT = {"format": "manybayes shards", "version": 1}


def saved_files(folder: Path) -> list[Path]:
    path = folder / _MANIFEST
    try:
        manifest = json.loads(path.read_bytes())
    except (OSError, ValueError) as error:
        raise FileError(f"{path}: cannot be read: {error}") from None
    match manifest:
        case {"save": str(save), "shards": int(shards), **rest} if rest == _FORMAT and re.fullmatch("[0-9a-f]+", save):
            files = sorted(folder.glob(f"{save}-*.model"))
            if len(files) == shards > 0 and set(files) == set(_files(folder, save, shards)):
                return _files(folder, save, shards)
            raise FileError(f"{folder}: should hold {shards} shards named {save}-*.model, but holds {len(files)}")
    raise FileError(f"{path}: is not a manifest of version {_FORMAT['version']}")


def earlier_files(folder: Path) -> list[Path]:
    return saved_files(folder) if (folder / _MANIFEST).exists() else []


@contextlib.contextmanager
def replacing(folder: Path, shards: int) -> Iterator[list[Path]]:
    """Gives new names to write to. Only once all are written do they take the place of an earlier save."""
    earlier = earlier_files(folder)
    folder.mkdir(parents=True, exist_ok=True)
    save = secrets.token_hex(8)
    files, draft = _files(folder, save, shards), folder / f"{save}.json"
    try:
        yield files
        if not all(map(Path.exists, files)):
            raise FileError(f"{folder}: the client cannot see what the workers wrote, so they do not share the folder")
        with draft.open("w") as file:
            json.dump(_FORMAT | {"save": save, "shards": shards}, file)
            file.flush()
            os.fsync(file.fileno())
    except BaseException:
        _remove([*files, draft])
        raise
    draft.replace(folder / _MANIFEST)
    _remove(earlier)


def _files(folder: Path, save: str, shards: int) -> list[Path]:
    return [folder / f"{save}-{shard:05}.model" for shard in range(shards)]


def _remove(files: list[Path]) -> None:
    for file in files:
        file.unlink(missing_ok=True)
