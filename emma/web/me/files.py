"""Downloads."""

from dataclasses import dataclass
from typing import Any

from emma.base.phrases import Phrase
from emma.features.files.downloads import Downloads
from emma.homes.homes import Homes
from emma.identity.authority import Caller
from emma.web.site import Section, Visit


@dataclass(frozen=True)
class FilesPage:
    homes: Homes
    downloads: Downloads

    def section(self) -> Section[Caller]:
        return Section(
            "files", Phrase("Files"), self.page, publish=self.publish, withdraw=self.withdraw, revoke=self.revoke
        )

    async def page(self, visit: Visit[Caller]) -> dict[str, Any]:
        files = await self.downloads.listing(self.homes.of(visit.who))
        return {"files": visit.paging.cut(files)}

    async def publish(self, visit: Visit[Caller]) -> str:
        await self.downloads.publish(self.homes.of(visit.who), visit["id"])
        return visit.say("Anyone who has this link can open the file until it expires.")

    async def withdraw(self, visit: Visit[Caller]) -> str:
        await self.downloads.withdraw(self.homes.of(visit.who), visit["id"])
        return visit.say("The public link no longer opens. The file is still yours.")

    async def revoke(self, visit: Visit[Caller]) -> str:
        await self.downloads.revoke(self.homes.of(visit.who), visit["id"])
        return visit.say("The file is gone, and its links no longer open.")
