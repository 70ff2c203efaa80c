"""Backing up while serving, and restoring one person."""

import asyncio
from contextlib import suppress
from pathlib import Path
from typing import Any

from emma.archive import restore
from emma.archive.backup import Backup, draft_backup
from emma.audit import log as audit
from emma.db import Transaction
from emma.errors import Conflict, Invalid, StorageError
from emma.identity import people
from emma.identity.authority import Operator
from emma.identity.tables import Principal
from emma.paths import SETTINGS_FILE, TERMINAL_KEY_FILE
from emma.reminders.due_list import BRING_FORWARD
from emma.services import Services


async def create(services: Services, operator: Operator, path: str, overwrite: bool = False) -> dict[str, Any]:
    """Returns how many people it holds, and what had to be left out: one damaged home must not cost everyone's."""
    target = await asyncio.to_thread(_checked_target, Path(path), services.folder, overwrite)
    async with services.upkeep:
        with draft_backup(services.folder, target) as (backup, publish):
            # Whatever points at something is copied before it, so that nothing in the backup dangles.
            for database in services.databases:
                await backup.add_database(database.path, database.visit)
            for name in (SETTINGS_FILE, TERMINAL_KEY_FILE, "public"):
                await backup.add_files(services.folder / name)
            principals = await services.directory.read(lambda tx: tx.find(Principal))
            left_out = [
                fault for row in principals if (fault := await _add_home(services, operator, backup, dict(row)))
            ]
            for group in services.homes.groups(operator):
                try:
                    await backup.add_database(group.path, group.visit)
                except StorageError as error:
                    left_out.append(f"Group {group.owner}: {error}")
            await asyncio.to_thread(publish)
    await services.system.write(lambda tx: audit.record(tx, operator.name, "backup", people=len(principals)))
    return {"people": len(principals), "left_out": left_out}


async def restore_person(services: Services, operator: Operator, path: str, name: str, overwrite: bool) -> bool:
    """Returns whether the person had to be added again. Then no key or account comes back: it may have been revoked."""
    person = await asyncio.to_thread(restore.person_in, Path(path), name)
    principal_id = person["id"]

    def register(tx: Transaction) -> bool:
        audit.record(tx, operator.name, "restore", principal=principal_id)
        if is_new := tx.get(Principal, id=principal_id) is None:
            people.add(tx, principal_id, person["name"])
        return is_new

    async with services.upkeep:
        namesake = await services.directory.read(lambda tx: people.find(tx, person["name"]))
        if namesake and namesake["id"] != principal_id:
            raise Conflict(f"Someone else is now called {person['name']!r}.")
        if services.homes.exists(operator, principal_id) and not overwrite:
            raise Conflict(f"{person['name']} has a home here. Add --overwrite to replace it with the backup's.")
        await asyncio.to_thread(restore.unpack, Path(path), services.folder, principal_id)
        with suppress(StorageError):  # There may be no home, or a damaged one.
            await services.downloads.remove_all_of(operator, principal_id)
        await services.homes.close_home(operator, principal_id)
        restore.commit(services.folder)  # With no await since the close, so nothing has opened the old files again.
        is_new = await services.directory.change(register)
    await services.due_list.bring_forward(principal_id)
    await services.downloads.adopt(operator, principal_id)
    return is_new


async def note_restore(services: Services, operator: Operator) -> int:
    """After everything has been restored. Returns the number of people."""
    await services.system.write(lambda tx: audit.record(tx, operator.name, "restore"))
    principals = await services.directory.read(lambda tx: tx.find(Principal))
    # A reminder may have been set between the copy of the due list and that of its home.
    await services.system.write(lambda tx: [tx.rows(BRING_FORWARD, id=person["id"]) for person in principals])
    return len(principals)


async def _add_home(services: Services, operator: Operator, backup: Backup, person: dict[str, Any]) -> str | None:
    home = services.homes.whole(operator, person["id"])
    try:
        for store in (home.responses, home.state):
            await backup.add_database(store.path, store.visit)
    except StorageError as error:
        return f"{person['name']}: {error}"
    await backup.add_files(home.files)
    return None


def _checked_target(target: Path, folder: Path, overwrite: bool) -> Path:
    if not target.parent.is_dir() or target.is_dir():
        raise Invalid(f"{target} is not a file's name in a folder that exists.")
    if target.resolve().is_relative_to(folder.resolve()):
        raise Invalid("A backup belongs outside the data folder.")
    if target.exists() and not overwrite:
        raise Conflict(f"{target} exists. Choose another name, or add --overwrite.")
    return target
