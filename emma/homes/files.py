"""Plain files in a folder such as a home's `files/`. A name is one of Emma's own ids, never a caller's string."""

import asyncio
import os
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO

from emma.base.db.schema import sync_folder
from emma.base.errors import StorageError


async def write_file(folder: Path, name: str, content: bytes) -> None:
    try:
        await asyncio.to_thread(replace_file, folder, name, content)
    except OSError as error:
        raise StorageError(f"The file could not be saved: {error.strerror}. Tell the operator.") from None


def replace_file(folder: Path, name: str, content: bytes) -> None:
    """Writes a file, which is on disk when this returns. It appears whole or not at all."""
    folder.mkdir(mode=0o700, exist_ok=True)
    draft = _draft(folder, name)
    draft.touch(mode=0o600)
    with draft.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    draft.rename(folder / name)
    sync_folder(folder)


def open_file(folder: Path, name: str) -> BinaryIO | None:
    try:
        return (folder / name).open("rb")
    except FileNotFoundError:
        return None


async def remove_files(folder: Path, names: Iterable[str]) -> None:
    def remove() -> None:
        for name in names:
            (folder / name).unlink(missing_ok=True)
            _draft(folder, name).unlink(missing_ok=True)

    await asyncio.to_thread(remove)


def _draft(folder: Path, name: str) -> Path:
    return folder / f"{name}.new"
