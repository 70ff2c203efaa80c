"""Backing up while serving, on request or on a schedule, and restoring one person."""

import asyncio
import json
import logging
import os
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypedDict

from emma.base.audit import log as audit
from emma.base.db import Database, Transaction
from emma.base.db.schema import sync_folder
from emma.base.errors import Conflict, EmmaError, Invalid, StorageError
from emma.base.ids import new_id
from emma.base.interruption import Interrupted, interrupt_on, unless_interrupted
from emma.base.paths import SETTINGS_FILE, TERMINAL_KEY_FILE
from emma.base.responsiveness import staying_responsive
from emma.base.settings import save_settings
from emma.base.worker import Limits, Worker
from emma.features.files.downloads import Downloads
from emma.features.reminders.due_list import BRING_FORWARD, DueList
from emma.features.spaces.tables import StoredSpace
from emma.homes.homes import Homes
from emma.identity import people
from emma.identity.authority import Operator
from emma.identity.directory import Directory
from emma.identity.tables import Erasure, Principal
from emma.operator.archive import restore
from emma.operator.archive.backup import DRAFT_LINK, HOMES_AT_ONCE, SCRATCH_PREFIX, Backup, discard_draft, draft_backup
from emma.operator.archive.backup_status import BackupStatus, backup_status
from emma.operator.archive.encryption import PLAIN_FILE, Encryption, decrypt, encrypt, is_encrypted, plain_file
from emma.operator.archive.schedule import BackupAttempt, BackupFolder, BackupSettings, check_room

log = logging.getLogger(__name__)

LOOK_EVERY = 60  # Seconds. A longer sleep would not count the time for which the machine itself sleeps.
CIPHER_LIMITS = Limits(seconds=6 * 3600, megabytes=8000)


class Written(TypedDict):
    path: str
    people: int
    left_out: list[str]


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

    async def create(
        self,
        operator: Operator,
        path: str,
        overwrite: bool = False,
        recipients: Sequence[str] = (),
        passphrase: str | None = None,
    ) -> Written:
        """Writes a backup, and returns how many people it holds and what was left out.

        One damaged home must not cost everyone's.
        """
        encryption = Encryption(recipients, passphrase)
        async with self.upkeep:
            target = await asyncio.to_thread(_checked_target, Path(path), self.folder, overwrite)
            return await self._write(operator, target, encryption)

    async def status(self, operator: Operator) -> BackupStatus:
        """Returns how the scheduled backups stand."""
        return await backup_status(self.folder, self.system)

    async def set_schedule(self, operator: Operator, values: dict[str, str]) -> None:
        """Saves fields of `BackupSettings`, and makes their folder. An empty folder's name turns the schedule off."""
        Encryption(values.get("recipients", "").replace(",", " ").split(), values.get("passphrase") or None)
        if folder := values.get("folder"):
            _require_outside(Path(folder), self.folder)
            await asyncio.to_thread(Path(folder).mkdir, mode=0o700, exist_ok=True)
        await self.system.write(lambda tx: audit.record(tx, operator.name, "backups.schedule", changed=sorted(values)))
        save_settings(self.folder, {f"EMMA_BACKUP_{name.upper()}": value for name, value in values.items()})

    async def add_to_rotation(self, operator: Operator) -> Written:
        """Makes a scheduled backup now. The oldest goes only once the new one is safely there."""
        settings = BackupSettings.load(self.folder)
        if settings.folder is None:
            raise Invalid("No backups are scheduled. Run `emma backups schedule FOLDER`.")
        async with self.upkeep:
            attempt = BackupAttempt(time.time(), str(settings.folder))
            try:
                written = await self._write_and_rotate(operator, BackupFolder(settings.folder, self.folder), settings)
            except Interrupted:
                raise  # It is still due at the next start.
            except Exception as error:
                cause = error if isinstance(error, EmmaError | OSError) else type(error).__name__
                attempt.problem = f"The last backup failed: {str(cause).rstrip('.')}."
                log.error("%s", attempt.problem)
                attempt.save(self.folder)
                raise
            if written["left_out"]:
                log.error("The scheduled backup lacks %d damaged homes", len(written["left_out"]))
            attempt.save(self.folder)
            return written

    async def keep_schedule(self, operator: Operator) -> None:
        """Makes each scheduled backup when it is due. Cancelling it waits until one under way has been undone."""
        stop = asyncio.Event()

        async def watch() -> None:
            interrupt_on(stop)
            with suppress(Interrupted):
                while True:
                    await self._back_up_if_due(operator.acting_for("schedule"))
                    await unless_interrupted(asyncio.sleep(LOOK_EVERY))

        watching = asyncio.create_task(watch())
        try:
            await asyncio.shield(watching)
        finally:
            stop.set()
            await asyncio.wait([watching])

    async def restore_person(
        self,
        operator: Operator,
        path: str,
        name: str,
        overwrite: bool,
        keys: Sequence[str] = (),
        passphrase: str | None = None,
    ) -> bool:
        """Restores one home, and returns whether its owner had to be added again.

        Then no key or account comes back: it may have been revoked.
        """
        async with self.upkeep:
            await self.finish_restore(operator)
            with plain_file(self.folder, backup := Path(path)) as plain:
                if is_encrypted(backup):
                    await _in_own_process(decrypt, backup, plain, keys, passphrase)
                    backup = plain
                person = await asyncio.to_thread(restore.person_in, backup, self.folder, name)
                namesake = await self.directory.read(lambda tx: people.find(tx, person["name"]))
                if namesake and namesake.id != person["id"]:
                    raise Conflict(f"Someone else is now called {person['name']!r}.")
                if self.homes.exists(operator, person["id"]) and not overwrite:
                    raise Conflict(
                        f"{person['name']} has a home here. Add --overwrite to replace it with the backup's."
                    )
                await asyncio.to_thread(restore.unpack, backup, self.folder, person)
            await self.homes.close_home(operator, person["id"])
            restore.commit(self.folder)  # With no await since the close, so nothing has opened the old files again.
            await self.finish_restore(operator)
        return namesake is None

    async def finish_restore(self, operator: Operator) -> None:
        """Records a restore whose files are in place. It runs at every start too, so each step can be repeated."""
        (self.folder / PLAIN_FILE).unlink(missing_ok=True)
        note = self.folder / restore.UNSETTLED
        if not note.exists():
            return
        if alone := json.loads(note.read_text()):
            await self._register_restored(operator, *alone)
        else:
            await self.system.write(lambda tx: audit.record(tx, operator.name, "restore"))
            # A reminder may have been set between the copy of the due list and that of its home.
            await self.system.write(lambda tx: [tx.rows(BRING_FORWARD, id=row.id) for row in tx.find(Principal)])
            await self.system.write(lambda tx: tx.update(StoredSpace, {}, due_at=0))
        note.unlink()

    async def _back_up_if_due(self, operator: Operator) -> None:
        with suppress(EmmaError, OSError):  # The status tells of it.
            settings = await asyncio.to_thread(BackupSettings.load, self.folder)
            if settings.folder and (last := BackupAttempt.load(self.folder, settings)).next_at(settings) <= time.time():
                # If this cannot be written, a backup each minute would soon have pushed out all the earlier ones.
                last.save(self.folder)
                with staying_responsive():
                    await self.add_to_rotation(operator)

    async def _write_and_rotate(self, operator: Operator, backups: BackupFolder, settings: BackupSettings) -> Written:
        encryption = settings.encryption()
        await asyncio.to_thread(backups.rotate, settings.keep)  # So that keeping fewer makes room on a full disk
        await asyncio.to_thread(check_room, self.folder, backups.path, is_encrypted=bool(encryption))
        name = partial(backups.name_for, time.time(), is_encrypted=bool(encryption))
        # It counts as partial until it is known not to be.
        target = _checked_target(name(is_complete=False), self.folder, overwrite=True)
        written = await self._write(operator, target, encryption)
        if not written["left_out"]:
            written["path"] = str(target.rename(name(is_complete=True)))
        await asyncio.to_thread(backups.rotate, settings.keep)
        return written

    async def _write(self, operator: Operator, target: Path, encryption: Encryption) -> Written:
        if not encryption:
            return await self._write_plain(operator, target)
        with plain_file(self.folder, target) as plain:
            written = await self._write_plain(operator, plain)
            scratch = target.with_name(f"{SCRATCH_PREFIX}{new_id()}")
            (self.folder / DRAFT_LINK).symlink_to(scratch)
            try:
                scratch.mkdir(mode=0o700)
                await _in_own_process(encrypt, plain, scratch / "draft.age", encryption)
                (scratch / "draft.age").rename(target)
                sync_folder(target.parent)
            finally:
                discard_draft(self.folder)
        return written | {"path": str(target)}

    async def _write_plain(self, operator: Operator, target: Path) -> Written:
        # It holds everyone's content, so it is on record before anything is read.
        await self.system.write(lambda tx: audit.record(tx, operator.name, "backup", people=len(tx.find(Principal))))
        with draft_backup(self.folder, target) as (backup, publish):
            # Whatever points at something is copied before it, so that nothing in the backup dangles.
            for database in self.databases:
                await backup.add_database(database.path, database.visit)
            for name in (SETTINGS_FILE, TERMINAL_KEY_FILE, "public"):
                await backup.add_files(self.folder / name)
            principals = await self.directory.read(lambda tx: tx.find(Principal))
            left_out = []
            for start in range(0, len(principals), HOMES_AT_ONCE):
                left_out += await self._add_homes(operator, backup, principals[start : start + HOMES_AT_ONCE])
            for group in self.homes.groups(operator):
                try:
                    await backup.add_database(group.path, group.visit)
                except StorageError as error:
                    left_out.append(f"Group {group.owner}: {error}")
            left_out += await backup.add_spaces(self.homes.spaces)
            await asyncio.to_thread(publish)
        return {"path": str(target), "people": len(principals), "left_out": left_out}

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

    async def _add_homes(self, operator: Operator, backup: Backup, owners: Sequence[Principal]) -> list[str]:
        """Returns why any was left out."""
        homes, left_out = [self.homes.whole(operator, owner.id) for owner in owners], []
        paths = [store.path for home in homes for store in (home.responses, home.state)]
        with self.homes.keeping_closed(operator, paths) as closed:
            copied = await backup.add_closed_homes(homes, closed)
        for owner, home in zip(owners, homes, strict=True):
            try:
                if owner.id not in copied:
                    for store in (home.responses, home.state):
                        await backup.add_database(store.path, store.visit)
                    await backup.add_files(home.files)
            except (StorageError, PermissionError) as error:
                left_out.append(f"{owner.name}: {error}")
        return left_out


async def _in_own_process(function: Callable[..., None], *arguments: object) -> None:
    """Runs a job on a worker of its own, since it can last long enough to keep everyone's from their turn."""
    worker = Worker()
    try:
        await unless_interrupted(worker.run(function, *arguments, owner="backup", limits=CIPHER_LIMITS))
    finally:
        await worker.close()


def _require_outside(path: Path, data_folder: Path) -> None:
    if path.resolve().is_relative_to(data_folder.resolve()):
        raise Invalid("A backup belongs outside the data folder.")


def _checked_target(target: Path, folder: Path, overwrite: bool) -> Path:
    if not target.parent.is_dir() or target.is_dir():
        raise Invalid(f"{target} is not a file's name in a folder that exists.")
    _require_outside(target, folder)
    if os.path.lexists(target) and not overwrite:
        raise Conflict(f"{target} exists. Choose another name, or add --overwrite.")
    return target
