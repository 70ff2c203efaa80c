"""What waits for a person's word: things that the model would like to do, and things that it thinks it has learned."""

from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from emma.base.errors import Conflict, NotFound
from emma.base.phrases import Phrase
from emma.features.conversations.threads import Place
from emma.features.memory.memory import Memory
from emma.features.proposals import pending
from emma.features.topics import id_numbered
from emma.features.turns import Done, Turn, whole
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
        return (await answer_proposal(self.homes, self.assistant, visit, verdict, visit["id"], Place())).text

    async def keep(self, visit: Visit[Caller]) -> str:
        note = await self.memory.change(self.homes.of(visit.who), chosen(visit), pending=False)
        return visit.say("Kept as {label}.", label=level_word(note.label))


async def answer_proposal(
    homes: Homes, assistant: Assistant, visit: Visit[Caller], verdict: Verdict, proposal_id: str, place: Place
) -> Done:
    """Runs the chat command, so that a button does exactly what the command does. Raises if that did not settle it."""

    async def is_waiting() -> bool:
        ids = [each.id for each in await homes.of(visit.who).state.read(pending)]
        return id_numbered(proposal_id, ids) in ids

    if not await is_waiting():
        raise NotFound(Phrase("That is no longer waiting for you. It was answered elsewhere, or it has lapsed."))
    # A turn that stores nothing is not handed the reminders that wait for the person's next message.
    said = [Message("user", f"/{verdict} {proposal_id}")]
    turn = Turn(said, place=place, store=False, language_hint=language_hint(visit.request))
    done = await whole(assistant.run(visit.who, turn))
    if await is_waiting():
        raise Conflict(done.text)
    return done
