"""Starting afresh, and looking back."""

from datetime import UTC, datetime

from pydantic import BaseModel

from emma.features.ability import Ability, Command, Context, Tool
from emma.features.conversations import browsing
from emma.homes.homes import Homes
from emma.homes.tables.conversations import CurrentSession

MOST_RESULTS = 8


class Words(BaseModel):
    words: str


def conversation(homes: Homes) -> Ability:
    async def new(context: Context, text: str) -> str:
        chat, store = context.turn.place.chat, await homes.transcripts_of(context.caller)
        if chat and store:
            await store.write(lambda tx: tx.delete(CurrentSession, name=chat))
        elif context.turn.history is None and context.turn.place.session_id:
            return "Your client chose this session. Start a new one there."
        return "Starting a new conversation."

    description = "Find messages that hold all these words in the person's past conversations. Only when they ask."
    return Ability(
        commands=[Command("new", "", "Start a new conversation", new)],
        tools=[Tool("search_conversations", description, Words, _search)],
    )


async def _search(context: Context, arguments: Words) -> str:
    found = await context.home.state.read(lambda tx: browsing.search(tx, arguments.words, MOST_RESULTS))
    lines = (f"{datetime.fromtimestamp(row.created_at, UTC):%Y-%m-%d} {row.role}: {snippet}" for row, snippet in found)
    return "\n".join(lines) or "Nothing was found."
