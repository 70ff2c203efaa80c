"""Starting afresh."""

from emma.assistant.ability import Ability, Command, Context
from emma.homes.homes import Homes
from emma.homes.tables.conversations import Chat


def conversation(homes: Homes) -> Ability:
    async def new(context: Context, text: str) -> str:
        chat, store = context.turn.place.chat, await homes.transcripts_of(context.caller)
        if chat and store:
            await store.write(lambda tx: tx.delete(Chat, name=chat))
        elif context.turn.place.session_id:
            return "Your client chose this session. Start a new one there."
        return "Starting a new conversation."

    return Ability(commands=[Command("new", "", "Start a new conversation", new)])
