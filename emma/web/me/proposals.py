"""What waits for a person's word: things that the model would like to do, and things that it thinks it has learned."""

from dataclasses import dataclass
from typing import Any

from emma.base.errors import NotFound
from emma.base.phrases import Phrase
from emma.features.memory.memory import Memory
from emma.features.proposals import pending
from emma.features.turns import Turn, whole
from emma.homes.homes import Homes
from emma.homes.notes import PENDING, newest
from emma.homes.transaction import HomeTransaction
from emma.identity.authority import Caller
from emma.models.messages import Message
from emma.turn.assistant import Assistant
from emma.web.formats import level_word
from emma.web.locales import language_hint
from emma.web.me.memories import KINDS, MemoriesPage, chosen
from emma.web.site import Section, Visit


@dataclass(frozen=True)
class ProposalsPage:
    homes: Homes
    memory: Memory
    assistant: Assistant
    memories_page: MemoriesPage

    def section(self) -> Section[Caller]:
        return Section(
            "proposals",
            Phrase("Proposals"),
            self.page,
            confirm=self.confirm,
            reject=self.reject,
            keep=self.keep,
            drop=self.memories_page.forget,
        )

    async def page(self, visit: Visit[Caller]) -> dict[str, Any]:
        def read(tx: HomeTransaction) -> dict[str, Any]:
            findings = visit.paging.cut(newest(tx, PENDING, visit.paging.rows_needed))
            return {"proposals": pending(tx), "findings": findings, "kinds": KINDS}

        return await self.homes.of(visit.who).state.read(read)

    async def confirm(self, visit: Visit[Caller]) -> str:
        return await self._command(visit, "confirm")

    async def reject(self, visit: Visit[Caller]) -> str:
        return await self._command(visit, "reject")

    async def keep(self, visit: Visit[Caller]) -> str:
        note = await self.memory.change(self.homes.of(visit.who), chosen(visit), pending=False)
        return visit.say("Kept as {label}.", label=level_word(note.label))

    async def _command(self, visit: Visit[Caller], name: str) -> str:
        """Runs a chat command, so that a button does exactly what the command does."""
        if not visit["id"].isalnum():
            raise NotFound(Phrase("Nothing of yours is waiting under that id."))
        turn = Turn([Message("user", f"/{name} {visit['id']}")], language_hint=language_hint(visit.request))
        return (await whole(self.assistant.run(visit.who, turn))).text
