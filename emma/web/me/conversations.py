"""Past conversations."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from emma.base.phrases import Phrase
from emma.features.conversations import browsing, sessions
from emma.features.conversations.searching import ConversationSearch
from emma.homes.homes import Homes
from emma.homes.paths import messages_at, path_through
from emma.homes.transaction import HomeTransaction
from emma.identity.authority import Caller
from emma.turn.runs import Runs
from emma.web.chat.showing import Typesetter, shown_messages
from emma.web.site import Feedback, Section, Visit


@dataclass(frozen=True)
class ConversationsPage:
    homes: Homes
    runs: Runs
    search: ConversationSearch
    typesetter: Typesetter

    def section(self) -> Section[Caller]:
        return Section("conversations", Phrase("Conversations"), self.page, delete=self.delete)

    async def page(self, visit: Visit[Caller]) -> dict[str, Any]:
        home, query, paging = self.homes.of(visit.who), visit["q"].strip(), visit.paging
        if visit["id"]:
            values = await home.state.read(partial(_one_conversation, visit))
            return values | {"messages": await self.typesetter.messages(visit, values["messages"])}
        if query:
            return {"overview": None, "rows": paging.cut(await self.search.messages(home, query, paging.rows_needed))}
        return {
            "overview": None,
            "rows": await home.state.read(lambda tx: paging.fetch(partial(browsing.overviews, tx))),
        }

    async def delete(self, visit: Visit[Caller]) -> Feedback:
        await self.runs.delete_session(self.homes.of(visit.who), visit["id"])
        return Feedback(Phrase("The conversation is deleted."), to="conversations")


def _one_conversation(visit: Visit[Caller], tx: HomeTransaction) -> dict[str, Any]:
    """Reads the page that is asked for, or else the one that holds the message `at`."""
    session_id, at, paging = visit["id"], visit.number("at", 0), visit.paging
    sessions.require(tx, session_id)
    path = path_through(tx, session_id, at)
    if at in path and not visit["page"]:
        paging = replace(paging, offset=path.index(at) // paging.limit * paging.limit)
    seqs = paging.cut(path)
    return {
        "overview": browsing.overviews(tx, 1, id=session_id)[0],
        "rows": seqs,
        "paging": paging,
        "messages": shown_messages(tx, messages_at(tx, session_id, list(seqs))),
    }
