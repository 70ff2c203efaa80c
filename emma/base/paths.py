"""Where things are on disk. Kept apart from the settings so that the command line starts quickly."""

import os
from pathlib import Path

import platformdirs

SETTINGS_FILE = "emma.env"
ADMIN_SOCKET = "admin.sock"
LOCK_FILE = "emma.lock"
PUBLIC_COPIES = "public"
TERMINAL_KEY_FILE = "terminal.key"


def data_folder() -> Path:
    return Path(os.environ.get("EMMA_HOME") or platformdirs.user_data_dir("emma")).expanduser().absolute()


def shipped(folder: str) -> Path:
    """Finds a folder that sits beside the package in a checkout, and inside it in a wheel."""
    package = Path(__file__).parents[1]
    return package / folder if (package / folder).is_dir() else package.parent / folder
