"""Makes the folders and files of new homes and groups. Each file appears whole or not at all."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from emma.base.db.schema import sync_folder
from emma.homes.home import HomeFiles, Store

SYNCS_AT_ONCE = 16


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

    drafts = []
    for home in others:
        home.files.parent.mkdir(mode=0o700)
        home.files.mkdir(mode=0o700)
        for store, (before_id, after_id) in zip((home.state, home.responses), models, strict=True):
            drafts.append(draft := store.path.with_suffix(".new"))
            draft.touch(mode=0o600)
            draft.write_bytes(b"".join([before_id, store.owner.encode(), after_id]))
    _sync_all(drafts)
    for draft in drafts:
        draft.rename(draft.with_suffix(".db"))
    _sync_all([*(home.files.parent for home in others), first.files.parents[1]])


def _sync_all(paths: Sequence[Path]) -> None:
    """Syncs files or folders several at a time, since a disk then takes them together."""
    with ThreadPoolExecutor(SYNCS_AT_ONCE) as threads:
        list(threads.map(sync_folder, paths))
