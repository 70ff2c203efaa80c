"""Homes that belong to nobody, as when a crash came between making them and adding their people."""

import re
import sqlite3
from pathlib import Path

from emma.base.errors import StorageError
from emma.homes.home import HomeFiles

HOME_NAME = re.compile("[0-9a-f]{24}")
FIRST_FILES = re.compile(r"(state|response_store)\.(db|db-wal|db-shm|new)")


def home_ids(data_folder: Path) -> set[str]:
    return {path.name for path in data_folder.glob("profiles/*/") if HOME_NAME.fullmatch(path.name)}


async def is_unused(home: HomeFiles) -> bool:
    """Whether it holds nothing but what a new home does. In doubt, it holds more."""
    try:
        return _has_only_first_files(home) and not any(
            [await store.visit(_has_rows) for store in (home.state, home.responses) if store.path.exists()]
        )
    except (StorageError, OSError):
        return False


def _has_only_first_files(home: HomeFiles) -> bool:
    def is_first(path: Path) -> bool:
        if path == home.files:
            return not any(path.iterdir())
        has_its_database = path.suffix == ".new" or path.with_suffix(".db").exists()
        return bool(FIRST_FILES.fullmatch(path.name)) and path.is_file() and has_its_database

    folder = home.files.parent
    return not folder.is_symlink() and all(is_first(path) and not path.is_symlink() for path in folder.iterdir())


def _has_rows(connection: sqlite3.Connection) -> bool:
    tables = connection.execute("SELECT name FROM sqlite_master WHERE type = 'table' AND name != 'stamp'").fetchall()
    return any(connection.execute(f'SELECT 1 FROM main."{name}" LIMIT 1').fetchall() for (name,) in tables)
