"""A file's name is only ever shown. It never becomes part of a path."""

import re

from emma.base.errors import Invalid

MAX_FILENAME_LENGTH = 200


def checked_filename(name: str) -> str:
    """Returns the last part of a path. A direction mark, which could hide the real extension, is refused."""
    name = " ".join(re.split(r"[/\\]", name)[-1].split())
    # Joiners hold emoji and Persian words together.
    if not name.strip(".") or len(name) > MAX_FILENAME_LENGTH or not re.sub("[\u200c\u200d]", "", name).isprintable():
        raise Invalid(f"A file's name is 1 to {MAX_FILENAME_LENGTH} printable characters.", param="filename")
    return name
