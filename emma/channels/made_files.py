"""The files that Emma makes in a turn, which go with its reply as attachments."""

import asyncio
from collections.abc import Collection
from dataclasses import dataclass

from emma.channels.messages import OutgoingFile
from emma.features.files.downloads import Downloads, File
from emma.homes.files import open_file
from emma.homes.homes import Homes
from emma.identity.authority import Caller


@dataclass(frozen=True)
class MadeFiles:
    downloads: Downloads
    homes: Homes

    async def linked_in(self, reply: str, caller: Caller, since: float) -> tuple[str, ...]:
        """Returns the ids of the new files that a reply links to."""
        files = await self._cleared_for(caller) if caller.is_direct and "/files/" in reply else []
        return tuple(file.id for file in files if file.created_at >= since and file.url in reply)

    async def read(self, ids: Collection[str], caller: Caller) -> list[OutgoingFile]:
        """Returns those that may still go. A waiting reply holds no copy, so a revoked file is never sent."""
        folder, found = self.homes.of(caller).files, []
        for file in await self._cleared_for(caller):
            if file.id in ids and file.size and (opened := open_file(folder, file.id)):
                with opened:
                    found.append(OutgoingFile(file.filename, await asyncio.to_thread(opened.read)))
        return found

    async def _cleared_for(self, caller: Caller) -> list[File]:
        newest_first = await self.downloads.listing(self.homes.of(caller))
        return [file for file in reversed(newest_first) if file.label <= caller.clearance]
