"""Past conversations."""

from dataclasses import dataclass
from functools import partial
from typing import Any

from emma.base.phrases import Phrase
from emma.features.conversations import browsing, sessions
from emma.features.conversations.searching import ConversationSearch
from emma.homes.homes import Homes
from emma.homes.messages import branch
from emma.homes.transaction import HomeTransaction
from emma.identity.authority import Caller
from emma.turn.runs import Runs
from emma.web.site import Feedback, Section, Visit


@dataclass(frozen=True)
class ConversationsPage:
    homes: Homes
    runs: Runs
    search: ConversationSearch

    def section(self) -> Section[Caller]:
        return Section("conversations", Phrase("Conversations"), self.page, delete=self.delete)

    async def page(self, visit: Visit[Caller]) -> dict[str, Any]:
        session_id, query, paging = visit["id"], visit["q"].strip(), visit.paging
        if query and not session_id:
            found = await self.search.messages(self.homes.of(visit.who), query, paging.rows_needed)
            return {"overview": None, "rows": paging.cut(found)}

        def read(tx: HomeTransaction) -> dict[str, Any]:
            if session_id:
                sessions.require(tx, session_id)
                (overview,) = browsing.overviews(tx, 1, id=session_id)
                return {"overview": overview, "rows": paging.fetch(partial(branch, tx, session_id))}
            return {"overview": None, "rows": paging.fetch(partial(browsing.overviews, tx))}

        return await self.homes.of(visit.who).state.read(read)

    async def delete(self, visit: Visit[Caller]) -> Feedback:
        await self.runs.delete_session(self.homes.of(visit.who), visit["id"])
        return Feedback(Phrase("The conversation is deleted."), to="conversations")
