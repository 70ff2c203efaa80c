"""Public copies. Nothing here knows whose they are."""

import time
from pathlib import Path
from typing import BinaryIO, NamedTuple

from sqlmodel import Field

from emma.base.db import Database
from emma.base.db.system import SystemTable
from emma.homes.files import open_file, remove_files, write_file


class PublicCopy(SystemTable, table=True):
    """A public copy's id and expiry. Its name is content, so that is the first line of the copy instead."""

    __tablename__ = "public_copies"

    id: str = Field(primary_key=True)
    expires_at: float = Field(index=True)


class OpenFile(NamedTuple):
    filename: str
    content: BinaryIO


class PublicCopies:
    def __init__(self, folder: Path, system: Database) -> None:
        self._folder = folder
        self._system = system

    async def add(self, public_id: str, filename: str, content: bytes, expires_at: float) -> None:
        # The record first, so that a crash leaves no bytes that nothing will remove.
        await self._system.write(lambda tx: tx.put(PublicCopy, id=public_id, expires_at=expires_at))
        await write_file(self._folder, public_id, f"{filename}\n".encode() + content)

    async def open(self, public_id: str) -> OpenFile | None:
        record = await self._system.read(lambda tx: tx.get(PublicCopy, id=public_id))
        file = open_file(self._folder, public_id) if record and record.expires_at > time.time() else None
        return OpenFile(file.readline().decode().removesuffix("\n"), file) if file else None

    def has(self, public_id: str) -> bool:
        return (self._folder / public_id).exists()

    async def ids(self) -> set[str]:
        return {row.id for row in await self._system.read(lambda tx: tx.find(PublicCopy))}

    async def remove(self, public_ids: list[str]) -> None:
        if public_ids:
            await remove_files(self._folder, public_ids)
            await self._system.write(lambda tx: [tx.delete(PublicCopy, id=public_id) for public_id in public_ids])

    async def remove_expired(self) -> None:
        query = "SELECT id FROM public_copies WHERE expires_at <= :now"
        await self.remove([row["id"] for row in await self._system.read(lambda tx: tx.rows(query, now=time.time()))])
