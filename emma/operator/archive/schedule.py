"""Scheduled backups: their settings, when one is due, and which are kept.

A backup's name ends in a code that only this install can make. That is how rotation knows Emma's files from any
others, with no list that a crash or a restore could leave wrong.
"""

import re
import shutil
import time
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Self

import msgspec
from pydantic import AfterValidator, Field, SecretStr, model_validator
from pydantic_settings import SettingsConfigDict

from emma.base.durations import HOUR
from emma.base.errors import Invalid, StorageError
from emma.base.ids import digest
from emma.base.settings import Settings, SettingsGroup
from emma.operator.archive.encryption import Encryption
from emma.operator.archive.layout import own_names

RETRY_SECONDS = HOUR
LEAST_FREE_BYTES = 100_000_000  # That Emma needs for her own writing
ATTEMPT_FILE = "last-backup.json"
STAMP = "%Y-%m-%d-%H%M%SZ"
NAME = re.compile(r"emma-(?P<stamp>[\d-]{17}Z)-(?P<code>[0-9a-f]{8})(?P<partial>-partial)?\.zip(\.age)?")


def _absolute(folder: Path) -> Path:
    if not (folder := folder.expanduser()).is_absolute():
        raise ValueError("It must be a whole path, such as /mnt/disk/emma")
    return folder


class BackupSettings(SettingsGroup):
    model_config = SettingsConfigDict(env_prefix="EMMA_BACKUP_")

    folder: Annotated[Path, AfterValidator(_absolute)] | None = None
    hours: Annotated[float, Field(ge=1, le=24 * 366)] = 24
    keep: Annotated[int, Field(ge=1)] = 7
    recipients: str = ""
    passphrase: SecretStr | None = None

    @model_validator(mode="after")
    def _can_encrypt(self) -> Self:
        try:
            self.encryption()
        except Invalid as error:
            raise ValueError(f"EMMA_BACKUP_RECIPIENTS, EMMA_BACKUP_PASSPHRASE: {error.message.rstrip('.')}") from None
        return self

    def encryption(self) -> Encryption:
        passphrase = self.passphrase.get_secret_value() if self.passphrase else None
        return Encryption(self.recipients.replace(",", " ").split(), passphrase)


class BackupAttempt(msgspec.Struct):
    """The last try at a scheduled backup. It lies in the data folder, so a backup disk can sleep until it is needed."""

    at: float = 0
    folder: str = ""
    problem: str | None = None

    @classmethod
    def load(cls, data_folder: Path, settings: BackupSettings) -> Self:
        with suppress(OSError, msgspec.MsgspecError):
            attempt = msgspec.json.decode((data_folder / ATTEMPT_FILE).read_bytes(), type=cls)
            if attempt.folder == str(settings.folder) and attempt.at <= time.time():
                return attempt
        return cls()

    def save(self, data_folder: Path) -> None:
        (data_folder / ATTEMPT_FILE).write_bytes(msgspec.json.encode(self))

    def next_at(self, settings: BackupSettings) -> float:
        return self.at + (RETRY_SECONDS if self.problem else settings.hours * HOUR)


@dataclass(frozen=True)
class KeptBackup:
    path: Path
    at: float
    is_complete: bool


class BackupFolder:
    """The scheduled backups of one install, among whatever else their folder holds."""

    def __init__(self, path: Path, data_folder: Path) -> None:
        self.path = path
        self._secret = Settings.load(data_folder).signing_secret.get_secret_value()

    def name_for(self, at: float, *, is_complete: bool, is_encrypted: bool) -> Path:
        stamp = datetime.fromtimestamp(at, UTC).strftime(STAMP)
        ending = f"{'' if is_complete else '-partial'}.zip{'.age' if is_encrypted else ''}"
        return self.path / f"emma-{stamp}-{self._code(stamp)}{ending}"

    def kept(self) -> list[KeptBackup]:
        """Returns them newest first. One that a wrong clock has dated in the future counts as old."""
        if not self.path.is_dir():
            # It is never made here: on a disk that is not mounted, that would fill the wrong one.
            raise StorageError(f"The folder {self.path} is missing. Is its disk connected?")
        found, now = [], time.time()
        for path in self.path.iterdir():
            name = NAME.fullmatch(path.name)
            if name and name["code"] == self._code(name["stamp"]) and path.is_file() and not path.is_symlink():
                at = datetime.strptime(name["stamp"], STAMP).replace(tzinfo=UTC).timestamp()
                found.append(KeptBackup(path, at, not name["partial"]))
        return sorted(found, key=lambda backup: (backup.at <= now, backup.at), reverse=True)

    def rotate(self, keep: int) -> None:
        """Removes all but the newest. The last complete one stays too, since it alone can mend what the others lack."""
        kept = self.kept()
        last_complete = next((backup for backup in kept if backup.is_complete), None)
        for backup in kept[keep:]:
            if backup is not last_complete:
                backup.path.unlink()

    def _code(self, stamp: str) -> str:
        return digest("backup", self._secret, stamp)[:8]


def check_room(data_folder: Path, backup_folder: Path, *, is_encrypted: bool) -> None:
    """Refuses a backup that could fill the disk that Emma runs on. On any other, a failed one does no harm."""
    is_same_disk = data_folder.stat().st_dev == backup_folder.stat().st_dev
    if not (is_same_disk or is_encrypted):
        return
    sizes = [0]
    for name in own_names(data_folder):
        with suppress(FileNotFoundError):
            sizes.append((data_folder / name).stat().st_size)
    # Beside the zip file lies one database's snapshot, and later its encrypted form.
    needed = sum(sizes) + (sum(sizes) if is_same_disk and is_encrypted else max(sizes)) + LEAST_FREE_BYTES
    if (free := shutil.disk_usage(data_folder).free) < needed:
        raise StorageError(
            f"A backup needs {needed / 1e6:,.0f} MB on the data folder's disk, which has {free / 1e6:,.0f} MB free."
        )
