"""Backing up while serving, and restoring one person."""

import asyncio
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from emma.base.audit import log as audit
from emma.base.db import Database, Transaction
from emma.base.errors import Conflict, Invalid, StorageError
from emma.base.paths import SETTINGS_FILE, TERMINAL_KEY_FILE
from emma.features.files.downloads import Downloads
from emma.features.reminders.due_list import BRING_FORWARD, DueList
from emma.homes.homes import Homes
from emma.identity import people
from emma.identity.authority import Operator
from emma.identity.directory import Directory
from emma.identity.tables import Erasure, Principal
from emma.operator.archive import restore
from emma.operator.archive.backup import Backup, draft_backup


@dataclass(frozen=True)
class BackupOperations:
    """Writes backups, and restores one person from one."""

    folder: Path
    system: Database
    directory: Directory
    homes: Homes
    downloads: Downloads
    due_list: DueList
    databases: Sequence[Database]
    upkeep: asyncio.Lock

    async def create(self, operator: Operator, path: str, overwrite: bool = False) -> dict[str, Any]:
        """Writes a backup, and returns how many people it holds and what was left out.

        One damaged home must not cost everyone's.
        """
        async with self.upkeep:
            target = await asyncio.to_thread(_checked_target, Path(path), self.folder, overwrite)
            # It holds everyone's content, so it is on record before anything is read.
            await self.system.write(
                lambda tx: audit.record(tx, operator.name, "backup", people=len(tx.find(Principal)))
            )
            with draft_backup(self.folder, target) as (backup, publish):
                # Whatever points at something is copied before it, so that nothing in the backup dangles.
                for database in self.databases:
                    await backup.add_database(database.path, database.visit)
                for name in (SETTINGS_FILE, TERMINAL_KEY_FILE, "public"):
                    await backup.add_files(self.folder / name)
                principals = await self.directory.read(lambda tx: tx.find(Principal))
                left_out = [fault for row in principals if (fault := await self._add_home(operator, backup, dict(row)))]
                for group in self.homes.groups(operator):
                    try:
                        await backup.add_database(group.path, group.visit)
                    except StorageError as error:
                        left_out.append(f"Group {group.owner}: {error}")
                await asyncio.to_thread(publish)
        return {"people": len(principals), "left_out": left_out}

    async def restore_person(self, operator: Operator, path: str, name: str, overwrite: bool) -> bool:
        """Restores one home, and returns whether its owner had to be added again.

        Then no key or account comes back: it may have been revoked.
        """
        async with self.upkeep:
            await self.finish_restore(operator)
            person = await asyncio.to_thread(restore.person_in, Path(path), self.folder, name)
            namesake = await self.directory.read(lambda tx: people.find(tx, person["name"]))
            if namesake and namesake.id != person["id"]:
                raise Conflict(f"Someone else is now called {person['name']!r}.")
            if self.homes.exists(operator, person["id"]) and not overwrite:
                raise Conflict(f"{person['name']} has a home here. Add --overwrite to replace it with the backup's.")
            await asyncio.to_thread(restore.unpack, Path(path), self.folder, person)
            await self.homes.close_home(operator, person["id"])
            restore.commit(self.folder)  # With no await since the close, so nothing has opened the old files again.
            await self.finish_restore(operator)
        return namesake is None

    async def finish_restore(self, operator: Operator) -> None:
        """Records a restore whose files are in place. It runs at every start too, so each step can be repeated."""
        note = self.folder / restore.UNSETTLED
        if not note.exists():
            return
        if alone := json.loads(note.read_text()):
            await self._register_restored(operator, *alone)
        else:
            await self.system.write(lambda tx: audit.record(tx, operator.name, "restore"))
            # A reminder may have been set between the copy of the due list and that of its home.
            await self.system.write(lambda tx: [tx.rows(BRING_FORWARD, id=row.id) for row in tx.find(Principal)])
        note.unlink()

    async def _register_restored(self, operator: Operator, person: dict[str, Any]) -> None:
        def register(tx: Transaction) -> None:
            audit.record(tx, operator.name, "restore", principal=person["id"])
            tx.delete(Erasure, principal_id=person["id"])  # An unfinished one would remove the home again.
            if tx.get(Principal, id=person["id"]) is None:
                people.add(tx, person["id"], person["name"])

        await self.directory.change(register)
        await self.due_list.bring_forward(person["id"])
        await self.downloads.adopt(operator, person["id"])
        await self.downloads.remove_unclaimed(operator)

    async def _add_home(self, operator: Operator, backup: Backup, person: dict[str, Any]) -> str | None:
        home = self.homes.whole(operator, person["id"])
        try:
            for store in (home.responses, home.state):
                await backup.add_database(store.path, store.visit)
            await backup.add_files(home.files)
        except (StorageError, PermissionError) as error:
            return f"{person['name']}: {error}"
        return None


def _checked_target(target: Path, folder: Path, overwrite: bool) -> Path:
    if not target.parent.is_dir() or target.is_dir():
        raise Invalid(f"{target} is not a file's name in a folder that exists.")
    if target.resolve().is_relative_to(folder.resolve()):
        raise Invalid("A backup belongs outside the data folder.")
    if os.path.lexists(target) and not overwrite:
        raise Conflict(f"{target} exists. Choose another name, or add --overwrite.")
    return target
