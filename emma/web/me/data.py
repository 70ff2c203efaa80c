"""Taking everything away, and leaving."""

from dataclasses import dataclass
from typing import Any, Protocol

from fastapi import Response

from emma.base.errors import Invalid
from emma.identity.authority import Caller
from emma.web.files import attachment_headers
from emma.web.rendering import message_page
from emma.web.site import Section, Visit

ERASE_WORD = "erase"


class OwnData(Protocol):
    """Exports and erases the caller's own data, which reaches past their home."""

    async def sees_all(self, caller: Caller) -> bool: ...

    async def export(self, caller: Caller, markdown: bool) -> str: ...

    async def erase(self, caller: Caller) -> None: ...


@dataclass(frozen=True)
class DataPage:
    own_data: OwnData

    def section(self) -> Section[Caller]:
        return Section("data", "Your data", self.page, export=self.export, erase=self.erase)

    async def page(self, visit: Visit[Caller]) -> dict[str, Any]:
        return {"may_erase": await self.own_data.sees_all(visit.who), "word": ERASE_WORD}

    async def export(self, visit: Visit[Caller]) -> Response:
        markdown = visit["format"] == "markdown"
        headers = attachment_headers("emma.md" if markdown else "emma.json")
        return Response(await self.own_data.export(visit.who, markdown), headers=headers)

    async def erase(self, visit: Visit[Caller]) -> Response:
        if visit["word"].strip().lower() != ERASE_WORD:
            raise Invalid(f"Nothing was erased. Type “{ERASE_WORD}” to confirm.")
        await self.own_data.erase(visit.who)
        return message_page(visit.request, "You are erased", "Emma no longer knows you. Take care.", 200)
