"""Makes the folders and files of new homes and groups. Each file appears whole or not at all."""

import os
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from emma.base.db.schema import sync_folder
from emma.homes.home import HomeFiles, Store

WRITERS = 8  # Most of the time goes to syncs, and a disk takes several together as quickly as one.


def create_stores(*stores: Store) -> None:
    """Makes empty stores in one folder."""
    folder = stores[0].path.parent
    folder.parent.mkdir(mode=0o700, exist_ok=True)
    folder.mkdir(mode=0o700, exist_ok=True)
    for store in stores:
        store.schema.create(store.path, store.owner)
    sync_folder(folder.parent)


def create_homes(homes: Sequence[HomeFiles]) -> None:
    """Has SQLite make the first, and copies that for the others. Empty homes differ only in their owners' ids."""
    first, *others = homes
    create_stores(first.state, first.responses)
    first.files.mkdir(mode=0o700)
    if not others:
        return
    models = [store.path.read_bytes().split(store.owner.encode()) for store in (first.state, first.responses)]

    def copy(home: HomeFiles) -> None:
        home.files.parent.mkdir(mode=0o700)
        home.files.mkdir(mode=0o700)
        for store, (before_id, after_id) in zip((home.state, home.responses), models, strict=True):
            _write(store.path, b"".join([before_id, store.owner.encode(), after_id]))
        sync_folder(home.files.parent)

    with ThreadPoolExecutor(WRITERS) as threads:
        list(threads.map(copy, others))
    sync_folder(first.files.parents[1])


def _write(path: Path, content: bytes) -> None:
    draft = path.with_suffix(".new")
    with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
    draft.rename(path)
