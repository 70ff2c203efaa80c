"""Points out, after `emma knowledge add`, the documents that may be out of date. They would go on answering."""

import os
import shlex
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path, PurePath

from emma.operator.client import Admin, operations


def leftovers(admin: Admin, space: str | None, paths: Sequence[Path], added: Mapping[Path, str]) -> list[str]:
    """Returns a sentence on each document whose file has left one of these folders, or that has a new file's name."""
    listed = admin.call(operations.spaces.documents, space) if space else admin.call(operations.knowledge.listing)
    own = _ids_of(admin, space, added)
    others = {row["id"]: row["source"] for row in listed if row["id"] not in own and not row.get("replaces")}
    places = (folder / source for folder in paths if folder.is_dir() for source in others.values())
    # Path.exists raises for a name that is too long, as one from the console may be.
    gone = _ids_of(admin, space, [place.resolve() for place in places if not os.path.exists(place)])  # noqa: PTH110
    names, where = set(added.values()), f" --space {shlex.quote(space)}" if space else ""
    said = []
    for id, source in others.items():
        if id in gone or source in names or PurePath(source).name in names:
            why = "its file is gone" if id in gone else "it has the same name, but came from another place"
            said.append(f"{source} is still kept, though {why}. To remove it: emma knowledge remove {id}{where}")
    return said


def _ids_of(admin: Admin, space: str | None, files: Collection[Path]) -> set[str]:
    keys = [file.as_uri() for file in files]
    return set(
        admin.call(operations.spaces.ids_at, space, keys) if space else admin.call(operations.knowledge.ids_at, keys)
    )
