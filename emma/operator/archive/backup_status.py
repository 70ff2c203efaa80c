"""How the scheduled backups stand, for the doctor, the console and `emma backups status`."""

import asyncio
import time
from pathlib import Path
from typing import Literal, TypedDict

from emma.base.db import Database
from emma.base.durations import HOUR
from emma.base.errors import EmmaError
from emma.operator.archive.schedule import BackupAttempt, BackupFolder, BackupSettings

LAST_ERASURE = "SELECT coalesce(max(at), 0) FROM audit WHERE action = 'people.erase'"


class BackupFile(TypedDict):
    name: str
    at: float
    bytes: int
    complete: bool
    before_erasure: bool  # It may hold someone who has been erased since


class BackupStatus(TypedDict):
    state: Literal["off", "waiting", "ok", "overdue", "failing"]
    summary: str  # In whole sentences
    folder: str | None
    encrypted: bool
    next_at: float | None
    backups: list[BackupFile]  # Newest first


async def backup_status(data_folder: Path, system: Database) -> BackupStatus:
    erased_at = await system.read(lambda tx: tx.rows(LAST_ERASURE)[0][0])
    status = BackupStatus(
        state="off", summary="No backups are scheduled.", folder=None, encrypted=False, next_at=None, backups=[]
    )
    try:
        await asyncio.to_thread(_fill_in, status, data_folder, erased_at)
    except (EmmaError, OSError) as error:
        status["state"], status["summary"] = "failing", str(error)
    return status


def _fill_in(status: BackupStatus, data_folder: Path, erased_at: float) -> None:
    settings, now = BackupSettings.load(data_folder), time.time()
    if settings.folder is None:
        return
    attempt = BackupAttempt.load(data_folder, settings)
    status["folder"], status["encrypted"] = str(settings.folder), bool(settings.encryption())
    status["next_at"] = max(now, attempt.next_at(settings))
    status["backups"] = backups = [
        BackupFile(
            name=kept.path.name,
            at=kept.at,
            bytes=kept.path.stat().st_size,
            complete=kept.is_complete,
            before_erasure=kept.at < erased_at,
        )
        for kept in BackupFolder(settings.folder, data_folder).kept()
    ]
    newest = "There is none"
    if backups:
        newest = f"The newest of {len(backups)} is from {time.strftime('%F %R', time.localtime(backups[0]['at']))}"
    status["summary"] = f"{newest} in {settings.folder}."
    if attempt.problem:
        status["state"], status["summary"] = "failing", f"{attempt.problem} {status['summary']}"
    elif backups and not backups[0]["complete"]:
        status["state"], status["summary"] = "failing", f"{status['summary']} It lacks what is damaged."
    elif not backups:
        status["state"] = "overdue" if attempt.at else "waiting"
    elif now - backups[0]["at"] > 2 * settings.hours * HOUR:
        status["state"] = "overdue"
    else:
        status["state"] = "ok"
