"""Taking everything away, and leaving."""

from dataclasses import dataclass
from typing import Any, Protocol

from fastapi import Response

from emma.base.errors import Invalid
from emma.base.phrases import Phrase
from emma.identity.authority import Caller
from emma.web.files import attachment_headers
from emma.web.rendering import message_page
from emma.web.site import Section, Visit

ERASE_WORD = Phrase("erase")


class OwnData(Protocol):
    """Exports and erases the caller's own data, which reaches past their home."""

    async def sees_all(self, caller: Caller) -> bool: ...

    async def export(self, caller: Caller, markdown: bool) -> str: ...

    async def erase(self, caller: Caller) -> None: ...


@dataclass(frozen=True)
class DataPage:
    own_data: OwnData

    def section(self) -> Section[Caller]:
        return Section("data", Phrase("Your data"), self.page, export=self.export, erase=self.erase)

    async def page(self, visit: Visit[Caller]) -> dict[str, Any]:
        return {"may_erase": await self.own_data.sees_all(visit.who), "word": visit.say(ERASE_WORD)}

    async def export(self, visit: Visit[Caller]) -> Response:
        markdown = visit["format"] == "markdown"
        headers = attachment_headers("emma.md" if markdown else "emma.json")
        return Response(await self.own_data.export(visit.who, markdown), headers=headers)

    async def erase(self, visit: Visit[Caller]) -> Response:
        if visit["word"].strip().lower() not in (str(ERASE_WORD), visit.say(ERASE_WORD)):
            raise Invalid(Phrase("Nothing was erased. Type “{word}” to confirm.", word=ERASE_WORD))
        await self.own_data.erase(visit.who)
        farewell = Phrase("Emma no longer knows you. Take care.")
        return message_page(visit.request, Phrase("You are erased"), farewell, 200, visit.locale)
