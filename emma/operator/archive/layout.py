"""Which paths in a data folder are Emma's. Anything else there is someone's own, and is never copied or removed."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from emma.base.paths import SETTINGS_FILE, TERMINAL_KEY_FILE

_HOME = "profiles/[0-9a-f]{24}"
_GROUP = "groups/[0-9a-f]{32}"
_SPACE = "spaces/[0-9a-f]{24}"
_DATABASE = f"system|channels|shared/knowledge|{_HOME}/(state|response_store)|{_GROUP}/state|{_SPACE}/space"

# Relative to the data folder. A new kind of file is listed here, or it can be neither backed up nor restored.
COMMON_FOLDERS = ("shared", "public", "profiles", "groups", "spaces")  # Names that someone else may have chosen too
OWN_FOLDER = re.compile(f"{_HOME}(/files)?|{_GROUP}|{_SPACE}")
OWN_FILE = re.compile(
    rf"({_DATABASE})\.(db|db-wal|db-shm|db-journal|db\.before-upgrade(\.new)?|new)"
    rf"|(public|{_HOME}/files)/[0-9a-f]{{16}}(\.new)?"
    rf"|{re.escape(SETTINGS_FILE)}|{re.escape(TERMINAL_KEY_FILE)}"
)


def is_own_folder(name: str) -> bool:
    return name in COMMON_FOLDERS or bool(OWN_FOLDER.fullmatch(name))


def own_names(folder: Path, below: str = "") -> Iterator[str]:
    """Yields Emma's files and folders, relative to `folder`. A folder is given before it is looked into.

    A link to a folder is followed, as it is when Emma runs: that is how homes are kept on another disk.
    """
    with suppress(FileNotFoundError, NotADirectoryError, PermissionError):
        for path in sorted((folder / below).iterdir()):
            name = f"{below}/{path.name}" if below else path.name
            if is_own_folder(name) and path.is_dir():
                yield name
                yield from own_names(folder, name)
            elif OWN_FILE.fullmatch(name) and path.is_file():
                yield name
