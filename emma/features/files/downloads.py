"""Making, opening, publishing and removing a person's files.

A row is written before its bytes and deleted after them, so a crash never leaves bytes that nothing points at.
A change holds its owner's lock, since a revocation between its writes would leave a public copy behind.
"""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from emma.base.db import Database
from emma.base.decoding import decoded
from emma.base.errors import EmmaError, Invalid, NotFound, StorageError, TooLarge
from emma.base.ids import new_id
from emma.base.levels import Level
from emma.base.paths import PUBLIC_COPIES
from emma.base.phrases import Phrase
from emma.base.worker import Worker
from emma.features.files.expiry import ExpiryList
from emma.features.files.filenames import checked_filename
from emma.features.files.links import ID_LENGTH, Links
from emma.features.files.public import OpenFile, PublicCopies
from emma.homes.files import open_file, remove_files, write_file
from emma.homes.home import Home, HomeFiles
from emma.homes.homes import Homes
from emma.homes.sharing import require_shareable
from emma.homes.tables.downloads import Download
from emma.homes.transaction import HomeTransaction
from emma.identity.authority import Operator
from emma.identity.tables import Principal
from emma.text.documents import read_document, unseen

DEFAULT_LIFETIME = 24 * 3600
MAX_LIFETIME = 30 * 24 * 3600
COPY_SWEEP_INTERVAL = 60
MAX_FILE_BYTES = 10_000_000
MAX_FILES_EACH = 500
MAX_BYTES_EACH = 200_000_000

EXPIRED = "expires_at <= :now"
UNEXPIRED = "expires_at > :now"
MISSING = Phrase("There is no such file. It may have expired.")


@dataclass(frozen=True, slots=True)
class File:
    id: str
    filename: str
    size: int
    is_public: bool
    url: str  # The public link once there is one
    label: Level
    created_at: float
    expires_at: float


class Downloads:
    def __init__(self, data_folder: Path, system: Database, homes: Homes, worker: Worker, links: Links) -> None:
        self._worker = worker
        self._system = system
        self._homes = homes
        self._links = links
        self._public = PublicCopies(data_folder / PUBLIC_COPIES, system)
        self._due = ExpiryList(system)

    async def add(
        self, home: Home, file_id: str, filename: str, content: str | bytes, lifetime: float, label: Level | None = None
    ) -> File:
        """Makes a private file. A redone turn adds the same id again, and its newer content stands."""
        now, (text, data) = time.time(), (content, content.encode()) if isinstance(content, str) else ("", content)
        row = {"id": file_id, "filename": checked_filename(filename), "size": len(data)}
        row |= {"created_at": now, "expires_at": now + lifetime} | ({} if label is None else {"label": label})
        if len(data) > MAX_FILE_BYTES:
            raise TooLarge(f"A file can be at most {MAX_FILE_BYTES:,} bytes.")

        def record(tx: HomeTransaction) -> Download:
            tx.delete(Download, id=file_id)
            tx.insert_new(Download, text, **row)
            ((files, size),) = tx.rows("SELECT count(*), total(size) FROM downloads WHERE expires_at > :now", now=now)
            if files > MAX_FILES_EACH or size > MAX_BYTES_EACH:
                cause = Phrase(
                    "You can keep {files} files and {megabytes} MB. Revoke some, or let them expire.",
                    files=MAX_FILES_EACH,
                    megabytes=MAX_BYTES_EACH // 1_000_000,
                )
                raise TooLarge(cause, code="storage_full")
            return tx.find(Download, id=file_id)[0]

        async with self._due.lock(home.caller.principal_id):
            await self._due.add(home.caller.principal_id, now + lifetime)
            saved = await home.state.write(record)
            try:
                await write_file(home.files, file_id, data)
            except EmmaError:
                await self._remove(home, [saved])
                raise
        return self._file(saved)

    async def listing(self, home: Home) -> list[File]:
        """Returns a person's files, newest first."""
        rows = await home.state.read(lambda tx: tx.select(Download, f"{UNEXPIRED} ORDER BY rowid", now=time.time()))
        # A crash can leave a row without its bytes, until it expires.
        return [self._file(row) for row in reversed(rows) if (home.files / row.id).exists()]

    async def open(self, token: str, home: Home | None) -> OpenFile:
        """Opens what a link leads to, for the visitor with this home, or for one who has not signed in."""
        file_id = self._links.id_in(token)
        if file_id and (public := await self._public.open(file_id)):
            return public
        if file_id and home:
            row = await _live(home, file_id)
            if content := open_file(home.files, file_id):
                return OpenFile(row.filename, content)
        raise NotFound(MISSING)

    async def publish(self, home: Home, file_id: str) -> File:
        """Makes a public copy, on the owner's own word alone. It has an unrelated id, and expires with the file."""
        async with self._due.lock(home.caller.principal_id):
            row, content = await _live(home, file_id), await _content(home, file_id)
            if row.public_id is None:
                words = await self._words_in(home, row.filename, content)
                await require_shareable(home, f"{row.filename}\n{words}")
            public_id = row.public_id or new_id(ID_LENGTH)
            await home.state.write(lambda tx: tx.update(Download, {"id": file_id}, public_id=public_id))
            await self._public.add(public_id, row.filename, content, row.expires_at)
            return self._file(await _live(home, file_id))

    async def withdraw(self, home: Home, file_id: str) -> None:
        """Removes the public copy and keeps the file. Published again, it gets another link."""
        async with self._due.lock(home.caller.principal_id):
            if public_id := (await _live(home, file_id)).public_id:
                await self._public.remove([public_id])
                await home.state.write(lambda tx: tx.update(Download, {"id": file_id}, public_id=None))

    async def revoke(self, home: Home, file_id: str) -> None:
        async with self._due.lock(home.caller.principal_id):
            await self._remove(home, [await _live(home, file_id)])

    async def remove_all_of(self, operator: Operator, principal_id: str) -> None:
        """Removes a person's files before their home is erased: nothing else knows which public copies are theirs."""
        home = self._homes.whole(operator, principal_id)
        async with self._due.lock(principal_id):
            await self._remove(home, await home.state.read(lambda tx: tx.find(Download)))

    async def remove_unclaimed(self, operator: Operator) -> None:
        """Removes the public copies that no readable home points at, after a home was lost or replaced."""
        unclaimed = await self._public.ids()
        for person in await self._system.read(lambda tx: tx.find(Principal)):
            if unclaimed:
                with suppress(StorageError):
                    rows = await self._homes.whole(operator, person.id).state.read(lambda tx: tx.find(Download))
                    unclaimed -= {row.public_id for row in rows}
        await self._public.remove(list(unclaimed))

    async def withdraw_all_of(self, operator: Operator, principal_id: str) -> list[Download]:
        """Removes a person's public copies, and returns their files, which stay."""
        home = self._homes.whole(operator, principal_id)
        async with self._due.lock(principal_id):
            rows = await home.state.read(lambda tx: tx.find(Download))
            await self._public.remove([row.public_id for row in rows if row.public_id])
            await home.state.write(lambda tx: tx.update(Download, {}, public_id=None))
        return rows

    async def adopt(self, operator: Operator, principal_id: str) -> None:
        """Takes on the files of a home that came from a backup: they expire as usual, and none stays public."""
        rows = await self.withdraw_all_of(operator, principal_id)
        async with self._due.lock(principal_id):
            for row in rows:
                await self._due.add(principal_id, row.expires_at)

    async def keep_sweeping(self, operator: Operator) -> None:
        """Removes files as they expire, until cancelled."""

        async def sweep(principal_id: str) -> None:
            now = time.time()
            await self.remove_expired_copies()  # First, so that a damaged home keeps nothing public.
            home = self._homes.whole(operator, principal_id)
            await self._remove(home, await home.state.read(lambda tx: tx.select(Download, EXPIRED, now=now)))
            await self._due.settle(principal_id, now)

        await self._due.keep_visiting(sweep)

    async def remove_expired_copies(self) -> None:
        """Removes the public copies that have expired, even those that no home points at any more."""
        await self._public.remove_expired()

    async def _words_in(self, home: Home, filename: str, content: bytes) -> str:
        """Returns what the sharing check can read of a file: nothing of a picture or an archive."""
        owner = home.caller.principal_id
        if filename.lower().endswith((*unseen.SUFFIXES, ".xls")):
            return await self._worker.run(_text_of_document, filename, content, owner=owner)
        if (text := _as_utf_8(content)) and "\ufffd" not in text:
            return text
        return await self._worker.run(_plain_text, content, owner=owner)

    async def _remove(self, home: HomeFiles, rows: list[Download]) -> None:
        if rows:
            await self._public.remove([row.public_id for row in rows if row.public_id])
            await remove_files(home.files, [row.id for row in rows])
            await home.state.write(lambda tx: [tx.delete(Download, id=row.id) for row in rows], scrub=True)

    def _file(self, row: Download) -> File:
        public_id = row.public_id if row.public_id and self._public.has(row.public_id) else None
        return File(
            id=row.id,
            filename=row.filename,
            size=row.size,
            is_public=public_id is not None,
            url=self._links.url(public_id or row.id),
            label=row.label,
            created_at=row.created_at,
            expires_at=row.expires_at,
        )


async def _live(home: Home, file_id: str) -> Download:
    where = f"id = :id AND {UNEXPIRED}"
    for row in await home.state.read(lambda tx: tx.select(Download, where, id=file_id, now=time.time())):
        return row
    raise NotFound(MISSING)


def _text_of_document(filename: str, content: bytes) -> str:
    try:
        shown = read_document(filename, content)
    except Invalid:
        if not content.startswith((b"PK", b"%PDF")):
            return _plain_text(content)
        shown = ""
    return shown if filename.lower().endswith(".xls") else f"{shown}\n{unseen.all_text(filename, content)}"


def _plain_text(content: bytes) -> str:
    """Reads it as UTF-8 too, since the guess at its encoding can be wrong."""
    with suppress(Invalid):
        return f"{decoded(content)}\n{_as_utf_8(content)}"
    return _as_utf_8(content)


def _as_utf_8(content: bytes) -> str:
    return "" if b"\0" in content else content.decode(errors="replace")


async def _content(home: Home, file_id: str) -> bytes:
    file = open_file(home.files, file_id)
    if file is None:
        raise NotFound(MISSING)
    with file:
        return await asyncio.to_thread(file.read)
