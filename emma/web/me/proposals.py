"""What waits for a person's word: things that the model would like to do, and things that it thinks it has learned."""

from contextlib import aclosing
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from emma.base.errors import Conflict, NotFound
from emma.base.phrases import Phrase
from emma.features.memory.memory import Memory
from emma.features.proposals import pending
from emma.features.topics import id_numbered
from emma.features.turns import Done, Turn, TurnEvents, whole
from emma.homes.home import Home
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

Verdict = Literal["confirm", "reject"]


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
            confirm=partial(self.answer, "confirm"),
            reject=partial(self.answer, "reject"),
            keep=self.keep,
            drop=self.memories_page.forget,
        )

    async def page(self, visit: Visit[Caller]) -> dict[str, Any]:
        def read(tx: HomeTransaction) -> dict[str, Any]:
            findings = visit.paging.cut(newest(tx, PENDING, visit.paging.rows_needed))
            return {"proposals": pending(tx), "findings": findings, "kinds": KINDS}

        return await self.homes.of(visit.who).state.read(read)

    async def answer(self, verdict: Verdict, visit: Visit[Caller]) -> str:
        said = [Message("user", f"/{verdict} {visit['id']}")]
        # A turn that stores nothing is not handed the reminders that wait for the person's next message.
        events = self.assistant.run(visit.who, Turn(said, store=False, language_hint=language_hint(visit.request)))
        return (await whole(settling(self.homes.of(visit.who), visit["id"], events))).text

    async def keep(self, visit: Visit[Caller]) -> str:
        note = await self.memory.change(self.homes.of(visit.who), chosen(visit), pending=False)
        return visit.say("Kept as {label}.", label=level_word(note.label))


async def settling(home: Home, proposal_id: str, events: TurnEvents) -> TurnEvents:
    """Yields the events of a `/confirm` or `/reject`, so that a button does exactly what the command does.

    A command says a refusal like any other answer. Here it is raised, to look like the failure that it is.
    """

    async def is_waiting() -> bool:
        ids = [each.id for each in await home.state.read(pending)]
        return id_numbered(proposal_id, ids, "/confirm") in ids

    async with aclosing(events):
        if not await is_waiting():
            raise NotFound(Phrase("That is no longer waiting for you. It was answered elsewhere, or it has lapsed."))
        async for event in events:
            if isinstance(event, Done) and event.is_receipt and await is_waiting():
                raise Conflict(event.text)
            yield event
